package plan

import (
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// diffExposures removes our listeners that lead to another Service. One whose port is still wanted is then made anew.
func diffExposures(_ desired.Balancer, have actual.State) (changes []Change) {
	for _, l := range have.Balancer.Listeners {
		if l.Owner == sg.Ours && have.Exposes(l) {
			changes = append(changes, ours(Exposure, onListener(have, l.Port), RemoveListener{l}))
		}
	}
	return changes
}

// diffUnwantedListeners also covers an NLB's hand-made listener that is in the way of a wanted one.
func diffUnwantedListeners(want desired.Balancer, have actual.State) (changes []Change) {
	clashing := clashingPorts(want, have)
	for _, l := range have.Balancer.Listeners {
		if isStaging(l) {
			continue // which has a diff of its own
		}
		inTheWay := want.Kind == model.Network && l.Owner != sg.Ours && !slices.ContainsFunc(want.Listeners, l.Satisfies)
		if inTheWay || !want.WantsPort(l.Port) && !clashing.Has(l.Port) {
			changes = append(changes, Change{Op: RemoveListener{l}, On: onListener(have, l.Port), Owner: l.Owner, Cause: Settings})
		}
	}
	return changes
}

func diffNewListeners(want desired.Balancer, have actual.State) (changes []Change) {
	if !have.Balancer.ListenersKnown() {
		return nil
	}
	clashing := clashingPorts(want, have)
	for _, l := range want.Listeners {
		if have.Balancer.Listener(l.Port) != nil || clashing.Has(l.Port) {
			continue
		}
		on := OnBalancer(want.Spec, have) // one call adds them all
		if want.Kind == model.Network {
			on, l.TargetGroup, l.Tags = onListener(have, l.Port), targetGroupNameFor(l, want, have), want.AllTags
		}
		changes = append(changes, ours(Settings, on, AddListener{l}))
	}
	return changes
}

// diffListenerSettings covers what changes in place.
func diffListenerSettings(want desired.Balancer, have actual.State) (changes []Change) {
	for _, wanted := range want.Listeners {
		switch l := have.Balancer.Listener(wanted.Port); {
		case l == nil:
		case want.Kind == model.Classic && l.Forwards(wanted):
			changes = append(changes, diffClassicListener(wanted, *l, want, have)...)
		case want.Kind == model.Network && l.Owner == sg.Ours:
			wanted.TargetGroup = targetGroupNameFor(wanted, want, have)
			waits := switchWaits(wanted, want, have)
			if waits && l.Protocol == wanted.Protocol {
				wanted = forwardingLike(wanted, *l)
			} else if waits {
				continue
			}
			changes = append(changes, diffNetworkListener(wanted, *l, have)...)
		}
	}
	return changes
}

func diffClassicListener(wanted, l model.Listener, want desired.Balancer, have actual.State) (changes []Change) {
	propose := func(op Op) {
		changes = append(changes, Change{Op: op, On: onListener(have, l.Port), Owner: l.Owner, Cause: Settings})
	}
	if l.Certificate() != wanted.Certificate() {
		propose(SetCertificate{l.Port, wanted.Certificate()})
	}
	if wanted.TLSPolicy != "" && !slices.Contains(l.Policies, model.TLSPolicy(wanted.TLSPolicy).Name) {
		propose(SetTLSPolicy{l.Port, wanted.TLSPolicy})
	}
	if slices.Contains(have.Balancer.BackendPolicies[l.NodePort], model.ProxyProtocolPolicy().Name) != want.ProxyProtocol {
		propose(SetProxyProtocol{l.NodePort, want.ProxyProtocol})
	}
	return changes
}

func diffNetworkListener(wanted, l model.Listener, have actual.State) (changes []Change) {
	propose := func(op Op, owner sg.Owner) {
		changes = append(changes, Change{Op: op, On: onListener(have, l.Port), Owner: owner, Cause: Settings})
	}
	if !l.Forwards(wanted) || l.TargetGroup != wanted.TargetGroup {
		propose(ForwardListener{From: l, To: wanted}, sg.Ours)
	}
	if wanted.Protocol != model.TLS {
		return changes
	}
	if l.Certificate() != wanted.Certificate() {
		propose(SetCertificate{l.Port, wanted.Certificate()}, sg.Ours)
	}
	if wanted.TLSPolicy != "" && l.TLSPolicy != wanted.TLSPolicy {
		propose(SetTLSPolicy{l.Port, wanted.TLSPolicy}, sg.Ours)
	}
	if l.ALPN != wanted.ALPN {
		propose(SetALPN{l.Port, wanted.ALPN}, actual.OursIf(wanted.ALPN != "" || have.Record.Has(record.TLS, l.ALPN)))
	}
	return changes
}

// diffCertificates covers those that an NLB's clients select by SNI.
func diffCertificates(want desired.Balancer, have actual.State) (changes []Change) {
	for _, wanted := range want.Listeners {
		l := have.Balancer.Listener(wanted.Port)
		if l == nil || l.Owner != sg.Ours || wanted.Protocol != model.TLS || l.Protocol != model.TLS {
			continue
		}
		on := onListener(have, l.Port)
		for _, arn := range wanted.SNICertificates() {
			if !slices.Contains(l.SNICertificates(), arn) {
				changes = append(changes, ours(Settings, on, AddCertificate{l.Port, arn}))
			}
		}
		for _, arn := range l.SNICertificates() {
			if !slices.Contains(wanted.Certificates, arn) {
				changes = append(changes, Change{Op: RemoveCertificate{l.Port, arn}, On: on, Owner: have.OwnerOf(record.TLS, record.Digest(arn)), Cause: Settings})
			}
		}
	}
	return changes
}

// A conflict is a wanted listener that cannot be made, since another stays in its way.
type conflict struct {
	wanted, stays model.Listener
	clash         bool
}

func conflictsIn(want desired.Balancer, after actual.State, left []Change) (conflicts []conflict) {
	for _, change := range left {
		if op, ok := change.Op.(ReplaceListeners); ok && op.Clash && change.Verdict != SyncIsOff {
			stays := op.Old[max(0, slices.IndexFunc(op.Old, func(l model.Listener) bool { return l.Owner != sg.Ours || !op.keepsPort(l) }))]
			for _, wanted := range op.New {
				conflicts = append(conflicts, conflict{wanted, stays, true})
			}
		}
	}
	for _, wanted := range want.Listeners {
		l := after.Balancer.Listener(wanted.Port)
		if l != nil && l.Owner != sg.Ours && !l.Satisfies(wanted) && !hasConflict(conflicts, l.Port) {
			conflicts = append(conflicts, conflict{wanted: wanted, stays: *l})
		}
	}
	return conflicts
}

func hasConflict(conflicts []conflict, port int32) bool {
	return slices.ContainsFunc(conflicts, func(c conflict) bool { return c.wanted.Port == port })
}

func (c conflict) finding() model.Finding {
	if c.clash {
		return model.OutOfSync.Finding(model.ListenerConflict, "Listener %s cannot be made: listeners that share a node port must agree on whether to encrypt to it, "+
			"and the listener %s is hand-made or may not be removed by the controller. Delete that listener in AWS, or give the port another nodePort", c.wanted, c.stays)
	}
	return model.OutOfSync.Finding(model.ListenerConflict, "Port %d has a listener that the controller did not make (%s), and the Service asks for %s. "+
		"The controller leaves that listener as it is. Delete it in AWS, or change the Service's port", c.wanted.Port, c.stays, c.wanted)
}

func listenerFindings(want desired.Balancer, after actual.State, conflicts []conflict) (findings []model.Finding) {
	for _, conflict := range conflicts {
		findings = append(findings, conflict.finding())
	}
	findings = append(findings, exposureFindings(after)...)
	for _, l := range after.Balancer.Listeners {
		reused := l.Owner != sg.Ours && slices.ContainsFunc(want.Listeners, l.Satisfies)
		if group := after.TargetGroup(l.TargetGroup); reused && group != nil && group.Owner != sg.Ours {
			findings = append(findings, model.Note.Finding(model.ListenerReused, "Port %d is served by a hand-made listener. "+
				"Its target group %s is not the controller's, so its targets are not updated when Nodes come and go", l.Port, group.Name))
		}
	}
	for i := range findings {
		findings[i].Detailed = want.Kind == model.Network
	}
	return findings
}

func exposureFindings(after actual.State) (findings []model.Finding) {
	for _, l := range model.Where(after.Balancer.Listeners, after.Exposes) {
		other := after.NodePortOwners[l.NodePort]
		findings = append(findings, model.OutOfSync.Finding(model.ListenerExposes, "Listener %s was not made by the controller, "+
			"and node port %d belongs to Service %s/%s, which it exposes. The controller leaves the listener, so delete it in AWS", l, l.NodePort, other.Namespace, other.Name))
	}
	return findings
}
