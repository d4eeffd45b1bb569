package rollback

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var typo = set("healthcheck-interval", "often")

func TestAHeldServiceNarrowsOnTheNodesToo(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]world.Option{"from two ranges": world.Ranges(world.Office, world.Partner), "from everyone": world.Ranges()} {
		t.Run(name, func(t *testing.T) {
			world.Each(t, generated, func(w *world.World, l layout) {
				c := newCluster(w)
				c.serve(l.with(from))
				c.restart(true)
				c.KeepServing("web", world.InOffice)
				c.Edit("web", officeOnly, typo)
				c.RequireHeld("web", "often")
				c.RequireRefuses("web", world.InPartner)
				direct := awssim.Flow{From: world.InPartner, Port: c.Service("web").Spec.Ports[0].NodePort}
				require.False(c.T, c.Sim.ReachesDirectly(c.ByHand("web").Targets()[0], direct).OK())

				c.Edit("web", world.Unannotate("healthcheck-interval"))
				c.Resync()
				c.requireAsCloudProviderAWSMakesIt("web")
			})
		})
	}
}

func TestAHeldServiceServesANewNodeSecurityGroup(t *testing.T) {
	t.Parallel()
	world.Each(t, layouts, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l)
		c.restart(true)
		c.guard("web")
		c.Edit("web", typo)
		c.AddNode(c.addPoolGroup())
		c.Resync()
		c.RequireServes("web", world.InOffice)

		c.Edit("web", world.Unannotate("healthcheck-interval"))
		c.Resync()
		c.requireAsCloudProviderAWSMakesIt("web")
	})
}

func TestAPoolWithoutNodesKeepsNoRuleToHangOn(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		node := c.AddNode(c.addPoolGroup())
		c.serve(layout(classic).configured(unshared))
		c.RemoveNode(node.ID) // its instance lives on
		c.restart(true)
		c.Stop()
		require.NoError(t, c.deleteUnderCloudProviderAWS())
	})
}

func TestASharedRuleStaysForAServiceThatHasNotComeForwardYet(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.Config.PrepareRollback = true
		c.serve(managedNLB)
		c.Create("other", world.NLB, world.Ranges(world.Partner))
		c.Stop()
		c.editUnderCloudProviderAWS(world.Ranges(world.Office, world.Partner))
		c.Edit("web", typo)
		c.restart(false)
		c.requireInSync("other")
		require.Contains(t, c.firewall(), `nodes.test: icmp 3/4 192.0.2.0/24 "kubernetes.io/rule/nlb/mtu"`)
	})
}
