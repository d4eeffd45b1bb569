package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/outcome"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
)

// publish tells the Service's owner what a reconcile did and found: by Events, by the condition and address, and in the metrics.
func (b *Balancers) publish(ctx context.Context, service *v1.Service, report outcome.Report) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil // the process is stopping, which is no fault of the Service's
	}
	b.deliver(service, report)
	if report.Partial {
		return nil
	}
	b.announce(service, report)

	s := b.stateOf(service.UID)
	findings := b.findingsOf(service, report, s.findings)
	for _, finding := range findings {
		same := func(f model.Finding) bool { return f.Reason == finding.Reason && f.Message == finding.Message }
		if !slices.ContainsFunc(s.findings, same) {
			s.findings = append(s.findings, finding)
			b.emit(service, finding)
		}
	}
	if report.Err == nil { // otherwise nothing is known to have gone away
		s.findings = findings
	} else {
		s.findings = slices.DeleteFunc(s.findings, func(f model.Finding) bool { return f.Failure && f.Message != findings[0].Message })
	}

	condition := conditionOf(findings, report.Balancer)
	b.mu.Lock()
	s.gauges.replace(measure(report.Plan, findings, condition, s.gauges))
	b.mu.Unlock()

	address := service.Status.LoadBalancer
	if report.Address != nil && service.Spec.Type == v1.ServiceTypeLoadBalancer { // no other may have an address
		address = *addressOf(report.Address)
	}
	// A reconcile that has run out of time must still say so.
	return b.setStatus(context.WithoutCancel(ctx), service, s, condition, address)
}

// findingsOf starts with the failure, if there is one. What only a detailed read shows stands until the next such.
func (b *Balancers) findingsOf(service *v1.Service, report outcome.Report, earlier []model.Finding) (findings []model.Finding) {
	if report.Err != nil {
		finding := model.OutOfSync.Finding(failure.Reason(report.Err), "%s", b.failureMessage(service, report))
		finding.Failure = true
		findings = append(findings, finding)
	}
	if report.Plan != nil {
		findings = append(findings, report.Plan.Findings...)
		if !report.Balancer.Detailed {
			findings = append(findings, model.Where(earlier, func(f model.Finding) bool { return f.Detailed })...)
		}
	}
	return append(findings, report.Findings...)
}

func (b *Balancers) failureMessage(service *v1.Service, report outcome.Report) string {
	if failure.Reason(report.Err) == model.Paused {
		return fmt.Sprintf("Paused: %s. Until then, nothing is written to AWS for the Service, and it cannot be deleted", report.Err)
	}
	if !failure.IsLasting(report.Err) {
		return strings.TrimSuffix(failure.Sentence(report.Err), ".") + ". The controller will try again"
	}
	if !b.remit.Wants(service) || report.StoodAside {
		return failure.Sentence(report.Err)
	}
	// The cause comes first, because kubectl cuts a long message off.
	return fmt.Sprintf("Held: %s. Until that is resolved, %s", strings.TrimSuffix(report.Err.Error(), "."), report.WhileHeld)
}

func (b *Balancers) emit(service *v1.Service, finding model.Finding) {
	kind := v1.EventTypeWarning
	if finding.Severity == model.Note {
		kind = v1.EventTypeNormal
	}
	b.env.Events.Event(service, kind, string(finding.Reason), finding.Message)
	for _, name := range finding.Nodes {
		if node, err := b.env.Informers.Core().V1().Nodes().Lister().Get(name); err == nil && b.isNews(name+string(finding.Reason)) {
			b.env.Events.Event(node, kind, string(finding.Reason), finding.Message)
		}
	}
}

// deliver emits what is told once, even of a reconcile that is partial.
func (b *Balancers) deliver(service *v1.Service, report outcome.Report) {
	const shown = 12 // an Event has little room, and the log has all
	if len(report.Access) > 0 && b.observer.Services.Get(service.UID) != nil {
		b.emit(service, model.Note.Finding(model.AccessChanged, "Changed access: %s", plan.Describe(report.Access, shown)))
	}
	for _, notice := range report.Notices {
		if b.isNews(string(notice.Service.UID) + notice.Finding.Message) {
			b.emit(notice.Service, notice.Finding)
		}
	}
}

func (b *Balancers) isNews(key string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.told.Has(key) {
		return false
	}
	b.told.Add(key)
	return true
}

// announce reports an adoption and repairs. All that follows the remaking of a balancer is a part of that.
func (b *Balancers) announce(service *v1.Service, report outcome.Report) {
	say := func(reason model.Reason, format string, args ...any) {
		b.emit(service, model.Note.Finding(reason, format, args...))
	}
	for _, step := range report.Applied {
		repairs := model.Where(step.Changes(), func(c plan.Change) bool { return c.Drift })
		switch op := step.Changes()[0].Op.(type) {
		case plan.Adopt:
			if op.Subject == plan.LoadBalancer {
				say(model.Adopted, "Adopted load balancer %s from %s, at the same address", op.Label, predecessor(report.Balancer))
			}
		case plan.CreateBalancer:
			if len(repairs) > 0 {
				repairsTotal.WithLabelValues(plan.LoadBalancer.Label()).Inc()
				say(model.DriftRepaired, "Load balancer %s was gone and has been made again, with a new address", op.Balancer.Name)
				return
			}
		}
		for _, edit := range plan.EditsOf(repairs) {
			repairsTotal.WithLabelValues(edit.Subject.Label()).Inc()
		}
		if len(repairs) > 0 {
			say(model.DriftRepaired, "Repaired drift on %s: %s", step.On().Label, plan.Summary(repairs))
		}
	}
}

func predecessor(b *model.Balancer) string {
	if b != nil && b.Tags[model.LBCStackTag] != "" {
		return "the AWS Load Balancer Controller"
	}
	return "kubernetes/cloud-provider-aws"
}
