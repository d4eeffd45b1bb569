package rollback

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func udp(s *v1.Service) { s.Spec.Ports[0].Protocol = v1.ProtocolUDP }

func TestItConvergesToWhatCloudProviderAWSMakes(t *testing.T) {
	t.Parallel()
	cases := map[string]layout{
		"Classic, Local, two ports":      layout(classic).with(world.Local, world.Ports(80, 443)),
		"Classic, no backend group":      layout(classic).configured(unshared),
		"NLB, no backend group":          layout(managedNLB).configured(unshared),
		"NLB, Local, two ports":          layout(managedNLB).with(world.Local, world.Ports(80, 443)),
		"NLB, UDP":                       layout(managedNLB).with(udp, world.Local),
		"NLB, shared probe":              layout(managedNLB).configured(sharedProbe),
		"NLB, ranges around its subnets": layout(bareNLB).with(world.Ranges(world.Office, "10.0.0.0/8")),
		"NLB, settings that stay":        layout(managedNLB).with(set("scheme", "internet-facing"), set("healthcheck-timeout", "5")),
	}
	maps.Copy(cases, layouts)
	world.Each(t, cases, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l)
		c.guard("web")
		c.restart(true)
		c.requireAsCloudProviderAWSMakesIt("web")
		c.RequireNoWrite(func() { c.restart(true) })
		c.RequireUntouched(c.officeGroup())

		c.Stop()
		before := c.Sim.Inventory()
		c.Edit("web", c.old.Reconcile)
		require.Equal(c.T, before, c.Sim.Inventory(), "cloud-provider-aws finds nothing to change")
	})
}

func TestAnOpenServiceConvergesToo(t *testing.T) {
	t.Parallel()
	world.Each(t, generated, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l.with(world.Ranges()))
		c.KeepServing("web", world.Stranger)
		c.restart(true)
		c.requireAsCloudProviderAWSMakesIt("web")
	})
}

func TestCloudProviderAWSDeletionHangsUnlessItIsPrepared(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.serve(layout(classic).configured(unshared))
		c.Stop()
		c.Edit("web", c.old.Reconcile)
		require.ErrorContains(t, c.deleteUnderCloudProviderAWS(), "DependencyViolation")
	})
}

func TestEitherControllerDeletesItAll(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*cluster){
		"cloud-provider-aws": func(c *cluster) { c.Stop(); require.NoError(c.T, c.deleteUnderCloudProviderAWS()) },
		"this one":           func(c *cluster) { c.Delete("web"); c.Resync() },
	} {
		t.Run(name, func(t *testing.T) {
			world.Each(t, layouts, func(w *world.World, l layout) {
				c := newCluster(w)
				c.officeGroup()
				empty := c.Sim.Inventory()
				c.serve(l)
				c.restart(true)
				remove(c)
				require.Nil(c.T, c.Service("web"))
				require.Equal(c.T, empty, c.Sim.Inventory())
			})
		})
	}
}

func TestNewServicesEditsAndNodesFollowCloudProviderAWSLayout(t *testing.T) {
	t.Parallel()
	world.Each(t, layouts, func(w *world.World, l layout) {
		c := newCluster(w)
		c.Config.PrepareRollback = true
		c.Sim.SetFaults(awssim.Faults{Deny: []string{"ec2:UpdateSecurityGroupRuleDescriptionsIngress"}}) // they are right from the start
		c.serve(l)
		require.NotContains(c.T, fmt.Sprint(c.Events("web")), "RollbackBlocked")
		c.requireAsCloudProviderAWSMakesIt("web")

		c.guard("web")
		c.Edit("web", world.AddPort(v1.ProtocolTCP, 80, 0))
		c.AddNode(c.addPoolGroup())
		c.RequireServes("web", world.InOffice)
		c.requireAsCloudProviderAWSMakesIt("web")
	})
}

func TestNarrowingReachesTheNodes(t *testing.T) {
	t.Parallel()
	world.Each(t, generated, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l.with(world.Ranges(world.Office, world.Partner)))
		c.restart(true)
		c.guard("web")
		c.Edit("web", officeOnly)
		c.RequireRefuses("web", world.InPartner)
		c.requireAsCloudProviderAWSMakesIt("web")
	})
}

func TestSharedRulesOutliveTheServiceThatTheyAreNamedFor(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]layout{"health": layout(managedNLB).configured(sharedProbe), "a user's group": userClassic}, func(w *world.World, l layout) {
		c := newCluster(w)
		c.Config.PrepareRollback = true
		c.serve(l)
		c.Create("other", l(c))
		c.guard("other")
		c.RequireNoWrite(c.Resync)
		c.Delete("web")
		c.Resync()
		c.requireAsCloudProviderAWSMakesIt("other")
	})
}

func TestHandMadeNodeRulesStayAsTheyAre(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]layout{"Classic": userClassic, "NLB": managedNLB}, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l.with(world.Ports(), world.AddPort(v1.ProtocolTCP, 443, 31443)))
		c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.TCP(31443, world.Office).Described("mine"))
		c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.TCP(31000, c.officeGroup()).Through(31999))
		mine := c.Sim.Rules(c.Cluster.NodeSecurityGroup)[2:]
		c.guard("web")
		for _, prepare := range []bool{true, false} {
			c.restart(prepare)
			c.requireInSync("web")
			require.Subset(c.T, c.Sim.Rules(c.Cluster.NodeSecurityGroup), mine)
			require.NotContains(c.T, c.firewall(), `nodes.test: all office ""`, "cloud-provider-aws takes the narrower rule for its own")
		}
	})
}

func TestWithoutTheRightToDescribeRulesItSaysSo(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.serve(bareNLB)
		c.guard("web")
		c.Sim.SetFaults(awssim.Faults{Deny: []string{"ec2:UpdateSecurityGroupRuleDescriptionsIngress"}})
		c.restart(true)
		c.RequireWarning("web", "ec2:UpdateSecurityGroupRuleDescriptionsIngress")
	})
}

func TestKilledAfterAnyWriteItConverges(t *testing.T) {
	t.Parallel()
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			for write, killed := 1, true; killed; write++ {
				world.Run(t, func(w *world.World) {
					c := newCluster(w)
					c.serve(l)
					c.guard("web")
					c.Sim.SetFaults(awssim.Faults{Lag: time.Duration(write%2) * time.Minute})
					c.Config.PrepareRollback = true
					killed = c.killAfter(write, c.Start)
					c.restart(true)
					c.requireAsCloudProviderAWSMakesIt("web")
				})
			}
		})
	}
}

func TestAMixedClusterGoesBackAndForthWhileReadsLag(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.officeGroup()
		empty := c.Sim.Inventory()
		c.Start()
		mixed := map[string]layout{"classic": classic, "nlb": managedNLB, "user-classic": userClassic, "user-nlb": userNLB}
		var stops []func()
		for name, l := range mixed {
			c.Create(name, l(c))
			stops = append(stops, c.guard(name))
		}
		names := slices.Sorted(maps.Keys(mixed))
		c.Sim.SetFaults(awssim.Faults{Lag: time.Minute, ELBLag: time.Minute, TagLag: time.Minute, DeleteLag: time.Minute, Linger: time.Minute})
		c.restart(true)
		c.Resync()
		c.requireAsCloudProviderAWSMakesIt(names...)
		c.restart(false)
		c.Resync()
		for i, name := range names {
			c.requireInSync(name)
			stops[i]()
		}
		c.Sim.SetFaults(awssim.Faults{})
		c.requireDeletionLeaves(empty, names...)
	})
}

func TestClientRulesOfAnEarlierReleaseLoseTheirDescriptions(t *testing.T) {
	t.Parallel()
	world.Each(t, map[string]layout{"classic": classic, "nlb": managedNLB}, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l)
		own := c.OwnGroup("web")
		for _, rule := range own.Rules {
			c.Sim.RevokeRule(rule.ID)
			rule.Description = "Clients of Service default/web"
			c.Sim.AddRule(own.ID, rule)
		}
		c.guard("web")
		c.restart(true)
		c.requireAsCloudProviderAWSMakesIt("web")
	})
}
