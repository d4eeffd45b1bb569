package collector

import (
	"context"
	"errors"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/keylock"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/apply"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/garbage"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/observer"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A Keeper alone revokes shared node rules and deletes the backend group. It is safe for concurrent use.
type Keeper struct {
	observer *observer.Observer
	// collecting is held, by group ID, from the finding that something is garbage until it is gone.
	collecting keylock.Locks[string]

	mu sync.Mutex
	// reserved is what balancers will share once their records say so.
	reserved map[types.UID]plan.Uses
	// removing has, by group ID, what is about to go from it, or with it.
	removing map[string]plan.Uses
}

// NewKeeper returns one with nothing reserved.
func NewKeeper(o *observer.Observer) *Keeper {
	return &Keeper{observer: o, reserved: map[types.UID]plan.Uses{}, removing: map[string]plan.Uses{}}
}

// Reserve adds to what a Service is about to use, and reports whether any of it is new.
// That may have been on its way out, so Reserve then returns only once it is gone, and the caller must look again.
func (k *Keeper) Reserve(ctx context.Context, service types.UID, uses plan.Uses) (isNew bool, _ error) {
	k.mu.Lock()
	had := k.reserved[service]
	if isNew = !had.NodeRules.IsSuperset(uses.NodeRules) || uses.Backend && !had.Backend; isNew {
		k.reserved[service] = plan.Uses{NodeRules: sets.New[string]().Union(had.NodeRules).Union(uses.NodeRules), Backend: had.Backend || uses.Backend, Complete: had.Complete}
	}
	contested := model.Where(uses.Groups, func(id string) bool {
		going := k.removing[id]
		return going.Backend && uses.Backend || going.NodeRules.HasAny(uses.NodeRules.UnsortedList()...)
	})
	k.mu.Unlock()
	if !isNew {
		return false, nil
	}
	for _, id := range contested {
		unlock, err := k.collecting.Lock(ctx, id)
		if err != nil {
			return true, err
		}
		unlock()
	}
	return true, nil
}

// announce makes later reservations of something wait. Earlier ones show when garbage is next found, which the caller must then do.
func (k *Keeper) announce(groupID string, going plan.Uses) (done func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.removing[groupID] = going
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.removing, groupID)
	}
}

// Reserved returns what a Service has reserved or declared.
func (k *Keeper) Reserved(service types.UID) plan.Uses {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.reserved[service]
}

// Declare replaces a bound Service's reservation by all that it uses.
func (k *Keeper) Declare(service types.UID, uses plan.Uses) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.reserved[service] = uses
}

// Unreserve drops all that a Service has reserved.
func (k *Keeper) Unreserve(service types.UID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.reserved, service)
}

// cluster takes the reservations first: a reconcile writes its record before it drops them, so one of the two is always seen.
func (k *Keeper) cluster() garbage.Cluster {
	k.mu.Lock()
	reserved := maps.Clone(k.reserved)
	k.mu.Unlock()
	c := k.observer.Shared()
	c.Reserved = reserved
	return c
}

func (k *Keeper) garbage() garbage.Garbage { return garbage.Find(k.cluster()) }

// HasGarbage reports whether the listings show an unused node rule.
func (k *Keeper) HasGarbage() bool { return len(k.garbage().Rules) > 0 }

// Collect removes what no balancer uses. A refusal is an error only if it leaves a rule that matters to the caller.
func (k *Keeper) Collect(ctx context.Context, matters func(*sg.LiveRule) bool) error {
	return k.collect(ctx, k.garbage, matters)
}

// collect finds garbage in the listings, then in a fresh read, and last under each group's lock.
func (k *Keeper) collect(ctx context.Context, find func() garbage.Garbage, matters func(*sg.LiveRule) bool) error {
	if suspected := find(); len(suspected.Rules) == 0 && suspected.Backend == nil {
		return nil
	}
	if err := k.observer.RefreshShared(ctx, snapshot.Now()); err != nil {
		return err
	}
	groups := sets.New[string]()
	for _, rule := range find().Rules {
		groups.Insert(rule.GroupID)
	}
	var errs []error
	for _, id := range sets.List(groups) {
		errs = append(errs, k.collectRules(ctx, id, find, matters))
	}
	if err := k.collectBackend(ctx); err != nil {
		klog.FromContext(ctx).Info("Leaving the backend security group for later", "reason", err)
	}
	return errors.Join(errs...)
}

// collectRules tries all of a group's unused rules in one call. EC2 refuses that as a whole, so those that matter then get their own.
func (k *Keeper) collectRules(ctx context.Context, groupID string, find func() garbage.Garbage, matters func(*sg.LiveRule) bool) error {
	unlock, err := k.collecting.Lock(ctx, groupID)
	if err != nil {
		return err
	}
	defer unlock()

	digests := sets.New[string]()
	inGroup := func(rule *sg.LiveRule) bool { return rule.GroupID == groupID }
	for _, rule := range model.Where(find().Rules, inGroup) {
		digests.Insert(record.RuleDigest(rule.Rule))
	}
	defer k.announce(groupID, plan.Uses{NodeRules: digests})()
	unused := model.Where(find().Rules, func(rule *sg.LiveRule) bool { return inGroup(rule) && digests.Has(record.RuleDigest(rule.Rule)) })
	if err = k.remove(ctx, garbage.Garbage{Rules: unused}); err == nil || ctx.Err() != nil {
		return err
	}
	urgent := model.Where(unused, matters)
	if len(urgent) == len(unused) {
		return err
	}
	failure.Log(ctx, err, "Leaving other Services' node rules for later")
	return k.remove(ctx, garbage.Garbage{Rules: urgent})
}

func (k *Keeper) collectBackend(ctx context.Context) error {
	backend := k.garbage().Backend
	if backend == nil {
		return nil
	}
	unlock, err := k.collecting.Lock(ctx, backend.ID)
	if err != nil {
		return err
	}
	defer unlock()
	defer k.announce(backend.ID, plan.Uses{Backend: true})()
	if still := k.garbage().Backend; still == nil || still.ID != backend.ID {
		return nil
	}
	return k.remove(ctx, garbage.Garbage{Backend: backend})
}

func (k *Keeper) remove(ctx context.Context, g garbage.Garbage) error {
	_, err := apply.Executor{Firewall: k.observer.Firewall}.Apply(ctx, &plan.Plan{Steps: g.Steps(k.observer.Firewall.View())})
	return err
}
