package rollback

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// rolledBack leaves the Service "web" to cloud-provider-aws.
func rolledBack(w *world.World, l layout) (c *cluster, empty []string) {
	c = newCluster(w)
	c.officeGroup()
	empty = c.Sim.Inventory()
	c.serve(l)
	c.restart(true)
	c.Stop()
	return c, empty
}

func (c *cluster) editUnderCloudProviderAWS(options ...world.Option) {
	c.Edit("web", options...) // which allocates the node ports
	c.Edit("web", c.old.Reconcile)
}

func (c *cluster) requireDeletionLeaves(inventory []string, names ...string) {
	c.T.Helper()
	for _, name := range names {
		c.Delete(name)
	}
	c.Resync()
	require.Equal(c.T, inventory, c.Sim.Inventory(), "%v", c.firewall())
}

func TestComingForwardRestoresTheUsualRules(t *testing.T) {
	t.Parallel()
	world.Each(t, layouts, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l)
		rules := func() (all []string) {
			for _, line := range c.firewall() {
				rule, _, _ := strings.Cut(line, `"`) // descriptions are not changed back
				all = append(all, rule)
			}
			return all
		}
		usual := rules()
		c.guard("web")
		c.restart(true)
		c.restart(false)
		c.requireInSync("web")
		require.Equal(c.T, usual, rules())
		require.NotContains(c.T, c.Balancer("web").Tags["aws-ccm/options"], "rollback")
	})
}

func TestWhatCloudProviderAWSEditedIsAdopted(t *testing.T) {
	t.Parallel()
	for name, keyLeftOn := range map[string]bool{"key off": false, "key left on": true} {
		t.Run(name, func(t *testing.T) {
			world.Each(t, layouts, func(w *world.World, l layout) {
				c, empty := rolledBack(w, l)
				c.editUnderCloudProviderAWS(world.AddPort(v1.ProtocolTCP, 80, 0), set("cross-zone-load-balancing-enabled", "true"))
				stop := c.guard("web")
				c.restart(keyLeftOn)
				c.requireInSync("web")
				c.AddNode()
				c.RequireServes("web", world.InOffice)
				stop()

				c.Edit("web", func(s *v1.Service) { s.Spec.Ports = s.Spec.Ports[:1] }, world.Unannotate("cross-zone-load-balancing-enabled"))
				require.Equal(c.T, []int32{443}, c.ByHand("web").Ports())
				require.False(c.T, c.ByHand("web").CrossZone())
				c.requireDeletionLeaves(empty, "web")
			})
		})
	}
}

func TestASourceThatCloudProviderAWSAddedCanBeClosed(t *testing.T) {
	t.Parallel()
	for name, l := range generated {
		t.Run(name, func(t *testing.T) {
			for write, killed := 1, true; killed; write++ {
				world.Run(t, func(w *world.World) {
					c, empty := rolledBack(w, l)
					c.editUnderCloudProviderAWS(world.Ranges(world.Office, world.Partner))
					stop, stopPartner := c.guard("web"), c.KeepServing("web", world.InPartner)
					c.Config.PrepareRollback = false
					killed = c.killAfter(write, c.Start)
					c.restart(false)
					stopPartner()
					c.Edit("web", officeOnly)
					c.RequireRefuses("web", world.InPartner)
					stop()
					c.requireDeletionLeaves(empty, "web")
				})
			}
		})
	}
}

func TestAGroupThatCloudProviderAWSMadeAgainIsAdopted(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]layout{"Classic": userClassic, "NLB": userNLB}, func(w *world.World, l layout) {
		c, empty := rolledBack(w, l)
		c.editUnderCloudProviderAWS(world.Unannotate("security-groups"), officeOnly)
		stop := c.guard("web")
		c.restart(false)
		c.requireInSync("web")
		stop()
		c.requireDeletionLeaves(empty, "web")
	})
}

func TestWhatCloudProviderAWSCreatedAndDeletedNeedsNoConsent(t *testing.T) {
	t.Parallel()
	world.Each(t, layouts, func(w *world.World, l layout) {
		c, _ := rolledBack(w, l)
		c.Create("new", l(c))
		c.Edit("new", c.old.Provision)
		require.NoError(c.T, c.deleteUnderCloudProviderAWS())
		c.Edit("new", c.old.Reconcile)
		c.guard("new")
		c.restart(false)
		c.requireInSync("new")
	})
}

func TestABalancerThatCloudProviderAWSMadeAgainIsAdopted(t *testing.T) {
	t.Parallel()
	world.Each(t, generated, func(w *world.World, l layout) {
		c, empty := rolledBack(w, l)
		require.NoError(c.T, c.old.Delete(c.Service("web")))
		c.Edit("web", func(s *v1.Service) { s.Finalizers = nil }, c.old.Provision)
		stop := c.guard("web")
		c.restart(false)
		c.requireInSync("web")
		stop()
		c.requireDeletionLeaves(empty, "web")
	})
}

func TestAServiceDeletedBetweenTheControllersLeavesNothing(t *testing.T) {
	t.Parallel()
	world.Each(t, generated, func(w *world.World, l layout) {
		c, empty := rolledBack(w, l)
		c.editUnderCloudProviderAWS(world.AddPort(v1.ProtocolTCP, 80, 0), world.Ranges(world.Partner))
		c.Delete("web")
		c.restart(false)
		require.Equal(c.T, empty, c.Sim.Inventory(), "%v", c.firewall())
	})
}

func TestComingForwardNeverDropsRangesThatOnlyTheNodesEnforce(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c, _ := rolledBack(w, userNLB)
		c.Sim.AddRule(c.officeGroup(), awssim.TCP(443, world.Everyone))
		c.guard("web")
		c.restart(false)
		c.RequireHeld("web", "only the source ranges keep out 0.0.0.0/0")
	})
}
