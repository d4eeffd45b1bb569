package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	cloudprovider "k8s.io/cloud-provider"
	cloudapi "k8s.io/cloud-provider/api"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/controller/collector"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/keylock"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/observer"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/outcome"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	"github.com/aws-ccm/aws-cloud-controller-manager/pkg/loadbalancer"
)

// syncTimeout is generous, because AWS creates only one balancer every five seconds.
const syncTimeout = 15 * time.Minute

// Balancers implements cloudprovider.LoadBalancer, for our controller or the stock one. It publishes what each reconcile found.
// It takes each Service and the Nodes from the cache, since a caller's may be stale by the time the Service's lock is held.
type Balancers struct {
	env        Environment
	remit      spec.Remit
	observer   *observer.Observer
	keeper     *collector.Keeper
	reconciler *loadbalancer.Reconciler
	// recheck brings a Service back when a report asks for that. The stock controller has none.
	recheck func(types.UID, outcome.Report)

	// Our queue keeps two syncs of a Service apart, but neither the stock controller nor the collector does.
	locks keylock.Locks[types.UID]
	// told has the Warnings that each Service would otherwise repeat to another, or to a Node.
	told snapshot.Recent

	mu     sync.Mutex
	states map[types.UID]*state
	// deleted are the Services that were cleaned up lately, since what AWS lists late may still surface.
	deleted map[types.UID]deletion
}

// GetLoadBalancerName implements cloudprovider.LoadBalancer.
func (*Balancers) GetLoadBalancerName(_ context.Context, _ string, service *v1.Service) string {
	return loadbalancer.Name(service)
}

// EnsureLoadBalancer makes or updates the load balancer, and returns its address.
func (b *Balancers) EnsureLoadBalancer(ctx context.Context, _ string, service *v1.Service, _ []*v1.Node) (*v1.LoadBalancerStatus, error) {
	if b.remit.Elsewhere(service) {
		return nil, cloudprovider.ImplementedElsewhere
	}
	report, err := b.reconcile(ctx, service.UID, outcome.Edit)
	if err := cmp.Or(report.Err, err); err != nil {
		return nil, err
	}
	if report.Address == nil { // the Service has changed meanwhile, and its next sync is queued
		return service.Status.LoadBalancer.DeepCopy(), nil
	}
	return addressOf(report.Address), nil
}

// UpdateLoadBalancer makes the targets follow the Nodes. It never makes a load balancer or a group.
func (b *Balancers) UpdateLoadBalancer(ctx context.Context, _ string, service *v1.Service, _ []*v1.Node) error {
	if b.remit.Elsewhere(service) {
		return cloudprovider.ImplementedElsewhere
	}
	report, err := b.reconcile(ctx, service.UID, outcome.TargetChange)
	if failure.IsOfCall(report.Err) {
		return report.Err
	}
	return cmp.Or(report.TargetsErr, err) // a hold is no failure of the update
}

// check looks for drift, or follows the pods.
func (b *Balancers) check(ctx context.Context, service *v1.Service, depth outcome.Trigger) error {
	report, err := b.reconcile(ctx, service.UID, depth)
	return cmp.Or(report.Err, err)
}

// reconcile returns an error only for what the report does not cover.
func (b *Balancers) reconcile(ctx context.Context, uid types.UID, trigger outcome.Trigger) (report outcome.Report, _ error) {
	err := b.locked(ctx, uid, func(ctx context.Context) error {
		service := b.observer.Services.Get(uid)
		if service == nil || !b.remit.Wants(service) {
			return nil
		}
		if report = b.standAside(ctx, service); report.StoodAside {
			return nil
		}
		service = b.stateOf(uid).move.appliedTo(service)
		report = b.reconciler.Reconcile(ctx, service, trigger)
		if report.Wait > 0 {
			b.deliver(service, report)
			return cloudapi.NewRetryError("waiting for its turn at AWS's rate limit", report.Wait)
		}
		b.noteCheck(uid, trigger, report)
		b.noteGates(service, report.Gates)
		b.recheck(uid, report)
		releaseErr := b.releaseFromLBC(ctx, service, &report)
		if b.isStaleMove(service, report.Address) { // its findings tell of the move too, so they wait for the edit's own sync
			b.deliver(service, report)
			b.announce(service, report)
			report.Address = nil
			return releaseErr
		}
		return cmp.Or(b.publish(ctx, service, report), releaseErr)
	})
	return report, err
}

func (b *Balancers) locked(ctx context.Context, uid types.UID, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	unlock, err := b.locks.Lock(ctx, uid)
	if err != nil {
		return fmt.Errorf("waiting for other work on the Service: %w", err)
	}
	defer unlock()
	return work(ctx)
}

// cutExposures takes no Service for an orphan.
func (b *Balancers) cutExposures(ctx context.Context, service *v1.Service, balancer *model.Balancer) error {
	if service == nil {
		namespace, name, _ := strings.Cut(balancer.Tags[cluster.ServiceNameTag], "/")
		service = &v1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(balancer.ServiceUID())}}
	}
	return b.locked(withService(ctx, service), service.UID, func(ctx context.Context) error {
		report := b.reconciler.CutExposures(ctx, service, balancer)
		b.deliver(service, report)
		if report.Err != nil {
			return fmt.Errorf("closing load balancer %s to other Services: %w", balancer.Name, report.Err)
		}
		return nil
	})
}

func addressOf(balancer *model.Balancer) *v1.LoadBalancerStatus {
	if balancer == nil {
		return &v1.LoadBalancerStatus{}
	}
	return &v1.LoadBalancerStatus{Ingress: []v1.LoadBalancerIngress{{Hostname: strings.ToLower(balancer.Hostname)}}}
}
