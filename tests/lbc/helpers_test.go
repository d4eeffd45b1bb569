package lbc

import (
	"errors"
	"slices"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	certificate      = "arn:aws:acm:us-east-1:123456789012:certificate/first"
	otherCertificate = "arn:aws:acm:us-east-1:123456789012:certificate/second"
	ownFinalizer     = "aws-ccm/load-balancer-cleanup"
	proxyProtocol    = "proxy_protocol_v2.enabled"
)

var (
	set         = world.Annotate
	consent     = set("adopt", "true")
	toPods      = world.With(world.LBCClass, set("nlb-target-type", "ip"))
	toInstances = world.LBCClass
	external    = set("type", "external")
)

var errOtherClients = errors.New("other clients reach the targets than before")

func ofType(kind v1.ServiceType) world.Option { return func(s *v1.Service) { s.Spec.Type = kind } }

// A cluster is a world with two Nodes, whose controller is to replace LBC.
type cluster struct {
	*world.World
	nodes []awssim.Instance
	flags lbcsim.Flags
	// web is what LBC made for the Service of that name, and pod the address of that Service's first.
	web lbcsim.Made
	pod string
}

func newCluster(w *world.World) *cluster {
	w.Config.ReplaceLoadBalancerController = true
	return &cluster{World: w, nodes: []awssim.Instance{w.AddNode(), w.AddNode()}}
}

// inherit makes the Service "web" under LBC, with one pod, and open to the office alone.
func (c *cluster) inherit(options ...world.Option) {
	c.Create("web", world.Ranges(world.Office), world.TargetPort("8080"), world.With(options...))
	c.pod = c.addPod("web-1")
	c.web = c.ProvisionByLBC("web", c.flags)
}

func (c *cluster) addPod(name string, gates ...v1.PodConditionType) (address string) {
	pod := world.On(c.nodes[0])
	pod.Ports, pod.Gates = map[string]int32{"http": 8080}, gates
	return c.AddPod("web", name, pod)
}

// balancer does not go by the Service, which may have no address.
func (c *cluster) balancer() awssim.Balancer {
	c.T.Helper()
	b, exists := c.Sim.Balancer(c.web.Balancer)
	require.True(c.T, exists, "LBC's load balancer is gone")
	return b
}

func (c *cluster) targetGroup() awssim.TargetGroup {
	group, _ := c.Sim.TargetGroup(c.balancer().Listeners[0].TargetGroup)
	return group
}

func (c *cluster) targets() (ids []string) {
	for _, target := range c.targetGroup().Targets {
		ids = append(ids, target.ID)
	}
	return ids
}

// guard fails if any write changes who reaches the targets, or stops the health checks.
func (c *cluster) guard() (stop func()) {
	b := c.balancer()
	reached := func() (verdicts []bool) {
		for _, l := range b.Listeners {
			for _, client := range []string{world.InOffice, world.Stranger, "10.0.200.1"} {
				for _, protocol := range []string{"tcp", "udp"} {
					verdicts = append(verdicts, c.Sim.Reaches(b.Name, awssim.Flow{From: client, Port: l.Port, Protocol: protocol}).OK())
				}
			}
		}
		return verdicts
	}
	before := reached()
	require.Contains(c.T, before, true, "nobody is served to begin with")
	return c.AfterEachWrite(func() error {
		if !slices.Equal(before, reached()) {
			return errOtherClients
		}
		return c.Sim.HealthChecks(b.Name).Err()
	})
}

// behaviour is all that clients and pods can notice of the load balancer, and the identity of its parts.
func (c *cluster) behaviour() (awssim.Balancer, []awssim.TargetGroup) {
	b := c.balancer()
	b.Tags, b.Groups = nil, nil
	var groups []awssim.TargetGroup
	for i, l := range b.Listeners {
		group, _ := c.Sim.TargetGroup(l.TargetGroup)
		b.Listeners[i].Tags, group.Tags = nil, nil
		groups = append(groups, group)
	}
	return b, groups
}

// requireUnnoticed fails if something changes the traffic, or makes or deletes a part of a load balancer.
func (c *cluster) requireUnnoticed(during func()) {
	c.T.Helper()
	defer c.guard()()
	balancer, groups := c.behaviour()
	during()
	balancerNow, groupsNow := c.behaviour()
	require.Equal(c.T, balancer, balancerNow)
	require.Equal(c.T, groups, groupsNow)
	for _, call := range c.Sim.Writes() {
		require.NotRegexp(c.T, "^(Create|Delete)(LoadBalancer|Listener|TargetGroup)", call.Action)
	}
}

func (c *cluster) requireAdopted() {
	c.T.Helper()
	require.Equal(c.T, "InSync", c.Condition("web").Reason, "Events: %v", c.Events("web"))
	require.Equal(c.T, world.ClusterID, c.balancer().Tags[world.OwnerTag])
	require.Equal(c.T, []string{ownFinalizer}, c.Service("web").Finalizers)
	require.NotContains(c.T, c.Bindings(), c.web.TargetGroups[443])
}

func (c *cluster) requireStillLBCs() {
	c.T.Helper()
	require.NotContains(c.T, c.balancer().Tags, world.OwnerTag)
	require.Contains(c.T, c.Service("web").Finalizers, lbcsim.Finalizer)
	require.Contains(c.T, c.Bindings(), c.web.TargetGroups[443])
}

// requireCleanDeletion deletes "web". Beside an inventory, only the group and rules that LBC shares stay.
func (c *cluster) requireCleanDeletion(before []string) {
	c.T.Helper()
	expected := slices.Clone(before)
	if group, exists := c.Sim.Group(c.web.BackendGroup); exists {
		expected = append(expected, group.ID)
		for _, rule := range group.Egress {
			expected = append(expected, rule.ID)
		}
	}
	for _, rule := range c.LBCRules() {
		if ownPort := rule.From > 30000 && c.web.BackendGroup == ""; rule.Peer != c.web.FrontGroup && !ownPort {
			expected = append(expected, rule.ID)
		}
	}
	if c.Service("web") != nil {
		c.Delete("web")
	}
	c.Resync()
	require.Nil(c.T, c.Service("web"), "Events: %v", c.Events("web"))
	slices.Sort(expected)
	require.Equal(c.T, slices.Compact(expected), c.Sim.Inventory())
	require.Empty(c.T, c.Bindings())
}
