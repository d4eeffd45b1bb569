package model

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (o *Oracle) saysInSync(s *service) bool {
	return s.exists() && s.current().wantsBalancer() && o.w.Condition(s.name).Status == metav1.ConditionTrue
}

// checkCondition fails if a Service is said to be in sync, and is not.
func (o *Oracle) checkCondition(s *service) error {
	var gap error
	switch v := s.current(); {
	case !o.saysInSync(s), v.Elsewhere && (s.b == nil || s.inherited):
	case s.held(v):
		gap = errors.New("it is held, or left to another controller")
	case len(o.nodes) == 0:
		gap = errors.New("it has no targets")
	default:
		gap = o.gap(s)
	}
	if gap != nil {
		return fmt.Errorf("InSync is a lie: %s: %w", s.name, gap)
	}
	return nil
}

// checkNotInSyncWhileBlind fails if a Service is said to be in sync, though no read has been allowed for a whole resync.
func (o *Oracle) checkNotInSyncWhileBlind() error {
	blind := slices.ContainsFunc(o.faults.Deny, func(action string) bool {
		return slices.Contains([]string{"*", "elasticloadbalancing:Describe*", "ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules"}, action)
	})
	if !blind || o.down || time.Since(o.disturbedAt) < o.config.ResyncPeriod*5/4 {
		return nil
	}
	for _, s := range o.services {
		if s.attended() && o.saysInSync(s) {
			return fmt.Errorf("InSync is a lie: %s: nothing can be read", s.name)
		}
	}
	return nil
}
