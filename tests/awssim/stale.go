package awssim

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// An unseenWrite is one that the controller's reads do not show yet.
type unseenWrite struct {
	until time.Time
	// rewind takes the write back, and returns the function that makes it again.
	rewind func() (replay func())
}

func (s *Sim) delay(lag time.Duration, rewind func() func()) {
	if lag > 0 {
		s.unseen = append(s.unseen, unseenWrite{time.Now().Add(lag), rewind})
	}
}

// rewindFor takes back, for the length of one read, the writes that it does not show.
func (s *Sim) rewindFor(r *request) (replay func()) {
	s.unseen = slices.DeleteFunc(s.unseen, func(w unseenWrite) bool { return !time.Now().Before(w.until) })
	var replays []func()
	if !r.operator && isRead(r.Action) {
		for _, write := range slices.Backward(s.unseen) {
			replays = append(replays, write.rewind())
		}
	}
	return func() {
		for _, replay := range slices.Backward(replays) {
			replay()
		}
	}
}

// swap puts a row in a table, or with nil removes it, and returns the function that undoes that.
func swap[V any](t *table[V], key string, v *V) (undo func()) {
	was := t.get(key)
	if v == nil {
		t.remove(key)
	} else {
		t.put(key, v)
	}
	return func() { swap(t, key, was) }
}

// hideNew starts the lag of a new balancer or target group, which requests name by its handle.
func hideNew[V any](s *Sim, t *table[V], key, handle string) {
	s.hideFromWrites(handle)
	s.delay(s.faults.ELBLag, func() func() { return swap(t, key, nil) })
}

// showDeleted starts the lag of a deletion.
func showDeleted[V any](s *Sim, t *table[V], key string, deleted *V) {
	s.delay(s.faults.DeleteLag, func() func() { return swap(t, key, deleted) })
}

func (s *Sim) hideNewListener(b *Balancer, arn string) {
	s.hideFromWrites(arn)
	s.delay(s.faults.ELBLag, func() func() { return s.swapListener(b, arn) })
}

func (s *Sim) showDeletedListener(b *Balancer, deleted Listener) {
	s.delay(s.faults.DeleteLag, func() func() { return s.swapListener(b, deleted.ARN, deleted) })
}

// swapListener works on the balancer as the read sees it, which may be a deleted one.
func (s *Sim) swapListener(b *Balancer, arn string, with ...Listener) (undo func()) {
	seen := s.networks.get(b.Name)
	if seen == nil || seen.ARN != b.ARN {
		return func() {}
	}
	was := seen.Listeners
	seen.Listeners = sortListeners(append(otherListeners(seen, arn), with...))
	return func() { seen.Listeners = was }
}

func (s *Sim) showDeletedRule(g *group, rule *Rule) {
	s.delay(s.faults.DeleteLag, func() func() {
		was, undo := g.rules, swap(&s.rules, rule.ID, rule)
		g.rules = append(slices.DeleteFunc(slices.Clone(was), func(other *Rule) bool { return other.ID == rule.ID }), rule)
		return func() {
			g.rules = was
			undo()
		}
	})
}

// showOldTags is called just before tags are edited.
func (s *Sim) showOldTags(tags Tags) {
	replace := func(with Tags) {
		clear(tags)
		maps.Copy(tags, with)
	}
	old := maps.Clone(tags)
	s.delay(s.faults.TagLag, func() func() {
		current := maps.Clone(tags)
		replace(old)
		return func() { replace(current) }
	})
}

func (s *Sim) hideFromWrites(handle string) {
	if s.faults.ELBLag > 0 {
		s.newUntil[handle] = time.Now().Add(s.faults.ELBLag)
	}
}

// refuseNew fails a write that names an ELB resource which is still new, except a repeat of a balancer's creation.
func (s *Sim) refuseNew(r *request) error {
	if r.API == EC2 || !r.Write || r.Action == "CreateLoadBalancer" {
		return nil
	}
	for _, handle := range sortedKeys(s.newUntil) {
		switch {
		case !time.Now().Before(s.newUntil[handle]):
			delete(s.newUntil, handle)
		case !r.Mentions(handle) || r.API == ELBv2 && !strings.HasPrefix(handle, "arn:"):
		case s.faults.LagDeniesWrites:
			return fail("AccessDenied", "User is not authorized to perform: elasticloadbalancing:%s on resource: %s", r.Action, handle)
		case s.faults.LagRefusesWrites:
			codes := map[string]string{"targetgroup": targetGroupNotFound, "listener": "ListenerNotFound"}
			if code := codes[kindOfARN(handle)]; code != "" {
				return notFound(code, handle)
			}
			return balancerNotFound(handle)
		}
	}
	return nil
}
