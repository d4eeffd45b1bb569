// Package binding decides, without I/O, which of the user's target groups get a Service's targets.
package binding

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// switchPoll is how often a group is read while a port waits to move to it.
const switchPoll = 5 * time.Second

// A Decision says what a bound Service does.
type Decision struct {
	plan.BoundService
	// Held says why the Service is held, if it is. The groups that it last supplied then go on being supplied.
	Held error
	// Balancer is the one whose address the Service gets, or nil.
	Balancer *model.Balancer
	Findings []model.Finding
	// After is how soon to decide again, or zero.
	After time.Duration
}

// Decide takes a Service that wants its target groups. invalid is why its spec cannot be applied, if it cannot.
func Decide(asked *spec.Spec, invalid error, have actual.State) Decision {
	if invalid != nil {
		invalid = &model.HoldError{Reason: model.InvalidService, Err: invalid}
	}
	d := Decision{BoundService: plan.BoundService{Asked: asked, Have: have}, Held: cmp.Or(invalid, check(asked, have))}
	for _, b := range have.Bindings {
		if d.Held == nil && b.Asked.Port != 0 {
			d.Supplied, d.Balancer = append(d.Supplied, plan.Supplied{Binding: b, Port: asked.Port(b.Asked.Port)}), b.Balancer
		}
	}
	named := d.Supplied
	for _, b := range have.Bindings {
		switch {
		case b.Recorded.Port == 0:
		case d.Held != nil:
			d.keepWhileHeld(b)
		case b.Asked.Port == 0:
			d.decideOnRecorded(b, named)
		}
	}
	if d.Held == nil {
		d.Findings = append(d.Findings, ignoredSettings(asked, named)...)
	}
	return d
}

func (d *Decision) decideOnRecorded(b actual.Binding, named []plan.Supplied) {
	old := plan.Supplied{Binding: b, Port: d.Asked.Port(b.Recorded.Port)}
	i := slices.IndexFunc(named, func(s plan.Supplied) bool { return s.Port == old.Port })
	if i >= 0 && b.Group != nil && b.Balancer != nil && checkGroup(b.Group, old.Port.Port, d.Asked) == nil {
		d.decideOnMove(old, named[i])
	} else {
		d.drop(b)
	}
}

// keepWhileHeld finds the port that a group has served, even under another number.
func (d *Decision) keepWhileHeld(b actual.Binding) {
	sameNumber := func(port v1.ServicePort) bool { return port.Port == b.Recorded.Port }
	sameBackend := func(port v1.ServicePort) bool {
		onPodPort := func(target model.Target) bool { return target.Port == spec.PodPort(port) }
		return slices.Contains(b.Recorded.NodePorts, port.NodePort) || slices.ContainsFunc(d.Have.Ledger[b.Name], onPodPort)
	}
	fitting := model.Where(d.Asked.Service.Spec.Ports, func(port v1.ServicePort) bool {
		return b.Group != nil && slices.Contains(carriers[port.Protocol], b.Group.Protocol) && (b.Group.OfPods || port.NodePort != 0)
	})
	if ports := append(model.Where(fitting, sameNumber), model.Where(fitting, sameBackend)...); len(ports) > 0 {
		d.Supplied = append(d.Supplied, plan.Supplied{Binding: b, Port: &ports[0]})
	} else {
		d.drop(b)
	}
}

// decideOnMove lets a port keep its old group until the new one serves, and the Service is seen to have the new one's address.
func (d *Decision) decideOnMove(old, next plan.Supplied) {
	sameAddress := old.Balancer.ARN == next.Balancer.ARN
	hasAddress := sameAddress || actual.Publishes(d.Asked.Service, old.Balancer)
	inUse := hasAddress || !d.Asked.Published() // the cache may lack a new address
	// Keeping an address needs no consent, but getting it does.
	mayPublish := hasAddress || actual.Accepts(d.Have.Cluster, old.Group, d.Asked.Service)
	var until string
	switch {
	case inUse && mayPublish && d.ownTargets(old).Any(model.Healthy) && !serves(d.ownTargets(next)):
		d.Balancer, until = old.Balancer, "those in "+next.Name+" pass their health checks"
	case inUse && !sameAddress:
		until = "the Service has the address of " + next.Balancer.Name
	default:
		d.drop(old.Binding)
		return
	}
	d.Supplied, d.After = append(d.Supplied, old), switchPoll
	d.Findings = append(d.Findings, model.OutOfSync.Finding(model.SwitchingTargets, "Port %d keeps its targets in target group %s until %s. "+
		"If this lasts, check the new target group and the health of its targets", old.Port.Port, old.Name, until))
}

func serves(targets model.Targets) bool {
	return targets.Any(model.Healthy) && !targets.Any(model.Initial)
}

func (d *Decision) ownTargets(s plan.Supplied) model.Targets {
	return model.NewTargets(model.Where(slices.Collect(s.Group.Targets.All()), func(target model.Target) bool {
		onNodePort := target.Bare() == s.Instance(target.ID, s.Port.NodePort) && d.Have.Fleet.Wanted.Has(target.ID)
		return onNodePort || d.Have.Ledger.Has(s.Name, target.Bare())
	})...)
}

func (d *Decision) drop(b actual.Binding) {
	d.Dropped = append(d.Dropped, b)
	if id := d.Have.Cluster; b.Group != nil && b.Recorded.Port != 0 && !actual.Accepts(id, b.Group, d.Asked.Service) {
		d.Findings = append(d.Findings, model.Warning.Finding(model.TargetsLeft, "The Service's targets stay in target group %s, which has lost the tag %s=%s. "+
			"Without it, the controller may not deregister them. Deregister them in AWS, because their ports and addresses can pass to other workloads", b.Name, id.AcceptTag(), d.Asked.ServiceName()))
	}
}

// End takes a Service that is going.
func End(asked *spec.Spec, have actual.State) Decision {
	d := Decision{BoundService: plan.BoundService{Asked: asked, Have: have}}
	for _, b := range have.Bindings {
		d.drop(b)
	}
	return d
}

func ignoredSettings(asked *spec.Spec, named []plan.Supplied) (findings []model.Finding) {
	for _, warning := range asked.Warnings {
		findings = append(findings, model.Finding{Severity: model.Warning, Reason: model.IgnoredSetting, Message: warning})
	}
	for _, s := range named {
		if asked.NamesTargetType() && asked.Pods != s.Group.OfPods {
			findings = append(findings, model.Warning.Finding(model.IgnoredSetting,
				"Annotation aws-load-balancer-nlb-target-type has no effect on port %d, because the type of target group %s decides. Remove the annotation", s.Port.Port, s.Name))
		}
	}
	return findings
}
