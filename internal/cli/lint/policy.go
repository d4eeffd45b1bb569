package lint

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// namespaceSoFar counts the load balancers of the input alone.
func (r review) namespaceSoFar() actual.State {
	names := r.admitted[r.Service.Namespace]
	if i := slices.Index(names, r.Service.Name); i >= 0 {
		return actual.State{Ahead: i}
	}
	return actual.State{Ahead: len(names)}
}

func (r review) relayVerdict(verdict limits.Verdict) {
	for _, v := range verdict.Violations {
		r.sayOfPolicy(v, Error, Code(model.PolicyViolation), "the Service violates the tenant policy [Policy %q]. %s: %s. "+limits.Remedy)
	}
	for _, v := range verdict.Unknown {
		saidOfNamespace := v.Key == config.KeyMaxLoadBalancers && len(r.admitted[r.Service.Namespace]) > 0
		if !saidOfNamespace {
			r.sayOfPolicy(v, Note, PolicyUnchecked, "the tenant policy [Policy %q] is not checked in full. %s depends on what lint cannot see: %s. "+
				"The plan command checks it against the cluster and AWS")
		}
	}
}

func (r review) sayOfPolicy(v limits.Violation, severity Severity, code Code, format string) {
	r.findings = append(r.findings, Finding{
		Line: r.lineOfCause(v), Severity: severity, Code: code, Service: r.name(),
		Policy: PolicyKey{Section: v.Section, Key: v.Key}, Message: fmt.Sprintf(format, v.Section, v.Key, v.Text),
	})
}

// lineOfCause is a best guess, since a limit judges the effect of all that a Service says.
func (r review) lineOfCause(v limits.Violation) int {
	switch v.Key {
	case config.KeyAllowPublic:
		return r.lineOfFirst(spec.Prefix+"scheme", spec.Prefix+"internal", spec.Prefix+"target-groups")
	case config.KeyAllowNodePortsOutsideRange:
		return r.lineOfFirst(spec.Prefix + "healthcheck-port")
	case config.KeyAllowedSecurityGroups:
		return r.lineOfFirst(r.annotationQuotedIn(v.Text))
	case config.KeyAllowedSourceRanges:
		key := r.annotationQuotedIn(v.Text)
		if key == "" && len(r.Service.Spec.LoadBalancerSourceRanges) > 0 {
			return r.Line("spec.loadBalancerSourceRanges")
		}
		return r.lineOfFirst(key, v1.AnnotationLoadBalancerSourceRangesKey)
	default:
		return r.lineAbout(v.Text)
	}
}

// lineOfFirst returns that of the first of some annotations that the Service has, or else the Service's.
func (r review) lineOfFirst(keys ...string) int {
	for _, key := range keys {
		if line, written := r.AnnotationLine(key); written {
			return line
		}
	}
	return r.Line("")
}

// annotationQuotedIn returns the key of the one whose group or prefix list a text names first, or nothing.
func (r review) annotationQuotedIn(text string) string {
	for _, word := range words(text) {
		for _, name := range []string{"security-groups", "extra-security-groups", "source-security-groups", "security-group-prefix-lists"} {
			if key := spec.Prefix + name; slices.Contains(words(r.Service.Annotations[key]), word) {
				return key
			}
		}
	}
	return ""
}

func words(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
