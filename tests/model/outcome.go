package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

// patience is how many resyncs a controller gets: one to outlast a back-off, one to read each balancer, and one for late reads.
const patience = 3

// eventually fails unless check passes, at once or within a few resyncs.
func (o *Oracle) eventually(check func() error) {
	o.w.T.Helper()
	o.w.Settle()
	for resyncs := 0; ; resyncs++ {
		o.RequireNoViolation()
		var err error
		if o.locked(func() { err = check() }); err == nil {
			return
		}
		if resyncs == patience {
			o.fail(err.Error())
		}
		o.w.Resync()
	}
}

// RequireConverges fails unless AWS comes to match every Service, as far as its policy promises.
// One that is held, or has an obstacle or a lost tag in its own way, must still keep the promises that hold regardless.
func (o *Oracle) RequireConverges() {
	o.w.T.Helper()
	o.eventually(func() error {
		var gaps []error
		for _, s := range o.services {
			if err := cmp.Or(o.checkReuseCut(s), o.checkRegardless(s), o.checkLostTagNamed(s), o.checkConverged(s)); err != nil {
				gaps = append(gaps, fmt.Errorf("%w; its Events: %v", err, o.w.Events(s.name)))
			}
		}
		return errors.Join(gaps...)
	})
}

// checkRegardless checks what must come about whatever is wrong with a Service, or with any other.
func (o *Oracle) checkRegardless(s *service) error {
	if !s.attended() {
		return o.checkCondition(s)
	}
	return cmp.Or(o.checkNarrowed(s), o.checkRestored(s), o.checkFollowsNodes(s), o.checkCondition(s))
}

func (o *Oracle) checkConverged(s *service) error {
	var gap error
	switch v := s.current(); {
	case v.unattended():
	case o.obstructed(s) || len(o.lostTags(s)) > 0:
	case !v.wantsBalancer() && o.hasFinalizer(s):
		gap = errors.New("it keeps its finalizer")
	case !v.wantsBalancer() && !s.abandoned:
		gap = o.leftovers(s)
	case !v.wantsBalancer(), s.drifted && !v.syncs(), s.forgetful: // manual edits last
	case s.held(v) || o.awaitsConsent(s):
		if !slices.Contains(o.w.CurrentWarnings(s.name), o.w.Condition(s.name).Message) {
			gap = errors.New("it is held with no Warning")
		}
	default:
		gap = o.gap(s)
	}
	if gap != nil {
		return fmt.Errorf("no convergence: %s: %w", s.name, gap)
	}
	return nil
}

// RequireAtRest fails if a resync, a reconcile of each Service or a restart writes to AWS.
func (o *Oracle) RequireAtRest() {
	o.w.T.Helper()
	o.locked(func() { o.note("a further pass") })
	before := o.Writes()
	for _, name := range o.living() {
		o.w.Touch(name)
	}
	o.w.Resync()
	o.Start()
	o.w.Settle()
	o.RequireNoViolation()
	if writes := o.Writes() - before; writes > 0 {
		o.fail(fmt.Sprintf("a further pass made %d writes", writes))
	}
}

func (o *Oracle) fail(violation string) {
	o.w.T.Helper()
	o.Note("VIOLATION: %s", violation)
	require.FailNow(o.w.T, violation)
}

func (o *Oracle) living() (names []string) {
	defer o.lock()()
	for _, s := range o.services {
		if s.exists() {
			names = append(names, s.name)
		}
	}
	return names
}

// RequireNoLeak deletes every Service, and fails unless that leaves the starting inventory, the hand-made rules and the allowed orphans.
func (o *Oracle) RequireNoLeak() {
	o.w.T.Helper()
	for _, name := range o.living() {
		o.Delete(name)
	}
	o.eventually(func() error {
		o.removeOrphans()
		want := sets.KeySet(o.foreign).Insert(o.inventory...)
		have := sets.New(o.w.Sim.Inventory()...)
		if !have.Equal(want) {
			return fmt.Errorf("the starting inventory is not restored: leaked %v, and lost %v", sets.List(have.Difference(want)), sets.List(want.Difference(have)))
		}
		for _, s := range o.services {
			if o.hasFinalizer(s) {
				return fmt.Errorf("%s keeps its finalizer; its Events: %v", s.name, o.w.Events(s.name))
			}
		}
		return nil
	})
}
