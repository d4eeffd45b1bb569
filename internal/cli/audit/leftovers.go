package audit

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// leftovers are what a controller made for this cluster, and nothing uses. Any doubt keeps a thing off the list.
type leftovers struct {
	living
	balancers sets.Set[*model.Balancer]
	// groups and rules are IDs.
	groups, rules sets.Set[string]
	list          []Leftover
}

func (s *survey) findLeftovers() {
	s.left = leftovers{living: s.findLiving(), balancers: sets.New[*model.Balancer](), groups: sets.New[string](), rules: sets.New[string]()}
	add := func(subject plan.Subject, name string, tags map[string]string, command string) {
		s.left.list = append(s.left.list, Leftover{Subject: subject, Name: name, MadeBy: s.makerOf(tags), Service: serviceIn(tags), Command: command})
	}
	for _, b := range model.Where(s.allBalancers(), s.isLeftBalancer) {
		s.left.balancers.Insert(b)
		add(plan.LoadBalancer, b.Name, b.Tags, s.deleteBalancer(b))
	}
	for _, group := range model.Where(s.targetGroups(), s.isLeftTargetGroup) {
		add(plan.TargetGroup, group.Name, group.Tags, s.deleteTargetGroup(group))
	}
	groups := model.Where(s.Firewall.Groups(), s.isLeftGroup)
	for _, group := range groups {
		s.left.groups.Insert(group.ID)
	}
	s.findLeftRules()
	for _, group := range groups {
		s.left.list = append(s.left.list, Leftover{
			Subject: plan.SecurityGroup, Name: group.ID, MadeBy: s.ownerOfGroup(group), Service: s.serviceOfGroup(group),
			Command: s.deleteGroup(group.ID), BlockedBy: s.rulesNaming(group.ID),
		})
	}
}

func serviceIn(tags map[string]string) string {
	return cmp.Or(tags[cluster.ServiceNameTag], tags[model.LBCStackTag])
}

func (s *survey) isLeftBalancer(b *model.Balancer) bool {
	live := s.left.balancerNames.Has(b.Name) || s.left.hostnames.Has(strings.ToLower(b.Hostname)) || s.left.hasUIDOf(b.Tags)
	if live || len(s.claimsOf[b]) > 0 || slices.ContainsFunc(s.behind[b.ARN], isLent) {
		return false
	}
	switch s.makerOf(b.Tags) {
	case Controller:
		return !record.IsRetained(b)
	case CloudProviderAWS:
		return spec.NamedAfterUID(b.Name)
	case LBC:
		return s.left.isAbandonedByLBC(b.Tags)
	default:
		return false
	}
}

func (s *survey) isLeftTargetGroup(g *model.TargetGroup) bool {
	usedByLeftover := slices.ContainsFunc(s.left.balancers.UnsortedList(), func(b *model.Balancer) bool { return b.Uses(g) })
	if g.BalancerARN != "" && !usedByLeftover || g.OtherVPC != "" || isLent(g) || s.left.hasUIDOf(g.Tags) {
		return false
	}
	switch s.makerOf(g.Tags) {
	case Controller:
		return true
	case CloudProviderAWS:
		return usedByLeftover || !s.left.unaddressed.Has(serviceIn(g.Tags))
	case LBC:
		return s.left.isAbandonedByLBC(g.Tags)
	default:
		return false
	}
}

// isInUse reports whether a group would still be on something, or asked for, once some load balancers are gone.
func (s *survey) isInUse(groupID string, going func(*model.Balancer) bool) bool {
	balancers := s.balancersWith[groupID]
	if len(balancers) == 0 && s.onInterfaces.Has(groupID) {
		return true
	}
	stays := func(b *model.Balancer) bool { return !going(b) }
	return s.isOnTargets(groupID) || s.othersGroups.Has(groupID) || s.left.namedGroups.Has(groupID) || slices.ContainsFunc(balancers, stays)
}

func (s *survey) isLeftGroup(g *model.Group) bool {
	if s.isInUse(g.ID, s.left.balancers.Has) || s.left.hasUIDOf(g.Tags) {
		return false
	}
	switch s.ownerOfGroup(g) {
	case Controller:
		return g.ServiceUID() != "" // the controller removes its backend group by itself
	case CloudProviderAWS:
		return len(s.balancersWith[g.ID]) > 0 || !s.mayAwaitBalancer(g)
	case LBC:
		mayBeWanted := s.left.ofLBC.Intersection(s.left.unaddressed).Len() > 0
		return s.left.isAbandonedByLBC(g.Tags) || g.IsLBCBackend() && s.left.lbcNames.Has(g.Tags[model.LBCClusterTag]) && !mayBeWanted
	default:
		return false
	}
}

// mayAwaitBalancer allows for kubernetes/cloud-provider-aws making the group first.
func (s *survey) mayAwaitBalancer(g *model.Group) bool {
	if name, forClassic := strings.CutPrefix(g.Name, model.ClassicGroupPrefix); forClassic {
		return s.left.balancerNames.Has(name)
	}
	return slices.ContainsFunc(s.left.prefixes, func(prefix string) bool { return strings.HasPrefix(g.Name, prefix) })
}

// serviceOfGroup falls back on the group's load balancer, and then on the name that ends a Classic one's description.
func (s *survey) serviceOfGroup(g *model.Group) string {
	name := serviceIn(g.Tags)
	if g.IsLBCBackend() {
		return name
	}
	for _, b := range s.balancersWith[g.ID] {
		name = cmp.Or(name, serviceIn(b.Tags))
	}
	if _, described, found := strings.Cut(g.Description, " ("); found && strings.HasPrefix(g.Name, model.ClassicGroupPrefix) {
		name = cmp.Or(name, strings.TrimSuffix(described, ")"))
	}
	return name
}

// rulesNaming returns the IDs of those that stay, and keep AWS from deleting a group.
func (s *survey) rulesNaming(groupID string) (ids []string) {
	for _, other := range s.Firewall.Groups() {
		if other.ID == groupID || !slices.Contains(other.References, groupID) {
			continue
		}
		for _, rule := range slices.Concat(s.Firewall.Rules(other.ID), s.egressOf(other.ID)) {
			if rule.Source.Group == sg.Group(groupID) && !s.left.rules.Has(rule.ID) {
				ids = append(ids, rule.ID)
			}
		}
	}
	return ids
}

func (s *survey) retainedBalancers() (all []Retained) {
	for _, b := range model.Where(s.retained, func(b *model.Balancer) bool { return len(s.claimsOf[b]) == 0 }) {
		commands := []string{s.deleteBalancer(b)}
		for _, group := range model.Where(s.behind[b.ARN], func(g *model.TargetGroup) bool { return s.Identity.Owns(g.Tags) }) {
			commands = append(commands, s.deleteTargetGroup(group))
		}
		for _, id := range b.Groups {
			if group := s.Firewall.Group(id); group != nil && group.IsOurs() && group.ServiceUID() != "" && !s.isInUse(id, b.Is) {
				commands = append(commands, s.deleteGroup(id))
			}
		}
		all = append(all, Retained{Name: b.Name, Hostname: strings.ToLower(b.Hostname), Service: serviceIn(b.Tags), Commands: commands})
	}
	return all
}
