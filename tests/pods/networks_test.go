package pods

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestEveryKindOfAddressGetsTrafficAndAnExactRule(t *testing.T) {
	// Each returns the pod, and the group that must get the rule.
	world.Each(t, map[string]func(*world.World, awssim.Instance) (world.Pod, string){
		"secondary address": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			return world.On(node), w.Cluster.NodeSecurityGroup
		},
		"host network": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			return world.Pod{PodSpec: awssim.PodSpec{Instance: node.ID}, HostNetwork: true}, w.Cluster.NodeSecurityGroup
		},
		"delegated prefix": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			return world.Pod{PodSpec: awssim.PodSpec{Network: awssim.DelegatedPrefix, Instance: node.ID}}, w.Cluster.NodeSecurityGroup
		},
		"second interface": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			group := w.Sim.AddGroup(awssim.Group{Name: "pods"})
			second := w.Sim.AttachInterface(node.ID, awssim.InterfaceSpec{Subnet: node.Subnet, Groups: []string{group}})
			return world.Pod{PodSpec: awssim.PodSpec{Instance: node.ID, Interface: second.ID}}, group
		},
		"branch interface with two cluster-tagged groups": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			groups := []string{w.Sim.AddGroup(awssim.Group{Name: "a", Tags: w.Cluster.Tags()}), w.Sim.AddGroup(awssim.Group{Name: "b", Tags: w.Cluster.Tags()})}
			return world.Pod{PodSpec: awssim.PodSpec{Network: awssim.BranchInterface, Instance: node.ID, Subnet: node.Subnet, Groups: groups}}, slices.Min(groups)
		},
		"Fargate": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			group := w.Sim.AddGroup(awssim.Group{Name: "fargate"})
			return world.Pod{PodSpec: awssim.PodSpec{Network: awssim.FargateInterface, Subnet: node.Subnet, Groups: []string{group}}}, group
		},
		"routed range": func(w *world.World, node awssim.Instance) (world.Pod, string) {
			w.Sim.RoutePodRange(node.ID, "100.96.1.0/24")
			return world.Pod{PodSpec: awssim.PodSpec{Network: awssim.RoutedRange, Instance: node.ID}}, w.Cluster.NodeSecurityGroup
		},
	}, func(w *world.World, place func(*world.World, awssim.Instance) (world.Pod, string)) {
		node := started(w)
		w.Create("web", web, func(s *v1.Service) { s.Spec.AllocateLoadBalancerNodePorts = new(false) })
		pod, group := place(w, node)
		stop := w.AfterEachWrite(func() error {
			if len(w.Targets("web", 443)) == 0 {
				return nil
			}
			return w.Sim.HealthChecks(w.Balancer("web").Name).Err() // so the rule came first
		})
		address := w.AddPod("web", "web-0", pod)
		stop()
		requireTargets(w, address)
		w.RequireServes("web", world.InOffice)
		w.RequireRefuses("web", world.Stranger)
		requireInSync(w)
		require.Equal(w.T, []string{"tcp 8080-8080"}, ourPorts(w, group))

		w.RequireNoWrite(func() {
			w.Resync()
			w.Start()
			w.Resync()
		})
		w.Delete("web")
		w.Resync()
		require.Nil(w.T, w.Service("web"))
		require.Empty(w.T, ourPorts(w, group))
		require.Empty(w.T, w.Sim.TargetGroups())
		require.Empty(w.T, ledger(w))
	})
}

func TestIPv6Pods(t *testing.T) {
	world.Each(t, map[string]awssim.PodNetwork{"address": awssim.SecondaryAddress, "prefix": awssim.DelegatedPrefix}, func(w *world.World, network awssim.PodNetwork) {
		node := started(w)
		address := w.AddPod("web", "web-0", world.Pod{PodSpec: awssim.PodSpec{Network: network, Instance: node.ID, IPv6: true}})
		w.Create("web", web, func(s *v1.Service) { s.Spec.IPFamilies = []v1.IPFamily{v1.IPv6Protocol} })
		w.RequireHeld("web", "dualstack")
		w.Edit("web", world.Annotate("ip-address-type", "dualstack"))
		requireTargets(w, address)
		w.RequireServes("web", world.InOffice)
		w.RequireRefuses("web", world.Stranger)
	})
}

func TestANamedPortMayDifferByPod(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := started(w)
		with := func(ports map[string]int32) world.Pod {
			return world.Pod{PodSpec: awssim.PodSpec{Instance: node.ID}, Ports: ports}
		}
		old := w.AddPod("web", "old", with(map[string]int32{"https": 8443}))
		w.AddPod("web", "other", with(nil))
		w.Create("web", web, world.TargetPort("https"), world.Annotate("healthcheck-port", "9100"))
		stop := w.KeepServing("web", world.InOffice)
		defer stop()
		next := w.AddPod("web", "next", with(map[string]int32{"https": 10443}))
		require.ElementsMatch(t, []awssim.Target{{ID: old, Port: 8443}, {ID: next, Port: 10443}}, w.Targets("web", 443))
		require.ElementsMatch(t, []string{"tcp 8443-8443", "tcp 9100-9100", "tcp 10443-10443"}, ourPorts(w, w.Cluster.NodeSecurityGroup))

		w.TerminatePod("old")
		w.Resync()
		require.Contains(t, ourPorts(w, w.Cluster.NodeSecurityGroup), "tcp 8443-8443", "its connections drain")
		w.RemovePod("old")
		w.Resync()
		require.Equal(t, []awssim.Target{{ID: next, Port: 10443}}, w.Targets("web", 443))
		require.ElementsMatch(t, []string{"tcp 9100-9100", "tcp 10443-10443"}, ourPorts(w, w.Cluster.NodeSecurityGroup))
	})
}

func TestANewTargetPortKeepsTheTraffic(t *testing.T) {
	world.Run(t, func(w *world.World) {
		_, address := serving(w)
		defer w.KeepServing("web", world.InOffice)()
		w.Edit("web", world.TargetPort("9090"))
		w.Resync()
		require.Equal(t, []awssim.Target{{ID: address, Port: 9090}}, w.Targets("web", 443))
		require.Equal(t, []string{"tcp 9090-9090"}, ourPorts(w, w.Cluster.NodeSecurityGroup))
	})
}

func TestAnAddressThatAWSCannotReachGetsAWarning(t *testing.T) {
	world.Each(t, map[string]func(*world.World) string{
		"outside the VPC":   func(*world.World) string { return "192.168.7.9" },
		"public":            func(*world.World) string { return "198.18.0.9" },
		"another machine's": func(w *world.World) string { return w.Cluster.ControlPlane.PrivateIP },
	}, func(w *world.World, overlay func(*world.World) string) {
		node, reachable := serving(w)
		w.AddPod("web", "lost", world.Pod{PodSpec: awssim.PodSpec{Instance: node.ID}, Overlay: overlay(w)})
		w.Pass(time.Minute)
		requireTargets(w, reachable)
		w.RequireWarning("web", "cannot reach", "lost", overlay(w))
		w.RemovePod("lost")
		requireInSync(w)
	})
}

func TestAPodInANewZoneGetsASubnet(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serving(w, world.Annotate("scheme", "internal"))
		const zone = awssim.Region + "f"
		w.Sim.AddZone(awssim.Zone{Name: zone, ID: "use1-az9"})
		subnet := w.Sim.AddSubnet(awssim.Subnet{VPC: w.Cluster.VPC, Zone: zone, Tags: w.Cluster.Tags()})
		w.AddPod("web", "far", world.On(w.Register(w.Cluster.AddInstance(awssim.InstanceSpec{Subnet: subnet}))))
		w.Pass(time.Minute)
		require.Len(t, w.Targets("web", 443), 2)
		w.RequireServes("web", world.InOffice)
	})
}

func TestServicesShareARuleUntilTheLastIsGone(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node, _ := serving(w)
		w.AddPod("api", "api-0", world.On(node))
		w.Create("api", web)
		w.Create("nodes", world.NLB)
		require.ElementsMatch(t, []string{"tcp 8080-8080", "tcp 30000-32767"}, ourPorts(w, w.Cluster.NodeSecurityGroup))
		stop := w.KeepServing("web", world.InOffice)
		w.Delete("api")
		w.Delete("nodes")
		w.Start()
		w.Resync()
		stop()
		require.Equal(t, []string{"tcp 8080-8080"}, ourPorts(w, w.Cluster.NodeSecurityGroup))
	})
}

func TestYourGroupIsNeverOpenedToTheKubelet(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node, office := started(w), w.UserGroup("office", world.Office)
		w.AddPod("web", "web-0", world.On(node))
		w.Create("web", world.ToPods, world.Groups(office), world.TargetPort("10250"))
		w.RequireWarning("web", "kubelet")
		require.Empty(t, ourPorts(w, w.Cluster.NodeSecurityGroup))
		w.Edit("web", world.TargetPort("8080"))
		w.Pass(time.Minute) // the old port stays a target until the new one is checked
		w.RequireServes("web", world.InOffice)
		w.RequireUntouched(office)
	})
}

func TestAnNLBWithoutGroupsCannotRestrictTheClientsOfPods(t *testing.T) {
	world.Run(t, func(w *world.World) {
		_, address := serving(w, toInstances, world.Annotate("disable-nlb-sg", "true"))
		stop := w.KeepRefusing("web", world.Stranger)
		w.Edit("web", world.ToPods)
		w.RequireHeld("web", "could not be enforced")
		w.RequireServes("web", world.InOffice)
		stop()

		defer w.KeepServing("web", world.InOffice)()
		w.Edit("web", world.Ranges(world.Everyone))
		w.Pass(time.Minute)
		requireTargets(w, address)
		for _, rule := range w.Sim.Rules(w.Cluster.NodeSecurityGroup) {
			require.False(t, rule.Peer == world.Everyone && rule.Protocol == "tcp" && !rule.Egress, "the pods see only the load balancer: %+v", rule)
		}
	})
}

func TestNoTargetsPointsToAMisspeltTargetPort(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.AddPod("web", "web-0", world.On(started(w)))
		w.Create("web", web, world.TargetPort("htps"))
		require.Equal(w.T, "NoTargets", w.Condition("web").Reason)
		require.Contains(w.T, w.Condition("web").Message, "targetPort")
	})
}
