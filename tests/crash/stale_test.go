package crash_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// These tests are about reads that miss a new load balancer, show old tags, or show what has been deleted.

// onEveryLayout runs a test for each way in which a Service admits only the office.
func onEveryLayout(t *testing.T, test func(w *world.World, service world.Option, clean []string)) {
	t.Helper()
	officeOnly := world.Ranges(world.Office)
	for name, service := range map[string]world.Option{
		"classic": officeOnly, "nlb": world.With(world.NLB, officeOnly), "groupless nlb": world.With(world.NLB, officeOnly),
		"user-owned classic": world.Groups("office"), "user-owned nlb": world.With(world.NLB, world.Groups("office")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world.Run(t, func(w *world.World) {
				if name == "groupless nlb" {
					w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
				}
				w.Config.ResyncPeriod = lag / 6
				w.UserGroup("office", world.Office)
				w.AddNode()
				w.Start()
				test(w, service, w.Sim.Inventory())
			})
		})
	}
}

// requireRestsAt fails unless AWS has an inventory, and the Service is in sync, once reads have caught up.
func requireRestsAt(w *world.World, inventory []string) {
	w.T.Helper()
	w.Pass(3 * lag)
	require.Equal(w.T, inventory, w.Sim.Inventory())
	require.Equal(w.T, "InSync", w.Condition("web").Reason, w.Condition("web").Message)
	w.RequireServes("web", world.InOffice)
}

func TestBalancerThatListingsMissKeepsAllThatItHas(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*world.World){
		"resync":  func(*world.World) {},
		"retry":   func(w *world.World) { w.Touch("web") },
		"restart": (*world.World).Start,
		"restart while held": func(w *world.World) {
			w.Stop()
			w.Edit("web", world.Annotate("sync-policy", "typo"))
			w.Start()
			w.Pass(lag / 2)
			w.Edit("web", world.Unannotate("sync-policy"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryLayout(t, func(w *world.World, service world.Option, _ []string) {
				w.Sim.SetFaults(awssim.Faults{ELBLag: lag})
				w.Create("web", service)
				made := w.Sim.Inventory()
				w.KeepServing("web", world.InOffice)

				then(w)
				requireRestsAt(w, made)
				require.False(w.T, slices.ContainsFunc(w.Events("web"), func(e world.Event) bool { return e.Reason == "DriftRepaired" }), "%v", w.Events("web"))
			})
		})
	}
}

func TestTargetsFollowOnABalancerThatListingsMiss(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(w *world.World, service world.Option, _ []string) {
		w.Sim.SetFaults(awssim.Faults{ELBLag: lag})
		w.Create("web", service)
		w.Resync()
		node := w.AddNode()
		require.Contains(w.T, w.ByHand("web").Targets(), node.ID)
	})
}

func TestNewBalancerDeletedByHandIsMadeAgainWithNoWriteToTheOldOne(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(w *world.World, service world.Option, _ []string) {
		w.Create("web", service)
		w.Sim.DeleteBalancer(w.Balancer("web").Name)
		w.Resync()
		w.RequireServes("web", world.InOffice)
		for _, call := range w.Sim.Writes() {
			require.Empty(w.T, call.Error, "%s", call)
		}
	})
}

func TestBalancerDeletedByHandBeforeAnyReadShowedItIsMadeAgainAtOnce(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(w *world.World, service world.Option, _ []string) {
		w.Sim.SetFaults(awssim.Faults{ELBLag: lag})
		w.Create("web", service)
		w.Sim.DeleteBalancer(w.Balancer("web").Name)
		w.Resync()
		w.RequireServes("web", world.InOffice)
	})
}

// writeLags are the ways in which a write can fail on a resource that was just made.
var writeLags = map[string]awssim.Faults{
	"reads alone": {ELBLag: lag},
	"not found":   {ELBLag: lag, LagRefusesWrites: true},
	"denied":      {ELBLag: lag, LagDeniesWrites: true},
}

func TestCreationRidesOutWritesThatLag(t *testing.T) {
	t.Parallel()
	for name, faults := range writeLags {
		t.Run(name, func(t *testing.T) {
			onEveryLayout(t, func(w *world.World, service world.Option, clean []string) {
				w.Sim.SetFaults(faults)
				w.Create("web", service)
				w.Pass(4 * lag)
				requireRestsAt(w, w.Sim.Inventory())

				w.Delete("web")
				requireGone(w, "web", clean)
			})
		})
	}
}

func TestServiceDeletedBeforeReadsShowItsBalancerLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, faults := range writeLags {
		for how, restart := range map[string]bool{"at once": false, "after a restart": true} {
			t.Run(name+" "+how, func(t *testing.T) {
				onEveryLayout(t, func(w *world.World, service world.Option, clean []string) {
					w.Sim.SetFaults(faults)
					w.Create("web", service)
					if restart {
						w.Start()
					}
					w.Delete("web")
					w.Pass(2 * lag)
					requireGone(w, "web", clean)
				})
			})
		}
	}
}

func TestDeletionFinishesWhileReadsShowWhatIsGone(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(w *world.World, service world.Option, clean []string) {
		w.Create("web", service)
		w.Sim.SetFaults(awssim.Faults{DeleteLag: lag})
		logged := logOrphans(w)
		w.Start()
		w.Delete("web")
		requireGone(w, "web", clean)
		w.RequireNoWrite(w.Resync)
		require.Empty(w.T, logged())
	})
}

func TestWhatComesBackIsNotTakenForItsDeletedSelf(t *testing.T) {
	t.Parallel()
	ofType := func(kind v1.ServiceType) world.Option { return func(s *v1.Service) { s.Spec.Type = kind } }
	onEveryLayout(t, func(w *world.World, service world.Option, _ []string) {
		ports := world.With(world.Ports(), world.AddPort(v1.ProtocolTCP, 443, 31443))
		w.Create("web", service, ports)
		w.Sim.SetFaults(awssim.Faults{DeleteLag: lag})

		w.Edit("web", world.Ports(80))
		w.Edit("web", ports)
		w.RequireServes("web", world.InOffice)

		w.Edit("web", ofType(v1.ServiceTypeClusterIP))
		w.Edit("web", ofType(v1.ServiceTypeLoadBalancer))
		w.RequireServes("web", world.InOffice)
		requireRestsAt(w, w.Sim.Inventory())
	})
}

func TestEditsDoNotRestOnOldTags(t *testing.T) {
	t.Parallel()
	onEveryLayout(t, func(w *world.World, service world.Option, clean []string) {
		secure := world.With(world.Ports(), world.AddPort(v1.ProtocolTCP, 443, 31443))
		w.Create("web", service, secure)
		w.Sim.SetFaults(awssim.Faults{TagLag: lag})
		w.KeepRefusing("web", world.Stranger)

		for range 2 {
			w.Edit("web", world.AddPort(v1.ProtocolTCP, 80, 31080), world.Annotate("additional-resource-tags", "team=red"))
			w.Resync()
			w.Edit("web", secure, world.Unannotate("additional-resource-tags"))
			require.Equal(w.T, []int32{443}, w.ByHand("web").Ports())
			require.NotContains(w.T, w.Balancer("web").Tags, "team")
		}
		stop := w.KeepServing("web", world.InOffice)
		w.RequireNoWrite(func() { w.Pass(2 * lag) })
		stop()

		w.Delete("web")
		requireGone(w, "web", clean)
	})
}

// adoptWhileTagsLag runs a test once the controller has adopted a Service with a group of its own.
func adoptWhileTagsLag(t *testing.T, test func(w *world.World, clean []string)) {
	t.Helper()
	onBothKinds(t, func(w *world.World, kind world.Option, clean []string) {
		w.Stop()
		w.Create("web", kind, world.Ranges(world.Office))
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster, ManagedNLBGroups: true}.Provision)
		w.Sim.SetFaults(awssim.Faults{TagLag: lag})
		w.Start()
		test(w, clean)
	})
}

func TestGroupThatShowsUntaggedAfterAnAdoptionIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*world.World){"retry": func(w *world.World) { w.Touch("web") }, "restart": (*world.World).Start} {
		t.Run(name, func(t *testing.T) {
			adoptWhileTagsLag(t, func(w *world.World, _ []string) {
				adopted := w.Sim.Inventory()
				w.KeepServing("web", world.InOffice)
				then(w)
				requireRestsAt(w, adopted)
			})
		})
	}
}

func TestGroupThatShowsUntaggedLongerThanItsBalancerIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	adoptWhileTagsLag(t, func(w *world.World, _ []string) {
		w.Sim.SetFaults(awssim.Faults{})
		group, adopted := w.OwnGroup("web"), w.Sim.Inventory()
		w.KeepServing("web", world.InOffice)
		w.Sim.Untag(group.ID, world.OwnerTag, "aws-ccm/service-uid")
		w.Start()
		w.Sim.Tag(group.ID, group.Tags)
		requireRestsAt(w, adopted)
	})
}

func TestServiceDeletedWhileItsAdoptionDoesNotShowLeavesNothing(t *testing.T) {
	t.Parallel()
	adoptWhileTagsLag(t, func(w *world.World, clean []string) {
		w.Delete("web")
		requireGone(w, "web", clean)
	})
}
