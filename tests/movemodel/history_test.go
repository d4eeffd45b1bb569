package movemodel_test

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/movemodel"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var (
	histories = flag.Int("histories", 12, "how many histories to check")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history; each further one has the next")
)

const steps = 30

func TestHistories(t *testing.T) {
	world.EachSeed(t, *firstSeed, *histories, func(w *world.World, seed uint64) int {
		h := newHistory(w, seed)
		h.live()
		require.NoError(w.T, h.Violation(), h.Journal())
		return h.Writes()
	})
}

// A history is one random life of a cluster.
type history struct {
	*movemodel.Oracle
	random *rand.Rand
	// health has the delays of health checks, which last for the whole history.
	health awssim.Faults
	// pods is set if NLBs have pod targets, and binds if Services tend to name the user's target groups.
	pods, binds bool
	// stormy is set if there are faults.
	stormy     bool
	secondPool string
	// earlier has what each name has asked for.
	earlier map[string][]movemodel.Intent
}

var usersBalancers = []string{"blue", "green"}

func newHistory(w *world.World, seed uint64) *history {
	h := &history{random: rand.New(rand.NewPCG(seed, 0)), earlier: map[string][]movemodel.Intent{}}
	h.secondPool = w.Sim.AddGroup(awssim.Group{Name: "second-pool", Tags: w.Cluster.Tags()})
	h.Oracle, h.pods, h.binds, h.stormy = movemodel.Watch(w), h.oneIn(3), h.oneIn(3), h.oneIn(2)
	w.Config.SharedBackendSecurityGroup = !h.oneIn(4)
	h.health = pick(h, awssim.Faults{}, awssim.Faults{HealthDelays: true}, awssim.Faults{HealthDelays: true, RegistrationDelay: time.Minute})
	return h
}

func (h *history) live() {
	h.AddNode()
	h.AddNode()
	h.AddPod("web")
	h.AddPod("api")
	if h.binds {
		for _, name := range usersBalancers {
			h.AddUsersBalancer(name, h.oneIn(2))
			h.Accept(name, "web")
		}
	}
	h.SetFaults(h.health)
	h.Start()
	for range steps {
		if h.step(); h.Violation() != nil {
			return
		}
	}
	h.AwaitReads()
	for _, phase := range []func(){h.Converge, h.Rest, h.TearDown} {
		if h.Violation() == nil {
			phase()
		}
	}
}

// pick draws one of the options. Repeats make one likelier.
func pick[T any](h *history, options ...T) T { return options[h.random.IntN(len(options))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }
