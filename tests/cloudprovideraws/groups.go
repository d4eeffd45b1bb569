package cloudprovideraws

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

func portRule(protocol v1.Protocol, port int32, peer string) awssim.Rule {
	return awssim.Rule{Protocol: strings.ToLower(string(protocol)), From: port, To: port, Peer: peer}
}

func mtuRule(peer string) awssim.Rule {
	return awssim.Rule{Protocol: "icmp", From: 3, To: 4, Peer: peer}
}

// managedGroup finds a load balancer's own group by its name, or makes it. It revokes every rule that it would not have made.
func (c Controller) managedGroup(s service, name, description string) string {
	group, exists := c.Sim.Group(name)
	if !exists {
		group.ID = c.Sim.AddGroup(awssim.Group{Name: name, Description: description, VPC: c.Cluster.VPC, Tags: c.groupTags(s)})
	}
	var wanted []awssim.Rule
	for _, source := range s.sourceRanges() {
		for _, port := range s.Spec.Ports {
			wanted = append(wanted, portRule(port.Protocol, port.Port, source))
		}
		wanted = append(wanted, mtuRule(source))
	}
	c.revoke(group.ID, func(r awssim.Rule) bool { return r.Description != "" || !holds(wanted, r) })
	for _, rule := range wanted {
		c.ensureRule(group.ID, rule)
	}
	return group.ID
}

func holds(rules []awssim.Rule, rule awssim.Rule) bool {
	return slices.ContainsFunc(rules, func(r awssim.Rule) bool { return r.String() == rule.String() })
}

func (c Controller) revoke(group string, unwanted func(awssim.Rule) bool) {
	for _, rule := range c.Sim.Rules(group) {
		if unwanted(rule) {
			c.Sim.RevokeRule(rule.ID)
		}
	}
}

// ensureRule takes an equal rule as present, whatever its description.
func (c Controller) ensureRule(group string, rule awssim.Rule) {
	if !holds(c.Sim.Rules(group), rule) {
		_, err := c.Sim.TryAddRule(group, rule)
		require.NoError(c.T, err)
	}
}

// nodeSecurityGroups returns each worker's single cluster-tagged group, or else its only group.
func (c Controller) nodeSecurityGroups() []string {
	if c.DisableSecurityGroupIngress {
		return nil
	}
	var groups []string
	for _, worker := range c.workers() {
		candidates := slices.DeleteFunc(slices.Clone(worker.Groups), func(id string) bool {
			group, _ := c.Sim.Group(id)
			return !c.clusterTagged(group.Tags)
		})
		if len(candidates) == 0 {
			candidates = worker.Groups
		}
		require.Len(c.T, candidates, 1, "kubernetes/cloud-provider-aws finds no group for %s", worker.ID)
		groups = append(groups, candidates[0])
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// admitClassic opens the nodes wholly to a group, unless any rule already names it.
func (c Controller) admitClassic(primary string) {
	for _, group := range c.nodeSecurityGroups() {
		if !slices.ContainsFunc(c.Sim.Rules(group), func(r awssim.Rule) bool { return r.Peer == primary }) {
			c.ensureRule(group, awssim.AllTraffic(primary))
		}
	}
}

const (
	clientPrefix   = "kubernetes.io/rule/nlb/client="
	healthPrefix   = "kubernetes.io/rule/nlb/health="
	mtuDescription = "kubernetes.io/rule/nlb/mtu"
)

// admitNetwork opens the node ports by address, whether or not the NLB has groups.
func (c Controller) admitNetwork(s service) {
	health := c.healthRules(s)
	var clients []awssim.Rule
	for _, source := range s.sourceRanges() {
		for _, port := range s.Spec.Ports {
			clients = append(clients, portRule(port.Protocol, port.NodePort, source).Described(clientPrefix+s.balancerName()))
		}
	}
	for _, group := range c.nodeSecurityGroups() {
		if len(health) > 0 { // otherwise earlier ones linger
			c.setDescribed(group, healthPrefix+s.balancerName(), health)
		}
		c.setDescribed(group, clientPrefix+s.balancerName(), clients)
		c.setMTURules(group)
	}
}

// setDescribed revokes only rules with the description.
func (c Controller) setDescribed(group, description string, wanted []awssim.Rule) {
	c.revoke(group, func(r awssim.Rule) bool { return r.Description == description && !holds(wanted, r) })
	for _, rule := range wanted {
		c.ensureRule(group, rule)
	}
}

// setMTURules follows the client rules of all NLBs.
func (c Controller) setMTURules(group string) {
	var wanted []awssim.Rule
	for _, rule := range c.Sim.Rules(group) {
		if strings.HasPrefix(rule.Description, clientPrefix) {
			wanted = append(wanted, mtuRule(rule.Peer).Described(mtuDescription))
		}
	}
	c.setDescribed(group, mtuDescription, wanted)
}

func (c Controller) healthRules(s service) []awssim.Rule {
	healthPort, err := strconv.ParseInt(c.networkHealthCheck(s).Port, 10, 32)
	onNodePorts := err != nil
	if onNodePorts && s.Spec.Ports[0].Protocol == v1.ProtocolTCP && slices.Equal(s.sourceRanges(), []string{everyone}) {
		return nil
	}
	var rules []awssim.Rule
	for _, id := range c.subnets(s) {
		subnet, _ := c.Sim.Subnet(id)
		for _, port := range s.Spec.Ports {
			rule := awssim.TCP(int32(healthPort), subnet.CIDR)
			if onNodePorts {
				rule = awssim.TCP(port.NodePort, subnet.CIDR)
			}
			rules = append(rules, rule.Described(healthPrefix+s.balancerName()))
		}
	}
	return rules
}
