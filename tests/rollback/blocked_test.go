package rollback

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const certificate = "arn:aws:acm:us-east-1:123456789012:certificate/first"

type obstacle struct {
	layout layout
	// then, if set, acts on the live Service.
	then func(*cluster)
}

func annotated(l layout, name, value string) obstacle {
	return obstacle{layout: l.with(set(name, value))}
}

func edited(l layout, option func(*cluster) world.Option) obstacle {
	return obstacle{l, func(c *cluster) { c.Edit("web", option(c)) }}
}

type ownStrategy struct{ sg.Strategy }

func (ownStrategy) Name() string { return "mine" }

// obstacles are keyed by the words that name them.
var obstacles = map[string]obstacle{
	"open node port 31443 to 0.0.0.0/0": {layout: layout(userNLB).with(world.Ranges(), world.Ports(), world.AddPort(v1.ProtocolTCP, 443, 31443))},
	"cut off 192.0.2.0/24":              {userNLB, func(c *cluster) { c.Sim.AddRule(c.officeGroup(), awssim.TCP(443, world.Partner)) }},
	"own addresses":                     {layout: layout(managedNLB).with(world.Local, set("target-group-attributes", "preserve_client_ip.enabled=false"))},
	"at the public address of Node": {layout(managedNLB).with(set("internal", "true")), func(c *cluster) {
		c.Register(c.Cluster.AddInstance(awssim.InstanceSpec{PublicIP: "203.0.113.200"}))
	}},
	"security-group-prefix-lists": edited(classic, func(c *cluster) world.Option {
		return set("security-group-prefix-lists", c.Sim.AddPrefixList(awssim.PrefixList{Name: "partners", CIDRs: []string{world.Partner}}))
	}),
	"source-security-groups":         edited(classic, func(c *cluster) world.Option { return set("source-security-groups", c.officeGroup()) }),
	"an NLB without security groups": edited(bareNLB, userClassic),
	"DefaultSecurityGroups":          {layout: layout(classic).configured(func(c *cluster) { c.Config.DefaultSecurityGroups = []string{c.officeGroup()} })},
	"move ElbSecurityGroup":          {layout: layout(elbSecurityGroup).configured(func(c *cluster) { c.Config.LostWithOverlay = []string{"ElbSecurityGroup"} })},
	"strategy mine": {layout: layout(classic).configured(func(c *cluster) {
		c.Strategy = func(_ *v1.Service, builtIn sg.Strategy) sg.Strategy { return ownStrategy{builtIn} }
	})},

	"annotation aws-load-balancer-scheme":     annotated(classic, "scheme", "internal"),
	`as it is written ("office")`:             annotated(userClassic, "security-groups", "office"),
	"a TLS port and a managed security group": annotated(managedNLB, "ssl-cert", certificate),
	"annotation aws-load-balancer-name":       annotated(managedNLB, "name", "shop"),
	"would not find load balancer shop":       edited(layout(managedNLB).with(set("name", "shop")), func(*cluster) world.Option { return world.Unannotate("name") }),
	"on-private-link-traffic":                 annotated(managedNLB, "inbound-sg-rules-on-private-link-traffic", "off"),
	"proxy-protocol-per-target-group":         annotated(managedNLB, "proxy-protocol-per-target-group", "443"),
	"upsert-only":                             annotated(classic, "sync-policy", "upsert-only"),
	"continuous sync is off":                  annotated(managedNLB, "continuous-sync", "false"),

	"revoke the hand-made rule":                      {classic, func(c *cluster) { c.Sim.AddRule(c.OwnGroup("web").ID, awssim.TCP(443, world.Partner)) }},
	"be unable to finish deleting the load balancer": {classic, func(c *cluster) { c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.TCP(22, c.OwnGroup("web").ID)) }},
	"names the backend security group":               {classic, func(c *cluster) { c.Config.DisableSecurityGroupIngress = true }},
	"keeps from being replaced":                      {layout(classic).configured(unshared), func(c *cluster) { c.Config.DisableSecurityGroupIngress = true }},
	"the hand-made listener":                         {managedNLB, func(c *cluster) { c.ByHand("web").AddListener(8443, 31999, c.ByHand("web").Targets()...) }},
	"the hand-made attached group":                   {classic, func(c *cluster) { c.ByHand("web").Attach(c.officeGroup()) }},
	"reset the attribute":                            {managedNLB, func(c *cluster) { c.ByHand("web").SetCrossZone(true) }},
	"the hand-made target": {classic, func(c *cluster) {
		c.ByHand("web").Register(c.Sim.AddInstance(awssim.InstanceSpec{Subnet: c.Cluster.PrivateSubnets[0], Groups: []string{c.Cluster.NodeSecurityGroup}}).ID)
	}},
	"along with its own": {managedNLB, func(c *cluster) {
		c.Sim.AddRule(c.Cluster.NodeSecurityGroup, awssim.TCP(c.Service("web").Spec.Ports[0].NodePort, c.officeGroup()))
	}},
	"detach subnet": {classic, func(c *cluster) {
		c.Sim.Untag(c.Cluster.PublicSubnets[2], "kubernetes.io/cluster/test")
		c.Sim.Tag(c.Cluster.PublicSubnets[2], awssim.Tags{"KubernetesCluster": "other"})
	}},

	"exactly one cluster-tagged security group": {classic, func(c *cluster) { c.AddNode(c.Cluster.NodeSecurityGroup, c.addPoolGroup()) }},
	"lacks the cluster tag": {classic, func(c *cluster) {
		c.Register(c.Sim.AddInstance(awssim.InstanceSpec{Subnet: c.Cluster.PrivateSubnets[0], Groups: []string{c.Cluster.NodeSecurityGroup}}))
	}},
	"no room for": {managedNLB, func(c *cluster) { c.Sim.Adjust(func() { c.Sim.Quotas.RulesPerGroup = 4 }) }},
}

func TestAServiceThatWouldNotSurviveIsLeftAsItIsAndNamed(t *testing.T) {
	t.Parallel()
	for words, o := range obstacles {
		t.Run(words, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				c := newCluster(w)
				c.serve(o.layout)
				if o.then != nil {
					o.then(c)
				}
				c.restart(false)
				before := c.firewall()
				c.guard("web")
				c.restart(true)
				require.Equal(t, before, c.firewall())
				require.Equal(t, "RollbackBlocked", c.Condition("web").Reason, "Events: %v", c.Events("web"))
				require.Contains(t, c.Condition("web").Message, words)
				c.RequireWarning("web", words)
			})
		})
	}
}

func TestAnObstacleComesAndGoesWithTrafficFlowingAndSparesOthers(t *testing.T) {
	t.Parallel()
	world.Each(t, layouts, func(w *world.World, l layout) {
		c := newCluster(w)
		c.serve(l)
		c.Create("other", l(c))
		c.guard("web")
		c.guard("other")
		c.restart(true)

		c.Edit("web", set("continuous-sync", "false"))
		require.Equal(c.T, "RollbackBlocked", c.Condition("web").Reason)
		c.requireInSync("other")
		c.Edit("web", world.Unannotate("continuous-sync"))
		c.Resync()
		c.requireAsCloudProviderAWSMakesIt("web", "other")
	})
}

func TestNarrowingAUsersGroupClosesTheNodesToo(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		partner := c.Sim.AddRule(c.officeGroup(), awssim.TCP(443, world.Partner))
		c.serve(layout(userNLB).with(world.Ranges(world.Office, world.Partner)))
		c.restart(true)
		node, direct := c.ByHand("web").Targets()[0], awssim.Flow{From: world.InPartner, Port: c.Service("web").Spec.Ports[0].NodePort}
		require.True(t, c.Sim.ReachesDirectly(node, direct).OK())

		c.guard("web")
		c.Sim.RevokeRule(partner)
		c.Resync()
		require.False(t, c.Sim.ReachesDirectly(node, direct).OK())
		c.RequireWarning("web", "open node port", world.Partner)
	})
}
