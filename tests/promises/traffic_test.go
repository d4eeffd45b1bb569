package promises

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const deleteListeners = "DeleteLoadBalancerListeners"

func TestRefusedListenerIsNotTriedAgainUntilItChangesOrALongTimePasses(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w)
		refuseBadCertificate(w)
		w.Edit("web", set("ssl-cert", badCertificate))
		w.Resync()
		w.Start()
		w.Edit("web", officeOnly)
		w.Resync()
		require.Equal(w.T, 1, countCalls(w, deleteListeners))
		requireOfficeOnly(w)
		require.Contains(w.T, w.Condition("web").Message, "CertificateNotFound")

		w.Pass(30 * time.Minute)
		require.Equal(w.T, 2, countCalls(w, deleteListeners))

		w.Edit("web", set("ssl-cert", certificate))
		requireReason(w, "InSync")
		require.Equal(w.T, certificate, w.Balancer("web").Listeners[0].Certificate)
		require.NotContains(w.T, w.Balancer("web").Tags, "aws-ccm/replacing")
	})
}

func TestListenerIsRestoredAfterACrash(t *testing.T) {
	t.Parallel()
	secure := world.With(set("ssl-cert", certificate), set("ssl-negotiation-policy", "ELBSecurityPolicy-TLS-1-2-2017-01"))
	for name, meanwhile := range map[string]world.Option{"refused again": world.With(), "held": typo} {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				serve(w, secure)
				before := w.Balancer("web").Listeners
				refuseBadCertificate(w)
				var once sync.Once
				w.Sim.After(func(call awssim.Call) {
					if call.Action == deleteListeners {
						once.Do(w.Kill)
					}
				})
				w.Edit("web", set("ssl-cert", badCertificate), set("backend-protocol", "http"))
				require.Empty(w.T, w.Balancer("web").Listeners)

				w.Edit("web", meanwhile)
				w.Start()
				require.Equal(w.T, before, w.Balancer("web").Listeners)
				w.Resync()
				require.Equal(w.T, 1, countCalls(w, deleteListeners))
			})
		})
	}
}

func TestListenerThatCouldNotBePutBackIsNotRemoved(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w)
		w.KeepServing("web", world.InOffice)
		w.Sim.SetFaults(awssim.Faults{Deny: []string{"elasticloadbalancing:CreateLoadBalancerListeners"}})
		w.Edit("web", set("ssl-cert", certificate))
		w.RequireWarning("web", "CreateLoadBalancerListeners")
	})
}

func TestFullGroupLosesNoClientThatStays(t *testing.T) {
	t.Parallel()
	noICMP := set("path-mtu-discovery", "false")
	for name, c := range map[string]struct{ from, to world.Option }{
		"merged":                   {world.Ranges(ranges(96, 30)...), world.Ranges("198.51.96.0/19")},
		"split":                    {world.Ranges(append(ranges(0, 29), "198.51.96.0/19")...), world.Ranges(ranges(96, 30)...)},
		"merged beside a leaver":   {world.With(noICMP, world.Ranges(append(ranges(64, 59), world.Partner)...)), world.Ranges("198.51.64.0/18")},
		"merged in several pieces": {world.With(noICMP, world.Ranges(ranges(64, 59)...)), world.Ranges("198.51.64.0/19", "198.51.96.0/20", "198.51.112.0/20")},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, managed, c.from, func(w *world.World) {
				w.KeepServing("web", world.InOffice)
				w.KeepServing("web", "198.51.120.1")
				w.Edit("web", c.to)
				requireReason(w, "InSync")
			})
		})
	}
}

func TestFullGroupWithNothingToSpareGivesUpOneRule(t *testing.T) {
	t.Parallel()
	forEach(t, managed, world.With(set("path-mtu-discovery", "false"), world.Ranges(ranges(64, 60)...)), func(w *world.World) {
		own, fewest := w.OwnGroup("web").ID, 60
		w.Sim.After(func(awssim.Call) {
			if !w.Sim.Admits(w.Balancer("web").Name, awssim.Flow{From: "198.51.127.1", Port: 443}).OK() {
				fewest = min(fewest, len(w.Sim.Rules(own)))
			}
		})
		w.Edit("web", world.Ranges("198.51.64.0/18"))
		require.Equal(w.T, 59, fewest)
		require.Len(w.T, w.Sim.Rules(own), 1)
	})
}

func TestBadNodeLabelsKeepTheLastGoodSelection(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{"pool=egde", "=edge"} {
		t.Run(bad, func(t *testing.T) {
			world.RunOnBoth(t, func(w *world.World, kind world.Option) {
				edge := label(w, w.AddNode(), "edge")
				serve(w, kind, set("target-node-labels", "pool=edge"))
				w.Edit("web", set("target-node-labels", bad))
				w.Start()
				second := label(w, w.AddNode(), "edge")
				require.Equal(w.T, []string{edge, second}, w.ByHand("web").Targets())
				w.RequireWarning("web", "target-node-labels")
				require.Equal(w.T, metav1.ConditionFalse, w.Condition("web").Status)
			})
		})
	}
}

func TestNodeLabelsApplyOnceANodeMatches(t *testing.T) {
	t.Parallel()
	forEach(t, managed, world.With(), func(w *world.World) {
		w.Edit("web", set("target-node-labels", "pool=new"))
		node := w.AddNode()
		require.Len(w.T, w.ByHand("web").Targets(), 2)

		label(w, node, "new")
		require.Equal(w.T, []string{node.ID}, w.ByHand("web").Targets())
		requireReason(w, "InSync")

		w.RemoveNode(node.ID)
		require.Empty(w.T, w.ByHand("web").Targets(), "a pool that is scaled to zero is no typo")
	})
}

func TestHeldServiceOutlivesItsNodePool(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]world.Option{"sync on": world.Local, "sync off": syncOff} {
		t.Run(name, func(t *testing.T) {
			forEach(t, allLayouts, world.With(officeOnly, options), func(w *world.World) {
				old := w.ByHand("web").Targets()[0]
				w.Edit("web", typo)
				w.KeepServing("web", world.InOffice)
				w.Start()
				w.AddNode(newPool(w, "new"))
				w.RemoveNode(old)
				w.Sim.Terminate(old)
				w.Resync()
				w.Resync()
				requireOfficeOnly(w)
			})
		})
	}
}

func TestNodeIsReplacedAtTheTargetQuota(t *testing.T) {
	t.Parallel()
	forEach(t, managed, world.With(), func(w *world.World) {
		old, stays := w.ByHand("web").Targets()[0], w.AddNode().ID
		w.Sim.Adjust(func() { w.Sim.Quotas.ClassicInstances, w.Sim.Quotas.TargetsPerGroup = 2, 2 })
		added := w.AddNode().ID
		w.RemoveNode(old)
		require.Equal(w.T, []string{stays, added}, w.ByHand("web").Targets())
	})
}

func TestFinalizerIsPutBackAfterKubectlReplace(t *testing.T) {
	t.Parallel()
	forEach(t, managed, world.With(), func(w *world.World) {
		w.Edit("web", func(s *v1.Service) { s.Finalizers = nil })
		node := w.AddNode()
		require.Contains(w.T, w.ByHand("web").Targets(), node.ID)

		w.Delete("web")
		require.Empty(w.T, w.Sim.Balancers())
	})
}

func taint(key string) func(*v1.Node) {
	return func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}} }
}

func TestNodeThatIsBeingDrained(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]func(*v1.Node){
		"the autoscaler":     taint("ToBeDeletedByClusterAutoscaler"),
		"Karpenter":          taint("karpenter.sh/disrupted"),
		"an older Karpenter": taint("karpenter.sh/disruption"),
		"a deletion":         func(n *v1.Node) { n.DeletionTimestamp = new(metav1.Now()) },
	}, func(w *world.World, drain func(*v1.Node)) {
		serve(w)
		w.Create("local", world.Local)
		first := w.ByHand("web").Targets()[0]

		w.EditNode(first, drain)
		require.Equal(w.T, []string{first}, w.ByHand("web").Targets(), "it stays while there is no other")

		second := w.AddNode().ID
		require.Equal(w.T, []string{second}, w.ByHand("web").Targets())
		require.Equal(w.T, []string{first, second}, w.ByHand("local").Targets())
	})
}

func TestWideNodeRuleIsNotReliedOn(t *testing.T) {
	t.Parallel()
	world.Each(t, allLayouts, func(w *world.World, l layout) {
		wide := w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.Rule{Protocol: "tcp", From: 30000, To: 32767, Peer: world.Everyone})
		serve(w, l(w), officeOnly)
		w.Sim.RevokeRule(wide)
		requireOfficeOnly(w)
	})
}

func TestWideNodeRuleStandsInWhileTheGroupIsFull(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.Rule{Protocol: "tcp", From: 30000, To: 32767, Peer: world.Everyone})
		for port := int32(1); len(w.Sim.Rules(w.Cluster.NodeSecurityGroup)) < w.Sim.Quotas.RulesPerGroup; port++ {
			w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(port, world.Office))
		}
		serve(w, officeOnly)
		requireReason(w, "InSync")
	})
}

func TestHeldServiceTakesNoRefusedGrantForAManualEdit(t *testing.T) {
	t.Parallel()
	forEach(t, allLayouts, officeOnly, func(w *world.World) {
		w.Edit("web", syncOff, typo)
		pool := newPool(w, "second")
		allow := refuseOn(w, "AuthorizeSecurityGroupIngress", pool)
		w.AddNode(pool)
		allow()
		w.Resync()
		w.RequireServes("web", world.InOffice)
	})
}

func TestHeldServiceAsksAFullNodeSecurityGroupOnlyOnce(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, groupless(w), officeOnly)
		w.Edit("web", typo)
		pool := newPool(w, "second")
		for port := range int32(w.Sim.Quotas.RulesPerGroup - 1) {
			w.Sim.AddRule(pool, awssim.TCP(1000+port, world.Partner))
		}
		w.Sim.ResetCalls()
		w.AddNode(pool)
		require.Equal(w.T, 1, countCalls(w, "AuthorizeSecurityGroupIngress"))
	})
}

func TestServiceThatIsHeldHalfwayThroughItsAdoptionComesToRest(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Create("web", officeOnly)
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		refuse(w, "AccessDenied", func(call awssim.Call) bool { return call.Action == "ApplySecurityGroupsToLoadBalancer" })
		w.Start()
		w.Edit("web", typo)
		w.Resync()
		w.RequireNoWrite(w.Resync)
		requireOfficeOnly(w)
	})
}

func TestHealthCheckDoesNotMoveToAPortThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, groupless(w), officeOnly)
		w.Edit("web", world.Groups(w.Cluster.NodeSecurityGroup), world.Local)
		require.NoError(w.T, w.Sim.HealthChecks(w.Balancer("web").Name).Err())
		requireReason(w, "NodeAccessMissing")
	})
}
