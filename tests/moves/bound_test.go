package moves

import (
	"context"
	"slices"
	"testing"

	v2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const acceptTag = world.ConsentTag

var bound = set("target-groups", "443=edge")

// usersGroup adds a target group that lets the Service web in.
func usersGroup(w *world.World, name string, edits ...func(*awssim.TargetGroup)) string {
	group := awssim.TargetGroup{
		Name: name, Protocol: "TCP", Port: 443, Tags: awssim.Tags{acceptTag: "default/web"},
		HealthCheck: awssim.HealthCheck{Protocol: "TCP", Port: "traffic-port", Interval: 10, Timeout: 5, Healthy: 2, Unhealthy: 2},
	}
	for _, edit := range edits {
		edit(&group)
	}
	return w.Sim.AddTargetGroup(group)
}

func ofPods(g *awssim.TargetGroup) { g.TargetType = "ip" }

// usersBalancer adds a target group, and a load balancer of the same name that admits the office to it.
func usersBalancer(w *world.World, name string, edits ...func(*awssim.TargetGroup)) awssim.Balancer {
	usersGroup(w, name, edits...)
	group, _ := w.Sim.TargetGroup(name)
	kind, groups := awssim.Network, []string{w.UserGroup(name+"-a", world.Office), w.UserGroup(name+"-b", world.Office)}
	if group.Protocol == "HTTP" {
		kind = awssim.Application
	}
	slices.Reverse(groups)
	w.Sim.AddBalancer(awssim.Balancer{
		Kind: kind, Name: name, DNSName: name + ".elb.example", Scheme: "internet-facing", IPAddressType: "ipv4", Subnets: w.Cluster.PublicSubnets, Groups: groups,
		Listeners: []awssim.Listener{{Protocol: group.Protocol, Port: 443, TargetGroup: name}},
	})
	b, _ := w.Sim.Balancer(name)
	return b
}

func targetsIn(w *world.World, name string) []awssim.Target {
	group, _ := w.Sim.TargetGroup(name)
	return group.Targets
}

func registerByHand(w *world.World, name string, target awssim.Target) {
	group, _ := w.Sim.TargetGroup(name)
	_, err := v2.NewFromConfig(w.Sim.OperatorConfig()).RegisterTargets(context.Background(), &v2.RegisterTargetsInput{
		TargetGroupArn: &group.ARN, Targets: []v2types.TargetDescription{{Id: &target.ID, Port: &target.Port}},
	})
	require.NoError(w.T, err)
}

func requireOnlyTargetsWritten(w *world.World) {
	w.T.Helper()
	for _, call := range w.Sim.Writes() {
		require.Contains(w.T, []string{"RegisterTargets", "DeregisterTargets", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"}, call.Action)
	}
}

var groupTypes = map[string]func(*awssim.TargetGroup){
	"instances":                    func(*awssim.TargetGroup) {},
	"instances, on its usual port": func(g *awssim.TargetGroup) { g.Port = 30443 },
	"pods":                         ofPods,
	"an ALB":                       func(g *awssim.TargetGroup) { g.Protocol = "HTTP" },
	"kube-proxy's health check":    func(g *awssim.TargetGroup) { g.HealthCheck.Port = "10256" },
}

func TestABoundServiceOnlySuppliesTargets(t *testing.T) {
	world.Each(t, groupTypes, func(w *world.World, groupType func(*awssim.TargetGroup)) {
		started(w)
		users := usersBalancer(w, "edge", groupType)
		w.Sim.Tag(users.ARN, w.Cluster.Tags())
		newNodes := w.Sim.AddGroup(awssim.Group{Name: "new-nodes", Tags: w.Cluster.Tags()})
		before := w.Sim.Inventory()
		w.Create("web", bound, nodePort(30443), world.TargetPort("8080"))
		w.RequireServes("web", world.InOffice)
		requireAddress(w, users)
		requireInSync(w)
		for _, rule := range w.Sim.Rules(w.Cluster.NodeSecurityGroup)[1:] {
			require.Contains(w.T, rule.String(), slices.Min(users.Groups))
		}

		stop := w.KeepServing("web", world.InOffice)
		w.AddPod("web", "web-1", world.On(w.AddNode(newNodes)))
		require.Len(w.T, targetsIn(w, "edge"), 2)
		w.RequireNoWrite(func() { w.Resync(); w.Start(); w.Resync(); w.Resync() })
		stop()

		w.Stop()
		w.Delete("web")
		w.Start()
		require.Nil(w.T, w.Service("web"))
		require.Empty(w.T, targetsIn(w, "edge"))
		require.Equal(w.T, before, w.Sim.Inventory())
		requireOnlyTargetsWritten(w)
		w.RequireUntouched(users.Groups...)
	})
}

func TestTargetsThatWeDidNotRegisterStay(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := started(w)
		usersBalancer(w, "edge")
		theirs := []awssim.Target{{ID: node.ID, Port: 31000}, {ID: w.Sim.AddInstance(awssim.InstanceSpec{Subnet: w.Cluster.PrivateSubnets[0]}).ID, Port: 30443}}
		for _, target := range theirs {
			registerByHand(w, "edge", target)
		}
		w.Create("web", bound, nodePort(30443), set("sync-policy", "strict"))
		w.Stop()
		w.Edit("web", nodePort(30444))
		w.Start()
		require.ElementsMatch(w.T, append(theirs, awssim.Target{ID: node.ID, Port: 30444}), targetsIn(w, "edge"))
		w.Stop()
		w.Edit("web", func(s *v1.Service) { s.Spec.Type, s.Spec.Ports[0].NodePort = v1.ServiceTypeClusterIP, 0 })
		w.Start()
		require.ElementsMatch(w.T, theirs, targetsIn(w, "edge"))
	})
}

func TestAGroupThatCannotBeUsedHoldsTheService(t *testing.T) {
	type mistake struct {
		arrange func(*world.World) (annotation string)
		word    string
	}
	withGroup := func(edit func(*awssim.TargetGroup)) func(*world.World) string {
		return func(w *world.World) string { return "443=" + usersGroup(w, "unfit", edit) }
	}
	written := func(annotation string) func(*world.World) string {
		return func(*world.World) string { return annotation }
	}
	mistakes := map[string]mistake{
		"no consent":        {withGroup(func(g *awssim.TargetGroup) { g.Tags = nil }), acceptTag + "=default/web"},
		"another's consent": {withGroup(func(g *awssim.TargetGroup) { g.Tags[acceptTag] = "default/payments" }), acceptTag},
		"no such name":      {written("443=egde"), "does not exist"},
		"another region":    {written("443=arn:aws:elasticloadbalancing:eu-north-1:123456789012:targetgroup/edge/0123456789abcdef"), "does not exist"},
		"another VPC": {func(w *world.World) string {
			return withGroup(func(g *awssim.TargetGroup) { g.VPC = w.Sim.AddVPC(awssim.VPC{CIDR: "10.9.0.0/16"}).ID })(w)
		}, "another VPC"},
		"another load balancer": {func(w *world.World) string { return "443=edge, 80=" + usersBalancer(w, "second").Name }, "is on another"},
		"no load balancer":      {withGroup(func(*awssim.TargetGroup) {}), "no load balancer uses"},
		"UDP":                   {withGroup(func(g *awssim.TargetGroup) { g.Protocol = "UDP" }), "protocol UDP"},
		"ALBs as targets":       {withGroup(func(g *awssim.TargetGroup) { g.TargetType = "alb" }), "target type alb"},
		"no port":               {written("edge"), "has no port"},
		"another port":          {written("8443=edge"), `no port "8443"`},
		"one group twice":       {written("443=edge,80=edge"), "cannot serve both"},
	}
	world.Each(t, mistakes, func(w *world.World, m mistake) {
		started(w)
		usersBalancer(w, "edge")
		typo := set("target-groups", m.arrange(w))
		w.RequireNoWrite(func() { w.Create("web", world.Ports(443, 80), typo) })
		w.RequireHeld("web", m.word)
		require.Empty(w.T, address(w, "web"))

		// The same mistake on a live Service cuts nothing.
		w.Edit("web", bound)
		w.Edit("web", typo)
		w.Start()
		w.AddNode()
		w.Resync()
		w.Resync()
		w.RequireHeld("web", m.word)
		require.Len(w.T, targetsIn(w, "edge"), 2)
		require.True(w.T, reaches(w, w.Balancer("web"), world.InOffice))
	})
}

func TestNothingIsWrittenToAGroupThatLosesItsTag(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		users := usersBalancer(w, "edge")
		w.Create("web", bound)
		group, _ := w.Sim.TargetGroup("edge")
		w.Sim.Untag(group.ARN, acceptTag)
		w.RequireNoWrite(func() { w.AddNode(); w.Start(); w.Resync(); w.Resync() })
		w.RequireHeld("web", acceptTag)
		require.True(w.T, reaches(w, users, world.InOffice))

		w.Delete("web")
		require.Nil(w.T, w.Service("web"))
		require.Equal(w.T, group.Targets, targetsIn(w, "edge"))
		require.Contains(w.T, reasons(w, "web"), "TargetsLeft")
	})
}

func TestADroppedOrMisspeltAnnotationMakesNoLoadBalancer(t *testing.T) {
	slips := map[string]world.Option{
		"dropped": unset("target-groups"), "empty": set("target-groups", ""), "misspelt": world.With(unset("target-groups"), set("target-group", "443=edge")),
	}
	world.Each(t, slips, func(w *world.World, slip world.Option) {
		started(w)
		users := usersBalancer(w, "edge")
		w.Create("web", bound)
		w.Stop()
		w.Edit("web", slip)
		w.Start()
		w.AddNode()
		w.Resync()
		w.Resync()
		w.RequireHeld("web", "aws-load-balancer-target-groups")
		require.Len(w.T, targetsIn(w, "edge"), 2)
		require.True(w.T, reaches(w, users, world.InOffice))
		w.Delete("web")
		require.Empty(w.T, targetsIn(w, "edge"))
		requireOnlyTargetsWritten(w)
	})
}

func TestTheAnnotationDoesNotDisplaceALoadBalancerOfOurs(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		serving(w, kind)
		usersBalancer(w, "edge")
		w.RequireNoWrite(func() { w.Edit("web", bound) })
		w.RequireHeld("web", "aws-load-balancer-target-groups")
		w.RequireServes("web", world.InOffice)
	})
}

func TestAPortKeepsItsOldGroupUntilTheNewOneServes(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		old, next := usersBalancer(w, "edge"), usersBalancer(w, "next", ofPods)
		w.Create("web", bound, world.TargetPort("8080"))
		w.Sim.SetFaults(slowHealth)
		w.Edit("web", set("target-groups", "443=next"))
		requireAddress(w, old)
		require.True(w.T, reaches(w, old, world.InOffice))
		w.Pass(untilHealthy)
		requireAddress(w, next)
		w.RequireServes("web", world.InOffice)
		require.Empty(w.T, targetsIn(w, "edge"))
		require.Len(w.T, w.Sim.Rules(w.Cluster.NodeSecurityGroup), 2, "its members' own, and that of the pods")
	})
}

func TestServicesCanShareOneOfTheUsersLoadBalancers(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		usersGroup(w, "edge")
		usersGroup(w, "api", func(g *awssim.TargetGroup) { g.Tags[acceptTag] = "default/api" })
		w.Sim.AddBalancer(awssim.Balancer{
			Name: "shared", DNSName: "shared.elb.example", Scheme: "internet-facing", Subnets: w.Cluster.PublicSubnets, Groups: []string{w.UserGroup("office", world.Office)},
			Listeners: []awssim.Listener{{Protocol: "TCP", Port: 443, TargetGroup: "edge"}, {Protocol: "TCP", Port: 8443, TargetGroup: "api"}},
		})
		before := w.Sim.Inventory()
		w.Create("web", bound)
		w.Create("api", set("target-groups", "443=api"))
		w.Stop()
		w.Delete("api")
		users, _ := w.Sim.Balancer("shared")
		stop := w.AfterEachWrite(func() error {
			return w.Sim.Reaches(users.Name, fromOffice).Err()
		})
		w.Start()
		w.Resync()
		stop()
		require.Empty(w.T, targetsIn(w, "api"))
		requireNothingLeft(w, before)
	})
}

func TestTheTargetsOfAForceDeletedServiceGo(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		usersBalancer(w, "edge")
		before := w.Sim.Inventory()
		w.Create("web", bound)
		forceDelete(w)
		require.Empty(w.T, targetsIn(w, "edge"))
		w.Resync() // by which the garbage collector revokes the node rule
		require.Equal(w.T, before, w.Sim.Inventory())
	})
}

func TestSettingsThatOnlyOurLoadBalancerWouldUseGetAWarning(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		usersGroup(w, "edge")
		w.Sim.AddBalancer(awssim.Balancer{
			Name: "bare", DNSName: "bare.elb.example", Scheme: "internet-facing", Subnets: w.Cluster.PublicSubnets,
			Listeners: []awssim.Listener{{Protocol: "TCP", Port: 443, TargetGroup: "edge"}},
		})
		w.Create("web", bound, world.Ports(443, 80), officeOnly, internal, toPods, set("healthcheck-interval", "20"))
		for _, words := range [][]string{
			{"loadBalancerSourceRanges", "not enforced"}, {"aws-load-balancer-internal", "not enforced"}, {"healthcheck-interval", "no effect"},
			{"nlb-target-type", "no effect"}, {"Port 80 gets no traffic"}, {"has no security groups", "no node rule"},
		} {
			w.RequireWarning("web", words...)
		}
		require.Len(w.T, w.Sim.Rules(w.Cluster.NodeSecurityGroup), 1, "only its members' own rule")
		require.Len(w.T, targetsIn(w, "edge"), 1)
	})
}

func TestABoundServiceAnswersReadinessGates(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := started(w)
		usersBalancer(w, "edge", ofPods)
		w.Create("web", bound, world.TargetPort("8080"))
		w.Sim.SetFaults(slowHealth)
		w.AddPod("web", "web-1", world.On(node).Gated())
		require.False(w.T, w.PodReady("web-1"))
		w.Pass(untilHealthy)
		require.True(w.T, w.PodReady("web-1"))
		w.RemovePod("web-0")
		require.Len(w.T, targetsIn(w, "edge"), 1)
	})
}

func TestASelectorThatMatchesNoNodeKeepsABoundServicesTargets(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		usersBalancer(w, "edge")
		w.Create("web", bound)
		w.RequireNoWrite(func() { w.Edit("web", set("target-node-labels", "role=egde")) })
		w.RequireWarning("web", "matches no Node")
	})
}

func TestAHeldBoundServiceKeepsServing(t *testing.T) {
	world.Each(t, map[string]world.Option{
		"UDP is added":      world.AddPort(v1.ProtocolUDP, 443, 0),
		"the port's number": func(s *v1.Service) { s.Spec.Ports[0].Port = 8443 },
	}, func(w *world.World, edit world.Option) {
		started(w)
		b := usersBalancer(w, "edge")
		w.Create("web", bound)
		require.True(w.T, reaches(w, b, world.InOffice))
		w.Edit("web", edit)
		w.RequireHeld("web")
		require.NotEmpty(w.T, targetsIn(w, "edge"), w.Condition("web").Message)
	})
}
