package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A Classic listener's protocols and node port cannot change in place. The old one has to go first, and AWS may then refuse the new one.

// diffReplacements leaves out those that AWS has lately refused, and puts back what made way for them.
func diffReplacements(want desired.Balancer, have actual.State) (changes []Change) {
	for _, op := range replacements(want, have) {
		if len(refusalsOf(op, have)) > 0 {
			continue
		}
		allOurs := !slices.ContainsFunc(op.Old, func(l model.Listener) bool { return l.Owner != sg.Ours })
		changes = append(changes, Change{Op: op, On: OnBalancer(want.Spec, have), Owner: actual.OursIf(allOurs), Cause: Settings})
	}
	if len(standingRefusals(want, have)) > 0 {
		return append(diffRestorations(want, have), changes...)
	}
	return changes
}

func replacements(want desired.Balancer, have actual.State) (ops []ReplaceListeners) {
	if want.Kind != model.Classic || have.Balancer == nil {
		return nil
	}
	clashing := clashingPorts(want, have)
	if involved := func(l model.Listener) bool { return clashing.Has(l.Port) }; len(clashing) > 0 {
		ops = append(ops, ReplaceListeners{Old: model.Where(have.Balancer.Listeners, involved), New: model.Where(want.Listeners, involved), Clash: true})
	}
	for _, wanted := range want.Listeners {
		if l := have.Balancer.Listener(wanted.Port); l != nil && !l.Forwards(wanted) && !clashing.Has(l.Port) {
			ops = append(ops, ReplaceListeners{Old: []model.Listener{*l}, New: []model.Listener{wanted}})
		}
	}
	return ops
}

// keepsPort reports whether an old listener has a successor.
func (o ReplaceListeners) keepsPort(old model.Listener) bool { return hasPort(o.New, old.Port) }

// clashingPorts are those of the wanted listeners that cannot be made beside present ones, and of these.
func clashingPorts(want desired.Balancer, have actual.State) sets.Set[int32] {
	ports := sets.New[int32]()
	if want.Kind != model.Classic {
		return ports
	}
	for _, wanted := range want.Listeners {
		for _, l := range have.Balancer.Listeners {
			if l.Clashes(wanted) && !slices.ContainsFunc(have.Balancer.Listeners, wanted.Forwards) {
				ports.Insert(l.Port, wanted.Port)
			}
		}
	}
	return ports
}

// A refusal stands against one wanted listener.
type refusal struct {
	record.Refusal
	listener model.Listener
}

// refusalsOf returns nothing unless AWS has refused every new listener.
func refusalsOf(op ReplaceListeners, have actual.State) (refusals []refusal) {
	for _, l := range op.New {
		standing, refused := have.Record.RefusalOf(l, have.Now)
		if !refused {
			return nil
		}
		refusals = append(refusals, refusal{standing, l})
	}
	return refusals
}

func standingRefusals(want desired.Balancer, have actual.State) (refusals []refusal) {
	for _, op := range replacements(want, have) {
		refusals = append(refusals, refusalsOf(op, have)...)
	}
	return refusals
}

func refusalFindings(want desired.Balancer, have actual.State) (findings []model.Finding) {
	for _, r := range standingRefusals(want, have) {
		findings = append(findings, model.OutOfSync.Finding(model.ListenerRefused, "AWS refused the listener %s (%s), so the controller keeps the old one. "+
			"Each try takes the port down for a moment, so the next is after %s, or as soon as the Service's certificate or port changes. "+
			"Correct what AWS objected to, such as the certificate",
			r.listener, r.Code, r.Until.UTC().Format(time.RFC3339)))
	}
	return findings
}

// diffRestorations puts back the listeners whose successors have not come, with their policies.
func diffRestorations(want desired.Balancer, have actual.State) (changes []Change) {
	listeners := slices.Clone(have.Balancer.Listeners)
	for _, old := range have.Record.Displaced() {
		inTheWay := slices.ContainsFunc(listeners, func(l model.Listener) bool { return l.Port == old.Port || l.Clashes(old) })
		missing := !inTheWay && want.HasNodePort(old.NodePort) // any other leads nowhere, or to another Service
		l := have.Balancer.Listener(old.Port)
		lacksPolicies := l != nil && l.Forwards(old) && len(old.Policies) > 0 && !slices.Equal(l.Policies, old.Policies)
		if missing || lacksPolicies {
			listeners = append(listeners, old)
			changes = append(changes, ours(Restoring, onListener(have, old.Port), RestoreListener{old, missing}))
		}
	}
	return changes
}

// forgetReplaced strikes off the displaced listeners that have a successor. They must not come back if somebody deletes that.
func (d *draft) forgetReplaced() {
	if d.have.Standing != actual.Owned {
		return
	}
	next := d.have.Record.Clone()
	for _, old := range next.Displaced() {
		if l := d.have.Balancer.Listener(old.Port); l != nil && !l.Forwards(old) {
			next.Remove(record.Replacing, record.DisplacedEntry(old))
		}
	}
	d.amendRecord(WriteRecord{Record: next, Of: "the listeners replaced"})
}
