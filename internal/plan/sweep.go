package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/elb"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/firewall"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Uses is what a balancer shares with others.
type Uses struct {
	// NodeRules are digests.
	NodeRules sets.Set[string]
	Backend   bool
	// Groups are those in which it counts on something that the sweep could be removing.
	Groups []string
}

// Shared is all that decides whether shared things are still needed. Nothing is counted: it is derived each time.
type Shared struct {
	Cluster      cluster.Identity
	Firewall     *firewall.View
	Balancers    []*elb.Balancer
	TargetGroups map[string]*elb.TargetGroup
	// Pending is what balancers that are being made or changed will use.
	Pending []Uses
	// Unlisted are the UIDs of Services whose balancers may exist although no listing shows them.
	Unlisted sets.Set[string]
	// KeepNodeRules is set if node groups must not be edited.
	KeepNodeRules bool
	// Vacated, if set, reports whether no machine of the cluster has a group any more.
	// Regrants reports whether a Service would get its rules back, should a Node return.
	Vacated  func(groupID string) bool
	Regrants func(serviceUID string) bool
	// NodePortOwner returns the UID of the Service that has a node port, if any.
	NodePortOwner func(port int32) string
}

// Garbage is what nothing needs.
type Garbage struct {
	Rules []*firewall.Rule
	// Backend is the backend group, if it is unused once the rules are gone.
	Backend *firewall.Group
}

// usage sums up what the cluster's balancers use.
type usage struct {
	// reliers are the Services whose records mention each node rule. pending are those that some record will.
	reliers map[string][]string
	pending sets.Set[string]
	// groups are attached, or about to be; unrecorded ones by somebody else, so that any rule naming them may be in use.
	groups, unrecorded sets.Set[string]
	backend            bool
	// inheritedNLBs are ARNs of NLBs that have no record yet, and may use any rule for their ports.
	inheritedNLBs sets.Set[string]
}

// Garbage finds nothing while any balancer's record cannot be read.
func (s Shared) Garbage() Garbage {
	var garbage Garbage
	used, known := s.usage()
	if !known {
		return garbage
	}
	backend := s.Firewall.Backend()
	backendUsed := backend == nil || used.backend || used.groups.Has(backend.ID)
	for _, rule := range s.Firewall.NodeRules() {
		if !s.KeepNodeRules && !s.needed(rule, used) {
			garbage.Rules = append(garbage.Rules, rule)
		} else if backend != nil && string(rule.Source.Group) == backend.ID {
			backendUsed = true
		}
	}
	if !backendUsed {
		garbage.Backend = backend
	}
	return garbage
}

func (s Shared) usage() (used usage, known bool) {
	used = usage{
		reliers: map[string][]string{}, pending: sets.New[string](),
		groups: sets.New[string](), unrecorded: sets.New[string](), inheritedNLBs: sets.New[string](),
	}
	for _, pending := range s.Pending {
		used.pending.Insert(pending.NodeRules.UnsortedList()...)
		used.backend = used.backend || pending.Backend
	}
	for _, b := range s.Balancers {
		used.groups.Insert(b.Groups...)
		if b.TagsErr == nil && !s.Cluster.Owns(b.Tags) && !s.Cluster.Tagged(b.Tags) {
			continue
		}
		stored, err := record.Read(b.Tags)
		if err != nil || b.TagsErr != nil {
			return used, false
		}
		used.add(b, stored)
	}
	return used, true
}

func (used usage) add(b *elb.Balancer, stored record.Record) {
	for _, digest := range stored.Values(record.NodeRules) {
		used.reliers[digest] = append(used.reliers[digest], b.ServiceUID())
	}
	used.groups.Insert(stored.Values(record.Groups)...)
	for _, id := range b.Groups {
		if !stored.Has(record.Groups, id) {
			used.unrecorded.Insert(id)
		}
	}
	if b.Kind == elb.Network && !record.Present(b.Tags) {
		used.inheritedNLBs.Insert(b.ARN)
	}
}

func (s Shared) needed(rule *firewall.Rule, used usage) bool {
	digest := ruleDigest(rule.Rule)
	switch {
	case used.pending.Has(digest), slices.ContainsFunc(used.reliers[digest], func(uid string) bool { return s.serves(rule, uid) }):
		return true
	case s.mayServeUnlisted(rule):
		return true
	case rule.Source.Group == "":
		return s.mayServeInheritedNLB(rule, used.inheritedNLBs)
	case used.unrecorded.Has(string(rule.Source.Group)):
		return true
	}
	// Another cluster on the same nodes may attach the same user-owned group, and take our rule for a user's.
	source := s.Firewall.Group(string(rule.Source.Group))
	return (source == nil || !source.Owned) && s.Cluster.TaggedForAnother(s.Firewall.Group(rule.GroupID).Tags)
}

// mayServeUnlisted rules out only what is plainly for another Service.
func (s Shared) mayServeUnlisted(rule *firewall.Rule) bool {
	var owner string
	if source := s.Firewall.Group(string(rule.Source.Group)); source != nil {
		owner = source.ServiceUID()
	} else if rule.Source.Group == "" {
		owner = s.NodePortOwner(rule.From)
	}
	return len(s.Unlisted) > 0 && (owner == "" || s.Unlisted.Has(owner))
}

// serves reports whether a rule is of use to a Service whose record mentions it. That Service may be held, or gone.
func (s Shared) serves(rule *firewall.Rule, serviceUID string) bool {
	if s.Vacated != nil && s.Vacated(rule.GroupID) && s.Regrants(serviceUID) {
		return false
	}
	owner := s.NodePortOwner(rule.From)
	if rule.Source.Group != "" || rule.From != rule.To || owner == "" || owner == serviceUID {
		return true
	}
	// It would let clients in to another Service, unless it is for a health check on that port.
	for _, group := range s.TargetGroups {
		if group.ServiceUID() == serviceUID && group.Health.Port == rule.From {
			return true
		}
	}
	return false
}

// mayServeInheritedNLB allows for the health and ICMP rules that inherited NLBs share.
func (s Shared) mayServeInheritedNLB(rule *firewall.Rule, arns sets.Set[string]) bool {
	if len(arns) == 0 {
		return false
	}
	for _, group := range s.TargetGroups {
		if arns.Has(group.BalancerARN) && (rule.Protocol == sg.ICMP || slices.Contains([]int32{group.Port, group.Health.Port}, rule.From)) {
			return true
		}
	}
	return false
}
