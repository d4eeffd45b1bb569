package iam

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func rolesInPlaceOfLBC(t *testing.T) map[string]awssim.Role {
	t.Helper()
	onKops := func(clusterID string) awssim.Role {
		return append(built(t, iampolicy.Options{Features: []*iampolicy.Feature{iampolicy.ReplaceLBC}, Kops: true, ClusterID: clusterID}), kops133)
	}
	return map[string]awssim.Role{
		"replace-lbc.json": {file(t, "replace-lbc.json")}, "bound": bound(t, iampolicy.ReplaceLBC),
		"kops": onKops(""), "kops, bound": onKops(world.ClusterID),
	}
}

func inheritFromLBC(w *world.World, node awssim.Instance, flags lbcsim.Flags) {
	w.Config.ReplaceLoadBalancerController = true
	w.Create("web", world.LBCClass, set("nlb-target-type", "ip"), set("scheme", "internet-facing"), world.TargetPort("8080"))
	w.AddPod("web", "first", world.On(node))
	w.ProvisionByLBC("web", flags)
}

func TestWhatLBCMadeIsAdoptedAndLivesOnUnderEachRole(t *testing.T) {
	for name, flags := range map[string]lbcsim.Flags{"defaults": {}, "untagged listeners": {UntaggedListeners: true}} {
		t.Run(name, func(t *testing.T) {
			underEach(t, rolesInPlaceOfLBC(t), func(w *world.World, node awssim.Instance) {
				inheritFromLBC(w, node, flags)
				stop := w.KeepServing("web", world.Stranger)
				w.Start()
				w.Pass(time.Minute)
				requireAdopted(w)
				stop()

				second := w.AddPod("web", "second", world.On(node))
				w.RemovePod("first")
				w.Edit("web", world.Ports(80, 443), world.TargetPort("8080"), set("healthcheck-healthy-threshold", "4"))
				w.Edit("web", world.Ports(443), world.TargetPort("8080"))
				requireTargets(w, second)
				requireInSync(w)
				deleteAndRequireNothingLeft(w)
			})
		})
	}
}

func TestWhatLBCMadeIsDeletedBeforeAnAdoptionUnderEachRole(t *testing.T) {
	underEach(t, rolesInPlaceOfLBC(t), func(w *world.World, node awssim.Instance) {
		inheritFromLBC(w, node, lbcsim.Flags{})
		w.Delete("web")
		w.Start()
		w.Resync()
		require.Nil(w.T, w.Service("web"), "Events: %v", w.Events("web"))
		require.Empty(w.T, w.Sim.Balancers())
		require.Empty(w.T, w.Sim.TargetGroups())
	})
}

func TestTargetsFollowThePodsBeforeAnAdoptionFromLBCUnderEachRole(t *testing.T) {
	underEach(t, rolesInPlaceOfLBC(t), func(w *world.World, node awssim.Instance) {
		inheritFromLBC(w, node, lbcsim.Flags{})
		w.Edit("web", set("sync-policy", "mistyped"))
		w.Start()
		second := w.AddPod("web", "second", world.On(node))
		w.RemovePod("first")
		require.Equal(w.T, []awssim.Target{{ID: second, Port: 8080}}, w.Targets("web", 443), "Events: %v", w.Events("web"))
		require.Empty(w.T, w.Balancer("web").Tags[world.OwnerTag])
	})
}

func TestWithoutReplaceLBCTheBalancerKeepsServingAndTheWarningNamesTheAction(t *testing.T) {
	role := roles(t)[whole]
	world.Run(t, func(w *world.World) {
		w.Sim.Enforce(role)
		inheritFromLBC(w, w.AddNode(), lbcsim.Flags{})
		defer w.KeepServing("web", world.Stranger)()
		w.Start()
		w.Resync()
		w.RequireWarning("web", "elasticloadbalancing:AddTags")
		require.Contains(w.T, w.Service("web").Finalizers, lbcsim.Finalizer)
	})
}
