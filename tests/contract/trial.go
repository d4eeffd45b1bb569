package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

type verdict string

const (
	held   verdict = "held"
	broken verdict = "BROKEN"
	// unknown says that the trial did not get as far as an answer.
	unknown verdict = "UNKNOWN"
	skipped verdict = "skipped"
)

type result struct {
	verdict           verdict
	statement, detail string
}

func (r result) String() string {
	text := fmt.Sprintf("%-8s %s\n", r.verdict, r.statement)
	if r.detail != "" {
		text += fmt.Sprintf("%-8s   %s\n", "", r.detail)
	}
	return text
}

// A site is what the trials of one run share.
type site struct {
	clients
	runID, region, certificate   string
	vpc, subnet, otherZoneSubnet string
	names                        atomic.Int32
}

// A trial is one attempt at a belief. Like a test, it ends at the first thing that goes wrong.
type trial struct {
	*site
	ctx context.Context
}

// attempt survives any panic, so that a mistake in a belief cannot skip the clean-up.
func (s *site) attempt(ctx context.Context, b belief) (r result) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
			r.verdict = held
		case result:
			r = cause
		default:
			r = result{verdict: unknown, detail: fmt.Sprint(cause)}
		}
		r.statement = b.statement
	}()
	b.try(&trial{s, ctx})
	return r
}

// must returns the reply to a call that only prepares the trial. A failure leaves the belief unknown.
func must[Reply any](reply Reply, err error) Reply {
	if err != nil {
		panic(err)
	}
	return reply
}

// success is the answer to a call that worked.
const success = "success"

// answer returns AWS's answer to a call that is on trial: success, or the code of its refusal.
func answer[Reply any](_ Reply, err error) string {
	if err == nil {
		return success
	}
	if !isAnswer(err) {
		panic(err)
	}
	return codeOf(err)
}

func (*trial) skip(reason string) { panic(result{verdict: skipped, detail: reason}) }

// expect breaks the belief unless the two print alike.
func (*trial) expect(what string, want, got any) {
	if !alike(want, got) {
		panic(result{verdict: broken, detail: fmt.Sprintf("%s: expected %v, got %v", what, want, got)})
	}
}

func alike(a, b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

// eventually expects a read to show something before the lag is over.
func (t *trial) eventually(what string, want any, read func() any) {
	var got any
	t.poll(maxLag, func() bool {
		got = read()
		return alike(want, got)
	})
	t.expect(what, want, got)
}

// outwaitLag comes before a read that is to show that something did not happen.
func (t *trial) outwaitLag() { must(0, sleep(t.ctx, maxLag)) }

// await waits for something that only prepares the trial.
func (t *trial) await(what string, limit time.Duration, done func() bool) {
	if !t.poll(limit, done) {
		panic(fmt.Errorf("waited %s for %s", limit, what))
	}
}

func (t *trial) poll(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); must(0, sleep(t.ctx, pause)) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
