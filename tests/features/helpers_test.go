package features

import (
	"context"
	"fmt"
	"slices"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	certA = "arn:aws:acm:us-east-1:123456789012:certificate/a"
	certB = "arn:aws:acm:us-east-1:123456789012:certificate/b"
	certC = "arn:aws:acm:us-east-1:123456789012:certificate/c"

	tlsPolicy = "ELBSecurityPolicy-TLS-1-2-2017-01"

	officeV6, inOfficeV6, strangerV6 = "2001:db8:1::/48", "2001:db8:1::7", "2001:db8:2::9"
)

var (
	ctx = context.Background()

	set, unset, with = world.Annotate, world.Unannotate, world.With
	officeOnly       = world.Ranges(world.Office)
	kinds            = map[string]world.Option{"Classic": world.Classic, "NLB": world.NLB}
)

// A strategy sets up a world, and returns the options that give a Service that strategy.
type strategy func(*world.World) world.Option

// gates are the ways in which the controller itself enforces a Service's sources.
var gates = map[string]strategy{
	"Classic": func(*world.World) world.Option { return world.Classic },
	"NLB":     func(*world.World) world.Option { return world.NLB },
	"NLB without groups": func(w *world.World) world.Option {
		w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
		return world.NLB
	},
}

// annotate takes the whole key.
func annotate(key, value string) world.Option {
	return func(s *v1.Service) { metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value) }
}

func rangesAnnotation(value string) world.Option {
	return annotate(v1.AnnotationLoadBalancerSourceRangesKey, value)
}

func start(w *world.World) awssim.Instance {
	node := w.AddNode()
	w.Start()
	return node
}

// serve starts a controller, and makes the Service "web".
func serve(w *world.World, options ...world.Option) {
	w.T.Helper()
	start(w)
	w.Create("web", options...)
	requireInSync(w)
}

// change edits "web", and checks that a restart then finds nothing left to do.
func change(w *world.World, options ...world.Option) {
	w.T.Helper()
	w.Edit("web", options...)
	requireInSync(w)
	w.RequireNoWrite(func() {
		w.Start()
		w.Touch("web")
	})
}

func requireInSync(w *world.World) {
	w.T.Helper()
	require.Equal(w.T, "InSync", w.Condition("web").Reason, "Events: %v", w.Events("web"))
}

// requireNoCall fails if the controller makes one of the calls while something runs.
func requireNoCall(w *world.World, during func(), actions ...string) {
	w.T.Helper()
	before := len(w.Sim.Calls())
	during()
	for _, call := range w.Sim.Calls()[before:] {
		require.NotContains(w.T, actions, call.Action)
	}
}

func listener(w *world.World, port int32) awssim.Listener {
	w.T.Helper()
	l, exists := w.Balancer("web").Listener(port)
	require.True(w.T, exists, "no listener on port %d; Events: %v", port, w.Events("web"))
	return l
}

func targetGroup(w *world.World, port int32) awssim.TargetGroup {
	w.T.Helper()
	group, _ := w.Sim.TargetGroup(listener(w, port).TargetGroup)
	return group
}

// protocols returns "front/back" for a port.
func protocols(w *world.World, port int32) string {
	l := listener(w, port)
	if l.TargetGroup != "" {
		return l.Protocol + "/" + targetGroup(w, port).Protocol
	}
	return l.Protocol + "/" + l.InstanceProtocol
}

// health returns the target, and then the interval, timeout and both thresholds.
func health(w *world.World) string {
	h := w.Balancer("web").HealthCheck
	if w.Balancer("web").Kind == awssim.Network {
		h = targetGroup(w, 443).HealthCheck
	}
	return fmt.Sprintf("%s:%s%s %d %d %d %d", h.Protocol, h.Port, h.Path, h.Interval, h.Timeout, h.Healthy, h.Unhealthy)
}

func targets(w *world.World) []string {
	ids := w.Balancer("web").Instances
	if w.Balancer("web").Kind == awssim.Network {
		for _, target := range targetGroup(w, 443).Targets {
			ids = append(ids, target.ID)
		}
	}
	return ids
}

func rules(w *world.World, group string) (texts []string) {
	for _, rule := range w.Sim.Rules(group) {
		if rule.Peer != group {
			texts = append(texts, rule.String())
		}
	}
	return texts
}

func hasRule(w *world.World, group, id string) bool {
	return slices.ContainsFunc(w.Sim.Rules(group), func(r awssim.Rule) bool { return r.ID == id })
}

func classicAPI(w *world.World) *elb.Client   { return elb.NewFromConfig(w.Sim.OperatorConfig()) }
func networkAPI(w *world.World) *elbv2.Client { return elbv2.NewFromConfig(w.Sim.OperatorConfig()) }

// publicSubnet adds a subnet that routes to the internet gateway.
func publicSubnet(w *world.World, zone string, tags awssim.Tags) string {
	return w.Sim.AddSubnet(awssim.Subnet{Zone: zone, RouteTable: w.Cluster.PublicRouteTable, Tags: tags})
}

func unannotateRanges(s *v1.Service) { delete(s.Annotations, v1.AnnotationLoadBalancerSourceRangesKey) }
