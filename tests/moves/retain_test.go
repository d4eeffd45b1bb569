package moves

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var layouts = map[string]world.Option{
	"Classic": world.Classic, "NLB": world.NLB, "an NLB without groups": groupless, "pods": toPods,
	"a chosen name":       world.With(world.NLB, set("name", "shop")),
	"upsert-only":         world.With(groupless, set("sync-policy", "upsert-only")),
	"continuous sync off": set("continuous-sync", "false"),
}

// retained starts a Service web that is open to everyone, and returns its load balancer.
func retained(w *world.World, options ...world.Option) awssim.Balancer {
	w.Create("web", retain, nodePort(30443), world.With(options...))
	w.RequireServes("web", world.Stranger)
	return w.Balancer("web")
}

// keepOutOnceEmpty fails if a stranger gets through a load balancer after it has been without targets.
func keepOutOnceEmpty(w *world.World, b awssim.Balancer) (stop func()) {
	emptied := false
	return w.AfterEachWrite(func() error {
		if emptied = emptied || targetCount(w, b) == 0; emptied && reaches(w, b, world.Stranger) {
			return errors.New("the earlier Service's rules lead to the new one")
		}
		return nil
	})
}

func TestTheNextServiceGetsTheAddressBack(t *testing.T) {
	ends := map[string]func(*world.World, awssim.Balancer){
		"deleted": func(w *world.World, b awssim.Balancer) {
			w.Delete("web")
			require.Nil(w.T, w.Service("web"))
			require.Zero(w.T, targetCount(w, b))
		},
		"restored": func(w *world.World, _ awssim.Balancer) {
			w.Stop()
			forceDelete(w)
		},
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			world.Each(t, layouts, func(w *world.World, layout world.Option) {
				started(w)
				before := w.Sim.Inventory()
				kept := retained(w, layout)
				end(w, kept)

				stop := keepOutOnceEmpty(w, kept)
				w.Create("web", retain, nodePort(30443), officeOnly, layout)
				if name == "restored" {
					w.Start()
				}
				w.Pass(time.Minute)
				stop()
				requireAddress(w, kept)
				w.RequireServes("web", world.InOffice)
				w.RequireRefuses("web", world.Stranger)
				requireInSync(w)
				require.Contains(w.T, reasons(w, "web"), "Reclaimed")
				require.Empty(w.T, w.Warnings("web"))

				w.RequireNoWrite(func() { w.Resync(); w.Start(); w.Resync() })
				w.Edit("web", unset("deletion-policy"))
				w.Start()
				requireNothingLeft(w, before)
			})
		})
	}
}

func TestAServiceThatIsRestoredWithItsStatusKeepsItsTargets(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		started(w)
		before := w.Sim.Inventory()
		retained(w, kind)
		stop, status := w.KeepServing("web", world.Stranger), w.Service("web").Status
		w.Stop()
		forceDelete(w)
		w.Create("web", retain, nodePort(30443), kind)
		w.Edit("web", func(s *v1.Service) { s.Status = status })
		w.Start()
		stop()
		requireInSync(w)
		require.Len(w.T, w.Sim.Balancers(), 1)
		w.Edit("web", unset("deletion-policy"))
		requireNothingLeft(w, before)
	})
}

func TestChangingTheTypeRetainsToo(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.Config.DeletionPolicy = config.Retain
		started(w)
		kept := retained(w, kind, unset("deletion-policy"))
		w.Edit("web", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeNodePort })
		w.Resync()
		require.Zero(w.T, targetCount(w, kept))
		require.Empty(w.T, w.Service("web").Finalizers)
		require.Len(w.T, w.Sim.Rules(w.Cluster.NodeSecurityGroup), 1, "only its members' own rule")

		w.Edit("web", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeLoadBalancer })
		requireAddress(w, kept)
		w.RequireServes("web", world.Stranger)
	})
}

func TestNobodyElseGetsARetainedLoadBalancer(t *testing.T) {
	type claim struct {
		name   string
		option world.Option
	}
	claims := map[string]claim{
		"another name":         {"web2", retain},
		"the policy delete":    {"web", world.With()},
		"its tag as one's own": {"web2", world.With(retain, set("additional-resource-tags", "kubernetes.io/service-name=default/web"))},
	}
	world.Each(t, claims, func(w *world.World, c claim) {
		started(w)
		kept := retained(w, world.NLB)
		w.Delete("web")
		w.Create(c.name, world.NLB, nodePort(30443), c.option)
		w.Resync()
		require.NotContains(w.T, address(w, c.name), strings.ToLower(kept.DNSName))
		require.NotContains(w.T, reasons(w, c.name), "NodePortReused")
		w.Edit(c.name, unset("deletion-policy"))
		w.Delete(c.name)
		require.True(w.T, exists(w, kept))
		require.Zero(w.T, targetCount(w, kept))
	})
}

func TestAnotherKindOrSchemeIsHeldWithNoTarget(t *testing.T) {
	world.Each(t, map[string]world.Option{"kind": world.NLB, "scheme": internal}, func(w *world.World, edit world.Option) {
		started(w)
		kept := retained(w)
		w.Stop()
		forceDelete(w)
		w.Create("web", retain, edit)
		w.Start()
		w.AddNode()
		w.RequireHeld("web", "gets no targets", kept.Name)
		require.Zero(w.T, targetCount(w, kept))
		require.Empty(w.T, address(w, "web"))

		w.Edit("web", set("replace", kept.Name))
		requireAddress(w, other(w, kept))
		w.Pass(2 * time.Hour)
		require.False(w.T, exists(w, kept))
	})
}

func TestAMisspeltPolicyLosesNoAddress(t *testing.T) {
	typos := map[string]world.Option{"its value": set("deletion-policy", "retian"), "its key": set("deletion-polcy", "retain")}
	world.Each(t, typos, func(w *world.World, typo world.Option) {
		kept := serving(w)
		w.Edit("web", typo)
		w.RequireHeld("web", "deletion-policy")
		w.Delete("web")
		require.Nil(w.T, w.Service("web"))
		w.Create("web", retain)
		requireAddress(w, kept)
	})
}

func TestDeletionInAnOverlapRetainsTheOneWithTheAddress(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, next := overlapping(w, retain)
		w.Delete("web")
		require.Nil(w.T, w.Service("web"))
		require.False(w.T, exists(w, old))
		w.Create("web", world.NLB, retain, set("replace", old.Name))
		requireAddress(w, next)
		w.RequireServes("web", world.Stranger)
	})
}

func TestAnInheritedLoadBalancerCanBeRetained(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.AddNode()
		w.Create("web", kind, retain)
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		kept := w.Balancer("web")
		w.Delete("web")
		w.Start()
		require.Nil(w.T, w.Service("web"))
		require.Zero(w.T, targetCount(w, kept))
		w.Create("web", kind, retain, officeOnly)
		requireAddress(w, kept)
		w.RequireRefuses("web", world.Stranger)
	})
}

func TestAHandMadeListenerOfARetainedOneIsWatched(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := started(w)
		w.Create("api", world.NLB)
		w.Create("web", world.NLB, retain, nodePort(30443))
		w.ByHand("web").AddListener(444, 30443, node.ID)
		w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(444, world.Everyone))
		w.Resync()
		w.Delete("web")
		w.Create("private", nodePort(30443), func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeNodePort })
		w.Resync()
		w.RequireWarning("private", "hand-made")
	})
}

func TestTheHeirInheritsNoBypass(t *testing.T) {
	world.Each(t, map[string]world.Option{
		"extra group": set("extra-security-groups", "world"),
		"own group":   world.Groups("world"),
		"hidden":      world.With(set("disable-nlb-sg", "true"), set("target-group-attributes", "preserve_client_ip.enabled=false")),
		"upsert-only": world.With(set("sync-policy", "upsert-only"), set("continuous-sync", "false")),
	}, func(w *world.World, first world.Option) {
		started(w)
		w.UserGroup("world", world.Everyone)
		w.Create("web", world.NLB, retain, first, nodePort(30443))
		b := w.Balancer("web")
		w.Delete("web")
		w.Create("web", world.NLB, retain, officeOnly, nodePort(30443))
		w.Pass(time.Minute)
		require.True(w.T, reaches(w, b, world.InOffice), w.Condition("web").Message)
		require.False(w.T, reaches(w, b, world.Stranger), w.Condition("web").Message)
	})
}

// Otherwise they would admit their clients to whichever Service gets that node port next.
func TestTheNodeRulesOfAForceDeletedServiceGoAtTheHandover(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		retained(w, groupless)
		w.Pass(10 * time.Minute) // after a start, rules are spared for load balancers that may not be listed yet
		forceDelete(w)
		w.Create("web", retain, groupless, nodePort(30444), officeOnly)
		w.RequireServes("web", world.InOffice)
		for _, rule := range w.Sim.Rules(w.Cluster.NodeSecurityGroup) {
			require.NotEqualValues(w.T, 30443, rule.From, "%v", rule)
		}
	})
}
