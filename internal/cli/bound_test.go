package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/explain"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var toShop = world.With(world.Annotate("target-groups", "443=shop"), world.TargetPort("8080"))

// A loan is the user's load balancer shop, which listens on port 8443 for the office, in a world with one Node and one pod.
type loan struct {
	node            awssim.Instance
	front, groupARN string
	// ours and theirs are targets: the one that the Service has, and one that somebody else has registered.
	ours   func() string
	theirs string
}

func lend(w *world.World, kind awssim.Kind, targetType string) (l loan) {
	l.node, l.front = w.AddNode(), w.Sim.AddGroup(awssim.Group{Name: "front", Rules: []awssim.Rule{awssim.TCP(8443, world.Office)}})
	pod, machine := w.AddPod("web", "web-0", world.On(l.node)), w.Sim.AddInstance(awssim.InstanceSpec{Subnet: w.Cluster.PrivateSubnets[0]})
	other := awssim.Target{ID: machine.ID, Port: 80}
	l.ours = func() string { return fmt.Sprintf("%s:%d", l.node.ID, w.Service("web").Spec.Ports[0].NodePort) }
	if targetType == "ip" {
		other.ID, l.ours = "10.0.100.100", func() string { return pod + ":8080" }
	}
	protocol := map[awssim.Kind]string{awssim.Application: "HTTP"}[kind]
	group := awssim.TargetGroup{Name: "shop", Protocol: protocol, TargetType: targetType, Targets: []awssim.Target{other}}
	l.groupARN, l.theirs = w.Lend("web", kind, 8443, group, l.front).ARN, other.ID
	return l
}

func bind(w *world.World) {
	w.Start()
	w.Create("web", toShop)
	w.Pass(time.Minute)
	w.Stop()
}

var targetTypes = map[string]string{"instances": "instance", "pods": "ip"}

func TestPlanFollowsABoundServiceThroughItsLife(t *testing.T) {
	world.Each(t, targetTypes, func(w *world.World, targetType string) {
		l := lend(w, awssim.Network, targetType)
		w.Create("web", toShop, world.Ranges(world.Partner))
		text := in(w).expect("plan --detailed-exitcode", 2, "your load balancer shop (NLB", "from "+l.front, "+ target "+l.ours(), "= target "+l.theirs, "not enforced")
		assert.NotContains(w.T, text, "+ load balancer")
		assert.NotContains(w.T, text, "tags")

		w.Start()
		in(w).expect("plan --detailed-exitcode", 0, "No changes.")
		assert.Equal(w.T, []preview.TargetGroup{{Name: "shop", Port: 443, Supplied: true}}, planOf(w).Bound.TargetGroups)

		w.Delete("web")
		text = in(w).expect("plan", 0, "default/web leaves your target groups", "- target "+l.ours(), "No longer used by any load balancer")
		assert.NotContains(w.T, text, "- load balancer")
	})
}

func TestTheSweepGoesByWhatABoundServiceUses(t *testing.T) {
	world.Run(t, func(w *world.World) {
		l := lend(w, awssim.Network, "ip")
		bind(w)
		unused := awssim.TCP(9090, l.front)
		unused.Tags = awssim.Tags{world.OwnerTag: world.ClusterID}
		id := w.Sim.AddRule(w.Cluster.NodeSecurityGroup, unused)
		sweep := decode[preview.Report](w, "plan").Sweep
		require.Len(t, sweep, 1)
		assert.Contains(t, sweep[0].Detail, id)

		w.Edit("web", world.Annotate("target-groups", "443=shpo"))
		assert.Empty(t, decode[preview.Report](w, "plan").Sweep, "a held Service keeps its rules")
	})
}

func TestNoMistakeMakesPlanCreateALoadBalancerForABoundService(t *testing.T) {
	for says, mistake := range map[string]func(*world.World, loan){
		"shpo does not exist":         func(w *world.World, _ loan) { w.Edit("web", world.Annotate("target-groups", "443=shpo")) },
		"has no port before it":       func(w *world.World, _ loan) { w.Edit("web", world.Annotate("target-groups", "shop")) },
		"target-groups is gone":       func(w *world.World, _ loan) { w.Edit("web", world.Unannotate("target-groups")) },
		"that key with another value": func(w *world.World, l loan) { w.Sim.Tag(l.groupARN, awssim.Tags{world.ConsentTag: "default/other"}) },
		"does not have the tag aws-c": func(w *world.World, l loan) { w.Sim.Untag(l.groupARN, world.ConsentTag) },
	} {
		world.Run(t, func(w *world.World) {
			l := lend(w, awssim.Network, "instance")
			bind(w)
			mistake(w, l)
			assert.NotContains(t, in(w).expect("plan --detailed-exitcode", 1, "is held", says), "+ load balancer")
			in(w).expect("explain web --detailed-exitcode --from "+world.InOffice, 0, says)
			if says != "target-groups is gone" { // check reads only the groups that an annotation names
				in(w).expect("check", 1, says)
			}
		})
	}
}

func TestPlanFindsThePodsOfANewBoundManifest(t *testing.T) {
	world.Run(t, func(w *world.World) {
		l := lend(w, awssim.Network, "ip")
		w.EditPod("web-0", func(p *v1.Pod) { p.Labels = map[string]string{"app": "shop"} })
		shell{World: w, stdin: `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "annotations": {"` + world.Prefix + `target-groups": "443=shop"}},
			"spec": {"type": "LoadBalancer", "selector": {"app": "shop"}, "ports": [{"port": 443, "targetPort": 8080}]}}`}.expect("plan -f -", 0, "+ target "+l.ours())
	})
}

func TestExplainTracesTheUsersNLB(t *testing.T) {
	world.Each(t, targetTypes, func(w *world.World, targetType string) {
		l := lend(w, awssim.Network, targetType)
		w.Create("web", toShop)
		in(w).expect("explain web --from "+world.InOffice, 0, "TCP 8443 no blocked at targets: no target of the Service's")

		w.Start()
		w.Pass(time.Minute)
		in(w).expect("explain web", 0, "TCP 8443 leads to port 443 of the Service", "user-owned", l.ours(), "not ours: these share the traffic, and are not traced │ └─ "+l.theirs+":80")
		expectVerdict(w, world.InOffice, explain.Yes, "")
		expectVerdict(w, world.Stranger, explain.No, explain.AtIngress)
		revokeOurs(w, w.Cluster.NodeSecurityGroup)
		expectVerdict(w, world.InOffice, explain.No, map[string]explain.Hop{"instance": explain.AtNode, "ip": explain.AtPod}[targetType])

		w.Edit("web", world.Ports(443, 80))
		in(w).expect("explain web --from "+world.InOffice, 0, "TCP 80 no blocked at listener: the Service names no target group")
	})
}

func TestExplainSaysWhatItDoesNotTraceOfAnALB(t *testing.T) {
	world.Run(t, func(w *world.World) {
		l := lend(w, awssim.Application, "instance")
		bind(w)
		in(w).expect("explain web", 0, "shop (ALB", "listeners and their rules are not traced", "tcp 30000-32767 from "+l.front, l.ours(), "tcp 8443 from "+world.Office)
		expectVerdict(w, world.InOffice, explain.Unknown, explain.AtListener)
		revokeOurs(w, w.Cluster.NodeSecurityGroup)
		expectVerdict(w, world.InOffice, explain.No, explain.AtNode)
	})
}

func TestCheckAsksOnlyForTheRightsThatABoundServiceNeeds(t *testing.T) {
	world.Each(t, targetTypes, func(w *world.World, targetType string) {
		lend(w, awssim.Network, targetType)
		bind(w)
		policy, _ := printedPolicy(w.T, "--features=target-groups,commands", "--cluster-id="+world.ClusterID)
		w.Sim.Enforce(awssim.Role{policy})
		text := in(w).expect("check", 0, "have their owner's consent", "--features target-groups --cluster-id test", "matters only for load balancers that the controller makes")
		assert.Equal(w.T, targetType == "ip", strings.Contains(text, "endpointslices"), text)
		in(w).expect("explain web", 0)

		forbid(w, "get", "configmaps")
		in(w).expect("check", 1, "RBAC does not give the right to get the ConfigMaps aws-ccm-targets-0")
		in(w).expect("plan", 1, "or target groups of your own, this command needs the right to get the ConfigMaps")
	})
}

func TestABoundServiceNeedsNoRoomForALoadBalancerAndRulesOutARollback(t *testing.T) {
	world.Run(t, func(w *world.World) {
		lend(w, awssim.Network, "instance")
		bind(w)
		w.Sim.Adjust(func() { w.Sim.Quotas.NetworkBalancers = 1 })
		in(w).expect("check", 0, "warning 1 of 1 Network load balancers")
		w.Config.PrepareRollback = true
		in(w).expect("check", 1, "ignores aws-load-balancer-target-groups", "not safe to swap back")
		w.Create("other")
		in(w).expect("check", 1, "failed 1 of 1 Network load balancers")
	})
}
