package iam

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	old "github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const certificate = "arn:aws:acm:us-east-1:123456789012:certificate/"

var set, unset = world.Annotate, world.Unannotate

// A kind of load balancer, and the edits that only it can follow.
type kind struct {
	option world.Option
	// plainEdits come before it ends TLS.
	plainEdits, edits []world.Option
}

var kinds = map[string]kind{
	"Classic": {world.Classic, nil, []world.Option{set("proxy-protocol", "*")}},
	"NLB": {world.NLB, []world.Option{
		set("listener-attributes.TCP-443", "tcp.idle_timeout.seconds=400"), unset("listener-attributes.TCP-443"),
		set("minimum-load-balancer-capacity", "CapacityUnits=9000"), unset("minimum-load-balancer-capacity"),
		set("inbound-sg-rules-on-private-link-traffic", "off"),
	}, []world.Option{
		set("ssl-cert", certificate+"b,"+certificate+"c"), set("ssl-cert", certificate+"b"),
		set("target-group-attributes", "proxy_protocol_v2.enabled=true"), set("ip-address-type", "dualstack"),
	}},
}

func requireInSync(w *world.World) {
	w.T.Helper()
	require.EqualValues(w.T, "True", w.Condition("web").Status, "Events: %v", w.Events("web"))
}

// editAndDelete takes the Service web through every kind of change, to its end.
func editAndDelete(w *world.World, k kind) {
	w.RemoveNode(w.AddNode().ID)
	for _, edit := range slices.Concat(k.plainEdits, []world.Option{
		world.With(world.Ports(80, 443), world.Ranges(world.Office)),
		set("additional-resource-tags", "team=a"), unset("additional-resource-tags"),
		set("cross-zone-load-balancing-enabled", "true"), set("healthcheck-healthy-threshold", "4"),
		set("subnets", strings.Join(w.Cluster.PublicSubnets[:2], ",")), set("subnets", strings.Join(w.Cluster.PublicSubnets, ",")),
		set("ssl-cert", certificate+"a"), set("ssl-cert", certificate+"b"), set("ssl-negotiation-policy", "ELBSecurityPolicy-TLS-1-2-2017-01"),
	}, k.edits, []world.Option{
		world.With(world.Ports(443), world.Ranges(), world.Groups(w.UserGroup("partner", world.Partner))),
	}) {
		w.Edit("web", edit)
		w.Resync()
		requireInSync(w)
	}
	w.RequireServes("web", world.InPartner)
	w.RequireRefuses("web", world.Stranger)
	w.Delete("web")
	w.Resync()
	require.Nil(w.T, w.Service("web"))
	require.Empty(w.T, w.Sim.Balancers())
	require.Empty(w.T, w.Sim.TargetGroups())
}

func createAndLive(w *world.World, k kind) {
	w.Start()
	w.Create("web", k.option)
	requireInSync(w)
	w.RequireServes("web", world.Stranger)
	describeClientRules(w)
	for _, w.Config.PrepareRollback = range []bool{true, false} {
		w.Start()
		w.Resync()
		requireInSync(w)
	}
	editAndDelete(w, k)
}

// describeClientRules leaves them as an earlier release did, which a rollback has to undo.
func describeClientRules(w *world.World) {
	for _, id := range w.Balancer("web").Groups {
		for _, rule := range w.Sim.Rules(id) {
			w.Sim.RevokeRule(rule.ID)
			rule.Description = "Clients of Service default/web"
			w.Sim.AddRule(id, rule)
		}
	}
}

// under runs a test for both kinds and each role, and fails it if IAM refuses anything.
func under(t *testing.T, roles map[string]awssim.Role, test func(*world.World, kind)) {
	for name, role := range roles {
		t.Run(name, func(t *testing.T) {
			world.Each(t, kinds, func(w *world.World, k kind) {
				refused := w.Sim.Enforce(role)
				defer func() { assert.Empty(w.T, refused()) }()
				w.AddNode()
				test(w, k)
			})
		})
	}
}

func TestAServiceLivesItsWholeLifeUnderEachRole(t *testing.T) {
	all := roles(t)
	all["load-balancers alone"] = bound(t, iampolicy.LoadBalancers)
	under(t, all, createAndLive)
}

// Otherwise the test above would say nothing about some statement.
func TestThatLifeMakesEveryWriteThatLoadBalancersAreAllowed(t *testing.T) {
	unused := actions(bound(t, iampolicy.LoadBalancers)).Difference(actions(bound(t, iampolicy.Commands))).Delete(madeByELB...)
	for _, k := range kinds {
		world.Run(t, func(w *world.World) {
			w.AddNode()
			createAndLive(w, k)
			for _, call := range w.Sim.Writes() {
				unused.Delete("ec2:"+call.Action, "elasticloadbalancing:"+call.Action)
			}
		})
	}
	assert.Empty(t, sets.List(unused))
}

func inherit(w *world.World, k kind, managedNLBGroups bool) {
	w.Create("web", k.option)
	w.Edit("web", old.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster, ManagedNLBGroups: managedNLBGroups}.Provision)
}

func requireAdopted(w *world.World) {
	w.T.Helper()
	requireInSync(w)
	require.Equal(w.T, world.ClusterID, w.Balancer("web").Tags[world.OwnerTag])
}

func TestAServiceIsAdoptedAndLivesOnUnderEachRole(t *testing.T) {
	under(t, roles(t), func(w *world.World, k kind) {
		inherit(w, k, true)
		stop := w.KeepServing("web", world.InOffice)
		w.Start()
		w.Resync()
		requireAdopted(w)
		stop()
		editAndDelete(w, k)
	})
}

func TestListenersOlderThanTheirTagsAreAdoptedUnderEachRole(t *testing.T) {
	under(t, roles(t), func(w *world.World, k kind) {
		inherit(w, k, false)
		for _, listener := range w.Balancer("web").Listeners {
			for key := range listener.Tags {
				w.Sim.Untag(listener.ARN, key)
			}
		}
		w.Start()
		requireAdopted(w)
		w.Delete("web")
		w.Resync()
		require.Empty(w.T, w.Sim.Balancers())
	})
}

func TestTargetsFollowTheNodesBeforeAnAdoptionUnderEachRole(t *testing.T) {
	under(t, roles(t), func(w *world.World, k kind) {
		inherit(w, k, false)
		w.Edit("web", set("sync-policy", "mistyped"))
		w.Start()
		node := w.AddNode()
		require.Contains(w.T, w.ByHand("web").Targets(), node.ID)
		w.RemoveNode(node.ID)
		require.NotContains(w.T, w.ByHand("web").Targets(), node.ID)
		require.Empty(w.T, w.Balancer("web").Tags[world.OwnerTag])
	})
}

func TestTargetsFollowTheNodesAfterATagIsLostUnderEachRole(t *testing.T) {
	under(t, roles(t), func(w *world.World, k kind) {
		w.Start()
		w.Create("web", k.option, set("continuous-sync", "false"))
		b := w.Balancer("web")
		w.Sim.Untag(cmp.Or(b.ARN, b.Name), "kubernetes.io/service-name")
		node := w.AddNode()
		require.Contains(w.T, w.ByHand("web").Targets(), node.ID)
		w.RemoveNode(node.ID)
		require.NotContains(w.T, w.ByHand("web").Targets(), node.ID)
	})
}

func TestTheWholePolicyLetsStrictRemoveAHandMadeListener(t *testing.T) {
	all := roles(t)
	under(t, map[string]awssim.Role{whole: all[whole], wholeBound: all[wholeBound]}, func(w *world.World, k kind) {
		w.Start()
		w.Create("web", k.option, set("sync-policy", "strict"))
		w.ByHand("web").AddListener(8443, 31999)
		w.Resync()
		require.Equal(w.T, []int32{443}, w.ByHand("web").Ports())
	})
}

func TestAnNLBNeedsWhatELBDoesAsTheCallerAndWhatOlderPoliciesLack(t *testing.T) {
	for _, action := range []string{
		"ec2:DescribeAccountAttributes", "ec2:DescribeAddresses", "ec2:DescribeInternetGateways", "ec2:GetSecurityGroupsForVpc",
		"elasticloadbalancing:DescribeTargetGroupAttributes", "elasticloadbalancing:ModifyTargetGroupAttributes",
	} {
		additions := file(t, "kops-additions.json")
		for i, s := range additions.Statement {
			additions.Statement[i].Action = slices.DeleteFunc(s.Action, func(other string) bool { return other == action })
		}
		world.Run(t, func(w *world.World) {
			refused := w.Sim.Enforce(awssim.Role{kops133, additions})
			w.AddNode()
			w.Start()
			w.Create("web", world.NLB, set("target-group-attributes", "proxy_protocol_v2.enabled=true"))
			w.Resync()
			assert.True(t, slices.ContainsFunc(refused(), func(a awssim.Access) bool { return a.Action == action }), "%s was not missed", action)
			assert.NotEqual(t, "InSync", w.Condition("web").Reason, action)
		})
	}
}
