package model

import (
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// opensByConfig reports whether a version would open a live load balancer to everyone only because the config has changed.
// Such a version is held, so checkExposure does not take its sources for new ones.
func (s *service) opensByConfig(v version) bool {
	opensUnder := func(c config.Config) bool {
		v.config = c
		return v.openByDefault(s.b) && (!v.mayLackOwnGroup(s.b) || slices.ContainsFunc(s.b.Groups, s.ownGroups.Has))
	}
	return s.b != nil && len(s.appliedUnder) > 0 && !s.sources.has(stranger) && opensUnder(v.config) && !slices.ContainsFunc(s.appliedUnder, opensUnder)
}

func (v version) openByDefault(b *awssim.Balancer) bool {
	return len(v.Ranges) == 0 && slices.Contains(v.ranges(b), world.Everyone)
}

func (s *service) noticeConfig(c config.Config) {
	if s.b != nil && !slices.ContainsFunc(s.appliedUnder, func(other config.Config) bool { return sameAccess(c, other) }) {
		s.appliedUnder = append(s.appliedUnder, c)
	}
}

func sameAccess(a, b config.Config) bool {
	return slices.Equal(a.DefaultSecurityGroups, b.DefaultSecurityGroups) && a.NLBSecurityGroupMode == b.NLBSecurityGroupMode &&
		a.SharedBackendSecurityGroup == b.SharedBackendSecurityGroup && a.ContinuousSync == b.ContinuousSync &&
		(a.SyncPolicy == config.Strict) == (b.SyncPolicy == config.Strict)
}

// awaitsConsent reports whether the controller asks for consent, and has cause to. It cannot tell a Service's
// own edit from a change of the config if both come at once, so it may ask where opensByConfig does not demand it.
func (o *Oracle) awaitsConsent(s *service) bool {
	v := s.current()
	switch o.w.Condition(s.name).Reason {
	case "OpeningNeedsConsent":
		return v.openByDefault(s.b) && slices.ContainsFunc(s.appliedUnder, func(c config.Config) bool { return !sameAccess(c, v.config) })
	case "AdoptionNeedsConsent":
		return s.inherited && !v.Adopt && len(v.config.DefaultSecurityGroups) > 0
	default:
		return false
	}
}
