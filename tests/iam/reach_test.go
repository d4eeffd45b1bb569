package iam

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	elbARN    = "arn:aws:elasticloadbalancing:" + awssim.Region + ":" + awssim.Account + ":"
	generated = "a0123456789abcdef0123456789abcde"
	hexID     = "/0123456789abcdef"
	kopsTag   = "KubernetesCluster"
)

var (
	claim         = awssim.Tags{world.OwnerTag: world.ClusterID}
	claimWithKops = awssim.Tags{world.OwnerTag: world.ClusterID, kopsTag: world.ClusterID}
	ourNode       = awssim.Tags{kopsTag: world.ClusterID, "kubernetes.io/cluster/" + world.ClusterID: "owned"}
	theirNode     = awssim.Tags{kopsTag: "other", "kubernetes.io/cluster/other": "owned"}
	theirService  = with(theirNode, "kubernetes.io/service-name", "default/web")
	theirOwn      = with(theirService, world.OwnerTag, "other")
	sourceCheck   = map[string]string{"ec2:Attribute/SourceDestCheck": "false"}
)

func with(tags awssim.Tags, key, value string) awssim.Tags {
	tags = maps.Clone(tags)
	tags[key] = value
	return tags
}

// An attempt is an access that is built up in one line.
type attempt awssim.Access

func onEC2(operation, id string) attempt {
	return attempt{Action: "ec2:" + operation, Resource: awssim.EC2ARN(id)}
}

func onELB(operation, resource string) attempt {
	return attempt{Action: "elasticloadbalancing:" + operation, Resource: elbARN + resource}
}

func (a attempt) setting(tags awssim.Tags) attempt     { a.RequestTags = tags; return a }
func (a attempt) tagged(tags awssim.Tags) attempt      { a.ResourceTags = tags; return a }
func (a attempt) removing(keys ...string) attempt      { a.RemovedKeys = keys; return a }
func (a attempt) in(context map[string]string) attempt { a.Context = context; return a }

func assertAllowed(t *testing.T, want bool, attempts map[string]attempt, roleNames ...string) {
	t.Helper()
	all := roles(t)
	for _, name := range roleNames {
		for what, a := range attempts {
			assert.Equal(t, want, all[name].Allows(awssim.Access(a)), "%s: %s", name, what)
		}
	}
}

// cloud-provider-aws's policy is in none of these tests, since it allows its actions on everything.

func TestNoRoleReachesWhatIsNotOfKubernetes(t *testing.T) {
	const alb, nlb = "loadbalancer/app/prod-web-01" + hexID, "loadbalancer/net/payments" + hexID
	ingress := awssim.Tags{"elbv2.k8s.aws/cluster": world.ClusterID, "ingress.k8s.aws/stack": "default/shop"}
	assertAllowed(t, false, map[string]attempt{
		"kops's tag on a group":                    onEC2("CreateTags", "sg-1").setting(claimWithKops),
		"kops's tag, in lower case, on a group":    onEC2("CreateTags", "sg-1").setting(with(claim, "kubernetescluster", world.ClusterID)),
		"kops's tag on a group once it is claimed": onEC2("CreateTags", "sg-1").setting(claimWithKops).tagged(claim),
		"kops's tag on a rule":                     onEC2("CreateTags", "sgr-1").setting(claimWithKops),
		"kops's tag on an instance":                onEC2("CreateTags", "i-1").setting(claimWithKops),
		"kops's tag on an interface":               onEC2("CreateTags", "eni-1").setting(claimWithKops),
		"kops's tag on a listener":                 onELB("AddTags", "listener/net/"+generated+hexID+hexID).setting(claimWithKops),
		"the cluster's tag on a group":             onEC2("CreateTags", "sg-1").setting(with(claim, "kubernetes.io/cluster/"+world.ClusterID, "owned")),
		"tagging a route table":                    onEC2("CreateTags", "rtb-1").setting(claim),
		"tagging a subnet that has the owner tag":  onEC2("CreateTags", "subnet-1").setting(claim).tagged(claim),
		"removing a group's tags":                  onEC2("DeleteTags", "sg-1").removing("Name"),
		"removing an interface's tags":             onEC2("DeleteTags", "eni-1").removing("Name"),
		"removing all tags of an interface":        onEC2("DeleteTags", "eni-1"),
		"removing all tags of an instance":         onEC2("DeleteTags", "i-1").tagged(ourNode),
		"deleting a group":                         onEC2("DeleteSecurityGroup", "sg-1"),
		"making a group without tags":              onEC2("CreateSecurityGroup", "sg-new"),
		"an instance's user data":                  onEC2("ModifyInstanceAttribute", "i-1").in(map[string]string{"ec2:Attribute/UserData": "x"}),
		"claiming an ALB with 11 characters":       onELB("AddTags", alb).setting(claim),
		"deleting that ALB":                        onELB("DeleteLoadBalancer", alb),
		"claiming an NLB":                          onELB("AddTags", nlb).setting(claim),
		"an NLB's groups":                          onELB("SetSecurityGroups", nlb),
		"a listener on an ALB":                     onELB("CreateListener", alb).setting(claim),
		"a listener on an NLB":                     onELB("CreateListener", nlb).setting(claim),
		"claiming the listener of a 15-letter NLB": onELB("AddTags", "listener/net/api-gateway-nlb"+hexID+hexID).setting(claim),
		"deleting the listener of a 15-letter NLB": onELB("DeleteListener", "listener/net/api-gateway-nlb"+hexID+hexID),
		"claiming a Classic with a 32-letter name": onELB("AddTags", "loadbalancer/accounting-production-frontend-1").setting(claim),
		"emptying a Classic with a 32-letter name": onELB("DeregisterInstancesFromLoadBalancer", "loadbalancer/accounting-production-frontend-1"),
		"claiming the target group of an Ingress":  onELB("AddTags", "targetgroup/k8s-default-shop-0123456789"+hexID).setting(claim).tagged(ingress),
		"joining the target group of an Ingress":   onELB("RegisterTargets", "targetgroup/k8s-default-shop-0123456789"+hexID).tagged(ingress),
	}, whole, wholeBound, onKops133, onKops136, onKopsBound)
}

func TestTheWholePolicyIsNarrowerThanKopsEvenInTheCluster(t *testing.T) {
	assertAllowed(t, false, map[string]attempt{
		"a Node's user data":               onEC2("ModifyInstanceAttribute", "i-1").tagged(ourNode).in(map[string]string{"ec2:Attribute/UserData": "x"}),
		"deleting the node security group": onEC2("DeleteSecurityGroup", "sg-1").tagged(ourNode),
		"deleting the API's NLB":           onELB("DeleteLoadBalancer", "loadbalancer/net/api-test"+hexID).tagged(ourNode),
		"a listener on that NLB":           onELB("CreateListener", "loadbalancer/net/api-test"+hexID).tagged(ourNode).setting(claimWithKops),
		"another service's role":           {Action: "iam:CreateServiceLinkedRole", Resource: "*", Context: map[string]string{"iam:AWSServiceName": "eks.amazonaws.com"}},
	}, whole, wholeBound)
}

func TestKopsAndTheClusterIDBothKeepARoleToItsCluster(t *testing.T) {
	attempts := map[string]attempt{
		"claiming a group":                onEC2("CreateTags", "sg-1").setting(claim),
		"opening a group":                 onEC2("AuthorizeSecurityGroupIngress", "sg-1"),
		"closing another cluster's group": onEC2("RevokeSecurityGroupIngress", "sg-1").tagged(theirNode),
		"deleting its own group":          onEC2("DeleteSecurityGroup", "sg-1").tagged(theirOwn),
		"its routes":                      onEC2("DeleteRoute", "rtb-1").tagged(theirNode),
		"a NAT instance's source check":   onEC2("ModifyInstanceAttribute", "i-1").in(sourceCheck),
		"the interfaces of an instance":   onEC2("ModifyNetworkInterfaceAttribute", "i-1"),
		"tagging an instance":             onEC2("CreateTags", "i-1").setting(awssim.Tags{"team": "a"}),
		"claiming its load balancer":      onELB("AddTags", "loadbalancer/"+generated).setting(claim).tagged(theirService),
		"claiming its listener":           onELB("AddTags", "listener/net/"+generated+hexID+hexID).setting(claim).tagged(theirService),
		"deleting its listener":           onELB("DeleteListener", "listener/net/"+generated+hexID+hexID).tagged(theirOwn),
		"deleting its load balancer":      onELB("DeleteLoadBalancer", "loadbalancer/"+generated).tagged(theirOwn),
		"joining its target group":        onELB("RegisterTargets", "targetgroup/k8s-default-web-0123456789"+hexID).tagged(theirOwn),
	}
	assertAllowed(t, false, attempts, wholeBound, onKops133, onKops136, onKopsBound)
	assertAllowed(t, true, attempts, whole) // as the documentation warns
}

func TestBoundPoliciesLeaveWhatAnotherClusterOwns(t *testing.T) {
	attempts := map[string]attempt{
		"its NLB's groups":  onELB("SetSecurityGroups", "loadbalancer/net/"+generated+hexID).tagged(theirOwn),
		"its tags":          onELB("RemoveTags", "loadbalancer/"+generated).tagged(theirOwn).removing(world.OwnerTag),
		"its group's tags":  onEC2("DeleteTags", "sg-1").tagged(theirOwn).removing(world.OwnerTag),
		"claiming its rule": onEC2("CreateTags", "sgr-1").tagged(theirOwn).setting(claim),
		"giving it a rule":  onEC2("CreateTags", "sgr-1").setting(awssim.Tags{world.OwnerTag: "other"}),
	}
	assertAllowed(t, false, attempts, wholeBound, onKopsBound)
	assertAllowed(t, true, attempts, whole, onKops133)
}

func TestOnlyReplaceLBCReachesWhatThatControllerMadeForServices(t *testing.T) {
	const nlb, group = "loadbalancer/net/k8s-default-web-0123456789" + hexID, "targetgroup/k8s-default-web-0123456789" + hexID
	const listener = "listener/net/k8s-default-web-0123456789" + hexID + hexID
	ours := awssim.Tags{"elbv2.k8s.aws/cluster": world.ClusterID, "service.k8s.aws/stack": "default/web"}
	on := func(tags awssim.Tags) map[string]attempt {
		return map[string]attempt{
			"claiming its NLB":         onELB("AddTags", nlb).setting(claimWithKops).tagged(tags),
			"claiming its listener":    onELB("AddTags", listener).setting(claimWithKops).tagged(tags),
			"claiming its group":       onEC2("CreateTags", "sg-1").setting(claimWithKops).tagged(tags),
			"joining its target group": onELB("RegisterTargets", group).tagged(tags),
		}
	}
	assertAllowed(t, true, on(ours), wholeBound)
	assertAllowed(t, false, on(ours), whole, onKops133, onKopsBound)
	assertAllowed(t, false, on(with(ours, "elbv2.k8s.aws/cluster", "other")), wholeBound)
	assertAllowed(t, false, on(with(ours, world.OwnerTag, "other")), wholeBound)
	assertAllowed(t, false, on(awssim.Tags{"elbv2.k8s.aws/cluster": world.ClusterID, "elbv2.k8s.aws/resource": "backend-sg"}), wholeBound)
	assertAllowed(t, false, map[string]attempt{"deleting its NLB": onELB("DeleteLoadBalancer", nlb).tagged(ours)}, wholeBound)
}

// The simulator takes the tags of a new load balancer for its own, which AWS does not promise.
func TestTheWholePolicyCanTagALoadBalancerThatHasNoTagsYet(t *testing.T) {
	creating := map[string]string{"elasticloadbalancing:CreateAction": "CreateLoadBalancer"}
	assertAllowed(t, true, map[string]attempt{"tagging": onELB("AddTags", "loadbalancer/"+generated).setting(claimWithKops).in(creating)}, whole, wholeBound)
}

func TestRoutesAloneCannotChangeTheGroupsOfAnInterface(t *testing.T) {
	role, change := bound(t, iampolicy.Routes), onEC2("ModifyNetworkInterfaceAttribute", "eni-1")
	assert.False(t, role.Allows(awssim.Access(change)))
	assert.True(t, role.Allows(awssim.Access(change.in(sourceCheck))))
}

func TestNodesAndCommandsOnlyRead(t *testing.T) {
	for _, action := range slices.Sorted(maps.Keys(actions(bound(t, iampolicy.Nodes, iampolicy.Commands)))) {
		assert.Regexp(t, ":(Describe|Get)", action)
	}
}
