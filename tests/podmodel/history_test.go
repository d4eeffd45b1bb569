package podmodel_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/podmodel"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var (
	histories = flag.Int("histories", 25, "how many histories to check")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history; each further one has the next")
)

const steps = 40

func TestHistories(t *testing.T) {
	world.EachSeed(t, *firstSeed, *histories, func(w *world.World, seed uint64) int {
		h := newHistory(w, seed)
		h.live()
		if err := h.Violation(); err != nil {
			w.T.Errorf("%s", h.Journal())
			require.NoError(w.T, err, "Events of web: %v\nof api: %v", w.Events("web"), w.Events("api"))
		}
		return h.Writes()
	})
}

// A cluster has two Nodes, each with a group and a routed pod range of its own, and two groups for pods.
type cluster struct {
	*podmodel.Oracle
	w         *world.World
	nodes     []awssim.Instance
	podGroups []string
}

func newCluster(w *world.World) cluster {
	w.Sim.KeepCountsOnly()
	c := cluster{w: w}
	for i, pool := range []string{w.Cluster.NodeSecurityGroup, w.Sim.AddGroup(awssim.Group{Name: "second-pool", Tags: w.Cluster.Tags()})} {
		c.nodes = append(c.nodes, w.AddNode(pool))
		w.Sim.RoutePodRange(c.nodes[i].ID, fmt.Sprintf("100.96.%d.0/24", i))
	}
	c.podGroups = []string{w.Sim.AddGroup(awssim.Group{Name: "pods"}), w.Sim.AddGroup(awssim.Group{Name: "tagged-pods", Tags: w.Cluster.Tags()})}
	c.Oracle = podmodel.Watch(w)
	return c
}

// A history is one random life of a cluster.
type history struct {
	cluster
	random *rand.Rand
	// health has the delays of health checks, which last for the whole history.
	health   awssim.Faults
	podCount int
}

func newHistory(w *world.World, seed uint64) *history {
	h := &history{cluster: newCluster(w), random: rand.New(rand.NewPCG(seed, 0))}
	w.Config.SharedBackendSecurityGroup = !h.oneIn(4)
	h.health = pick(h, awssim.Faults{}, awssim.Faults{HealthDelays: true}, awssim.Faults{HealthDelays: true, RegistrationDelay: time.Minute})
	return h
}

func (h *history) live() {
	h.SetFaults(podmodel.Faults{Faults: h.health})
	h.Converge()
	h.addPod()
	h.addPod()
	for range steps {
		if h.step(); h.Violation() != nil {
			return
		}
	}
	if !h.oneIn(3) {
		h.mend()
	}
	for _, phase := range []func(){h.Converge, h.Rest, h.TearDown} {
		if h.Violation() == nil {
			phase()
		}
	}
}

// mend corrects the typos, and has every pod answer.
func (h *history) mend() {
	for _, name := range names {
		if intent, exists := h.Intent(name); exists {
			intent.Typo = podmodel.Typo{}
			h.Apply(name, intent)
		}
	}
	for _, p := range h.Pods() {
		h.EditPod(p.Name, func(p *podmodel.Pod) { p.Mute = false })
	}
}

// pick draws one of the options. Repeats make one likelier.
func pick[T any](h *history, options ...T) T { return options[h.random.IntN(len(options))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }
