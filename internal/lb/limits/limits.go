// Package limits judges, without I/O, a Service by the policies of its namespace. It goes by the effect, not by how that is asked for.
package limits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A Violation is one way in which a Service breaks one key of one section.
type Violation struct {
	Section, Key string
	// Text says what the Service does, and what would be allowed.
	Text string
}

// A Verdict lists all that a Service breaks.
type Verdict struct {
	Violations []Violation
	// Unknown has what could not be judged without AWS.
	Unknown []Violation
}

// Hold returns nil unless something is broken.
func (v Verdict) Hold() error {
	if len(v.Violations) == 0 {
		return nil
	}
	return &model.HoldError{Reason: model.PolicyViolation, Err: &Error{v.Violations}}
}

// Remedy says what to do about any violation.
const Remedy = "Change the Service, or ask the cluster's administrator to change the tenant policy"

// An Error is the cause of a hold by a policy.
type Error struct{ Violations []Violation }

func (e *Error) Error() string {
	var text strings.Builder
	for i, v := range e.Violations {
		switch {
		case i == 0:
			fmt.Fprintf(&text, "the Service violates the tenant policy [Policy %q] of the cloud-config.", v.Section)
		case v.Section != e.Violations[i-1].Section:
			fmt.Fprintf(&text, " It also violates [Policy %q].", v.Section)
		}
		fmt.Fprintf(&text, " %s: %s.", v.Key, v.Text)
	}
	return text.String() + " " + Remedy
}

// NeedsRules reports whether the rules of a Service's groups, and the entries of their prefix lists, are needed to judge it.
func NeedsRules(asked *spec.Spec) bool {
	return slices.ContainsFunc(asked.Config.PoliciesFor(asked.Namespace), func(p config.Policy) bool { return p.AllowedSourceRanges != nil })
}

// MaxLoadBalancers returns the lowest limit for a Service's namespace, if there is any.
func MaxLoadBalancers(asked *spec.Spec) (most int, limited bool) {
	for _, policy := range asked.Config.PoliciesFor(asked.Namespace) {
		if limit := policy.MaxLoadBalancers; limit != nil && (!limited || *limit < most) {
			most, limited = *limit, true
		}
	}
	return most, limited
}

// Judge takes what a valid Service wants. Offline, have is the zero value and want is a [desired.Sketch].
func Judge(want desired.Balancer, have actual.State) Verdict {
	if len(want.Config.Policies) == 0 {
		return Verdict{}
	}
	return judge(effectOf(want, have), want.Spec, have)
}

// JudgeBound takes a Service that supplies a load balancer of the user's, which is nil offline.
func JudgeBound(asked *spec.Spec, b *model.Balancer, have actual.State) Verdict {
	if b != nil {
		return judge(effectOfUsers(asked, b, have), asked, have)
	}
	var v Verdict
	for _, policy := range asked.Config.PoliciesFor(asked.Namespace) {
		v.Unknown = append(v.Unknown, Violation{policy.Name, config.KeyAllowPublic, "the scheme and the rules of the load balancer behind the target groups"})
	}
	for _, lock := range asked.BrokenLocks(true) {
		if slices.Contains(asked.BrokenLocks(false), lock) { // whatever that scheme is
			v.Violations = append(v.Violations, violationOf(lock))
		}
	}
	return v
}

func judge(e effect, asked *spec.Spec, have actual.State) (v Verdict) {
	broken := asked.BrokenLocks(e.internal)
	if e.ungated != "" && !asked.Bound {
		broken = model.Distinct(append(broken, asked.LocksOnClients()...))
	}
	for _, policy := range asked.Config.PoliciesFor(asked.Namespace) {
		j := judgement{Verdict: &v, policy: policy, effect: e, asked: asked, have: have}
		if !policy.AllowPublic && !e.internal {
			j.broken(config.KeyAllowPublic, "the load balancer is public, and must be internal")
		}
		j.judgeSources()
		j.judgeGroups()
		j.judgeNodePorts()
		j.judgeCount()
		for _, lock := range model.Where(broken, func(l spec.Lock) bool { return l.Section == policy.Name }) {
			v.Violations = append(v.Violations, violationOf(lock))
		}
	}
	return v
}

func violationOf(lock spec.Lock) Violation {
	if lock.Value == "" {
		return Violation{lock.Section, config.KeyLockedAnnotation, "a Service may not set " + lock.Name}
	}
	return Violation{lock.Section, config.KeyLockedAnnotation, fmt.Sprintf("%s is locked at %q, and the Service sets another value", lock.Name, lock.Value)}
}

// A judgement is that by one section.
type judgement struct {
	*Verdict
	effect
	policy config.Policy
	asked  *spec.Spec
	have   actual.State
}

func (j judgement) offline() bool { return j.have.Firewall == nil }

func (j judgement) broken(key, format string, args ...any) {
	j.Violations = append(j.Violations, Violation{j.policy.Name, key, fmt.Sprintf(format, args...)})
}

func (j judgement) unknown(key, format string, args ...any) {
	j.Unknown = append(j.Unknown, Violation{j.policy.Name, key, fmt.Sprintf(format, args...)})
}

// judgeGroups passes over those that the cloud-config itself gives the Service.
func (j judgement) judgeGroups() {
	allowed := j.policy.AllowedSecurityGroups
	if allowed == nil {
		return
	}
	var refused []string
	for _, group := range model.Distinct(slices.Concat(j.asked.ChosenGroups(), j.asked.ChosenSourceGroups())) {
		isID := spec.IsGroupID(string(group))
		mayBeAlias := func(other string) bool { return spec.IsGroupID(other) != isID }
		switch {
		case j.allowsGroup(group):
		case j.offline() && slices.ContainsFunc(allowed, mayBeAlias):
			j.unknown(config.KeyAllowedSecurityGroups, "whether %s is one of %s", group, list(allowed))
		default:
			refused = append(refused, string(group))
		}
	}
	if len(refused) > 0 {
		j.broken(config.KeyAllowedSecurityGroups, "the Service names %s, and may name %s", list(refused), cmp.Or(list(allowed), "no security group"))
	}
}

func (j judgement) allowsGroup(group sg.Group) bool {
	return slices.ContainsFunc(j.policy.AllowedSecurityGroups, func(allowed string) bool {
		if allowed == string(group) || j.offline() {
			return allowed == string(group)
		}
		ids := j.have.Firewall.IDsOf([]sg.Group{group})
		return len(ids) > 0 && slices.Equal(ids, j.have.Firewall.IDsOf([]sg.Group{sg.Group(allowed)}))
	})
}

func (j judgement) judgeNodePorts() {
	if ports := j.outsideRange; !j.policy.AllowNodePortsOutsideRange && len(ports) > 0 {
		inRange := j.asked.Config.NodePortRange
		j.broken(config.KeyAllowNodePortsOutsideRange, "port %s would be opened on the nodes, and only %d-%d may be", list(ports), inRange.From, inRange.To)
	}
}

func (j judgement) judgeCount() {
	switch most := j.policy.MaxLoadBalancers; {
	case most == nil || j.asked.Bound:
	case j.have.Ahead >= *most:
		j.broken(config.KeyMaxLoadBalancers, "the namespace may have %d, and already has that many other load balancers, counting retained ones", *most)
	case j.offline():
		j.unknown(config.KeyMaxLoadBalancers, "how many load balancers the namespace has")
	}
}

// list names the first few of some items.
func list[T any](items []T) string {
	const shown = 5
	var texts []string
	for _, item := range items[:min(shown, len(items))] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(items)-shown)
	}
	return strings.Join(texts, ", ")
}
