package model

import (
	"net/netip"
	"slices"

	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// NodeRuleDescription starts the description of each node rule that we make.
const NodeRuleDescription = "Kubernetes load balancer traffic to node ports"

// The descriptions that kubernetes/cloud-provider-aws gives an NLB's node rules. The load balancer's name follows a prefix.
const (
	CloudProviderAWSClientPrefix = "kubernetes.io/rule/nlb/client="
	CloudProviderAWSHealthPrefix = "kubernetes.io/rule/nlb/health="
	CloudProviderAWSPathMTU      = "kubernetes.io/rule/nlb/mtu"
)

// The sources that stand for all clients.
var (
	EveryoneIPv4 = Range("0.0.0.0/0")
	EveryoneIPv6 = Range("::/0")
)

// Range returns the source for a constant CIDR.
func Range(cidr string) sg.Source { return sg.Source{CIDR: netip.MustParsePrefix(cidr)} }

// OrEveryone reads a Service's sources as Kubernetes does.
func OrEveryone(sources []sg.Source) []sg.Source {
	if len(sources) == 0 {
		return []sg.Source{EveryoneIPv4}
	}
	return sources
}

// Covered reports whether one of some sources includes all of another.
func Covered(source sg.Source, by []sg.Source) bool {
	return slices.ContainsFunc(by, func(s sg.Source) bool { return s.Covers(source) })
}

// PortRule returns the rule for one port. With no source, it stands for traffic to that port.
func PortRule(protocol sg.Protocol, port int32, source sg.Source) sg.Rule {
	return sg.Rule{Protocol: protocol, From: port, To: port, Source: source}
}

// AllTrafficFrom returns the node rule that kubernetes/cloud-provider-aws makes for a Classic balancer.
func AllTrafficFrom(group sg.Group) sg.Rule {
	return sg.Rule{Protocol: sg.AllProtocols, From: -1, To: -1, Source: sg.Source{Group: group}}
}

// IsICMP reports whether a rule is for ICMP of either family.
func IsICMP(rule sg.Rule) bool { return rule.Protocol == sg.ICMP || rule.Protocol == sg.ICMPv6 }

// OpensOnePort reports whether a rule opens a single port to addresses. On a node, that is how clients are let in directly.
func OpensOnePort(rule sg.Rule) bool { return rule.Source.Group == "" && rule.From == rule.To }

// CoversNodePort reports whether a rule is for one of some ports' node ports.
func CoversNodePort(rule sg.Rule, ports []sg.Port) bool {
	return slices.ContainsFunc(ports, func(p sg.Port) bool { return rule.CoversPorts(PortRule(p.Protocol, p.NodePort, sg.Source{})) })
}

// Meets reports whether, for each port that a need uses, some rule admits its traffic.
func Meets(rules []*sg.LiveRule, need sg.NodeNeed, admits func(rule *sg.LiveRule, traffic sg.Rule) bool) bool {
	flows := []sg.Rule{need.Rule}
	if len(need.Ports) > 0 {
		flows = nil
		for _, port := range need.Ports {
			flows = append(flows, PortRule(need.Rule.Protocol, port, need.Rule.Source))
		}
	}
	for _, flow := range flows {
		if !slices.ContainsFunc(rules, func(r *sg.LiveRule) bool { return admits(r, flow) }) {
			return false
		}
	}
	return true
}

// InForce reports whether EC2 has shown the very rule among some.
func InForce(rules []*sg.LiveRule, wanted sg.Rule) bool {
	return slices.ContainsFunc(rules, func(r *sg.LiveRule) bool { return r.Rule == wanted && !r.Doubtful })
}
