package drift

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestUpsertOnlyRemovesNothingUntilThePolicyChanges(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.Config.SyncPolicy = config.UpsertOnly
		boot(w)
		w.Create("web", kind, world.Ports(80, 443), world.Ranges(world.Office), world.Annotate("additional-resource-tags", "team=red"))
		w.Edit("web", world.Ports(443), world.Ranges(world.Partner), world.Unannotate("additional-resource-tags"))
		w.RequireNoWrite(func() {
			w.Start()
			w.Resync()
		})
		w.RequireServes("web", world.InPartner)
		w.RequireServes("web", world.InOffice)
		require.Equal(w.T, []int32{80, 443}, w.ByHand("web").Ports())
		require.Contains(w.T, w.Balancer("web").Tags, "team")
		w.RequireWarning("web", "sgr-", world.Office, "keeps the rule")
		require.Equal(w.T, "RetainedRuleWider", w.Condition("web").Reason)

		w.Edit("web", world.Annotate("sync-policy", "sync"))
		w.RequireRefuses("web", world.InOffice)
		require.Equal(w.T, []int32{443}, w.ByHand("web").Ports())
		require.NotContains(w.T, w.Balancer("web").Tags, "team")
		require.Equal(w.T, "InSync", w.Condition("web").Reason)
	})
}

func TestUpsertOnlyKeepsTheNodeRulesOfAGrouplessNLB(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
		before := boot(w)
		w.Create("web", world.NLB, upsertOnly, world.Ranges(world.Office))
		w.Edit("web", world.Ranges(world.Partner))
		w.Resync()
		w.RequireServes("web", world.InOffice)
		w.RequireWarning("web", world.Office, "keeps the rule")

		w.Delete("web")
		require.Equal(w.T, before, w.Sim.Inventory())
	})
}

func TestUpsertOnlyStillMovesToAUserGroup(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		boot(w)
		w.Create("web", kind, upsertOnly)
		w.Edit("web", world.Groups(w.UserGroup("office", world.Office)))
		w.RequireServes("web", world.InOffice)
		w.RequireRefuses("web", world.Stranger)
	})
}

func TestUnderEveryPolicyTargetsFollowAndDeletionRemovesAll(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]world.Option{"upsert-only": upsertOnly, "strict": strict, "sync off": syncOff} {
		t.Run(name, func(t *testing.T) {
			world.RunOnBoth(t, func(w *world.World, kind world.Option) {
				old := w.AddNode()
				before := w.Sim.Inventory()
				w.Start()
				w.Create("web", kind, policy, world.Ports(80, 443))
				w.Edit("web", world.Ports(443), world.Ranges(world.Office))
				w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Partner))

				young := w.AddNode()
				w.RemoveNode(old.ID)
				require.Equal(w.T, []string{young.ID}, w.ByHand("web").Targets())
				w.ByHand("web").Deregister(young.ID)
				awaitFullCheck(w)
				require.Equal(w.T, []string{young.ID}, w.ByHand("web").Targets())

				w.Delete("web")
				require.Equal(w.T, before, w.Sim.Inventory())
			})
		})
	}
}

func meddle(w *world.World, name string) {
	w.Sim.AddRule(w.OwnGroup(name).ID, awssim.TCP(443, world.Everyone))
	w.Sim.Tag(w.Balancer(name).Name, awssim.Tags{"budget": "42"})
	w.ByHand(name).AddListener(2222, 32222)
	w.ByHand(name).Attach(w.UserGroup("partners", world.Partner))
	w.ByHand(name).SetCrossZone(true)
	w.ByHand(name).Register(w.Sim.AddInstance(awssim.InstanceSpec{}).ID)
}

func TestStrictRemovesWhatOthersAddedToTheLoadBalancerAndItsGroup(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.Config.SyncPolicy = config.Strict
		boot(w)
		w.Create("web", kind, world.Ranges(world.Office))
		clean := w.Balancer("web")
		meddle(w, "web")
		w.Resync()
		require.Equal(w.T, clean, w.Balancer("web"))
		require.Len(w.T, w.ByHand("web").Targets(), 1)
		w.RequireRefuses("web", world.Stranger)
		require.NotEmpty(w.T, said(w, "DriftRepaired"))
		w.RequireUntouched(groupID(w, "partners"))
	})
}

func TestSyncAndUpsertOnlyLeaveWhatOthersAdded(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"sync", "upsert-only"} {
		t.Run(policy, func(t *testing.T) {
			world.RunOnBoth(t, func(w *world.World, kind world.Option) {
				w.Config.SyncPolicy = config.Strict // which the annotation beats
				boot(w)
				w.Create("web", kind, world.Ranges(world.Office), world.Annotate("sync-policy", policy))
				meddle(w, "web")
				w.RequireNoWrite(func() {
					w.Resync()
					w.Touch("web")
					w.Start()
				})
			})
		})
	}
}

func TestStrictNeverRemovesFromNodeOrUserGroups(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.Config.SyncPolicy, w.Config.NLBSecurityGroupMode = config.Strict, config.NLBGroupsNone
		office := w.UserGroup("office", world.Office)
		boot(w)
		w.Create("user", kind, world.Groups(office))
		w.Create("other", kind, world.Ranges(world.Office))
		w.Sim.AddRule(office, awssim.TCP(22, world.Everyone))
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(30000, world.Partner).Through(32767))
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(22, office))
		w.RequireNoWrite(func() { awaitFullCheck(w) })
	})
}

func TestStrictReplacesAConflictingListener(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		boot(w)
		w.Create("web", kind, strict)
		w.ByHand("web").AddListener(80, 32222)
		w.Edit("web", world.AddPort(v1.ProtocolTCP, 80, 30080))
		require.Equal(w.T, int32(30080), w.Sim.Reaches(w.Balancer("web").Name, awssim.Flow{From: world.Stranger, Port: 80}).NodePort)
		w.RequireServes("web", world.Stranger)
	})
}

func TestUnknownPolicyHoldsTheService(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		boot(w)
		w.Create("web", kind, upsertOnly, world.Ports(80, 443))
		w.RequireNoWrite(func() { w.Edit("web", world.Ports(443), world.Annotate("sync-policy", "upsert")) })
		w.RequireWarning("web", "upsert-only", "strict")
	})
}

// takeNodePort creates a Service that was never meant to be public.
func takeNodePort(w *world.World, port int32) {
	w.Create("database", world.Ports(), world.AddPort(v1.ProtocolTCP, 5432, port), func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeNodePort })
}

func TestOurListenerGoesAsSoonAsItsNodePortIsAnotherServices(t *testing.T) {
	t.Parallel()
	for name, retain := range map[string]world.Option{"upsert-only": upsertOnly, "held": world.Groups("ofice"), "invalid": world.Annotate("healthcheck-interval", "often")} {
		for when, down := range map[string]bool{"running": false, "down": true} {
			t.Run(name+" while "+when, func(t *testing.T) {
				world.RunOnBoth(t, func(w *world.World, kind world.Option) {
					boot(w)
					w.Create("web", kind, syncOff, world.AddPort(v1.ProtocolTCP, 80, 30080))
					w.Edit("web", world.Ports(443), retain)
					require.Equal(w.T, []int32{80, 443}, w.ByHand("web").Ports())
					if down {
						w.Stop()
					}
					if takeNodePort(w, 30080); down {
						w.Start()
					}
					require.Equal(w.T, []int32{443}, w.ByHand("web").Ports())
					w.RequireServes("web", world.Stranger)
				})
			})
		}
	}
}

func TestGrouplessNLBsRuleGoesAsSoonAsItsNodePortIsAnotherServices(t *testing.T) {
	t.Parallel()
	for name, retain := range map[string]world.Option{"upsert-only": upsertOnly, "held": world.Annotate("healthcheck-interval", "often")} {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
				node := w.AddNode()
				w.Start()
				w.Create("web", world.NLB, world.AddPort(v1.ProtocolTCP, 80, 30080))
				w.Edit("web", world.Ports(443), retain)
				takeNodePort(w, 30080)
				require.Equal(w.T, []int32{443}, w.ByHand("web").Ports())
				require.False(w.T, w.Sim.ReachesDirectly(node.ID, awssim.Flow{From: world.Stranger, Port: 30080}).OK())
			})
		})
	}
}

func TestHandMadeListenerThatExposesAnotherServiceGetsAWarning(t *testing.T) {
	t.Parallel()
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		boot(w)
		w.Create("web", kind)
		w.ByHand("web").AddListener(2222, 32222)
		w.RequireNoWrite(func() {
			takeNodePort(w, 32222)
			w.Resync()
		})
		w.RequireWarning("web", "2222", "default/database")
		require.Equal(w.T, "ListenerExposesService", w.Condition("web").Reason)
	})
}

func TestListenerMovesAtOnceWhenTwoServicesTradeNodePorts(t *testing.T) {
	t.Parallel()
	onEveryGate(t, func(w *world.World, kind world.Option) {
		on := func(port int32) world.Option { return func(s *v1.Service) { s.Spec.Ports[0].NodePort = port } }
		boot(w)
		w.Create("web", kind, upsertOnly, on(30443))
		w.Create("admin", kind, upsertOnly, world.Ranges(world.Office), on(30444))
		w.Stop()
		w.Edit("web", on(30445))
		w.Edit("admin", on(30443))
		w.Edit("web", on(30444))
		w.Start()
		w.RequireServes("web", world.Stranger)
		w.RequireServes("admin", world.InOffice)
		w.RequireRefuses("admin", world.Stranger)
	})
}
