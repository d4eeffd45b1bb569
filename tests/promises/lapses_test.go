package promises

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// In each of these tests, the Nodes come or go, or a tag is lost, at a bad moment.

func TestHeldServiceReachesANewNodeAfterItsSourceGroupWasDetached(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		first := w.AddNode()
		w.Start()
		office, partner := w.UserGroup("office", world.Office), w.UserGroup("partner", world.Partner)
		w.Create("web", world.Groups(partner, office))
		w.RemoveNode(first.ID)
		w.Edit("web", world.Groups(office), typo)
		w.AddNode()
		requireOfficeOnly(w)
	})
}

func TestRefusedNodeRuleIsNotTakenForAManualEdit(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.Start()
		w.Create("web", world.NLB, set("disable-nlb-sg", "true"), world.Ports(80, 443))
		w.RemoveNode(w.AddNode(newPool(w, "former-pool")).ID)
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(w.Service("web").Spec.Ports[0].NodePort, world.Partner))
		allow := refuse(w, "OperationNotPermitted", func(call awssim.Call) bool { return call.Action == "AuthorizeSecurityGroupIngress" })
		w.Stop()
		w.AddNode()
		w.Edit("web", set("continuous-sync", "false"), set("sync-policy", "upsert-only"))
		w.Start()
		w.Pass(time.Minute)
		allow()
		w.Resync()
		w.RequireServes("web", world.InOffice)
	})
}

func TestDeletionAdoptsNoDisownedRuleOfABalancerThatLostItsOwnerTag(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Create("web", world.NLB, officeOnly)
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		w.Start()
		rules := w.Sim.Rules(w.Cluster.NodeSecurityGroup)
		disowned := rules[len(rules)-1]
		require.Contains(t, disowned.Tags, world.OwnerTag)
		w.Sim.Untag(disowned.ID, world.OwnerTag)
		w.Sim.Untag(w.Balancer("web").Name, world.OwnerTag)
		w.Resync()
		w.Delete("web")
		w.Resync()
		require.Nil(t, w.Service("web"))
		require.Contains(t, w.Sim.Inventory(), disowned.ID)
	})
}

func TestDeletionWaitsForABalancerThatEvenWritesMiss(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Start()
		w.Sim.SetFaults(awssim.Faults{ELBLag: 2 * time.Minute})
		w.Create("web", userOwned(w))
		w.Sim.SetFaults(awssim.Faults{ELBLag: 2 * time.Minute, LagRefusesWrites: true})
		w.Together(func() {
			w.Touch("web")
			w.Pass(time.Second)
			w.Delete("web")
		})
		w.Pass(30 * time.Second)
		w.Start()
		w.Resync()
		require.Nil(t, w.Service("web"))
		require.Empty(t, w.Sim.Balancers())
	})
}

func TestRuleThatIsDisownedSoonAfterItsAdoptionStays(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Create("web", world.NLB, officeOnly)
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		w.Start()
		rules := w.Sim.Rules(w.Cluster.NodeSecurityGroup)
		disowned := rules[len(rules)-1]
		w.Sim.Untag(disowned.ID, world.OwnerTag)
		w.Delete("web")
		require.Contains(t, w.Sim.Inventory(), disowned.ID)
	})
}

func TestAdoptingABalancerAgainIsNoConsentToAChangeOfTheConfig(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Config.DefaultSecurityGroups = []string{w.UserGroup("office", world.Office)}
		w.Start()
		w.Create("web", set("adopt", "true"))
		w.Stop()
		w.Sim.Untag(w.Balancer("web").Name, world.OwnerTag)
		w.Config.DefaultSecurityGroups = nil
		w.Sim.After(func(call awssim.Call) {
			if call.Action == "AddTags" && call.Mentions(world.OwnerTag) {
				w.Kill()
			}
		})
		w.Start()
		w.Start()
		requireOfficeOnly(w)
	})
}

func TestNewNodeSecurityGroupGetsARuleThatIsOnlyDisownedOnTheOthers(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB, officeOnly, set("disable-nlb-sg", "true"), set("continuous-sync", "false"))
		for _, rule := range w.Sim.Rules(w.Cluster.NodeSecurityGroup) {
			if rule.Peer == world.Office {
				w.Sim.Untag(rule.ID, world.OwnerTag)
			}
		}
		w.Resync()
		w.AddNode(newPool(w, "second-pool"))
		requireOfficeOnly(w)
	})
}

func TestAddressIsPublishedThoughARuleOfTheNodePortsLastHolderCannotBeRevoked(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB, set("disable-nlb-sg", "true"))
		nodePort := w.Service("web").Spec.Ports[0].NodePort
		refuse(w, "UnauthorizedOperation", func(call awssim.Call) bool { return call.Action == "RevokeSecurityGroupIngress" })
		w.Edit("web", world.Ports(80))
		w.Create("api", func(s *v1.Service) { s.Spec.Ports[0].NodePort = nodePort })
		w.RequireServes("api", world.InOffice)
		w.RequireWarning("api", "RevokeSecurityGroupIngress")
	})
}

func TestNewProcessSparesTheRuleOfAnUnlistedBalancerThatIsLeftToAnotherController(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Start()
		w.Create("api")
		w.Sim.SetFaults(awssim.Faults{ELBLag: 2 * time.Minute})
		w.Create("web", userOwned(w))
		defer w.KeepServing("web", world.InOffice)()
		w.Stop()
		w.Edit("web", set("type", "external"))
		w.Start()
		w.Resync()
	})
}

func TestHeldServiceGetsItsNodeRuleBackBeforeItLosesTheGroupThatStoodInForIt(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		partner := w.UserGroup("partner", world.Partner)
		serve(w, officeOnly, set("extra-security-groups", partner))
		rules := w.Sim.Rules(w.Cluster.NodeSecurityGroup)
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.AllTraffic(partner))
		w.Sim.RevokeRule(rules[len(rules)-1].ID)
		defer w.KeepServing("web", world.InOffice)()
		w.Edit("web", world.Unannotate("extra-security-groups"), typo)
		w.RequireRefuses("web", world.InPartner)
	})
}

func TestNarrowingInAFullNodeSecurityGroupGoesThroughWithSyncOff(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB, set("disable-nlb-sg", "true"), set("continuous-sync", "false"))
		for port := int32(1000); len(w.Sim.Rules(w.Cluster.NodeSecurityGroup)) < w.Sim.Quotas.RulesPerGroup-3; port++ {
			w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(port, "10.99.0.0/24"))
		}
		w.Edit("web", officeOnly)
		w.Resync()
		requireOfficeOnly(w)
	})
}

func TestWiderRuleFromAHeldNarrowingStaysUntilItsAskedPartIsGranted(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		serve(w, world.NLB, set("disable-nlb-sg", "true"))
		w.Edit("web", typo, world.Ranges("198.51.0.0/16")) // which the record does not list
		defer w.KeepServing("web", world.InOffice)()
		allow := refuseOn(w, "AuthorizeSecurityGroupIngress", w.Cluster.NodeSecurityGroup)
		w.Edit("web", officeOnly)
		w.Start()
		w.Resync()

		allow()
		w.Resync()
		w.RequireRefuses("web", "198.51.0.7")
	})
}
