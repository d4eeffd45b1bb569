package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes"
	cloudapi "k8s.io/cloud-provider/api"
	servicehelpers "k8s.io/cloud-provider/service/helpers"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/outcome"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// sync does for one Service what a request asks. The reasons of its Events are those of k8s.io/cloud-provider.
func (c *Controller) sync(ctx context.Context, service *v1.Service, r request) error {
	switch {
	case c.remit.Leaving(service):
		return c.cleanUp(ctx, service)
	case c.remit.Elsewhere(service):
		return c.balancers.handOver(ctx, service)
	case !r.ensure && !c.isTakenOn(service):
		return nil // its first sync is still to come
	}
	// Without the finalizer nothing may be made, since nobody would clean it up. kubectl replace drops it.
	if !hasItsFinalizer(service) {
		if err := c.balancers.mayWrite(ctx, service); err != nil {
			return err
		}
		err := patch(ctx, c.Kube, service, func(s *v1.Service) { s.Finalizers = append(s.Finalizers, spec.FinalizerFor(s)) })
		if err != nil {
			return fmt.Errorf("adding the finalizer: %w", err)
		}
	}
	switch {
	case r.ensure:
		return c.ensure(ctx, service, r.resumed)
	case r.fullCheck:
		return c.balancers.check(ctx, service, outcome.FullCheck)
	case r.resync:
		return c.balancers.check(ctx, service, outcome.Resync)
	case r.update:
		return c.update(ctx, service)
	case r.pods:
		return c.cloud.UpdateLoadBalancer(ctx, "", service, nil) // too often for an Event each time
	default:
		return nil
	}
}

func hasItsFinalizer(service *v1.Service) bool {
	return slices.Contains(service.Finalizers, spec.FinalizerFor(service))
}

func (c *Controller) isTakenOn(service *v1.Service) bool {
	return c.remit.HasFinalizer(service) || spec.Published(service) || spec.Condition(service) != nil
}

func isWaiting(err error) bool {
	_, waiting := errors.AsType[*cloudapi.RetryError](err)
	return waiting
}

func (c *Controller) ensure(ctx context.Context, service *v1.Service, resumed bool) error {
	if !resumed {
		c.Events.Event(service, v1.EventTypeNormal, "EnsuringLoadBalancer", "Ensuring load balancer")
		c.warnIfNoNodes(service)
	}
	// The address is published together with the condition, so it needs no patch here.
	_, err := c.cloud.EnsureLoadBalancer(ctx, "", service, nil)
	switch {
	case err == nil:
		syncsTotal.Inc()
		c.Events.Event(service, v1.EventTypeNormal, "EnsuredLoadBalancer", "Ensured load balancer")
	case !isWaiting(err):
		c.Events.Eventf(service, v1.EventTypeWarning, "SyncLoadBalancerFailed", "Error syncing load balancer: %v", err)
	}
	return err
}

func (c *Controller) update(ctx context.Context, service *v1.Service) error {
	began := time.Now()
	err := c.cloud.UpdateLoadBalancer(ctx, "", service, nil)
	if isWaiting(err) {
		return err
	}
	syncsTotal.Inc()
	updateSeconds.Observe(time.Since(began).Seconds())
	if err != nil {
		updateErrorsTotal.Inc()
		c.Events.Eventf(service, v1.EventTypeWarning, "UpdateLoadBalancerFailed", "Error updating load balancer with new hosts: %v", err)
	} else if spec.Published(service) && !c.warnIfNoNodes(service) {
		c.Events.Event(service, v1.EventTypeNormal, "UpdatedLoadBalancer", "Updated load balancer with new hosts")
	}
	return err
}

func (c *Controller) warnIfNoNodes(service *v1.Service) (warned bool) {
	eligible := func(node any) bool { return !spec.Excluded(node.(*v1.Node)) }
	if c.balancers.observer.MayTargetPods(service) || slices.ContainsFunc(c.balancers.env.Informers.Core().V1().Nodes().Informer().GetStore().List(), eligible) {
		return false
	}
	c.Events.Event(service, v1.EventTypeWarning, "UnAvailableLoadBalancer", "There are no available nodes for LoadBalancer")
	return true
}

// cleanUp also covers a Service that one kubectl replace has rid of both its type and its finalizer.
func (c *Controller) cleanUp(ctx context.Context, service *v1.Service) error {
	if !c.remit.HasFinalizer(service) && (service.DeletionTimestamp != nil || spec.Condition(service) == nil) {
		c.balancers.forget(service.UID)
		return nil
	}
	if err := c.balancers.mayWrite(ctx, service); err != nil {
		return err
	}
	_, remains, err := c.cloud.GetLoadBalancer(ctx, "", service)
	if err == nil && remains {
		c.Events.Event(service, v1.EventTypeNormal, "DeletingLoadBalancer", "Deleting load balancer")
		err = c.cloud.EnsureLoadBalancerDeleted(ctx, "", service)
	}
	if err == nil && c.remit.Inherits(service) {
		err = c.balancers.observer.LBC.ReleaseBindings(ctx, service)
	}
	if err == nil {
		c.dropLedger(ctx, service)
		err = patch(ctx, c.Kube, service, c.release)
	}
	if err == nil {
		c.retryRefused(service.Namespace)
	}
	// The load balancer of a Service that is another controller's stays, so no Event may say that it was deleted.
	if err != nil || !c.remit.Elsewhere(service) {
		c.reportCleanUp(service, err)
	}
	return err
}

// retryRefused lets a Service that a policy has held have the place of a load balancer that has gone.
func (c *Controller) retryRefused(namespace string) {
	for _, service := range c.services.In(namespace) {
		if condition := spec.Condition(service); condition != nil && condition.Reason == string(model.PolicyViolation) {
			c.queue.Add(request{uid: service.UID, lane: c.laneFor(service, editLane), ensure: true})
		}
	}
}

func (c *Controller) reportCleanUp(service *v1.Service, err error) {
	switch kept := c.balancers.observer.Kept(service); {
	case err == nil && kept != nil:
		syncsTotal.Inc()
		c.balancers.emit(service, model.Note.Finding(model.Retained, "Retained load balancer %s, with no targets, for the next Service of this name "+
			"whose deletion policy is retain. AWS goes on charging for it; the plan command says how to remove it", kept.Name))
	case err == nil:
		syncsTotal.Inc()
		c.Events.Event(service, v1.EventTypeNormal, "DeletedLoadBalancer", "Deleted load balancer")
	case c.remit.HasFinalizer(service):
		c.Events.Eventf(service, v1.EventTypeWarning, "SyncLoadBalancerFailed", "Error syncing load balancer: failed to delete load balancer: %v", err)
	default:
		c.Events.Eventf(service, v1.EventTypeWarning, "DeleteLoadBalancerFailed", "Error deleting load balancer: %v", err)
	}
}

// dropLedger holds up no deletion. A controller that lacks the right to ledgers has made none.
func (c *Controller) dropLedger(ctx context.Context, service *v1.Service) {
	if err := c.balancers.observer.Ledgers.Drop(ctx, string(service.UID)); !failure.IsLasting(err) {
		failure.Log(ctx, err, "Leaving the record of the pod addresses to the garbage collector")
	}
}

// release takes all our marks off a Service.
func (c *Controller) release(service *v1.Service) {
	if !c.remit.Elsewhere(service) {
		service.Status.LoadBalancer = v1.LoadBalancerStatus{}
	}
	meta.RemoveStatusCondition(&service.Status.Conditions, spec.ConditionType)
	service.Finalizers = slices.DeleteFunc(slices.Clone(service.Finalizers), func(name string) bool { return c.remit.Removes(service, name) })
}

// patch goes through the status even for the finalizer, since the stock RBAC allows no more. A Service that is gone is no error.
func patch(ctx context.Context, kube kubernetes.Interface, service *v1.Service, change func(*v1.Service)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	before, after := service.DeepCopy(), service.DeepCopy()
	change(after)
	before.UID = "" // which puts the UID in the patch, and so keeps that off a new Service of the same name
	_, err := servicehelpers.PatchService(kube.CoreV1(), before, after)
	if apierrors.IsNotFound(err) && len(after.Finalizers) <= len(before.Finalizers) {
		return nil
	}
	return err
}
