package moves

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestTheOldGroupKeepsItsTargetsUntilTheAddressHasMoved(t *testing.T) {
	starts := map[string]func(*world.World, awssim.Instance){
		"published": func(*world.World, awssim.Instance) {},
		"unhealthy, and not seen to be published": func(w *world.World, node awssim.Instance) {
			w.Sim.SetServing(node.ID, awssim.AllPorts, false)
			w.Edit("web", func(s *v1.Service) { s.Status.LoadBalancer = v1.LoadBalancerStatus{} })
		},
	}
	world.Each(t, starts, func(w *world.World, start func(*world.World, awssim.Instance)) {
		node := started(w)
		old, next := usersBalancer(w, "edge"), usersBalancer(w, "next")
		w.Create("web", bound)
		var publishedThen []string
		w.Sim.Before(func(call awssim.Call) string {
			if call.Action == "DeregisterTargets" {
				publishedThen = address(w, "web")
			}
			return ""
		})
		w.Stop()
		start(w, node)
		w.Edit("web", set("target-groups", "443=next"))
		w.Start()
		w.Pass(time.Minute)
		require.Equal(w.T, []string{next.DNSName}, publishedThen)
		require.Zero(w.T, targetCount(w, old))
		requireInSync(w)
	})
}

func TestAServiceThatIsRestoredWithoutTheAnnotationKeepsItsRule(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		b := usersBalancer(w, "edge")
		w.Create("web", bound, nodePort(30100))
		w.Stop()
		forceDelete(w)
		w.Create("web", nodePort(30100))
		w.RequireNoWrite(func() {
			w.Start()
			w.Resync()
			w.Resync()
		})
		require.True(w.T, reaches(w, b, world.InOffice))
	})
}

func TestLosingTheAnnotationAndTheTagMakesNoLoadBalancer(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		b := usersBalancer(w, "edge")
		w.Create("web", bound)
		w.Stop()
		w.Edit("web", unset("target-groups"))
		w.Sim.Untag(b.Listeners[0].TargetGroup, acceptTag)
		w.Start()
		w.Resync()
		require.Len(w.T, w.Sim.Balancers(), 1)
		w.RequireHeld("web", "aws-load-balancer-target-groups")
		w.Delete("web")
		require.Nil(w.T, w.Service("web"))
	})
}

func TestAnUndoThatOvertakesTheNewAddressBringsBackTheOld(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		old, next := usersBalancer(w, "edge"), usersBalancer(w, "next")
		w.Create("web", bound)
		// The cache gets the undo, and the new address only later.
		var published []string
		w.Kube.PrependReactor("patch", "services", func(action clienttesting.Action) (bool, runtime.Object, error) {
			for _, b := range []awssim.Balancer{old, next} {
				if strings.Contains(string(action.(clienttesting.PatchAction).GetPatch()), `"hostname":"`+b.DNSName) {
					published = append(published, b.Name)
				}
			}
			return true, w.Service("web"), nil
		})
		w.Edit("web", set("target-groups", "443=next"))
		w.Pass(10 * time.Second)
		require.Contains(w.T, published, "next")
		w.Edit("web", bound)
		w.Pass(10 * time.Second)
		require.Equal(w.T, "edge", published[len(published)-1])
		require.True(w.T, reaches(w, old, world.InOffice))
	})
}

func TestAServiceThatIsHeldInTheMiddleOfAMoveKeepsBothRules(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		usersBalancer(w, "edge")
		usersBalancer(w, "next")
		w.Create("web", bound)
		w.Sim.SetFaults(slowHealth)
		w.Edit("web", set("target-groups", "443=next"))
		w.Edit("web", unset("target-groups"))
		w.RequireNoWrite(func() {
			w.Start()
			w.Resync()
			w.Resync()
		})
	})
}

func TestABoundServiceThatLosesTheAnnotationReclaimsNothing(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		users := usersBalancer(w, "edge")
		w.Create("web", retain)
		w.Delete("web")
		w.Create("web", retain, bound)
		w.RequireNoWrite(func() { w.Edit("web", unset("target-groups")) })
		w.RequireHeld("web", "aws-load-balancer-target-groups")
		requireAddress(w, users)
	})
}

func TestANewServiceGetsNoAddressFromAnInheritedGroupWithoutConsent(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		old, next := usersBalancer(w, "edge"), usersBalancer(w, "next")
		w.Create("web", bound, nodePort(30100))
		w.Stop()
		forceDelete(w)
		w.Sim.Untag(old.Listeners[0].TargetGroup, acceptTag)
		w.Sim.SetFaults(slowHealth)
		w.Create("web", set("target-groups", "443=next"), nodePort(30100))
		w.Start()
		requireAddress(w, next)
	})
}
