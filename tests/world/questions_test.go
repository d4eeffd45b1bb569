package world_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// A listener hears a world's failures in place of its test.
type listener struct {
	world.T
	failures string
}

func (l *listener) Errorf(format string, args ...any) { l.failures += fmt.Sprintf(format, args...) }
func (l *listener) FailNow()                          {}

func requireFails(w *world.World, words string, question func()) {
	w.T.Helper()
	heard := &listener{T: w.T}
	w.T = heard
	question()
	w.T = heard.T
	require.Contains(w.T, heard.failures, words)
}

func withService(t *testing.T, test func(*world.World)) {
	t.Helper()
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Start()
		w.Create("web", world.Ranges(world.Office))
		test(w)
	})
}

func TestOnlyAFirewallRefuses(t *testing.T) {
	for words, spoil := range map[string]func(*world.World){
		"has no load balancer": func(w *world.World) { w.Sim.DeleteBalancer(w.Balancer("web").Name) },
		"has no listener":      func(w *world.World) { w.ByHand("web").RemoveListener(443) },
		string(awssim.AtTargets): func(w *world.World) {
			w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Everyone))
			w.ByHand("web").Deregister(w.ByHand("web").Targets()[0])
		},
	} {
		withService(t, func(w *world.World) {
			w.RequireRefuses("web", world.Stranger)
			spoil(w)
			requireFails(w, words, func() { w.RequireRefuses("web", world.Stranger) })
		})
	}
}

func TestOldWarningsDoNotCount(t *testing.T) {
	for _, moveOn := range []func(*world.World){
		func(w *world.World) { w.Edit("web", world.Unannotate("sync-policy")) },
		func(w *world.World) {
			w.Sim.Before(func(awssim.Call) string { return "UnauthorizedOperation" })
			w.Stop()
			w.Edit("web", world.Unannotate("sync-policy"))
			w.Start()
		},
	} {
		withService(t, func(w *world.World) {
			w.Edit("web", world.Annotate("sync-policy", "typo"))
			w.Touch("web")
			w.RequireWarning("web", "typo")
			moveOn(w)
			requireFails(w, "no current Warning", func() { w.RequireWarning("web", "typo") })
		})
	}
}

func TestOutOfSyncIsNotHeld(t *testing.T) {
	withService(t, func(w *world.World) {
		w.Edit("web", world.Annotate("sync-policy", "upsert-only"), world.Ranges(world.Partner))
		w.RequireWarning("web", "keeps the rule")
		requireFails(w, "^Held", func() { w.RequireHeld("web", "keeps the rule") })
	})
}
