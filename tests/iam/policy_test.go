package iam

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// madeByELB are the calls that only ELB makes, with the caller's rights.
var madeByELB = []string{
	"ec2:DescribeAccountAttributes", "ec2:DescribeAddresses", "ec2:DescribeInternetGateways", "ec2:DescribeVpcs",
	"ec2:GetSecurityGroupsForVpc", "iam:CreateServiceLinkedRole",
}

// packages are those whose calls a feature must allow, beside the ones that find the cluster and its instances.
var packages = map[*iampolicy.Feature][]string{
	iampolicy.Nodes:                {"internal/nodes"},
	iampolicy.LoadBalancers:        {"internal/elb", "internal/firewall", "internal/subnets"},
	iampolicy.Routes:               {"internal/routes"},
	iampolicy.Tagging:              {"internal/tagging"},
	iampolicy.ClusterSecurityGroup: {"internal/clustergroup"},
	iampolicy.Commands:             {"internal/cli"},
}

func callsOf(feature *iampolicy.Feature, calls []call) []call {
	dirs := append([]string{"internal/cluster", "internal/instances"}, packages[feature]...)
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

// productCalls leaves out the dry runs of the check command, which ask about a permission and do not need it.
func productCalls(t *testing.T) []call {
	t.Helper()
	calls, err := findCalls(os.DirFS("../.."), "cmd", "internal", "pkg")
	require.NoError(t, err)
	return slices.DeleteFunc(calls, func(c call) bool { return c.file == "internal/cli/check/dryruns.go" })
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
	inAll := actions(awssim.Role{kops133}).Intersection(actions(awssim.Role{kops136})).Intersection(actions(awssim.Role{incumbent}))
	// kops allows these, but not on rules, interfaces, instances or untagged listeners.
	elsewhere := []string{"ec2:AuthorizeSecurityGroupIngress", "ec2:CreateTags", "elasticloadbalancing:AddTags"}
	for _, feature := range iampolicy.Features {
		lacking := actions(bound(t, feature)).Difference(inAll)
		added := actions(built(t, iampolicy.Options{Features: []*iampolicy.Feature{feature}, Kops: true}))
		assert.Equal(t, sets.List(lacking), sets.List(added.Delete(elsewhere...)), feature.Name)
	}
}

func program(body string) fstest.MapFS {
	return fstest.MapFS{"cmd/main.go": {Data: []byte(`package main
		import ("github.com/aws/aws-sdk-go-v2/service/ec2"; lb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2")
		` + body)}}
}

func TestTheComparisonFindsMissingAndUnusedActions(t *testing.T) {
	calls, err := findCalls(program(`
		type api interface{ DeleteVpc(ctx, *ec2.DeleteVpcInput) }
		func main() {
			client.RunInstances(ctx, &ec2.RunInstancesInput{})
			client.CreateTags(ctx, new(ec2.CreateTagsInput))
			lb.NewDescribeRulesPaginator(client, nil)
		}`), "cmd")
	require.NoError(t, err)

	lacking, unused := compare(calls, sets.New("ec2:CreateTags", "ec2:DeleteVpc"))
	assert.Equal(t, []string{"ec2:RunInstances", "elasticloadbalancing:DescribeRules"}, lacking)
	assert.Equal(t, []string{"ec2:DeleteVpc"}, unused)
}

func TestCallsThatTheSearchCannotFollowAreRefused(t *testing.T) {
	for body, complaint := range map[string]string{
		`func main() { client.DescribeVpcs(ctx, nil) }`:        "give DescribeVpcs an empty input",
		`func main() { ec2.NewInstanceRunningWaiter(client) }`: "hides its calls",
		`import "github.com/aws/aws-sdk-go-v2/service/s3"`:     "add the IAM prefix of s3",
	} {
		_, err := findCalls(program(body), "cmd")
		assert.ErrorContains(t, err, complaint)
	}
}
