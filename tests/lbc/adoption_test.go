package lbc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// A layout sets LBC up, and returns the Service's options.
type layout func(*cluster) world.Option

func asking(options ...world.Option) layout {
	return func(*cluster) world.Option { return world.With(options...) }
}

func (l layout) under(flags lbcsim.Flags) layout {
	return func(c *cluster) world.Option {
		c.flags = flags
		return l(c)
	}
}

// behindUsersGroup has the user's own rule on the nodes, unless LBC is asked to see to that.
func behindUsersGroup(managed bool, targets world.Option) layout {
	return func(c *cluster) world.Option {
		group := c.UserGroup("office", world.Office)
		if managed {
			return world.With(targets, world.Groups(group), set("manage-backend-security-group-rules", "true"))
		}
		c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.AllTraffic(group))
		return world.With(targets, world.Groups(group))
	}
}

func usersBackendGroup(c *cluster) world.Option {
	c.flags.BackendGroup = c.Sim.AddGroup(awssim.Group{Name: "backend"})
	return toPods
}

var (
	groupless = lbcsim.Flags{Groupless: true}
	layouts   = map[string]layout{
		"pods":                     asking(toPods),
		"instances":                asking(toInstances),
		"policy Local":             asking(toInstances, world.Local),
		"pods with policy Local":   asking(toPods, world.Local),
		"type external":            asking(external, set("nlb-target-type", "instance")),
		"type nlb-ip":              asking(set("type", "nlb-ip")),
		"type nlb under the class": asking(toInstances, world.NLB),
		"NodePort":                 asking(external, set("nlb-target-type", "instance"), ofType(v1.ServiceTypeNodePort)),
		"ClusterIP":                asking(external, set("nlb-target-type", "ip"), ofType(v1.ServiceTypeClusterIP)),
		"a name":                   asking(toPods, set("name", "Shop-Front")),
		"a name on a ClusterIP":    asking(set("type", "nlb-ip"), set("name", "shop"), ofType(v1.ServiceTypeClusterIP), consent).under(lbcsim.Flags{ClusterName: "prod"}),
		"a named port":             asking(toPods, world.TargetPort("http")),
		"TCP and UDP":              asking(toPods, world.AddPort(v1.ProtocolUDP, 53, 0)),
		"TLS":                      asking(toPods, set("ssl-cert", certificate+","+otherCertificate), set("backend-protocol", "ssl")),
		"a TLS policy by flag":     asking(toInstances, set("ssl-cert", certificate)).under(lbcsim.Flags{TLSPolicy: "ELBSecurityPolicy-TLS13-1-2-2021-06"}),
		"the PROXY protocol":       asking(toPods, set("proxy-protocol", "*")),
		"attributes and tags": asking(toPods, set("attributes", "load_balancing.cross_zone.enabled=true"), set("additional-resource-tags", "team=shop"),
			set("target-group-attributes", "preserve_client_ip.enabled=true")).under(lbcsim.Flags{Tags: awssim.Tags{"env": "prod"}}),
		"public":                       asking(toPods, set("scheme", "internet-facing")),
		"public by flag":               asking(toPods).under(lbcsim.Flags{Public: true}),
		"pods by flag":                 asking(world.LBCClass).under(lbcsim.Flags{ToPods: true}),
		"another cluster name":         asking(toPods).under(lbcsim.Flags{ClusterName: "prod"}),
		"untagged listeners":           asking(toPods).under(lbcsim.Flags{UntaggedListeners: true}),
		"no backend group":             asking(toPods).under(lbcsim.Flags{NoBackendGroup: true}),
		"a user's backend group":       usersBackendGroup,
		"multi-cluster":                asking(toPods, set("multi-cluster-target-group", "true")),
		"a user's group":               behindUsersGroup(false, toPods),
		"a user's group, managed":      behindUsersGroup(true, toPods),
		"a user's group, instances":    behindUsersGroup(true, toInstances),
		"no groups, instances":         asking(toInstances).under(groupless),
		"no groups, pods":              asking(toPods, world.Ranges()).under(groupless),
		"no groups, NodePort":          asking(external, set("nlb-target-type", "instance"), ofType(v1.ServiceTypeNodePort)).under(groupless),
		"no groups, policy Local":      asking(toInstances, world.Local).under(groupless),
		"an ignored wish for no rules": asking(toPods, set("manage-backend-security-group-rules", "false")),
		"continuous sync off":          asking(toPods, set("continuous-sync", "false")),
		"strict":                       asking(toPods, set("sync-policy", "strict")),
		"upsert-only":                  asking(toPods, set("sync-policy", "upsert-only")),
		"no groups, open to the VPC":   asking(toInstances, world.Ranges(), set("disable-nlb-sg", "true")),
	}
)

func only(names ...string) map[string]layout {
	some := map[string]layout{}
	for _, name := range names {
		some[name] = layouts[name]
	}
	return some
}

func TestAdoptionGoesUnnoticed(t *testing.T) {
	world.Each(t, layouts, func(w *world.World, layout layout) {
		c := newCluster(w)
		options := layout(c)
		before := c.Sim.Inventory()
		c.inherit(options)
		address := c.Service("web").Status.LoadBalancer.Ingress

		c.requireUnnoticed(func() {
			c.Start()
			c.requireAdopted()
			c.Start()
			c.RequireNoWrite(c.Resync)
		})

		for i, published := range c.Service("web").Status.LoadBalancer.Ingress {
			require.Equal(w.T, address[i].Hostname, published.Hostname)
		}
		c.requireCleanDeletion(before)
	})
}

func TestAdoptionSurvivesAKillAfterEachWrite(t *testing.T) {
	for _, name := range []string{"pods", "no groups, NodePort", "a user's group, managed", "no backend group"} {
		for n, killed := 1, true; killed; n++ {
			killed = false
			t.Run(fmt.Sprint(name, " ", n), func(t *testing.T) {
				world.Run(t, func(w *world.World) {
					c := newCluster(w)
					options := layouts[name](c)
					before := c.Sim.Inventory()
					c.inherit(options)
					c.requireUnnoticed(func() {
						stop := c.Sim.After(func(call awssim.Call) {
							if call.Write && c.Sim.WriteCount() == n {
								killed = true
								c.Kill()
							}
						})
						c.Start()
						stop()
						c.Start()
					})
					c.requireAdopted()
					c.requireCleanDeletion(before)
				})
			})
		}
	}
}

func TestAdoptionMovesOffWhatLBCSharesAndListsIt(t *testing.T) {
	world.Each(t, map[string]world.Option{"pods": toPods, "instances": toInstances}, func(w *world.World, targets world.Option) {
		c := newCluster(w)
		c.inherit(targets)
		c.Create("other", toInstances)
		c.ProvisionByLBC("other", c.flags)
		theirs := c.LBCRules()

		c.Start()
		c.Resync()

		require.Equal(w.T, theirs, c.LBCRules())
		c.RequireUntouched(c.web.BackendGroup)
		require.NotContains(w.T, c.balancer().Groups, c.web.BackendGroup)
		told := fmt.Sprint(c.Events("web"))
		require.Contains(w.T, told, c.web.BackendGroup)
		require.Contains(w.T, told, c.Cluster.NodeSecurityGroup)

		c.Sim.RevokeRule(theirs[0].ID)
		require.NoError(w.T, c.Sim.DeleteGroup(c.web.BackendGroup))
		c.RequireServes("web", world.InOffice)
	})
}

func TestServiceFollowsEditsAfterTheAdoption(t *testing.T) {
	cases := only("pods", "instances", "no backend group", "no groups, instances", "pods by flag", "an ignored wish for no rules")
	world.Each(t, cases, func(w *world.World, layout layout) {
		c := newCluster(w)
		c.inherit(layout(c), set("proxy-protocol", "*"))
		kind := c.targetGroup().TargetType
		c.Start()

		c.Edit("web", world.Ranges(world.Partner), world.Unannotate("proxy-protocol"), world.AddPort(v1.ProtocolTCP, 80, 0))
		c.addPod("web-2")
		c.AddNode()
		c.Resync()

		c.RequireServes("web", world.InPartner)
		c.RequireRefuses("web", world.InOffice)
		require.Equal(w.T, "false", c.targetGroup().Attributes[proxyProtocol])
		require.Equal(w.T, kind, c.targetGroup().TargetType)
		require.Len(w.T, c.targets(), map[string]int{"ip": 2, "instance": 3}[kind])
	})
}

func TestAddressesThatLBCLeftAreOursUnlessTheGroupIsShared(t *testing.T) {
	world.Each(t, map[string]bool{"own": false, "shared": true}, func(w *world.World, shared bool) {
		c := newCluster(w)
		c.inherit(toPods, set("multi-cluster-target-group", fmt.Sprint(shared)))
		stranger := c.Sim.AddPodAddress(awssim.PodSpec{Instance: c.nodes[1].ID}).Address
		c.ByHand("web").Register(stranger)
		successor := c.addPod("web-2")

		c.Start()
		c.RemovePod("web-1")

		require.Equal(w.T, shared, slices.Contains(c.targets(), stranger))
		require.Contains(w.T, c.targets(), successor)
		require.NotContains(w.T, c.targets(), c.pod)
	})
}

func TestReadingThatChangesTrafficNeedsConsent(t *testing.T) {
	world.Each(t, map[string]world.Option{
		"wider ranges":   world.Ranges(),
		"another port":   world.AddPort(v1.ProtocolTCP, 80, 0),
		"TLS":            set("ssl-cert", certificate),
		"PROXY protocol": set("proxy-protocol", "*"),
		"health check":   set("healthcheck-interval", "30"),
		"target type":    set("nlb-target-type", "instance"),
	}, func(w *world.World, editSinceLBCStopped world.Option) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Edit("web", editSinceLBCStopped)

		c.requireUnnoticed(c.Start)
		c.RequireHeld("web", "would change its traffic", "adopt")
		c.requireStillLBCs()

		successor := c.addPod("web-2")
		c.RemovePod("web-1")
		require.Equal(w.T, []string{successor}, c.targets(), "its targets follow meanwhile")

		c.Edit("web", consent)
		c.Pass(time.Minute)
		c.requireAdopted()
		c.RequireServes("web", world.InOffice)
	})
}

func TestAnotherClustersBalancerIsLeftAlone(t *testing.T) {
	world.Each(t, map[string]string{"another name": "staging", "the same name": world.ClusterID}, func(w *world.World, clusterName string) {
		c := newCluster(w)
		c.flags.ClusterName = clusterName
		c.inherit(toPods)
		c.Edit("web", func(s *v1.Service) { s.Finalizers = nil })
		c.Delete("web")
		theirs, before := c.balancer(), c.Sim.Inventory()

		c.Create("web", toPods, consent)
		c.Start()

		require.NotEqual(w.T, theirs.Name, c.Balancer("web").Name)
		c.Delete("web")
		c.Resync()
		require.Equal(w.T, theirs, c.balancer())
		require.Equal(w.T, before, c.Sim.Inventory())
	})
}

func TestDeletionBeforeTheAdoption(t *testing.T) {
	cases := only("pods", "NodePort", "a name", "no backend group", "a user's group, managed", "no groups, instances")
	world.Each(t, cases, func(w *world.World, layout layout) {
		c := newCluster(w)
		options := layout(c)
		before := c.Sim.Inventory()
		c.inherit(options)
		c.Delete("web")
		c.Start()
		c.requireCleanDeletion(before)
	})
}

func TestLoadBalancerThatIsGoneIsMadeAgain(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Sim.DeleteBalancer(c.web.Balancer)

		c.Start()

		c.RequireServes("web", world.InOffice)
		c.RequireRefuses("web", world.Stranger)
		c.RequireUntouched(c.web.FrontGroup)
		require.Equal(w.T, []string{ownFinalizer}, c.Service("web").Finalizers)
		require.Empty(w.T, c.Bindings())
	})
}

func TestLoadBalancerFromBeforeLBCDoesNotComeBack(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		c := newCluster(w)
		c.Create("web", kind, world.Ranges(world.Office), set("internal", "true"))
		c.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		c.Edit("web", external, set("nlb-target-type", "instance"))
		c.web = c.ProvisionByLBC("web", c.flags)

		c.requireUnnoticed(func() {
			c.Start()
			c.Start()
		})

		require.Equal(w.T, world.ClusterID, c.balancer().Tags[world.OwnerTag])
		require.Equal(w.T, c.balancer().DNSName, c.Service("web").Status.LoadBalancer.Ingress[0].Hostname)
		c.Delete("web")
		c.Resync()
		require.Empty(w.T, c.Sim.Balancers())
		require.Nil(w.T, c.Service("web"))
	})
}

func TestHeldServiceReachesTargetsInANewGroup(t *testing.T) {
	world.Each(t, only("pods", "ClusterIP", "instances", "no groups, instances", "no groups, NodePort"), func(w *world.World, layout layout) {
		c := newCluster(w)
		c.inherit(layout(c))
		c.Edit("web", set("healthcheck-interval", "30"))
		c.Start()
		defer c.guard()()

		node := c.AddNode(c.Sim.AddGroup(awssim.Group{Name: "new-pool", Tags: c.Cluster.Tags()}))
		pod := c.AddPod("web", "web-2", world.On(node))
		c.Start()
		c.Resync()
		c.Resync()

		c.requireStillLBCs()
		require.True(w.T, slices.Contains(c.targets(), node.ID) || slices.Contains(c.targets(), pod))
	})
}

func TestRuleForTheServicesGroupGoesWithIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		payments := c.Sim.AddGroup(awssim.Group{Name: "payments"})
		before := c.Sim.Inventory()
		c.Create("web", toPods)
		c.AddPod("web", "web-1", world.Pod{PodSpec: awssim.PodSpec{Network: awssim.BranchInterface, Instance: c.nodes[0].ID, Groups: []string{payments}}})
		c.web = c.ProvisionByLBC("web", lbcsim.Flags{NoBackendGroup: true})
		c.RemovePod("web-1")
		c.Delete("web")
		c.Start()
		c.requireCleanDeletion(before)
	})
}

func TestServiceThatLostLBCsAnnotationsKeepsItsLoadBalancerUntilDeleted(t *testing.T) {
	world.Each(t, map[string]string{"type": "type", "target type": "nlb-target-type"}, func(w *world.World, dropped string) {
		c := newCluster(w)
		before := c.Sim.Inventory()
		c.inherit(external, set("nlb-target-type", "ip"))
		c.Edit("web", world.Unannotate(dropped))

		c.requireUnnoticed(c.Start)

		c.requireStillLBCs()
		c.requireCleanDeletion(before)
	})
}

func TestChangeOfTypeDeletesTheLoadBalancer(t *testing.T) {
	world.Each(t, map[string]bool{"before the adoption": false, "after it": true}, func(w *world.World, started bool) {
		c := newCluster(w)
		c.inherit(toPods, set("name", "shop"))
		if started {
			c.Start()
		}
		c.Edit("web", ofType(v1.ServiceTypeClusterIP))
		c.Start()

		require.Empty(w.T, c.Sim.Balancers())
		require.Empty(w.T, c.Sim.TargetGroups())
		require.Empty(w.T, c.Service("web").Finalizers)
		require.Empty(w.T, c.Bindings())
	})
}

func TestLostOwnerTagIsNoSecondAdoption(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods, consent)
		c.Start()
		c.ByHand("web").Register(c.Sim.AddPodAddress(awssim.PodSpec{Instance: c.nodes[1].ID}).Address)

		c.Sim.Untag(c.balancer().ARN, world.OwnerTag)
		c.requireUnnoticed(c.Start)

		c.RequireHeld("web", "put back", world.OwnerTag)
	})
}

func TestAdoptionWithLaggingReadsAndARestart(t *testing.T) {
	world.Each(t, only("pods", "no groups, NodePort", "no backend group"), func(w *world.World, layout layout) {
		c := newCluster(w)
		options := layout(c)
		before := c.Sim.Inventory()
		c.inherit(options)
		c.Sim.SetFaults(awssim.Faults{Lag: time.Minute, TagLag: time.Minute, DeleteLag: time.Minute})

		c.requireUnnoticed(func() {
			c.Start()
			c.Pass(15 * time.Second)
			c.Start()
			c.Resync()
		})

		c.requireAdopted()
		c.requireCleanDeletion(before)
	})
}

func TestAdoptionUnderOtherCloudConfigs(t *testing.T) {
	world.Each(t, map[string]func(*config.Config){
		"no shared backend group": func(c *config.Config) { c.SharedBackendSecurityGroup = false },
		"no node rules":           func(c *config.Config) { c.DisableSecurityGroupIngress = true },
		"no groups for NLBs":      func(c *config.Config) { c.NLBSecurityGroupMode = config.NLBGroupsNone },
		"a class is required":     func(c *config.Config) { c.RequireLoadBalancerClass = true },
		"a rollback is prepared":  func(c *config.Config) { c.PrepareRollback = true },
	}, func(w *world.World, configure func(*config.Config)) {
		c := newCluster(w)
		configure(&c.Config)
		c.inherit(toInstances, consent)

		c.requireUnnoticed(func() {
			c.Start()
			c.Resync()
		})

		require.Equal(w.T, []string{ownFinalizer}, c.Service("web").Finalizers, "Events: %v", c.Events("web"))
		require.NotContains(w.T, c.Condition("web").Message, "as kubernetes/cloud-provider-aws would have it", "which would not serve it")
	})
}
