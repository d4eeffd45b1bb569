package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/apply"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/outcome"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
)

func (r *run) note(finding model.Finding) { r.report.Findings = append(r.report.Findings, finding) }

func (r *run) tell(finding model.Finding) {
	r.report.Notices = append(r.report.Notices, outcome.Notice{Service: r.service, Finding: finding})
}

// recheckWithin has the Service reconciled again by then.
func (r *run) recheckWithin(d time.Duration) {
	r.report.RecheckAfter = sooner(r.report.RecheckAfter, d)
}

// sooner takes zero for never.
func sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// noteFailure tells of a step that failed, beside the failure that holds the Service.
func (r *run) noteFailure(ctx context.Context, step string, err error) {
	if err != nil {
		failure.Log(ctx, err, "Cannot "+step)
		r.worthRetrying = r.worthRetrying || !failure.IsLasting(err)
		r.note(model.OutOfSync.Finding(failure.Reason(err), "The controller could not %s either: %s", step, failure.Worded(err)))
	}
}

func (r *run) noteResult(ctx context.Context, p *plan.Plan, before actual.State, result apply.Result) {
	r.report.Applied = append(r.report.Applied, result.Applied...)
	r.noteAccess(p, result)
	// This waits for the step that opens the balancer, since a later plan finds it open already.
	admits := func(step plan.Step) bool {
		return slices.ContainsFunc(step.Changes(), plan.Is[plan.GrantRule]) || slices.ContainsFunc(step.Changes(), plan.Is[plan.AttachGroup])
	}
	if p.Opens && slices.ContainsFunc(result.Applied, admits) {
		r.note(model.Warning.Finding(model.OpenedToEveryone, "The load balancer has been opened to everyone (0.0.0.0/0), because the Service now asks for that. "+
			"If that is not meant, name its clients in spec.loadBalancerSourceRanges"))
	}
	if before.Standing == actual.Retained && r.Balancer() != nil && r.Balancer().ServiceUID() == r.Asked.UID {
		r.tell(model.Note.Finding(model.Reclaimed, "Got back load balancer %s, which an earlier Service of this name retained, at the same address", r.Balancer().Name))
	}
	if len(result.Refused) > 0 {
		r.note(model.OutOfSync.Finding(model.TargetsRefused, "AWS refused %v as targets, usually because they are not running. "+
			"The controller has registered the others. Start those instances or delete their Nodes; for pods, check that their addresses are in the VPC", result.Refused))
		// So that other Services do not try them too.
		failure.Log(ctx, r.RefreshInstances(ctx, r.Began), "Cannot read the instances again")
	}
	if before.Exists() && before.Standing != actual.Anothers && r.Balancer() != nil && !p.Preparatory() {
		for _, l := range model.Where(before.Balancer.Listeners, before.Exposes) {
			r.noteExposure(l, before.NodePortOwners[l.NodePort])
		}
	}
}

// noteAccess keeps the changes of access for an Event. A node rule is given up by the write of the record, which comes last.
func (r *run) noteAccess(p *plan.Plan, result apply.Result) {
	for _, step := range result.Applied {
		r.report.Access = append(r.report.Access, model.Where(step.Changes(), plan.ChangesAccess)...)
	}
	recorded := slices.ContainsFunc(result.Applied, func(step plan.Step) bool {
		return step.Phase == plan.Finish && plan.Is[plan.WriteRecord](step.Changes()[0])
	})
	if recorded {
		r.report.Access = append(r.report.Access, model.Where(p.Changes(), func(c plan.Change) bool { return plan.Is[plan.ReleaseNodeRule](c) && plan.ChangesAccess(c) })...)
	}
}

func (r *run) noteExposure(l model.Listener, exposed *v1.Service) {
	b := r.Balancer()
	result := "The controller has removed that listener, and kept the load balancer. You do not have to do anything"
	if now := b.Listener(l.Port); now != nil && now.NodePort == l.NodePort {
		result = "The listener is still there, because it is hand-made or AWS refused to remove it. Delete it in AWS, or give this Service another nodePort"
	}
	r.report.Notices = append(r.report.Notices, outcome.Notice{Service: exposed, Finding: model.Warning.Finding(model.NodePortReused,
		"Port %d of load balancer %s, which is not this Service's, led to this Service's node port %d. %s", l.Port, b.Name, l.NodePort, result)})
}

// finish completes the report, and keeps what later reconciles need to know of this one. p is nil unless it was applied.
func (r *run) finish(p *plan.Plan, err error) outcome.Report {
	m, report := r.memory, &r.report
	report.Balancer, report.TargetsErr = r.Balancer(), failure.Worded(report.TargetsErr)
	report.Partial = errors.Is(err, errLeftToEdit)
	report.Gates = r.gates(report.Partial && m.held || failure.IsLasting(err))
	if r.includeOthers(); report.Partial {
		return *report
	}
	if !m.failing { // a write that failed may have worked all the same
		for _, key := range slices.Sorted(maps.Keys(r.EditedTags)) {
			r.note(model.Warning.Finding(model.TagsMissing, "Somebody removed or changed the load balancer's tag %s, in which the controller records what it made. "+
				"Unless the controller has done so, put back %[1]s=%s", key, r.EditedTags[key]))
		}
	}
	report.Plan, report.Err = p, failure.Worded(r.nameQuota(err))
	if report.WhileHeld = r.whileHeld(); p != nil {
		report.Address = cmp.Or(report.Address, report.Balancer)
	}
	report.Detailed = r.Detailed || p != nil && report.Balancer.Detailed
	report.Restorable = err == nil && plan.PolicyOf(r.Asked).RestoresNodeRules()
	if r.Session != nil {
		report.DetailCost = r.Session.RereadCost()
	}
	if p != nil {
		report.RecheckAfter, report.WatchAfter = sooner(report.RecheckAfter, p.RetryAfter), sooner(report.WatchAfter, p.Watch.After)
	}
	r.remember(err)
	return *report
}

func (r *run) whileHeld() string {
	switch b := cmp.Or(r.Balancer(), r.Roles.Serving); {
	case b == nil:
		return "the controller makes no load balancer"
	case record.IsVacant(b):
		return "the retained load balancer gets no targets"
	default:
		return "the load balancer keeps serving and its targets are still updated, but most changes to it wait"
	}
}

// gates goes by the target groups that exist if the Service is held, and else by those that it is to have too.
func (r *run) gates(held bool) *outcome.Gates {
	maySurface := r.Asked.Pods && r.Asked.Published() && r.Balancer() == nil && r.JustStarted()
	if r.Session == nil || maySurface {
		return nil
	}
	if (held && !r.Incomplete || !r.Asked.Pods) && !r.HasPodGroups() || held && record.IsVacant(r.Balancer()) {
		return &outcome.Gates{Open: true}
	}
	switch {
	case r.targets == nil:
		return nil
	case held:
		return &outcome.Gates{Healthy: r.targets.HealthyPods(r.targets.LiveRoutes(r.Asked))}
	default:
		return &outcome.Gates{Healthy: r.targets.HealthyPods(r.targets.Routes(r.Asked))}
	}
}

func (r *run) remember(err error) {
	m := r.memory
	m.reconciled, m.failing, m.held = true, err != nil, failure.IsLasting(err)
	m.ensured = m.ensured || r.trigger == outcome.Edit
	m.sawBalancer = m.sawBalancer || r.Balancer() != nil
	if err == nil {
		m.fleet = r.fleet
		return
	}
	m.collectionDue = true // it may have granted rules that no record came to list
	if failure.IsOfCall(err) {
		m.callFailedAt = snapshot.Now()
	}
	if failure.IsLasting(err) && r.Session != nil && m.writeFailedAt < r.Began {
		r.keeper.Unreserve(r.service.UID) // the listings show all that earlier tries recorded
	}
	if failure.IsLasting(err) && !r.Inventory.Unsettled(r.Asked.UID) {
		r.Withdraw(r.service.UID) // a load balancer that it has counts as such
	}
}

// nameQuota adds to AWS's error which quota is used up. Accounts can raise them, so only AWS knows when one is.
func (r *run) nameQuota(err error) error {
	var quota, count string
	inVPC := func(n int) string { return fmt.Sprintf("Services and others have at least %d in this VPC", n) }
	switch awserr.Code(err) {
	case "TooManyLoadBalancers":
		ofKind := model.Where(r.Inventory.Balancers(), func(b *model.Balancer) bool { return b.Kind == r.Asked.Kind })
		quota, count = "Classic Load Balancers per Region (20 by default)", inVPC(len(ofKind))
		if r.Asked.Kind == model.Network {
			quota = "Network Load Balancers per Region (50 by default)"
		}
	case "TooManyTargetGroups":
		quota, count = "target groups per Region (3,000 by default)", inVPC(len(r.Inventory.TargetGroups()))
	case "SecurityGroupLimitExceeded":
		quota, count = "security groups per Region (2,500 by default)", inVPC(len(r.Firewall.View().Groups()))
	case "TooManyTargets":
		quota = "targets per NLB (3,000 by default, and 500 in one zone or with cross-zone balancing)"
		count = fmt.Sprintf("each target counts %d times, once for each listener", len(r.Asked.Listeners))
	default:
		return err
	}
	return fmt.Errorf("AWS's quota of %s is used up: %s. Free some, or raise it in Service Quotas. For now, %w", quota, count, err)
}
