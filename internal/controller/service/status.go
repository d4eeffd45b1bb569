package service

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	servicehelpers "k8s.io/cloud-provider/service/helpers"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// conditionOf names the first thing in the way.
func conditionOf(findings []model.Finding, balancer *model.Balancer) metav1.Condition {
	condition := metav1.Condition{Type: spec.ConditionType, Status: metav1.ConditionTrue}
	switch i := slices.IndexFunc(findings, func(f model.Finding) bool { return f.Severity == model.OutOfSync }); {
	case i >= 0:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, string(findings[i].Reason), findings[i].Message
	case record.PreparedForRollback(balancer):
		condition.Reason, condition.Message = string(model.Prepared), "The load balancer is as the Service asks, and as kubernetes/cloud-provider-aws would have it"
	default:
		condition.Reason, condition.Message = string(model.InSync), "The load balancer is as the Service asks"
	}
	return condition
}

// setStatus patches only what differs, from the cached Service or from our own last patch, which the cache can be behind.
func (b *Balancers) setStatus(ctx context.Context, service *v1.Service, s *state, condition metav1.Condition, address v1.LoadBalancerStatus) error {
	condition.ObservedGeneration = service.Generation
	conditions := slices.Clone(service.Status.Conditions)
	changed := meta.SetStatusCondition(&conditions, condition)
	overtaken := s.condition.Type != "" && s.condition != condition
	if !changed && !overtaken && servicehelpers.LoadBalancerStatusEqual(&service.Status.LoadBalancer, &address) {
		return nil
	}
	s.condition = condition

	without := service.DeepCopy()
	meta.RemoveStatusCondition(&without.Status.Conditions, spec.ConditionType)
	err := patch(ctx, b.env.Kube, without, func(next *v1.Service) { next.Status.Conditions, next.Status.LoadBalancer = conditions, address })
	if err != nil {
		return fmt.Errorf("updating the Service's status: %w", err)
	}
	s.move.note(service, address)
	return nil
}

// handOver keeps the condition of a Service that is now another controller's only while it has a load balancer of ours.
func (b *Balancers) handOver(ctx context.Context, service *v1.Service) error {
	b.forget(service.UID)
	was := spec.Condition(service)
	if was == nil {
		return nil
	}
	if err := b.observer.Inventory.Refresh(ctx, snapshot.Cached); err != nil {
		return err
	}
	balancer := b.reconciler.BalancerOf(service)
	if balancer == nil {
		return patch(ctx, b.env.Kube, service, func(s *v1.Service) { meta.RemoveStatusCondition(&s.Status.Conditions, spec.ConditionType) })
	}
	remedy := "it is not deleted with the Service. Set aws-load-balancer-type or the cloud-config back, or delete it in AWS once its clients have moved"
	if balancer.Tags[model.LBCStackTag] != "" {
		remedy = "this controller does not delete it. The AWS Load Balancer Controller made it, so run that controller again, or undo the change"
	}
	left := metav1.Condition{
		Type: spec.ConditionType, Status: metav1.ConditionFalse, Reason: spec.LeftToAnother,
		Message: fmt.Sprintf("The Service is now left to another controller, but load balancer %s is still there. Its targets and rules are no longer "+
			"updated, and %s", balancer.Name, remedy),
	}
	if was.Reason != left.Reason {
		b.env.Events.Event(service, v1.EventTypeWarning, left.Reason, left.Message)
	}
	return b.setStatus(ctx, service, &state{}, left, service.Status.LoadBalancer)
}
