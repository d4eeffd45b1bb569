package moves

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// overtake edits the Service web twice. The second edit comes while a reconcile of the first waits for a call to AWS.
func overtake(w *world.World, first world.Option, during func(awssim.Call) bool, second world.Option) {
	reached, edited := make(chan struct{}), make(chan struct{})
	pause := sync.OnceFunc(func() { close(reached); <-edited })
	defer w.Sim.Before(func(call awssim.Call) string {
		if during(call) {
			pause()
		}
		return ""
	})()
	w.Together(func() {
		defer close(edited)
		w.Edit("web", first)
		select {
		case <-reached:
		case <-time.After(time.Minute):
			require.Fail(w.T, "the controller has not made the call")
		}
		w.Edit("web", second)
		synctest.Wait()
	})
	w.Pass(time.Minute)
}

func makesListener(call awssim.Call) bool { return call.Action == "CreateListener" }

// beforeEachMove runs a check whenever the controller is about to publish a hostname.
func beforeEachMove(w *world.World, check func()) {
	w.Kube.PrependReactor("patch", "services", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if strings.Contains(string(action.(clienttesting.PatchAction).GetPatch()), `"hostname"`) {
			check()
		}
		return false, nil, nil
	})
}

func TestAnEditThatCallsOffAMoveUnderWayKeepsTheAddress(t *testing.T) {
	edits := map[string]world.Option{"undone": world.Classic, "consent withdrawn": unset("replace")}
	world.Each(t, edits, func(w *world.World, edit world.Option) {
		old := serving(w)
		beforeEachMove(w, func() { w.T.Errorf("the address has moved") })
		overtake(w, world.With(world.NLB, set("replace", old.Name)), makesListener, edit)
		w.Pass(2 * time.Hour)
		requireAddress(w, old)
		require.True(w.T, reaches(w, old, world.InOffice))
		require.Len(w.T, w.Sim.Balancers(), 1)
	})
}

func TestTheAddressMovesOnlyOnceTheNewOneHasFollowedAnEdit(t *testing.T) {
	world.Run(t, func(w *world.World) {
		both := world.Ranges(world.Office, world.Partner)
		old := serving(w, both)
		beforeEachMove(w, func() {
			if !reaches(w, other(w, old), world.InPartner) {
				w.T.Errorf("the address has moved to a load balancer that shuts the partner out")
			}
		})
		overtake(w, world.With(world.NLB, set("replace", old.Name), officeOnly), makesListener, both)
		requireAddress(w, other(w, old))
	})
}

func TestAnUndoKeepsTheAddressOfABoundService(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		old, next := usersBalancer(w, "edge"), usersBalancer(w, "next")
		w.Create("web", bound)
		beforeEachMove(w, func() { w.T.Errorf("the address has moved") })
		findsItHealthy := func(call awssim.Call) bool { return call.Action == "DescribeTargetHealth" && targetCount(w, next) > 0 }
		overtake(w, set("target-groups", "443=next"), findsItHealthy, bound)
		requireAddress(w, old)
		require.Zero(w.T, targetCount(w, next))
		requireInSync(w)
	})
}
