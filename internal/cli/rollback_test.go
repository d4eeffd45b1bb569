package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const safeToSwap, notSafeToSwap = "ok it is safe to swap back", "failed it is not safe to swap back"

func prepareRollback(w *world.World) {
	w.Config.PrepareRollback = true
	w.Start()
	w.Resync()
}

func TestCheckFailsUntilTheRollbackIsPrepared(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		w.Config.NLBSecurityGroupMode = config.NLBGroupsManaged
		serve(w, kind, world.Ranges(world.Office))
		assert.NotContains(w.T, in(w).expect("check", 0), "swap back")

		w.Config.PrepareRollback = true
		in(w).expect("check", 1, "still has changes to make for default/web", notSafeToSwap)
		in(w).expect("plan --detailed-exitcode", 2, "PrepareRollback", "k8s-backend-test")
		prepareRollback(w)
		in(w).expect("check", 0, safeToSwap)
		in(w).expect("plan --detailed-exitcode", 0)
	})
}

func TestCheckNamesWhatStandsInTheWayOfARollback(t *testing.T) {
	for phrase, harm := range map[string]func(*world.World){
		"default/web: The Service is served as usual": func(w *world.World) { w.Edit("web", world.Annotate("path-mtu-discovery", "false")) },
		`"never"`:                            func(w *world.World) { w.Edit("web", world.Annotate("sync-policy", "never")) },
		"set NLBSecurityGroupMode = Managed": func(w *world.World) { w.Create("network", world.NLB) },
		"NLBSecurityGroupMode is None":       func(w *world.World) { w.Config.NLBSecurityGroupMode = config.NLBGroupsNone },
		"overlay, which sets RouteTableID":   func(w *world.World) { w.Config.LostWithOverlay = []string{"RouteTableID"} },
		"has yet to remove shared rules": func(w *world.World) {
			w.Sim.Before(func(call awssim.Call) string {
				return map[bool]string{true: "DependencyViolation"}[call.Write && call.Action == "DeleteSecurityGroup"]
			})
		},
	} {
		t.Run(phrase, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				serve(w)
				harm(w)
				prepareRollback(w)
				in(w).expect("check", 1, phrase, notSafeToSwap)
			})
		})
	}
}

func TestCheckSaysThatItsCloudConfigLacksPrepareRollback(t *testing.T) {
	for name, options := range map[string][]world.Option{"prepared": nil, "blocked": {world.Annotate("path-mtu-discovery", "false")}} {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				serve(w, options...)
				prepareRollback(w)
				w.Config.PrepareRollback = false
				in(w).expect("check", 0, "warning the controller last ran with PrepareRollback")

				w.Start()
				w.Resync()
				assert.NotContains(w.T, in(w).expect("check", 0), "last ran with")
			})
		})
	}
}
