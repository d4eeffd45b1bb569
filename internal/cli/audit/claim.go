package audit

import (
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A claim is what one Service asks for, and the load balancers that it has.
type claim struct {
	name  string
	asked *spec.Spec
	// served is false if the Service is going, or is another controller's.
	served, valid bool
	pause         error
	// want is only a sketch for a Service that is not served, or cannot be.
	want   desired.Balancer
	broken []limits.Violation

	balancers []*model.Balancer
	records   []record.Record
	// named are the IDs of the user's groups to which the Service leaves it who may connect.
	named   []string
	clients []sg.Source
	// traffic is what goes to its Nodes or pods.
	traffic   sg.Request
	podGroups []string
}

func (c *claim) addPods(pools []desired.PodPool) {
	for _, pool := range pools {
		c.podGroups = append(c.podGroups, pool.Groups...)
		c.addTraffic(pool.Traffic)
	}
}

func (c *claim) addTraffic(more sg.Request) {
	c.traffic.Ports = append(c.traffic.Ports, more.Ports...)
	c.traffic.HealthChecks = append(c.traffic.HealthChecks, more.HealthChecks...)
}

// complete derives the rest of a claim from its load balancers.
func (s *survey) complete(c *claim) {
	c.named = slices.Concat(c.want.AttachUsers, s.Firewall.IDsOf(c.asked.NamedGroups()))
	c.clients = c.asked.Sources
	if c.valid || !c.asked.ClientsUnclear { // a mistyped range does not ask for everyone
		c.clients = slices.Concat(c.clients, c.want.Clients())
	}
	for _, b := range c.balancers {
		c.records = append(c.records, record.Of(b.Tags))
		groups := s.behind[b.ARN]
		if c.asked.Bound {
			c.named, groups = append(c.named, b.Groups...), s.suppliedBy(c.asked)
			c.addBoundTraffic(groups)
		}
		c.addTraffic(model.Traffic(b, groups, spec.NodePorts(c.asked.Service)))
		for _, group := range model.Where(groups, func(g *model.TargetGroup) bool { return g.OfPods && !c.served }) {
			model.AddTraffic(&c.traffic, group.Protocol, group.Port, group.Health.Port)
		}
	}
}

// addBoundTraffic goes by the Service, since the port of a user's target group is only a default.
func (c *claim) addBoundTraffic(supplied []*model.TargetGroup) {
	for _, binding := range c.asked.Bindings {
		for _, group := range supplied {
			if port := c.asked.Port(binding.Port); port != nil && group.Name == binding.GroupName() && !group.OfPods {
				model.AddTraffic(&c.traffic, group.Protocol, port.NodePort, group.Health.Port)
			}
		}
	}
}

// frontPorts are those on which clients connect, as rules with no source.
func (c *claim) frontPorts() (ports []sg.Rule) {
	for _, port := range c.asked.Service.Spec.Ports {
		ports = append(ports, model.PortRule(sg.Protocol(strings.ToLower(string(port.Protocol))), port.Port, sg.Source{}))
	}
	return ports
}

// targetPorts leaves out those that only health checks go to.
func (c *claim) targetPorts() []sg.Rule { return model.Flows(sg.Request{Ports: c.traffic.Ports}) }

func isGroupless(b *model.Balancer) bool { return b.Kind == model.Network && len(b.Groups) == 0 }

func isPathMTU(rule sg.Rule) bool {
	return rule.Protocol == sg.ICMP && rule.From == 3 && rule.To == 4 || rule.Protocol == sg.ICMPv6 && rule.From == 2
}

// needsInFront takes a rule of a group that one of the Service's load balancers has.
func (c *claim) needsInFront(rule *sg.LiveRule) bool {
	onPort := isPathMTU(rule.Rule) || slices.ContainsFunc(c.frontPorts(), rule.CoversPorts)
	switch {
	case slices.Contains(c.named, rule.GroupID):
		return onPort || c.asked.Bound
	case c.want.Strategy != "":
		return slices.Contains(c.want.ClientRules, rule.Rule)
	default:
		return onPort && slices.Contains(c.clients, rule.Source)
	}
}

// hasTargetsIn counts every Node's groups, since a Node can become a target at any time.
func (s *survey) hasTargetsIn(c *claim, groupID string) bool {
	if len(c.podGroups) > 0 && c.asked.Pods {
		return slices.Contains(c.podGroups, groupID)
	}
	return s.nodeSecurityGroups.Has(groupID) || slices.Contains(c.podGroups, groupID)
}

// needsBehind takes a rule that may be on the Service's Nodes or pods.
func (s *survey) needsBehind(c *claim, rule *sg.LiveRule) bool {
	recorded := func(r record.Record) bool { return r.ReliesOn(rule.Rule) }
	describedFor := func(b *model.Balancer) bool { return b.Name == describedBalancer(rule) }
	switch {
	case rule.IsOurs() && slices.ContainsFunc(c.records, recorded), !rule.IsOurs() && slices.ContainsFunc(c.balancers, describedFor):
		return true
	case !s.hasTargetsIn(c, rule.GroupID):
		return false
	case rule.Source.Group == "":
		return slices.ContainsFunc(c.balancers, record.KnownByAddress) && s.admitsByAddress(c, rule)
	}
	has := func(b *model.Balancer) bool { return slices.Contains(b.Groups, string(rule.Source.Group)) }
	return slices.ContainsFunc(c.balancers, has) && slices.ContainsFunc(model.Flows(c.traffic), rule.CoversPorts)
}

// admitsByAddress counts a wider rule only where the group lacks the exact one.
func (s *survey) admitsByAddress(c *claim, rule *sg.LiveRule) bool {
	if len(c.want.NodeNeeds) == 0 { // somebody else sees to them
		return slices.ContainsFunc(model.Flows(c.traffic), rule.CoversPorts)
	}
	return slices.ContainsFunc(c.want.NodeNeeds, func(need sg.NodeNeed) bool {
		return rule.Rule == need.Rule || rule.Covers(need.Rule) && !model.InForce(s.Firewall.Rules(rule.GroupID), need.Rule)
	})
}

// neededBy returns the Services that need an inbound rule.
func (s *survey) neededBy(rule *sg.LiveRule) (inFront, behind []*claim) {
	for _, b := range s.balancersWith[rule.GroupID] {
		inFront = append(inFront, model.Where(s.claimsOf[b], func(c *claim) bool { return c.needsInFront(rule) })...)
	}
	if s.isOnTargets(rule.GroupID) || len(s.balancersWith[rule.GroupID]) == 0 {
		behind = model.Where(s.claims, func(c *claim) bool { return s.needsBehind(c, rule) })
	}
	return inFront, behind
}

func namesOf(claims []*claim) []string {
	names := []string{}
	for _, c := range claims {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
