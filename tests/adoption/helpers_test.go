package adoption

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	certificate      = "arn:aws:acm:us-east-1:123456789012:certificate/first"
	otherCertificate = "arn:aws:acm:us-east-1:123456789012:certificate/second"
	tlsPolicy        = "ELBSecurityPolicy-TLS-1-2-2017-01"
)

var (
	set        = world.Annotate
	officeOnly = world.Ranges(world.Office)
	consent    = set("adopt", "true")
)

// A cluster is a world in which kubernetes/cloud-provider-aws has been running.
type cluster struct {
	*world.World
	old cloudprovideraws.Controller
}

// newCluster has two Nodes.
func newCluster(w *world.World) *cluster {
	w.AddNode()
	w.AddNode()
	return &cluster{w, cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}}
}

// inherit makes a Service under kubernetes/cloud-provider-aws.
func (c *cluster) inherit(name string, options ...world.Option) {
	c.Create(name, options...)
	c.Edit(name, c.old.Provision)
}

// guard keeps a Service open to the office and closed to strangers, after every write.
func (c *cluster) guard(name string) (stop func()) {
	serving, refusing := c.KeepServing(name, world.InOffice), c.KeepRefusing(name, world.Stranger)
	return func() { serving(); refusing() }
}

// A layout sets up either controller, and returns the options of a Service that only the office can reach.
type layout func(*cluster) world.Option

func classic(*cluster) world.Option { return officeOnly }

func bareNLB(*cluster) world.Option { return world.With(world.NLB, officeOnly) }

func managedNLB(c *cluster) world.Option {
	c.old.ManagedNLBGroups = true
	return bareNLB(c)
}

func userClassic(c *cluster) world.Option { return world.Groups(c.UserGroup("office", world.Office)) }

func userNLB(c *cluster) world.Option {
	c.old.ManagedNLBGroups = true
	return world.With(world.NLB, userClassic(c))
}

func elbSecurityGroup(c *cluster) world.Option {
	c.old.ElbSecurityGroup = c.UserGroup("office", world.Office)
	c.Config.ElbSecurityGroup = c.old.ElbSecurityGroup
	return world.Classic
}

func (l layout) with(options ...world.Option) layout {
	return func(c *cluster) world.Option { return world.With(l(c), world.With(options...)) }
}

func (l layout) sharingProbe() layout {
	return func(c *cluster) world.Option {
		c.old.SharedProbe, c.Config.SharedHealthProbe = true, true
		return l(c)
	}
}

var (
	generated = map[string]layout{"Classic": classic, "NLB without groups": bareNLB, "NLB with a managed group": managedNLB}
	layouts   = map[string]layout{
		"Classic": classic, "NLB without groups": bareNLB, "NLB with a managed group": managedNLB,
		"Classic with a user's group": userClassic, "NLB with a user's group": userNLB, "Classic with ElbSecurityGroup": elbSecurityGroup,
	}
)

func udp(s *v1.Service) { s.Spec.Ports[0].Protocol = v1.ProtocolUDP }

// behaviour is all that clients and backends can notice of a load balancer, and the identity of its parts.
func (c *cluster) behaviour(name string) (awssim.Balancer, []awssim.TargetGroup) {
	b := c.Balancer(name)
	b.Tags, b.Groups = nil, nil
	for i := range b.Listeners {
		b.Listeners[i].Tags = nil
	}
	groups := slices.DeleteFunc(c.Sim.TargetGroups(), func(g awssim.TargetGroup) bool { return g.Balancer != b.ARN })
	for i := range groups {
		groups[i].Tags = nil
	}
	return b, groups
}

// requireSameBehaviour fails if something changes or recreates the load balancer, listeners or target groups of "web".
func (c *cluster) requireSameBehaviour(during func()) {
	c.T.Helper()
	balancer, groups := c.behaviour("web")
	during()
	balancerNow, groupsNow := c.behaviour("web")
	require.Equal(c.T, balancer, balancerNow)
	require.Equal(c.T, groups, groupsNow)
	for _, call := range c.Sim.Writes() {
		require.NotRegexp(c.T, "^(Create|Delete)(LoadBalancer|Listener|TargetGroup)", call.Action)
	}
}

func (c *cluster) requireAdopted(name string) {
	c.T.Helper()
	require.Equal(c.T, "InSync", c.Condition(name).Reason, "Events: %v", c.Events(name))
	require.Equal(c.T, world.ClusterID, c.Balancer(name).Tags[world.OwnerTag])
}

// requireFollowsNodes adds a Node, and removes it again.
func (c *cluster) requireFollowsNodes(name string) {
	c.T.Helper()
	node, flow := c.AddNode(), awssim.Flow{From: world.InOffice, Port: 443}
	require.NoError(c.T, c.Sim.ReachesInstance(c.Balancer(name).Name, flow, node.ID).Err(), "Events: %v", c.Events(name))
	c.RemoveNode(node.ID)
	require.Equal(c.T, awssim.AtTargets, c.Sim.ReachesInstance(c.Balancer(name).Name, flow, node.ID).BlockedAt)
}

// nodeRules leaves out the node security group's rule for its own members.
func (c *cluster) nodeRules() []string {
	rules := []string{}
	for _, rule := range c.Sim.Rules(c.Cluster.NodeSecurityGroup) {
		if rule.Peer != c.Cluster.NodeSecurityGroup {
			rules = append(rules, rule.String())
		}
	}
	return rules
}

// fillNodeSecurityGroup adds hand-made rules up to the quota, and returns their IDs.
func (c *cluster) fillNodeSecurityGroup() (ids []string) {
	for n := len(c.Sim.Rules(c.Cluster.NodeSecurityGroup)); n < c.Sim.Quotas.RulesPerGroup; n++ {
		ids = append(ids, c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.TCP(22, fmt.Sprintf("10.99.%d.0/24", n))))
	}
	return ids
}

// added lists what AWS holds beyond an earlier inventory, but for node rules that name a user's group, which are meant to stay.
func (c *cluster) added(before []string) []string {
	office, _ := c.Sim.Group("office")
	return slices.DeleteFunc(c.Sim.Inventory(), func(id string) bool {
		return slices.Contains(before, id) || slices.ContainsFunc(c.Sim.Rules(c.Cluster.NodeSecurityGroup), func(r awssim.Rule) bool {
			return r.ID == id && r.Peer == office.ID && !strings.Contains(fmt.Sprint(r.Tags), world.OwnerTag)
		})
	})
}
