package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/planner"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/replacement"
)

// During a replacement a Service has two load balancers. The one that it asks for is followed as usual, and the other is held.

const (
	// noticeLead lets an Event go out before what it warns of is made.
	noticeLead = 2 * time.Second
	// A wait is looked at often while it is young.
	soonestPoll, latestHealthPoll, latestRetirePoll = 3 * time.Second, 30 * time.Second, 5 * time.Minute
	// otherRetry is how soon a call that has failed for the other load balancer is tried again.
	otherRetry = 5 * time.Second
)

// keepOthersServing comes first, so that no narrowing waits for a new load balancer.
func (r *run) keepOthersServing(ctx context.Context) {
	for _, b := range r.Roles.Others[len(r.others):] {
		other := r.begin(r.service, r.trigger, r.memory)
		other.FocusAndRead(b)
		other.keepServing(ctx)
		r.others = append(r.others, other)
	}
}

// runOf returns the run that is about one of the Service's load balancers.
func (r *run) runOf(b *model.Balancer) *run {
	if i := slices.IndexFunc(r.Roles.Others, b.Is); i >= 0 {
		return r.others[i]
	}
	return r
}

// prepareSuccessor does nothing unless one is about to be made.
func (r *run) prepareSuccessor(ctx context.Context) error {
	if r.Roles.Serving == nil || r.Roles.Wanted != nil {
		return nil
	}
	r.keepOthersServing(ctx)
	old := r.runOf(r.Roles.Serving)
	p, err := old.converge(ctx, old.Predecessor, true, func(_ context.Context, have actual.State) (*plan.Plan, error) {
		return planner.Predecessor(r.Asked, have)
	})
	if err != nil || len(p.Findings) == 0 || p.Findings[0].Message == r.memory.listedNotCopied {
		return err
	}
	r.tell(p.Findings[0])
	r.memory.listedNotCopied = p.Findings[0].Message
	return waitError(noticeLead)
}

// advance moves the address once the wanted load balancer is ready, and deletes the other after its overlap. failed is why the Service was not followed.
func (r *run) advance(ctx context.Context, failed error) {
	followed := failed == nil
	if r.keepOthersServing(ctx); len(r.others) == 0 {
		return
	}
	serving := r.runOf(r.Roles.Serving)
	if followed && serving != r && r.isReadyToServe(ctx, serving) {
		serving = r
	}
	b := serving.Balancer()
	if b == nil {
		return
	}
	// An address that no listed balancer has may be that of one which is not listed yet.
	if !record.IsVacant(b) && (followed || r.Asked.Published() && !r.JustStarted()) {
		r.report.Address = b
	}
	for _, other := range r.others {
		if other.Balancer() != nil {
			r.seeOff(ctx, other, serving, failed)
		}
	}
}

func (r *run) isReadyToServe(ctx context.Context, serving *run) bool {
	awaited, err := r.Awaited(ctx, serving.Reading)
	if err != nil {
		awaited = "the controller cannot tell how healthy the targets are: " + failure.Worded(err).Error()
	}
	if awaited == "" {
		r.memory.awaitedSince = time.Time{}
		return true
	}
	r.memory.awaitedSince = cmp.Or(r.memory.awaitedSince, time.Now())
	r.recheckWithin(min(max(time.Since(r.memory.awaitedSince)/10, soonestPoll), latestHealthPoll))
	if r.Balancer() != nil {
		r.note(replacement.Waiting(r.Roles.Serving, r.Balancer(), awaited))
	}
	return false
}

// seeOff keeps the clock of a load balancer that the Service does not ask for. That starts once the Service is seen to publish another.
func (r *run) seeOff(ctx context.Context, other, serving *run, failed error) {
	b, now := other.Balancer(), time.Now()
	clock := replacement.ClockOf(r.Asked, b, other == serving, now)
	refusal := r.Refusal(ctx)
	if refusal == nil { // a mistake may be why it is not asked for, or may be in the overlap
		r.noteFailure(ctx, "record the overlap", other.amend(ctx, "its overlap", clock.StoreIn))
	}
	switch end, over := clock.End(other.Balancer()); {
	case other == serving:
	case !over:
		r.note(replacement.Overlapping(serving.Balancer(), b, end, now))
		r.recheckWithin(max(0, end.Sub(now)))
	case refusal != nil, holdsBoth(failed):
		r.note(replacement.OverdueWhileHeld(serving.Balancer(), b))
	default:
		r.retire(ctx, other, serving, now.Sub(end))
	}
}

// holdsBoth leaves out a Service that asks for what it cannot get while it has two load balancers, such as yet another.
func holdsBoth(failed error) bool {
	hold, held := errors.AsType[*model.HoldError](failed)
	return held && hold.Reason != model.ImmutableSetting && hold.Reason != model.ReplacementBlocked
}

func (r *run) amend(ctx context.Context, of string, change func(record.Record)) error {
	_, err := r.converge(ctx, r.Listeners, true, func(_ context.Context, have actual.State) (*plan.Plan, error) {
		return plan.Amend(r.Asked, have, of, change), have.CheckStanding(r.Asked)
	})
	return err
}

func (r *run) retire(ctx context.Context, other, serving *run, overdue time.Duration) {
	b, staying := other.Balancer(), serving.Balancer()
	err := other.deleteBeside(ctx, serving)
	if other.Balancer() == nil {
		failure.Log(ctx, err, "Leaving a target group of the replaced load balancer for later")
		r.tell(replacement.Done(staying, b))
		r.recheckWithin(time.Second) // its group is a spare one now
		return
	}
	r.note(replacement.Overdue(staying, b, failure.Reason(err), failure.Worded(err)))
	r.recheckWithin(min(max(overdue/10, soonestPoll), latestRetirePoll))
}

// deleteBeside first makes sure that the one which stays is still there.
func (r *run) deleteBeside(ctx context.Context, serving *run) error {
	if err := cmp.Or(serving.ReadDetails(ctx), r.ReadDetails(ctx)); err != nil || r.Balancer() == nil {
		return err
	}
	if serving.Balancer() == nil {
		return errors.New("the other load balancer is gone")
	}
	if b := r.Balancer(); replacement.Follows(b, serving.Balancer()) { // so that the next successor gets another name
		if err := serving.amend(ctx, "the replacement that was called off", func(stored record.Record) { stored.SetCalledOff(b) }); err != nil {
			return err
		}
	}
	_, err := r.converge(ctx, r.Addresses, true, func(_ context.Context, have actual.State) (*plan.Plan, error) {
		return plan.Retire(r.Asked, have)
	})
	return err
}

// includeOthers adds to the report what was done and found for the other load balancers. A pod must be healthy behind each.
func (r *run) includeOthers() {
	report := &r.report
	for _, other := range r.others {
		report.Include(other.report)
		report.Findings = append(report.Findings, other.report.Findings...)
		report.TargetsErr = errors.Join(report.TargetsErr, failure.Worded(other.report.TargetsErr))
		report.WatchAfter = sooner(report.WatchAfter, other.report.WatchAfter)
		if other.Balancer() != nil {
			report.Gates = report.Gates.And(other.gates(true))
		}
		if other.worthRetrying || r.worthRetrying {
			r.recheckWithin(otherRetry)
		}
	}
}
