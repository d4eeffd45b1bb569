package model

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// A version is an intent under one cloud-config. Its methods are the manual, restated.
// They take the live balancer, or nil, because its kind and its lack of groups cannot change.
type version struct {
	Intent
	config  config.Config
	deleted bool
	// vanished is a deletion that did not wait for the finalizer. The load balancer is to stay as it is.
	vanished bool
}

func (v version) wantsBalancer() bool { return !v.deleted && !v.ClusterIP }

func (v version) policy() config.SyncPolicy { return cmp.Or(v.Policy, v.config.SyncPolicy) }

func (v version) syncs() bool { return v.config.ContinuousSync && !v.SyncOff }

// unattended reports whether the controller no longer serves the Service, though its load balancer is not to be deleted.
func (v version) unattended() bool { return v.wantsBalancer() && (v.vanished || v.Elsewhere) }

func (v version) invalid(b *awssim.Balancer) bool {
	udp := slices.ContainsFunc(v.Ports, func(p Port) bool { return p.Protocol == v1.ProtocolUDP })
	mistaken := v.Mistake != "" && (v.Mistake != MissingGroup || !v.groupless(b)) // which could attach none anyway
	immutable := b != nil && (b.Kind != v.Kind || (b.Scheme == "internal") != v.Internal)
	return mistaken || immutable || udp && v.Kind == awssim.Classic
}

// clear reports whether the version says beyond doubt who may connect, valid or not.
func (v version) clear(b *awssim.Balancer) bool {
	unclear := slices.Contains([]Mistake{BadRange, BadPolicy, Misspelling}, v.Mistake) || v.Mistake == MissingGroup && !v.groupless(b)
	return v.wantsBalancer() && !v.unattended() && !unclear
}

// primaryGroups take the place of a managed group.
func (v version) primaryGroups() []string {
	if len(v.Groups) > 0 {
		return v.Groups
	}
	return v.config.DefaultSecurityGroups
}

func (v version) userGroups() []string { return slices.Concat(v.primaryGroups(), v.Extra) }

func (v version) asksForGroups() bool { return len(v.userGroups()) > 0 || v.Mistake == MissingGroup }

func (v version) unmanagedNLB() bool {
	return v.Kind == awssim.Network && v.config.NLBSecurityGroupMode == config.NLBGroupsNone
}

func (v version) groupless(b *awssim.Balancer) bool {
	if b != nil {
		return len(b.Groups) == 0
	}
	return v.unmanagedNLB() && !v.asksForGroups()
}

// ranges are those that the controller is to enforce.
func (v version) ranges(b *awssim.Balancer) []string {
	switch {
	case !v.groupless(b) && len(v.primaryGroups()) > 0:
		return nil
	case len(v.Ranges) > 0:
		return v.Ranges
	case v.keepsItsSources(b):
		return nil
	default:
		return []string{world.Everyone}
	}
}

func (v version) listensOnNodes(port Port) bool {
	return slices.ContainsFunc(v.Ports, func(p Port) bool { return p.onNode() == port.onNode() })
}

func (v version) asksForAllOf(source string, b *awssim.Balancer) bool {
	return slices.ContainsFunc(v.ranges(b), func(asked string) bool { return contains(asked, source) })
}

// keepsItsSources is for an NLB that cannot attach the groups that were to restrict it.
func (v version) keepsItsSources(b *awssim.Balancer) bool {
	return v.groupless(b) && v.asksForGroups() && len(v.Ranges) == 0
}

// mayLackOwnGroup is for an NLB with only extra groups, which NLBSecurityGroupMode None gives no managed one.
func (v version) mayLackOwnGroup(b *awssim.Balancer) bool {
	return v.unmanagedNLB() && len(v.Extra) > 0 && !v.groupless(b)
}
