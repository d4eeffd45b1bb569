package spec

import (
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A parser fills in a Spec, and holds the values that only make sense together.
type parser struct {
	Spec
	problems []string
	baseline Baseline
	// reading names the annotation whose value is being read.
	reading string

	scheme                 string
	ranges, prefixLists    []string
	sourceGroups           []sg.Group
	certificates, tlsPorts []string
	tlsPolicy, alpn        string
	backend                model.Protocol
	health                 model.HealthCheck
	healthOnTrafficPort    bool
	icmp                   *bool
	proxyPorts             []string
	listenerAttributes     map[string]model.Attributes
}

func (p *parser) problem(format string, args ...any) {
	p.problems = append(p.problems, fmt.Sprintf(format, args...))
}

func (p *parser) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func declared() iter.Seq[annotation] {
	return func(yield func(annotation) bool) {
		for _, section := range sections {
			for _, a := range section.annotations {
				if !yield(a) {
					return
				}
			}
		}
	}
}

// name is the key without its domain, which is enough to find it.
func (a annotation) name() string { return strings.TrimPrefix(a.key, domain) }

func (p *parser) readAnnotations() {
	for a := range setOn(p.Service) {
		p.readIfItApplies(a, p.Service.Annotations[a.key])
	}
}

func (p *parser) readIfItApplies(a annotation, raw string) {
	proxy := a.key == Prefix+"proxy-protocol"
	switch {
	case len(items(raw)) == 0:
		if a.restricts {
			p.Blank = append(p.Blank, a.name())
		}
	case p.Bound && !a.alsoBound:
		p.warnOfUnused(a)
	case a.kinds.has(p.Kind), proxy && p.AsLBC:
		p.read(a, strings.TrimSpace(raw))
	case proxy:
		p.warn("Annotation %s has no effect on an NLB; set %s=true in aws-load-balancer-target-group-attributes", a.name(), model.ProxyProtocolV2)
	case a.key == targetTypeKey && keyword(raw) == "ip":
		p.warn("Annotation %s has no effect on this kind of load balancer (%s), so traffic goes through the Nodes. "+
			"To send it straight to the pods, set aws-load-balancer-type to nlb", a.name(), p.Kind)
	default:
		p.warn("Annotation %s has no effect on this kind of load balancer (%s). Remove the annotation", a.name(), p.Kind)
	}
}

func (p *parser) read(a annotation, text string) {
	p.reading = a.name()
	accepts := strings.ReplaceAll(a.value.accepts, "`", "")
	err := a.value.set(p, text)
	p.ClientsUnclear = p.ClientsUnclear || err != nil && a.decidesClients
	switch {
	case errors.Is(err, errNotAccepted):
		p.problem("annotation %s is %s (accepted: %s)", a.name(), quote(text), accepts)
	case err != nil:
		p.problem("annotation %s: %v (accepted: %s)", a.name(), err, accepts)
	}
}

func (p *parser) setType(word string) {
	if p.Kind == model.Network { // its class has decided, or its target groups
		if !p.Bound && !slices.Contains([]string{"nlb", "external", "nlb-ip"}, word) {
			p.warn("Annotation aws-load-balancer-type has no effect, because the Service's loadBalancerClass asks for an NLB. Remove the annotation")
		}
		p.Pods = p.Pods || word == "nlb-ip"
		return
	}
	switch word {
	case "nlb":
		p.Kind = model.Network
	case "alb", "application":
		p.warn("Annotation aws-load-balancer-type is %s, but a Service cannot have an Application Load Balancer, so it gets a Classic one. Set it to nlb or classic", word)
	case "external", "nlb-ip":
		p.problem("annotation aws-load-balancer-type is not spelled exactly %q, so the Service has a Classic load balancer; "+
			"remove the annotation to keep that load balancer, or correct it to leave the Service to another controller", word)
	}
}

func (p *parser) checkFields() {
	if p.AsLBC { // which has served the Service regardless
		if p.Service.Spec.LoadBalancerIP != "" {
			p.warn("spec.loadBalancerIP has no effect; for fixed addresses, use aws-load-balancer-eip-allocations")
		}
		return
	}
	if affinity := p.Service.Spec.SessionAffinity; affinity != "" && affinity != v1.ServiceAffinityNone {
		p.problem("spec.sessionAffinity is %s (accepted: None)", affinity)
	}
	if p.Service.Spec.LoadBalancerIP != "" {
		p.problem("spec.loadBalancerIP is set, but AWS chooses the addresses; for fixed ones, use an NLB with aws-load-balancer-eip-allocations")
	}
}

func (p *parser) buildScheme() {
	if p.AsLBC {
		p.chooseSchemeAsLBC()
	} else {
		p.chooseScheme()
	}
	if p.Internal && len(p.Allocations) > 0 {
		p.problem("annotation aws-load-balancer-eip-allocations needs a public NLB, and this one is internal; remove the annotation, or make the NLB public")
	}
	if !p.Internal && len(p.PrivateIPs) > 0 {
		p.problem("annotation aws-load-balancer-private-ipv4-addresses needs an internal NLB, and this one is public; remove the annotation, or make the NLB internal")
	}
}

func (p *parser) chooseScheme() {
	internal := p.Service.Annotations[internalKey]
	p.Internal = internal != "" && internal != "false"
	if p.Internal && slices.Contains([]string{"false", "no", "0", "f", "off", ""}, keyword(internal)) {
		p.warn("Annotation aws-load-balancer-internal is %s, which makes the load balancer internal; only exactly \"false\" makes it public. "+
			"Write \"true\" or \"false\"", quote(internal))
	}
	if p.scheme != "" {
		if internal != "" && p.Internal != (p.scheme == "internal") {
			p.problem("annotations aws-load-balancer-scheme (%s) and aws-load-balancer-internal (%s) disagree; remove one", p.scheme, quote(internal))
		}
		p.Internal = p.scheme == "internal"
	}
}

func (p *parser) buildSources() {
	annotated := p.ranges
	if field := p.Service.Spec.LoadBalancerSourceRanges; len(field) > 0 {
		p.ranges = field
	}
	if count := len(p.ranges) + len(p.prefixLists) + len(p.sourceGroups); count > MaxRules {
		p.problem("the Service names %d sources, and the limit is 2,000; put them in a prefix list, or use wider ranges", count)
		p.ClientsUnclear = true
		return
	}
	for _, text := range p.ranges {
		if text = strings.TrimSpace(text); !cidr(text) {
			p.problem("spec.loadBalancerSourceRanges holds %s (accepted: IPv4 or IPv6 CIDRs)", quote(text))
			p.ClientsUnclear = true
			continue
		}
		if source := rangeSource(text); !slices.Contains(p.Sources, source) {
			p.Sources = append(p.Sources, source)
		}
	}
	p.reportOverriddenRanges(annotated)
	for _, id := range p.prefixLists {
		p.Sources = append(p.Sources, sg.Source{PrefixList: id})
	}
	for _, group := range p.sourceGroups {
		p.Sources = append(p.Sources, sg.Source{Group: group})
	}
}

func rangeSource(validCIDR string) sg.Source {
	return sg.Source{CIDR: netip.MustParsePrefix(validCIDR).Masked()}
}
