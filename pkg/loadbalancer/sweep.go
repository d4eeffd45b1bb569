package loadbalancer

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/firewall"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/snapshot"
)

// garbage judges by what is known now. vacated may be nil.
func (r *Reconciler) garbage(vacated func(groupID string) bool) plan.Garbage {
	// Claims are read first: a reconcile writes its record before it drops them, so one of the two is always seen.
	shared := r.shared(r.tracker.claims())
	shared.Vacated, shared.Regrants = vacated, r.tracker.regrants
	return shared.Garbage()
}

func (r *Reconciler) shared(pending []plan.Uses) plan.Shared {
	return plan.Shared{
		Cluster: r.deps.Cluster, Pending: pending, Unlisted: r.unlisted(), KeepNodeRules: r.deps.Config.DisableSecurityGroupIngress,
		Firewall: r.firewall.View(), Balancers: r.inventory.Balancers(), TargetGroups: r.inventory.TargetGroups(),
		NodePortOwner: r.services.ownerUID,
	}
}

// unlisted returns the Services whose published balancers are not listed, while an earlier process may only just have made them.
func (r *Reconciler) unlisted() sets.Set[string] {
	uids := sets.New[string]()
	if time.Since(r.startedAt) > snapshot.MaxLag {
		return uids
	}
	for _, service := range r.services.all() {
		if wantsBalancer(service) && len(service.Status.LoadBalancer.Ingress) > 0 && len(r.inventory.Named(Name(service))) == 0 {
			uids.Insert(string(service.UID))
		}
	}
	return uids
}

// AWS holds on to a detached group for some minutes. For that long it is asked often, and then only at each resync.
const (
	releaseRetry    = 20 * time.Second
	releasePatience = 10 * time.Minute
)

// tidy removes what the balancer no longer uses. It serves traffic by now, so a blocked group does not fail the reconcile.
func (a *attempt) tidy(ctx context.Context, p *plan.Plan) error {
	if a.why == onNodeChange && !a.fresh() || !a.state.sweepDue && len(p.SpareGroups) == 0 {
		return nil
	}
	err := a.removeLeftovers(ctx, p.SpareGroups)
	inUse, blocked := errors.AsType[*firewall.InUseError](err)
	if !blocked {
		a.state.sweepDue, a.state.waitingSince = err != nil, time.Time{}
		return err
	}
	if a.state.waitingSince.IsZero() {
		a.state.waitingSince = time.Now()
	}
	if len(inUse.Rules) == 0 && time.Since(a.state.waitingSince) < releasePatience {
		a.queue.add(task{a.service.UID, onResync}, releaseRetry)
	} else {
		a.note(plan.OutOfSync, plan.CleanupBlocked, "%s", sentence(inUse.Error()))
	}
	return nil
}

// removeLeftovers sweeps, and then deletes a Service's spare groups.
//
// They go last because they are the mark that survives a crash: while one
// exists, the Service is known to have been a user of the backend group.
func (r *Reconciler) removeLeftovers(ctx context.Context, spare []*firewall.Group) error {
	if err := r.sweepRules(ctx, nil); err != nil {
		return err
	}
	if err := r.sweepBackend(ctx); err != nil && len(spare) > 0 {
		return err
	} else if err != nil {
		klog.FromContext(ctx).V(2).Info("Leaving the backend group for the next sweep", "reason", err)
	}
	for _, group := range spare {
		if err := r.firewall.DeleteGroup(ctx, group.ID, func() bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

// confirm reads afresh all that garbage is judged by.
func (r *Reconciler) confirm(ctx context.Context, asOf snapshot.Moment) error {
	return together(
		func() error { return r.inventory.Refresh(ctx, asOf) },
		func() error {
			_, err := r.firewall.Read(ctx, asOf)
			return err
		},
	)
}

// sweepRules revokes the node rules that no balancer uses.
func (r *Reconciler) sweepRules(ctx context.Context, vacated func(groupID string) bool) error {
	if suspected := r.garbage(vacated); len(suspected.Rules) == 0 && suspected.Backend == nil {
		return nil
	}
	if err := r.confirm(ctx, snapshot.Now()); err != nil {
		return err
	}
	groups := sets.New[string]()
	for _, rule := range r.garbage(vacated).Rules {
		groups.Insert(rule.GroupID)
	}
	var errs []error
	for _, id := range sets.List(groups) {
		errs = append(errs, r.firewall.Revoke(ctx, id, func() []*firewall.Rule {
			rules := slices.DeleteFunc(r.garbage(vacated).Rules, func(rule *firewall.Rule) bool { return rule.GroupID != id })
			for _, rule := range rules {
				klog.FromContext(ctx).V(2).Info("Revoking a node rule that no load balancer uses", "group", id, "rule", rule)
			}
			return rules
		}))
	}
	return errors.Join(errs...)
}

// sweepBackend deletes the backend group after its last user. It follows sweepRules, whose reads it relies on.
func (r *Reconciler) sweepBackend(ctx context.Context) error {
	unused := func() bool { return r.garbage(nil).Backend != nil }
	if backend := r.firewall.View().Backend(); backend != nil && unused() {
		return r.firewall.DeleteGroup(ctx, backend.ID, unused)
	}
	return nil
}
