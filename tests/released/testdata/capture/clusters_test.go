// Package capture writes the files in ../stored. It builds only in a checkout of the release: see package released.
package capture

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	certificate = "arn:aws:acm:us-east-1:123456789012:certificate/"
	branch      = "10.8.0.0/16"
	byHand      = "by hand"
)

var (
	set    = world.Annotate
	ranges = world.Ranges(world.Office, world.Partner)
)

// Every Service admits the office and the partner, and no stranger.
var clusters = map[string]struct {
	about, config string
	live          func(*cluster)
}{
	"managed": {about: "Managed groups, each with a hand-made rule, and a hand-made listener on each balancer.", live: func(c *cluster) {
		for _, name := range c.createBoth(ranges) {
			c.addOwnRule(name)
			c.ByHand(name).AddListener(8080, 32080, c.nodes...)
		}
	}},
	"unshared": {about: "Managed groups without the backend group.", config: "SharedBackendSecurityGroup = false", live: func(c *cluster) {
		c.createBoth(ranges)
		c.addOwnRule("nlb")
	}},
	"user-owned": {about: "A user-owned group, which both Services name.", live: func(c *cluster) {
		c.createBoth(world.Groups(c.userGroup("partners")))
	}},
	"extra-groups": {about: "An extra group beside a managed one, and another that was attached by hand.", live: func(c *cluster) {
		c.UserGroup("monitoring", "10.9.0.0/16")
		audit := c.UserGroup("audit", "10.10.0.0/16")
		for _, name := range c.createBoth(ranges, set("extra-security-groups", "monitoring")) {
			c.ByHand(name).Attach(audit)
		}
	}},
	"default-groups": {about: "The config's default group.", config: "DefaultSecurityGroups = partners", live: func(c *cluster) {
		c.userGroup("partners")
		c.createBoth()
	}},
	"elb-security-group": {about: "The config's group for Classic balancers.", config: "ElbSecurityGroup = partners", live: func(c *cluster) {
		c.userGroup("partners")
		c.create("classic")
	}},
	"no-groups": {about: "NLBs without groups, whose sources are rules on the nodes.", config: "NLBSecurityGroupMode = None", live: func(c *cluster) {
		c.create("nlb", world.NLB, ranges)
		c.create("local", world.NLB, ranges, world.Local)
	}},
	"sync-off": {about: "Continuous sync off. By hand, a source was swapped for a narrower one, and an attribute changed.", config: "ContinuousSync = false", live: func(c *cluster) {
		for _, name := range c.createBoth(world.Ranges(world.Office, world.Partner, branch), set("cross-zone-load-balancing-enabled", "true")) {
			c.swap(c.OwnGroup(name).ID, branch, awssim.TCP(443, "10.8.1.0/24"))
			c.ByHand(name).SetCrossZone(false)
		}
	}},
	"sync-off-user-owned": {about: "Continuous sync off. By hand, the NLB's node rule was swapped for a narrower one.", live: func(c *cluster) {
		vendors := c.userGroup("vendors")
		c.create("classic", world.Groups(c.userGroup("partners")), set("continuous-sync", "false"))
		c.create("nlb", world.NLB, world.Groups(vendors), set("continuous-sync", "false"))
		c.swap(c.workers, vendors, awssim.TCP(c.Service("nlb").Spec.Ports[0].NodePort, vendors))
	}},
	"sync-off-no-groups": {about: "Continuous sync off. By hand, a source was swapped for a narrower one.", config: "NLBSecurityGroupMode = None\nContinuousSync = false", live: func(c *cluster) {
		c.create("nlb", world.NLB, world.Ranges(world.Office, world.Partner, branch))
		c.swap(c.workers, branch, awssim.TCP(c.Service("nlb").Spec.Ports[0].NodePort, "10.8.1.0/24"))
	}},
	"upsert-only": {about: "Under upsert-only, the Services have dropped the partner and port 80. The rules and listeners stay.", config: "SyncPolicy = upsert-only", live: func(c *cluster) {
		for _, name := range c.createBoth(ranges, world.Ports(443, 80)) {
			c.addOwnRule(name)
			c.Edit(name, world.Ranges(world.Office), world.Ports(443))
		}
	}},
	"upsert-only-no-groups": {about: "Under upsert-only, the Service has dropped the partner. The rules stay.", config: "NLBSecurityGroupMode = None", live: func(c *cluster) {
		c.create("nlb", world.NLB, ranges, set("sync-policy", "upsert-only"))
		c.Edit("nlb", world.Ranges(world.Office))
	}},
	"strict": {about: "The strict policy.", config: "SyncPolicy = strict", live: func(c *cluster) { c.createBoth(ranges) }},
	"settings": {about: "Settings that the record covers, and a hand-made tag on each balancer.", live: func(c *cluster) {
		c.EditNode(c.nodes[0], func(n *v1.Node) { n.Labels["pool"] = "web" })
		both := world.With(ranges, world.Ports(443, 80), set("ssl-ports", "443"), set("target-node-labels", "pool=web"),
			set("subnets", strings.Join(c.Cluster.PublicSubnets[:2], ",")), set("additional-resource-tags", "team=web"),
			set("cross-zone-load-balancing-enabled", "true"))
		c.create("classic", both, set("ssl-cert", certificate+"first"), set("backend-protocol", "http"),
			set("ssl-negotiation-policy", "ELBSecurityPolicy-TLS-1-2-2017-01"), set("connection-idle-timeout", "120"))
		c.create("nlb", world.NLB, both, set("ssl-cert", certificate+"first,"+certificate+"second"), set("alpn-policy", "HTTP2Preferred"),
			set("ip-address-type", "dualstack"), set("healthcheck-timeout", "4"),
			set("target-group-attributes", "deregistration_delay.timeout_seconds=30"))
		for _, name := range c.services {
			c.Sim.Tag(c.Balancer(name).ARN, awssim.Tags{"cost-centre": byHand})
		}
	}},
	"taken-over": {about: "Balancers of kubernetes/cloud-provider-aws, which the release took over.", live: func(c *cluster) {
		old := cloudprovideraws.Controller{T: c.T, Sim: c.Sim, Cluster: c.Cluster}
		c.Stop()
		for _, name := range c.createBoth(ranges) {
			c.Edit(name, old.Provision)
		}
		c.Start()
	}},
	"fifty-tags": {about: "Balancers that the Services' own tags fill to the limit of 50.", config: "DefaultSecurityGroups = partners", live: func(c *cluster) {
		c.userGroup("partners")
		for _, name := range c.createBoth() {
			var tags []string
			for len(c.Balancer(name).Tags) < 50 {
				tags = append(tags, fmt.Sprintf("t%d=x", len(tags)))
				c.Edit(name, set("additional-resource-tags", strings.Join(tags, ",")))
				require.Equal(c.T, "InSync", c.Condition(name).Reason, "%d tags: %v", len(c.Balancer(name).Tags), c.Condition(name))
			}
		}
	}},
}

func TestCapture(t *testing.T) {
	for name, scenario := range clusters {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				text := strings.TrimSpace("[Global]\n"+scenario.config) + "\n"
				c := newCluster(w, text)
				scenario.live(c)
				c.Resync()
				c.RequireNoWrite(func() { c.Start(); c.Resync() })
				c.write(name, scenario.about, text)
			})
		})
	}
}

type cluster struct {
	*world.World
	given           []string // the inventory of an empty world
	workers         string
	nodes, services []string
	nodePort        int32
}

func newCluster(w *world.World, cloudConfig string) *cluster {
	c := &cluster{World: w, given: w.Sim.Inventory(), nodePort: 31000}
	for range 0x1000 { // so that no stored ID is one that a later simulator hands out
		c.Sim.Process()
	}
	c.workers = c.Sim.AddGroup(awssim.Group{Name: "workers", Tags: c.Cluster.Tags(), Rules: []awssim.Rule{awssim.TCP(22, world.Partner).Described(byHand)}})
	c.nodes = []string{c.AddNode(c.workers).ID, c.AddNode(c.workers).ID}

	var err error
	c.Config, err = config.Parse("cloud.conf", []byte(cloudConfig))
	require.NoError(c.T, err)
	c.Start()
	return c
}

// create keeps clear of the node ports that a world allocates.
func (c *cluster) create(name string, options ...world.Option) {
	c.services = append(c.services, name)
	c.Create(name, world.With(options...), func(s *v1.Service) {
		for i := range s.Spec.Ports {
			c.nodePort++
			s.Spec.Ports[i].NodePort = c.nodePort
		}
		if s.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal {
			c.nodePort++
			s.Spec.HealthCheckNodePort = c.nodePort
		}
	})
}

func (c *cluster) createBoth(options ...world.Option) []string {
	c.create("classic", options...)
	c.create("nlb", world.NLB, world.With(options...))
	return []string{"classic", "nlb"}
}

func (c *cluster) userGroup(name string) string {
	return c.Sim.AddGroup(awssim.Group{Name: name, Rules: []awssim.Rule{awssim.TCP(443, world.Office), awssim.TCP(443, world.Partner)}})
}

func (c *cluster) addOwnRule(service string) {
	c.Sim.AddRule(c.OwnGroup(service).ID, awssim.TCP(8080, world.Partner).Described(byHand))
}

// swap replaces a group's TCP rule for a peer.
func (c *cluster) swap(group, peer string, narrower awssim.Rule) {
	rules := c.Sim.Rules(group)
	i := slices.IndexFunc(rules, func(r awssim.Rule) bool { return r.Peer == peer && r.Protocol == "tcp" })
	c.Sim.RevokeRule(rules[i].ID)
	c.Sim.AddRule(group, narrower.Described(byHand))
}
