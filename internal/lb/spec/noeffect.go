package spec

import (
	"maps"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Settings that are valid, and that the rest of the Service leaves without effect. Nothing here changes the Spec but its Warnings.

// annotated reports whether an annotation, named without the prefix, has a value.
func (p *parser) annotated(name string) bool {
	return len(items(p.Service.Annotations[Prefix+name])) > 0
}

// appliesToKind reports whether an annotation, named without the prefix, is one for this kind of load balancer.
func (p *parser) appliesToKind(name string) bool {
	for a := range declared() {
		if a.key == Prefix+name {
			return a.kinds.has(p.Kind)
		}
	}
	return false
}

const removeIt = "Remove the annotation"

// noEffect warns about each of the annotations that has a value. One for the other kind has had its Warning.
func (p *parser) noEffect(because, remedy string, names ...string) {
	for _, name := range names {
		if p.annotated(name) && p.appliesToKind(name) {
			p.warn("Annotation aws-load-balancer-%s has no effect, because %s. %s", name, because, remedy)
		}
	}
}

func (p *parser) reportNoEffect() {
	p.reportUnusedTLSSettings()
	p.reportUnusedBackendProtocol()
	if p.PathMTUDiscovery && len(p.Groups) > 0 {
		p.noEffect("the controller never edits your security groups", "Admit ICMP type 3 code 4 in them yourself",
			"path-mtu-discovery", "enable-icmp-for-path-mtu-discovery")
	}
	if p.Pods {
		p.noEffect("the targets are pods, wherever they run", removeIt, "target-node-labels")
	}
	if p.ManageNodeRules && p.Config.DisableSecurityGroupIngress {
		p.noEffect("DisableSecurityGroupIngress is on in the cloud-config", "Admit the load balancer to its targets yourself", "manage-backend-security-group-rules")
	}
	// Charts list ::/0 beside 0.0.0.0/0 to say "everyone", which holds without IPv6 too.
	ipv6 := slices.IndexFunc(p.Sources, func(s sg.Source) bool { return s.CIDR.Addr().Is6() && !s.Everyone() })
	if ipv6 >= 0 && !p.DualStack {
		p.warn("Source range %s has no effect, because only an NLB whose aws-load-balancer-ip-address-type is dualstack takes IPv6 clients. "+
			"Use such an NLB, or remove the range", p.Sources[ipv6].CIDR)
	}
}

func (p *parser) reportUnusedTLSSettings() {
	if p.hasTLSListener() {
		return
	}
	const remedy = "Set up TLS for a TCP port, or remove the annotation"
	because := "no port terminates TLS"
	if len(p.certificates) == 0 {
		because += ": aws-load-balancer-ssl-cert names no certificate"
		p.noEffect(because, remedy, "ssl-ports")
	}
	p.noEffect("it applies to no TCP port", remedy, "ssl-cert")
	p.noEffect(because, remedy, "ssl-negotiation-policy")
	if p.alpn != "" && p.alpn != noALPN {
		p.noEffect(because, remedy, "alpn-policy")
	}
}

// reportUnusedBackendProtocol passes over a value that only says what happens anyway.
func (p *parser) reportUnusedBackendProtocol() {
	const name = "backend-protocol"
	switch {
	case p.backend == "" || p.backend == model.TCP:
	case p.backend == model.UDP || p.backend == model.TCPUDP:
		if !p.hasUDPPort() {
			p.noEffect("each port has its own protocol, and none is UDP", removeIt, name)
		}
	case p.Kind == model.Classic:
		if !slices.Contains(classicBackends, p.backend) {
			p.noEffect("a Classic load balancer knows only tcp, ssl, http and https; it passes TCP on as it is", "Use one of those, or remove the annotation", name)
		}
	case p.backend == model.HTTP:
		p.noEffect("an NLB does not read HTTP, and so adds no X-Forwarded-For header", removeIt, name)
	case !p.hasTLSListener():
		p.noEffect("an NLB that terminates no TLS passes traffic on as it is", removeIt, name)
	case p.backend != model.SSL:
		p.noEffect("an NLB reacts only to ssl; traffic from its TLS ports reaches the pods unencrypted", "If the pods speak TLS, set it to ssl", name)
	}
}

// reportOverriddenRanges must run while the sources are only ranges.
func (p *parser) reportOverriddenRanges(annotated []string) {
	listed := map[sg.Source]bool{}
	for _, text := range annotated {
		listed[rangeSource(text)] = true
	}
	same := len(listed) == len(p.Sources) && !slices.ContainsFunc(p.Sources, func(s sg.Source) bool { return !listed[s] })
	if len(annotated) > 0 && !same {
		p.warn("Annotation load-balancer-source-ranges has no effect, because spec.loadBalancerSourceRanges overrides it. List all the ranges in that field, and remove the annotation")
	}
}

func (p *parser) reportUnusedHealthSettings(h model.HealthCheck, fixedTarget bool) {
	switch {
	case fixedTarget:
		p.noEffect("ClusterServiceLoadBalancerHealthProbeMode is Shared in the cloud-config, which overrides it on an NLB", removeIt,
			"healthcheck-protocol", "healthcheck-port", "healthcheck-path", "healthcheck-success-codes")
	case !h.Protocol.IsHTTP():
		p.noEffect("the health check is "+string(h.Protocol), "Set aws-load-balancer-healthcheck-protocol to http or https, or remove the annotation",
			"healthcheck-path", "healthcheck-success-codes")
	}
}

// attributeSources names the annotation behind each attribute that can be dormant.
var attributeSources = map[string]string{
	model.AccessLogsBucket:   "access-log-s3-bucket-name",
	model.AccessLogsPrefix:   "access-log-s3-bucket-prefix",
	model.AccessLogsInterval: "access-log-emit-interval",
	model.DrainingTimeout:    "connection-draining-timeout",
}

func (p *parser) reportDormantAttributes() {
	for _, key := range slices.Sorted(maps.Keys(p.Attributes)) {
		if !p.Attributes.Dormant(key) {
			continue
		}
		because := "aws-load-balancer-access-log-enabled is not true"
		if key == model.DrainingTimeout {
			because = "aws-load-balancer-connection-draining-enabled is not true"
		}
		if name := attributeSources[key]; p.annotated(name) {
			p.noEffect(because, "Set that to true, or remove this annotation", name)
		} else {
			p.warn("Attribute %s in aws-load-balancer-attributes has no effect, because %s. Set that to true, or remove the attribute", key, because)
		}
	}
}
