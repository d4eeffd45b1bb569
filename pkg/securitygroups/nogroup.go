package securitygroups

import (
	"errors"
	"fmt"
	"slices"
)

// NoGroup serves a load balancer that has no groups and passes on its clients'
// addresses. The Service's sources are enforced on the nodes instead.
type NoGroup struct {
	// Unattachable are groups that were asked for and cannot be attached.
	// While there are any, the open default is never added.
	Unattachable []Group
}

// Name implements [Strategy].
func (NoGroup) Name() string { return "no-group" }

// Layout implements [Strategy].
func (s NoGroup) Layout(request Request) (Layout, error) {
	if err := enforceableOnNodes(request); err != nil {
		return Layout{}, err
	}
	var layout Layout
	// Nodes see IPv4 alone: the load balancer translates IPv6 clients.
	clients := slices.DeleteFunc(slices.Clone(request.clients()), func(s Source) bool { return s.CIDR.Addr().Is6() })
	if len(s.Unattachable) > 0 {
		layout.Notices = []Notice{s.notInForce()}
		if len(request.Sources) == 0 {
			clients, layout.KeepNodeRules = nil, true
		}
	}

	rules := nodeRules(request, clients)
	for _, rule := range rules {
		layout.NodeNeeds = append(layout.NodeNeeds, NodeNeed{Rule: rule})
	}
	return layout, nil
}

func nodeRules(request Request, clients []Source) []Rule {
	var rules []Rule
	for _, port := range request.Ports {
		for _, source := range clients {
			rules = append(rules, portRule(port.Protocol, port.NodePort, source))
		}
	}
	for _, check := range request.HealthChecks {
		for _, subnet := range request.Subnets {
			probe := portRule(TCP, check.Port, Source{CIDR: subnet})
			if !slices.ContainsFunc(rules, func(r Rule) bool { return r.Covers(probe) }) {
				rules = append(rules, probe)
			}
		}
	}
	if request.PathMTUDiscovery {
		rules = append(rules, pathMTURules(clients)...)
	}
	return rules
}

func enforceableOnNodes(request Request) error {
	const wayOut = "replace the load balancer by one with security groups"
	if slices.ContainsFunc(request.Sources, func(s Source) bool { return s.Group != "" }) {
		return errors.New("a load balancer without security groups cannot admit clients by their security group; use source ranges, or " + wayOut)
	}
	open := slices.Contains(request.clients(), allIPv4) && slices.Contains(request.clients(), allIPv6)
	if request.IPv6 && !open {
		return errors.New("a dual-stack load balancer without security groups cannot restrict IPv6 clients, whose addresses the nodes never see; " + wayOut)
	}
	return nil
}

func (s NoGroup) notInForce() Notice {
	return Notice{
		Reason: "SecurityGroupsNotInForce",
		Message: fmt.Sprintf("Security groups %v are not in force: the load balancer has none, and AWS cannot add any after creation. "+
			"The controller enforces the source ranges on the nodes instead. To use the security groups, replace the load balancer", s.Unattachable),
		Unmet: true,
	}
}
