package plan

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// diffBalancer makes or deletes the balancer. A new one is pictured as creation leaves it, so that the other diffs finish the job.
func diffBalancer(want desired.Balancer, have actual.State) []Change {
	on := OnBalancer(want.Spec, have)
	switch {
	case want.Gone && have.Exists():
		owned := have.Standing == actual.Owned || have.Standing == actual.Adopting
		return []Change{{Op: deletionOf(want, have), On: on, Owner: actual.OursIf(owned), Cause: Deletion}}
	case want.Gone || have.Exists():
		return nil
	}
	create := CreateBalancer{Balancer: model.Balancer{
		Kind: want.Kind, Name: want.NewBalancerName(), Internal: want.Internal, DualStack: want.DualStack, SourceNAT: want.WantsSourceNAT(),
		Groups: want.Attach, Subnets: want.Placement, Tags: want.AllTags, Detailed: true, Attributes: model.DefaultAttributes(want.Kind),
	}}
	if want.Kind == model.Classic {
		create.Balancer.Listeners, create.Balancer.Targets = asOurs(want.Listeners...), model.NewTargets()
	}
	for _, id := range want.Attach {
		create.GroupLabels = append(create.GroupLabels, have.Firewall.Label(id))
	}
	return []Change{ours(Settings, on, create)}
}

func deletionOf(want desired.Balancer, have actual.State) DeleteBalancer {
	asked := want.Attributes[model.DeletionProtection]
	recorded := have.Record.AttributeEntries(record.Attributes)[model.DeletionProtection]
	return DeleteBalancer{
		Name: have.Balancer.Name, Unprotect: asked == "false",
		MayBeProtected: have.Balancer.Kind == model.Network && (asked != "" || recorded != ""),
	}
}

// diffDualStack takes an NLB that somebody else made dual-stack for theirs, as kubernetes/cloud-provider-aws has no annotation for that.
func diffDualStack(want desired.Balancer, have actual.State) (changes []Change) {
	b, on := have.Balancer, OnBalancer(want.Spec, have)
	// AWS takes neither away while what needs it is in use, as it is during a switch.
	if dropsSourceNAT(want, b) && !usesUDP(have) {
		changes = append(changes, Change{Op: SetSourceNAT{}, On: on, Owner: actual.OursIf(want.SourceNAT != nil || ownsDualStack(want, have)), Cause: Settings})
	}
	if b.DualStack != want.DualStack && !usesIPv6Targets(have) {
		changes = append(changes, Change{Op: SetDualStack{want.DualStack}, On: on, Owner: actual.OursIf(ownsDualStack(want, have)), Cause: Settings})
	}
	if want.WantsSourceNAT() && !b.SourceNAT {
		changes = append(changes, ours(Settings, on, SetSourceNAT{On: true, Prefixes: want.Placement}))
	}
	return changes
}

func usesIPv6Targets(have actual.State) bool {
	return slices.ContainsFunc(have.TargetGroups, func(g *model.TargetGroup) bool { return g.IPv6 && have.Balancer.Uses(g) })
}

func usesUDP(have actual.State) bool {
	return slices.ContainsFunc(have.TargetGroups, func(g *model.TargetGroup) bool { return g.Protocol.CarriesUDP() && have.Balancer.Uses(g) })
}

func dropsSourceNAT(want desired.Balancer, b *model.Balancer) bool {
	return b.DualStack && b.SourceNAT && !want.WantsSourceNAT() && (want.SourceNAT != nil || !want.DualStack)
}

// awaitsDualStack is set if a later plan has to take away what the targets that are leaving still need.
func awaitsDualStack(d draft) bool {
	want, have := d.want, d.have
	if !have.Exists() || !slices.ContainsFunc(d.allowed.changes, Is[DeleteTargetGroup]) {
		return false
	}
	return !want.DualStack && usesIPv6Targets(have) || dropsSourceNAT(want, have.Balancer) && usesUDP(have)
}

// awaitsAWS is set if only a later plan can finish what the Service asks for.
func awaitsAWS(d draft) bool { return awaitsCapacity(d.want, d.have) || awaitsDualStack(d) }

func ownsDualStack(want desired.Balancer, have actual.State) bool {
	return want.AddressTypeAnnotated || have.Record.Has(record.Options, record.DualStack)
}

// diffPrivateLink has no opinion on a switch that somebody else has set, not even for strict, as the first release had none.
func diffPrivateLink(want desired.Balancer, have actual.State) []Change {
	b, checked := have.Balancer, ptr.Deref(want.PrivateLinkCheck, true)
	isOurs := want.PrivateLinkCheck != nil || have.Record.Has(record.Options, record.PrivateLink)
	if !isOurs || len(b.Groups) == 0 || b.PrivateLinkUnchecked != checked {
		return nil
	}
	return []Change{ours(Access, OnBalancer(want.Spec, have), SetPrivateLinkCheck{checked})}
}

// UsesCapacity reports whether an NLB's reserved capacity has to be read. Somebody else's is not even looked at.
func UsesCapacity(asked *spec.Spec, stored record.Record) bool {
	return asked.Capacity != nil || stored.Has(record.Options, record.Capacity)
}

// awaitsCapacity is set while AWS sets up the NLB, and so takes no change to its reservation.
func awaitsCapacity(want desired.Balancer, have actual.State) bool {
	units := ptr.Deref(want.Capacity, 0)
	if !have.Exists() {
		return units > 0
	}
	return have.Balancer.Provisioning && ptr.Deref(have.Balancer.Capacity, units) != units && !settingsApplied(want, have)
}

func diffCapacity(want desired.Balancer, have actual.State) []Change {
	live, units := have.Balancer.Capacity, ptr.Deref(want.Capacity, 0)
	if live == nil || *live == units || have.Balancer.Provisioning {
		return nil
	}
	return []Change{ours(Settings, OnBalancer(want.Spec, have), SetCapacity{units})}
}

// checkDualStack keeps dual-stack and UDP apart: AWS takes both only with IPv6 targets and source NAT.
func checkDualStack(d draft, conflicts []conflict) error {
	if !d.after.Balancer.DualStack {
		return nil
	}
	if !slices.ContainsFunc(d.allowed.changes, Is[SetDualStack]) {
		if settingsFrozen(d.want, d.have) || d.want.WantsSourceNAT() || !slices.ContainsFunc(d.want.Listeners, model.Listener.CarriesUDP) {
			return nil
		}
		if usesIPv6Targets(d.have) {
			return model.Hold(model.ImmutableSetting, "AWS does not let an NLB carry UDP to IPv4 targets until it has stopped being dual-stack; "+
				"take the UDP ports out of the Service until then")
		}
		return model.Hold(model.InvalidService, "somebody made the NLB dual-stack, and a dual-stack NLB carries no UDP to IPv4 targets; "+
			"remove the UDP ports, or set aws-load-balancer-ip-address-type to ipv4")
	}
	if d.want.IPv6Targets && slices.ContainsFunc(d.have.Balancer.Listeners, model.Listener.CarriesUDP) {
		return model.Hold(model.ImmutableSetting, "AWS does not let an NLB become dual-stack while it carries UDP; "+
			"take the UDP ports out of the Service until it is dual-stack")
	}
	for _, l := range d.after.Balancer.Listeners {
		if l.CarriesUDP() && (!d.want.WantsPort(l.Port) || hasConflict(conflicts, l.Port)) {
			return model.Hold(model.ListenerConflict, "the NLB cannot become dual-stack while it has the listener %s, which is hand-made or which the controller may not remove; "+
				"delete that listener in AWS, or set aws-load-balancer-ip-address-type to ipv4", l)
		}
	}
	return nil
}
