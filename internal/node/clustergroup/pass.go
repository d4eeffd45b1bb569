package clustergroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/instances"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
)

const (
	// viewAge is the oldest listing to match Nodes against, as for initialising them.
	viewAge = 30 * time.Second
	// parallelism keeps about level with EC2's five changes of interfaces a second.
	parallelism = 4
	// warnAgain renews a Warning before the API server drops it, which it does after an hour.
	warnAgain = 45 * time.Minute
)

// A round is what the passes of one period share.
type round struct {
	goal     goal
	resolved bool
	tagged   map[string]bool    // which groups are cluster-tagged
	visited  map[string]bool    // interfaces that need no further try in this round
	failed   map[string]backoff // those that do
}

type backoff struct {
	pause time.Duration
	until time.Time
}

func newRound() *round {
	return &round{tagged: map[string]bool{}, visited: map[string]bool{}, failed: map[string]backoff{}}
}

func (r *round) fail(id string) {
	pause := min(max(2*r.failed[id].pause, firstRetry), lastRetry)
	r.failed[id] = backoff{pause: pause, until: time.Now().Add(pause)}
}

type worker struct {
	node     *v1.Node
	instance *instances.Instance
}

// pass visits the interfaces that the round has not. An error concerns all Nodes.
func (c *Controller) pass(ctx context.Context, r *round) (finished bool, err error) {
	nodes, err := c.workerNodes()
	if err != nil {
		return false, err
	}
	defer func() {
		if w := warningFor(err); w != nil {
			for _, node := range nodes {
				c.warn(node, w)
			}
		}
	}()
	if err := c.prepare(ctx, r); err != nil {
		return false, err
	}
	if r.goal.group == "" && len(c.inherited) == 0 {
		return true, nil
	}
	workers, awaited, err := c.unvisited(ctx, r, nodes)
	if err != nil {
		return false, err
	}
	due, resting, err := c.needingChange(ctx, r, workers)
	if err != nil {
		return false, err
	}
	return c.convergeAll(ctx, r, due) && !awaited && !resting, nil
}

func (c *Controller) workerNodes() ([]*v1.Node, error) {
	nodes, err := c.nodes.Lister().List(labels.Everything())
	if err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return slices.DeleteFunc(nodes, func(node *v1.Node) bool {
		_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
		autoMode := node.Labels["eks.amazonaws.com/compute-type"] == "auto" // EKS manages its interfaces
		return controlPlane || autoMode || !instances.Expected(node)
	}), nil
}

func (c *Controller) prepare(ctx context.Context, r *round) (err error) {
	if !r.resolved {
		if r.goal, err = c.resolve(ctx); err != nil {
			return err
		}
		r.resolved = true
	}
	if c.inherited != nil {
		return nil
	}
	c.inherited, err = c.listMarks(ctx)
	if awserr.IsDenied(err) {
		// Usual where this controller has nothing to do. A worker that needs the group gets a Warning of its own.
		klog.FromContext(ctx).V(2).Info("Not looking for security groups attached earlier", "reason", awserr.Describe(err))
		c.inherited, err = map[string]marks{}, nil
	}
	maps.DeleteFunc(c.inherited, func(_ string, found marks) bool { return maps.Equal(found, marks{r.goal.group: r.goal.origin}) })
	return err
}

// unvisited also reports whether the instance of a new Node has yet to appear.
func (c *Controller) unvisited(ctx context.Context, r *round, nodes []*v1.Node) (workers []worker, awaited bool, err error) {
	view := c.deps.Instances
	found, err := view.ForNodes(ctx, nodes, view.Within(min(viewAge, c.deps.Config.ResyncPeriod/2)))
	if err != nil {
		return nil, false, err
	}
	taken := maps.Clone(r.visited) // two Nodes can share an instance
	for _, node := range nodes {
		switch instance := found[node.Name]; {
		case instance == nil || instance.PrimaryInterface == "":
			awaited = awaited || time.Since(node.CreationTimestamp.Time) < snapshot.MaxLag
		case instance.Terminated || taken[instance.PrimaryInterface]:
		case instance.VPC == c.deps.Cluster.VPC:
			taken[instance.PrimaryInterface] = true
			workers = append(workers, worker{node: node, instance: instance})
		case r.goal.group != "":
			c.warn(node, warn(reasonHeld, "ClusterSecurityGroup %s cannot be attached: it is in %s, and the Node is in %s. "+
				"The controller skips this Node. Attach a security group of the Node's VPC yourself, if it needs one.",
				r.goal.group, c.deps.Cluster.VPC, instance.VPC))
		}
	}
	return workers, awaited, nil
}

// needingChange judges by the shared view, so that a worker that is fine or held costs no call.
func (c *Controller) needingChange(ctx context.Context, r *round, workers []worker) (due []worker, resting bool, err error) {
	if r.goal.wary() {
		var groups []string
		for _, w := range workers {
			if !slices.Contains(w.instance.Groups, r.goal.group) {
				groups = append(groups, w.instance.Groups...)
			}
		}
		if err := c.learnTags(ctx, r.tagged, groups); err != nil {
			return nil, false, err
		}
	}
	for _, w := range workers {
		id := w.instance.PrimaryInterface
		now := attachment{groups: w.instance.Groups, marks: c.inherited[id]}
		switch next, held := r.goal.apply(now, r.tagged); {
		case held != nil:
			c.warn(w.node, held)
		case time.Now().Before(r.failed[id].until):
			resting = true
		case !next.equal(now) || r.failed[id].pause > 0:
			due = append(due, w)
		}
	}
	return due, resting, nil
}

// convergeAll reports whether every worker is done with for this round.
func (c *Controller) convergeAll(ctx context.Context, r *round, workers []worker) bool {
	results := make([]error, len(workers))
	workqueue.ParallelizeUntil(ctx, parallelism, len(workers), func(n int) {
		results[n] = c.converge(ctx, workers[n], r.goal, r.tagged)
		if w := warningFor(results[n]); w != nil {
			c.warn(workers[n].node, w)
		}
	})
	finished := true
	for n, err := range results {
		id := workers[n].instance.PrimaryInterface
		switch {
		case ctx.Err() != nil:
			return false
		case err == nil:
			delete(c.inherited, id)
			r.visited[id] = true
		case warningFor(err) != nil:
			r.visited[id] = true // only the operator can help
		default:
			klog.FromContext(ctx).Error(err, "Could not set the security groups of a worker", "node", workers[n].node.Name)
			r.fail(id)
			finished = false
		}
	}
	return finished
}

// warningFor returns nil for success, and for a fault that passes by itself.
func warningFor(err error) *warningError {
	if w, ok := errors.AsType[*warningError](err); ok {
		return w
	}
	if refused(err) && !errors.Is(err, errChanged) && !awserr.IsNotFound(err) {
		return warn(reasonFailed, "The controller could not apply ClusterSecurityGroup: %s. If you do not want a cluster security group, set that key to none.", awserr.Describe(err))
	}
	return nil
}

func (c *Controller) warn(node *v1.Node, w *warningError) {
	key := [...]string{node.Name, string(node.UID), w.message}
	if _, recently := c.warned.Get(key); !recently {
		c.warned.Set(key, nil, warnAgain)
		c.deps.Events.Event(node, v1.EventTypeWarning, w.reason, w.message)
	}
}
