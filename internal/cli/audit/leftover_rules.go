package audit

import (
	"cmp"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// findLeftRules finds those of the other controllers on Nodes and pods. This one revokes its own.
func (s *survey) findLeftRules() {
	for _, group := range model.Where(s.Firewall.Groups(), func(g *model.Group) bool { return !g.Generated() }) {
		for _, rule := range model.Where(s.Firewall.Rules(group.ID), s.isLeftRule) {
			s.left.rules.Insert(rule.ID)
			s.left.list = append(s.left.list, Leftover{
				Subject: plan.NodeRule, Name: rule.ID, MadeBy: s.ownerOfRule(rule), Service: s.serviceOfRule(rule), Command: s.revokeRule(rule),
			})
		}
	}
}

func (s *survey) isLeftRule(rule *sg.LiveRule) bool {
	owner, source := s.ownerOfRule(rule), string(rule.Source.Group)
	switch {
	case owner != CloudProviderAWS && owner != LBC:
		return false
	case s.left.groups.Has(source):
		return true
	case !s.isOnlyOfCluster(rule.GroupID):
		return false
	case source != "":
		group := s.Firewall.Group(source)
		return group != nil && s.ownerOfGroup(group) == UserOwned && !s.isInUse(source, s.left.balancers.Has)
	case rule.Description == model.CloudProviderAWSPathMTU:
		return !s.isNeeded(rule) && !s.hasClientRuleFor(rule)
	default:
		return !s.isNeeded(rule) && !s.isDescribedForLive(rule) && !s.mayServeAnNLB(rule)
	}
}

func (s *survey) isOnlyOfCluster(groupID string) bool {
	tags := s.Firewall.Group(groupID).Tags
	return (s.isOnTargets(groupID) || s.Identity.Tagged(tags)) && !s.Identity.TaggedForAnother(tags)
}

func (s *survey) isNeeded(rule *sg.LiveRule) bool {
	inFront, behind := s.neededBy(rule)
	return len(inFront)+len(behind) > 0
}

func (s *survey) staying() []*model.Balancer {
	return model.Where(s.Balancers, func(b *model.Balancer) bool { return !s.left.balancers.Has(b) })
}

func (s *survey) isDescribedForLive(rule *sg.LiveRule) bool {
	name := describedBalancer(rule)
	return s.left.balancerNames.Has(name) || slices.ContainsFunc(s.staying(), func(b *model.Balancer) bool { return b.Name == name })
}

// mayServeAnNLB allows for AWS refusing duplicates, so that one NLB's rule can be all that another has.
func (s *survey) mayServeAnNLB(rule *sg.LiveRule) bool {
	inRange := func(port int32) bool { return rule.Protocol == sg.AllProtocols || rule.From <= port && port <= rule.To }
	return slices.ContainsFunc(s.staying(), func(b *model.Balancer) bool {
		knownByAddress := record.KnownByAddress(b) || !s.Identity.Owns(b.Tags)
		return knownByAddress && slices.ContainsFunc(s.behind[b.ARN], func(g *model.TargetGroup) bool {
			portsUnknown := isGroupless(b) && (g.OfPods || isLent(g))
			return portsUnknown || inRange(g.Port) || inRange(g.Health.Port)
		})
	})
}

// hasClientRuleFor is for a rule of path MTU discovery, which names no NLB and goes with the last client rule of its source.
func (s *survey) hasClientRuleFor(mtu *sg.LiveRule) bool {
	return slices.ContainsFunc(s.Firewall.Rules(mtu.GroupID), func(rule *sg.LiveRule) bool {
		return rule.Source == mtu.Source && describedBalancer(rule) != "" && !s.isLeftRule(rule)
	})
}

func (s *survey) serviceOfRule(rule *sg.LiveRule) (name string) {
	if source := s.Firewall.Group(string(rule.Source.Group)); source != nil {
		return s.serviceOfGroup(source)
	}
	for b := range s.left.balancers {
		if b.Name == describedBalancer(rule) {
			name = cmp.Or(name, serviceIn(b.Tags))
		}
	}
	return name
}
