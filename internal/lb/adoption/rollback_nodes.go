package adoption

import (
	"cmp"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func (o *obstacles) inNodes() {
	fleet := o.have.Fleet
	if i := slices.IndexFunc(fleet.Targets, func(n model.Node) bool { return !n.ClusterTagged }); i >= 0 {
		o.note("that controller would deregister Node %s, whose instance lacks the cluster tag", fleet.Targets[i].Name)
	}
	if o.want.Config.DisableSecurityGroupIngress {
		return
	}
	picker, _ := o.have.Firewall.NodeSecurityGroupPicker(o.want.Config) // the plan would have been held
	for _, pool := range fleet.Pools {
		theirs, node := o.theirNodeSecurityGroups(pool.Groups), pool.Nodes[0].Name
		switch {
		case len(theirs) != 1:
			o.note("that controller fails on Node %s, which needs exactly one cluster-tagged security group among %v", node, pool.Groups)
		case cmp.Or(picker.Candidates(pool.Groups)...) != theirs[0]:
			o.note("that controller would put the rules for Node %s in security group %s, which this controller does not use; set NodeSecurityGroup to that group", node, theirs[0])
		case slices.Contains(o.want.UsersGroups, theirs[0]):
			o.note("that controller would edit your security group %s, which is also attached to Node %s", theirs[0], node)
		default:
			o.inNeighbours(theirs[0])
		}
	}
}

// theirNodeSecurityGroups returns the groups among which cloud-provider-aws looks for a node's only one.
func (o *obstacles) theirNodeSecurityGroups(attached []string) []string {
	tagged := model.Where(attached, func(id string) bool {
		group := o.have.Firewall.Group(id)
		return group != nil && o.have.Cluster.Tagged(group.Tags)
	})
	if len(tagged) == 0 {
		return attached
	}
	return tagged
}

// inNeighbours finds the rules that go with an NLB's, because cloud-provider-aws revokes by port.
func (o *obstacles) inNeighbours(nodeSecurityGroup string) {
	for _, rule := range o.have.Firewall.Rules(nodeSecurityGroup) {
		samePorts := func(need sg.NodeNeed) bool {
			return need.Rule.Source.CIDR.IsValid() && need.Rule.CoversPorts(rule.Rule) && rule.CoversPorts(need.Rule)
		}
		if !rule.IsOurs() && !rule.Source.CIDR.Addr().Is4() && slices.ContainsFunc(o.want.Layout.NodeNeeds, samePorts) {
			o.note("that controller would revoke the hand-made rule %s of security group %s along with its own", rule, nodeSecurityGroup)
		}
	}
}

// inClients compares the groups of an NLB with the source ranges. The nodes will admit the ranges, whatever the groups say, and nobody else.
func (o *obstacles) inClients() {
	const align = "so make the source ranges equal to what the security groups admit"
	for _, port := range o.want.Ports {
		admitted := admittedByGroups(port, o.want, o.have)
		for _, client := range model.OrEveryone(o.want.Sources) {
			if !model.Covered(client, admitted) {
				o.note("that controller would open node port %d to %s, which the load balancer's security groups do not admit, %s", port.NodePort, client, align)
			}
		}
		for _, client := range beyondSources(port, o.want, o.have) {
			o.note("that controller would cut off %s, which the load balancer's security groups admit on port %d, %s", client, port.Port, align)
		}
		if o.hidesClients(port) {
			o.inOwnAddresses(port)
		}
	}
	o.inPublicNodes()
}

// hidesClients reports whether traffic reaches a node port from the NLB's own addresses.
func (o *obstacles) hidesClients(port sg.Port) bool {
	hides := func(g *model.TargetGroup) bool {
		return g.Port == port.NodePort && g.Attributes[model.PreserveClientIP] == "false"
	}
	b := cmp.Or(o.have.Balancer, &model.Balancer{DualStack: o.want.DualStack})
	return o.want.TargetAttributes[model.PreserveClientIP] == "false" || slices.ContainsFunc(o.have.TargetGroups, hides) || b.DualStack || b.PrivateLinkUnchecked
}

func (o *obstacles) inOwnAddresses(port sg.Port) {
	for _, subnet := range o.want.Ranges {
		traffic := model.PortRule(port.Protocol, port.NodePort, sg.Source{CIDR: subnet})
		if !slices.ContainsFunc(o.want.Layout.NodeNeeds, func(need sg.NodeNeed) bool { return need.Rule.Covers(traffic) }) {
			o.note("that controller would cut off the traffic that reaches node port %d from the load balancer's own addresses, as with %s=false", port.NodePort, model.PreserveClientIP)
		}
	}
}

// inPublicNodes covers an internal NLB, which keeps out the clients that a node with a public address does not.
func (o *obstacles) inPublicNodes() {
	public := model.Where(o.have.Fleet.Targets, func(n model.Node) bool { return n.Public })
	if !o.want.Internal || len(public) == 0 {
		return
	}
	for _, client := range model.OrEveryone(o.want.Sources) {
		if !model.Covered(client, model.PrivateRanges) {
			o.note("that controller would open the node ports of this internal load balancer to %s at the public address of Node %s, "+
				"so give the Service private source ranges", client, public[0].Name)
		}
	}
}
