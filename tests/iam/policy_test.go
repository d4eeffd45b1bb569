package iam

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/sdkcalls"
)

// madeByELB are the calls that only ELB makes, with the caller's rights.
var madeByELB = []string{
	"ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", "ec2:DescribeVpcs",
	"ec2:GetSecurityGroupsForVpc", "iam:CreateServiceLinkedRole",
}

// packages are those whose calls a feature must allow, beside the ones that find the cluster and its instances.
var packages = map[*iampolicy.Feature][]string{
	iampolicy.Nodes:                {"internal/node/nodes"},
	iampolicy.LoadBalancers:        {"internal/aws/elb", "internal/aws/firewall", "internal/aws/interfaces", "internal/aws/prefixlists", "internal/aws/privatelink", "internal/aws/subnets"},
	iampolicy.Routes:               {"internal/node/routes"},
	iampolicy.Tagging:              {"internal/node/tagging"},
	iampolicy.ClusterSecurityGroup: {"internal/node/clustergroup"},
	iampolicy.Commands:             {"internal/cli"},
}

func callsOf(feature *iampolicy.Feature, calls []call) []call {
	dirs := append([]string{"internal/aws/discovery", "internal/aws/instances"}, packages[feature]...)
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(c.file, dir+"/") })
	})
}

func actions(role awssim.Role) sets.Set[string] {
	all := sets.New[string]()
	for _, policy := range role {
		for _, s := range policy.Statement {
			all.Insert(s.Action...)
		}
	}
	return all
}

// A call is a place in the source that needs an IAM action.
type call struct{ action, file string }

// productCalls leaves out the dry runs of the check command, which ask about a permission and do not need it,
// and the call by which another identity assumes the controller's role.
func productCalls(t *testing.T) (calls []call) {
	t.Helper()
	found, err := sdkcalls.Find(os.DirFS("../.."))
	require.NoError(t, err)
	for _, c := range found {
		action := strings.TrimSuffix(c.Service, "v2") + ":" + c.Operation // IAM has one name for both versions of ELB
		if c.File != "internal/cli/check/dryruns.go" && action != "sts:AssumeRole" {
			calls = append(calls, call{action, c.File})
		}
	}
	return calls
}

// compare returns the actions that are called and not allowed, and those that are allowed and never called.
func compare(calls []call, allowed sets.Set[string]) (lacking, unused []string) {
	called := sets.New[string]()
	for _, c := range calls {
		called.Insert(c.action)
	}
	return sets.List(called.Difference(allowed)), sets.List(allowed.Difference(called))
}

func TestTheFeaturesAllowExactlyTheCallsThatTheCodeMakes(t *testing.T) {
	lacking, unused := compare(productCalls(t), actions(bound(t, iampolicy.Features...)))
	assert.Empty(t, lacking, "add these to internal/iampolicy/features.go")
	assert.ElementsMatch(t, madeByELB, unused, "only ELB's own calls may be allowed and never made")
}

func TestEachFeatureAllowsTheCallsOfItsCode(t *testing.T) {
	calls := productCalls(t)
	strays := sets.New(calls...)
	for _, feature := range iampolicy.Features {
		own := callsOf(feature, calls)
		lacking, _ := compare(own, actions(bound(t, feature)))
		assert.Empty(t, lacking, "add these to the feature %s", feature.Name)
		strays.Delete(own...)
	}
	assert.Empty(t, strays, "these calls belong to no feature")
}

func TestTheKopsAdditionsAreWhatSomeStockPolicyLacks(t *testing.T) {
	inAll := actions(awssim.Role{kops133}).Intersection(actions(awssim.Role{kops136})).Intersection(actions(awssim.Role{cloudprovideraws}))
	// kops allows these, but not on rules, interfaces, instances or untagged listeners.
	elsewhere := []string{"ec2:AuthorizeSecurityGroupIngress", "ec2:CreateTags", "elasticloadbalancing:AddTags"}
	for _, feature := range iampolicy.Features {
		lacking := actions(bound(t, feature)).Difference(inAll)
		added := actions(built(t, iampolicy.Options{Features: []*iampolicy.Feature{feature}, Kops: true}))
		if feature == iampolicy.ReplaceLBC || feature == iampolicy.TargetGroups { // nor on what lacks kops's tag
			added.Delete(elbActions("RegisterTargets", "DeregisterTargets", "DeleteListener")...)
		}
		assert.Equal(t, sets.List(lacking), sets.List(added.Delete(elsewhere...)), feature.Name)
	}
}

func elbActions(operations ...string) (actions []string) {
	for _, operation := range operations {
		actions = append(actions, "elasticloadbalancing:"+operation)
	}
	return actions
}

func TestTheComparisonFindsMissingAndUnusedActions(t *testing.T) {
	lacking, unused := compare([]call{{action: "ec2:RunInstances"}, {action: "ec2:CreateTags"}}, sets.New("ec2:CreateTags", "ec2:DeleteVpc"))
	assert.Equal(t, []string{"ec2:RunInstances"}, lacking)
	assert.Equal(t, []string{"ec2:DeleteVpc"}, unused)
}
