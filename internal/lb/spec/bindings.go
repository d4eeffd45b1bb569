package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// A Binding has one port of a Service served by a target group of the user's.
type Binding struct {
	Port int32
	// Group is an ARN or a name.
	Group string
}

var targetGroupARN = regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d{12}:targetgroup/([a-zA-Z0-9-]{1,32})/[0-9a-zA-Z]+$`)

// GroupName returns the name of the target group, which its ARN has too.
func (b Binding) GroupName() string {
	if parts := targetGroupARN.FindStringSubmatch(b.Group); parts != nil {
		return parts[1]
	}
	return b.Group
}

// Binds reports whether a Service names target groups of the user's, valid or not.
func Binds(service *v1.Service) bool { return len(items(service.Annotations[targetGroupsKey])) > 0 }

func (p *parser) decideIfBound() {
	switch {
	case !Binds(p.Service):
	case p.baseline.Exists:
		p.problem("annotation aws-load-balancer-target-groups cannot take the place of the load balancer that the Service has; " +
			"remove it, and give it to a second Service for the same pods")
	default:
		p.Bound, p.Kind = true, model.Network
	}
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// setBindings also splits at spaces, as a folded YAML block needs.
func (p *parser) setBindings(text string) error {
	var bindings []Binding
	for _, item := range items(strings.Join(strings.Fields(spacedEquals.ReplaceAllString(text, "=")), ",")) {
		binding, err := p.readBinding(item)
		if err != nil {
			return err
		}
		for _, earlier := range bindings {
			if earlier.Port == binding.Port {
				return fmt.Errorf("port %d has two target groups", binding.Port)
			}
			if strings.EqualFold(earlier.GroupName(), binding.GroupName()) {
				return fmt.Errorf("target group %s cannot serve both port %d and port %d", binding.GroupName(), earlier.Port, binding.Port)
			}
		}
		bindings = append(bindings, binding)
	}
	p.Bindings = bindings
	return nil
}

func (p *parser) readBinding(item string) (Binding, error) {
	key, group, paired := strings.Cut(item, "=")
	port, known := portNamed(p.Service, key)
	if portNumber(key) && p.Port(atoi(key)) != nil {
		port, known = *p.Port(atoi(key)), true
	}
	switch {
	case !paired:
		return Binding{}, fmt.Errorf("%s has no port before it", quote(item))
	case !known:
		return Binding{}, fmt.Errorf("the Service has no port %s", quote(key))
	case !validName(group) && !targetGroupARN.MatchString(group):
		return Binding{}, fmt.Errorf("%s is not the ARN or name of a target group", quote(group))
	default:
		return Binding{Port: port.Port, Group: group}, nil
	}
}

const (
	yoursAlone     = "because aws-load-balancer-target-groups names a load balancer of yours, which the controller never edits"
	sourcesUpToYou = "the security groups of your load balancer alone decide who can connect"
)

// warnOfUnused is for an annotation that only a load balancer of ours would use.
func (p *parser) warnOfUnused(a annotation) {
	if a.restricts {
		p.warn("Annotation %s is not enforced, %s: its scheme and its security groups decide who can connect. "+
			"Restrict access there, and remove the annotation", a.name(), yoursAlone)
	} else {
		p.warn("Annotation %s has no effect, %s. Set that on your load balancer, and remove the annotation", a.name(), yoursAlone)
	}
}

// reportUnbound warns of what a bound Service asks for and does not get.
func (p *parser) reportUnbound() {
	if len(p.Service.Spec.LoadBalancerSourceRanges) > 0 {
		p.warn("The source ranges in spec.loadBalancerSourceRanges are not enforced: %s. Put the ranges in their rules instead", sourcesUpToYou)
	}
	if p.Service.Spec.LoadBalancerIP != "" {
		p.warn("spec.loadBalancerIP has no effect, %s. Remove the field", yoursAlone)
	}
	for _, port := range p.Service.Spec.Ports {
		if len(p.Bindings) > 0 && !slices.ContainsFunc(p.Bindings, func(b Binding) bool { return b.Port == port.Port }) {
			p.warn("Port %d gets no traffic, because annotation aws-load-balancer-target-groups gives it no target group. Name one for it, or remove the port", port.Port)
		}
	}
}

// NamesTargetType reports whether the Service says if its targets are pods or instances.
func (s *Spec) NamesTargetType() bool {
	return s.Pods || keyword(s.Service.Annotations[targetTypeKey]) != ""
}
