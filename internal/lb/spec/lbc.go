package spec

import (
	"maps"
	"strconv"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// The defaults and meanings of the AWS Load Balancer Controller, where they are not ours.

func (p *parser) readClass() {
	p.AsLBC = p.Config.ReplaceLoadBalancerController && ClaimedByLBC(p.Service)
	if class := p.Service.Spec.LoadBalancerClass; p.AsLBC || class != nil && *class == Class {
		p.Kind = model.Network
	}
	p.PathMTUDiscovery = !p.AsLBC
	p.Pods = p.AsLBC && p.baseline.Pods && !p.annotated("nlb-target-type")
}

func (p *parser) chooseSchemeAsLBC() {
	written := p.Service.Annotations[internalKey]
	internal, err := strconv.ParseBool(keyword(written))
	switch {
	case p.scheme != "":
		p.Internal = p.scheme == "internal"
	case keyword(written) == "":
		p.Internal = !p.baseline.Public
	case err != nil:
		p.Internal = true
		p.problem("annotation aws-load-balancer-internal is %s (accepted: true, false)", quote(written))
	default:
		p.Internal = internal
	}
}

func (p *parser) buildAccess() {
	if p.Managed && (len(p.Groups) > 0 || p.Groupless) {
		p.problem("annotation aws-load-balancer-managed-security-group asks for a managed security group, and -security-groups or -disable-nlb-sg for none; remove one")
		p.ClientsUnclear = true
	}
	if p.icmp != nil {
		if p.annotated("path-mtu-discovery") && p.PathMTUDiscovery != *p.icmp {
			p.problem("annotations aws-load-balancer-path-mtu-discovery and -enable-icmp-for-path-mtu-discovery disagree; remove one")
		}
		p.PathMTUDiscovery = *p.icmp
	}
	if p.AsLBC {
		p.chooseNodeRulesAsLBC()
	}
}

func (p *parser) chooseNodeRulesAsLBC() {
	const manage = "manage-backend-security-group-rules"
	switch {
	case p.baseline.Groupless: // which has had no use for the groups that the Service names
	case len(p.Groups) > 0:
		p.ManageNodeRules = p.ManageNodeRules && p.annotated(manage)
	case !p.Unmanaged() && !p.ManageNodeRules:
		p.ManageNodeRules = true
		p.warn("Annotation aws-load-balancer-%s has no effect without aws-load-balancer-security-groups, as with the AWS Load Balancer Controller. Name your security groups, or remove the annotation", manage)
	}
}

func (p *parser) defaultHealthCheckAsLBC(local bool) model.HealthCheck {
	if local {
		return model.HealthCheck{Protocol: model.HTTP, Port: p.Service.Spec.HealthCheckNodePort, Path: "/healthz", Interval: 10, Healthy: 2, Unhealthy: 2}
	}
	return model.HealthCheck{Protocol: model.TCP, Path: "/", Interval: 10, Healthy: 3, Unhealthy: 3}
}

// setAttributes lets an attribute's own annotation win where LBC does. Otherwise the two must agree.
func (p *parser) setAttributes(attributes map[string]string) error {
	if p.AsLBC {
		maps.DeleteFunc(attributes, func(key, _ string) bool { return p.Attributes[keyword(key)] != "" })
	}
	return addAttributes(p.Attributes, attributes)
}
