package refusals_test

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const certificate = "arn:aws:acm:us-east-1:123456789012:certificate/web"

var (
	ctx   = context.Background()
	set   = world.Annotate
	unset = world.Unannotate
)

// withService runs a test on the Service "web", once it is served.
func withService(t *testing.T, options []world.Option, test func(*world.World)) {
	t.Helper()
	world.Run(t, func(w *world.World) {
		serve(w, options...)
		test(w)
	})
}

func serve(w *world.World, options ...world.Option) {
	w.T.Helper()
	w.AddNode()
	w.Start()
	w.Create("web", options...)
	requireApplied(w)
}

// edit fails unless the change is applied at the first try.
func edit(w *world.World, options ...world.Option) {
	w.T.Helper()
	w.Edit("web", options...)
	requireApplied(w)
}

func requireApplied(w *world.World) {
	w.T.Helper()
	requireNothingRefused(w)
	requireInSync(w)
}

func requireInSync(w *world.World) {
	w.T.Helper()
	require.Equal(w.T, "InSync", w.Condition("web").Reason, w.Condition("web").Message)
	w.RequireServes("web", world.Stranger)
}

func requireNothingRefused(w *world.World) {
	w.T.Helper()
	for _, call := range w.Sim.Calls() {
		require.Empty(w.T, call.Error, "%s", call)
	}
}

// console is a person's way to ELBv2.
func console(w *world.World) *elasticloadbalancingv2.Client {
	return elasticloadbalancingv2.NewFromConfig(w.Sim.OperatorConfig())
}
