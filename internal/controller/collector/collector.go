// Package collector looks after what belongs to no one Service: shared rules, orphans, and listeners that lead to a reused node port.
package collector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/keylock"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/garbage"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Services is what the collector needs of the service controller.
type Services interface {
	// CutExposures has a balancer's listeners removed that lead to another Service.
	CutExposures(context.Context, *model.Balancer) error
	// Protect has a Service look at once for what of its own leads to others.
	Protect(*v1.Service)
	// Unbind takes the targets of a Service that is gone out of the user's target groups.
	Unbind(ctx context.Context, namespace, name string) error
	// RereadTags reads those of a balancer that no reconcile covers.
	RereadTags(context.Context, *model.Balancer) error
	// Restorable returns the Services that would get back a node rule that is revoked, and Recheck has them look.
	Restorable() sets.Set[types.UID]
	Recheck()
	// FinishDeletions removes what AWS listed only after its Service's end, and returns the Services that may have more to come.
	FinishDeletions(context.Context) (sets.Set[types.UID], error)
}

type task string

const (
	// sweep removes garbage and counts orphans. A fullSweep follows fresh listings, and also empties groups that no Node has.
	sweep     task = "sweep"
	fullSweep task = "full sweep"
	exposures task = "exposures"

	workers     = 3 // one for each task, so that an exposure never waits for a sweep
	taskTimeout = 15 * time.Minute
	firstRetry  = 5 * time.Second
	lastRetry   = 5 * time.Minute
	// addressDebounce is well below the 30 seconds for which the VPC CNI keeps an address from the next pod.
	addressDebounce = time.Second
)

// A Controller runs the collector's tasks, each when it is asked for.
type Controller struct {
	keeper *Keeper
	queue  workqueue.TypedRateLimitingInterface[task]

	// unattendedPods is set if the last look at exposures found pod targets that no reconcile covers.
	unattendedPods atomic.Bool

	sweeping keylock.Locks[task]
	// logged are the orphans that have had their line in the log.
	logged sets.Set[garbage.Orphan]
	// loggedRetained are the names of the retained load balancers that have.
	loggedRetained sets.Set[string]
}

// New returns a controller that must be run.
func New(keeper *Keeper) *Controller {
	registerMetrics()
	return &Controller{keeper: keeper, queue: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[task](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[task]{Name: "load-balancer-drift"},
	)}
}

// Sweep asks for garbage to be removed. fresh says that all listings have just been read.
func (c *Controller) Sweep(fresh bool) {
	if fresh {
		c.queue.Add(fullSweep)
	} else {
		c.queue.Add(sweep)
	}
}

// CheckExposures asks for a look at what leads to the Services' node ports, and to the addresses of pods that are gone.
func (c *Controller) CheckExposures() { c.queue.Add(exposures) }

// AddressFreed says that some pod has given up its address, which matters if a balancer that nobody attends has pods.
func (c *Controller) AddressFreed() {
	if c.unattendedPods.Load() {
		c.queue.AddAfter(exposures, addressDebounce)
	}
}

// Run works until ctx ends. Only the leader may run it.
func (c *Controller) Run(ctx context.Context, services Services) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for c.next(ctx, services) {
			}
		})
	}
	running.Wait()
}

func (c *Controller) next(ctx context.Context, services Services) bool {
	t, shutDown := c.queue.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer c.queue.Done(t)
	ctx, cancel := context.WithTimeout(ctx, taskTimeout)
	defer cancel()

	var err error
	if t == exposures {
		err = c.cutExposures(ctx, services)
	} else {
		err = c.sweep(ctx, services, t == fullSweep)
	}
	failure.Log(ctx, err, fmt.Sprintf("The garbage collector's task %q was not complete", t))
	if err == nil || failure.IsLasting(err) { // that waits for the next resync
		c.queue.Forget(t)
	} else {
		c.queue.AddRateLimited(t)
	}
	return true
}

func (c *Controller) sweep(ctx context.Context, services Services, full bool) error {
	unlock, err := c.sweeping.Lock(ctx, sweep)
	if err != nil {
		return err
	}
	defer unlock()
	k := c.keeper
	if err := k.observer.RefreshShared(ctx, snapshot.Cached); err != nil {
		return err
	}
	deleting, deletionErr := services.FinishDeletions(ctx)
	if full {
		c.rereadLostRecords(ctx, services)
		failure.Log(ctx, c.dropLedgers(ctx, services), "Cannot remove the record of pod addresses of a Service that is gone")
	}
	c.reportOrphans(ctx, deleting)
	c.reportQuotas()

	var vacated bool
	find := func() garbage.Garbage {
		cluster := k.cluster()
		unused := garbage.Find(cluster)
		if !full {
			return unused
		}
		cluster.NodeSecurityGroups, cluster.Restorable = k.observer.NodeSecurityGroups(ctx), services.Restorable()
		all := garbage.Find(cluster)
		vacated = vacated || len(all.Rules) > len(unused.Rules)
		return all
	}
	err = k.collect(ctx, find, func(*sg.LiveRule) bool { return true })
	if vacated {
		services.Recheck() // a Node may have come back meanwhile
	}
	return errors.Join(deletionErr, err)
}
