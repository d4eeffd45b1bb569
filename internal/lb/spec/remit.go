package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

// The classes that this controller can serve. LBC is the AWS Load Balancer Controller.
const (
	Class    = "aws-ccm/nlb"
	LBCClass = "service.k8s.aws/nlb"
)

// Finalizers keep a Service until its load balancer is gone.
const (
	// CleanupFinalizer is the one that k8s.io/cloud-provider uses.
	CleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"
	// OwnFinalizer is for the Services from which another controller manager would take that one off.
	OwnFinalizer = "aws-ccm/load-balancer-cleanup"
	// LBCFinalizer stays until the Service is adopted.
	LBCFinalizer = "service.k8s.aws/resources"
)

// A Remit says which Services are this controller's job.
type Remit struct{ replacesLBC, requiresClass bool }

// RemitOf returns the one that a cloud-config sets.
func RemitOf(cfg config.Config) Remit {
	return Remit{replacesLBC: cfg.ReplaceLoadBalancerController, requiresClass: cfg.RequireLoadBalancerClass}
}

// ClaimedByLBC reports whether LBC would serve a Service.
func ClaimedByLBC(service *v1.Service) bool {
	if class := service.Spec.LoadBalancerClass; class != nil {
		return *class == LBCClass
	}
	kind, targets := service.Annotations[typeKey], service.Annotations[targetTypeKey]
	return kind == "nlb-ip" || kind == "external" && (targets == "ip" || targets == "instance")
}

// MayTargetPods reports whether a Service asks for pod targets, valid or not.
func MayTargetPods(service *v1.Service) bool {
	return keyword(service.Annotations[targetTypeKey]) == "ip" || service.Annotations[typeKey] == "nlb-ip"
}

// Inherits reports whether a Service is served in LBC's place, so that LBC may have made its load balancer.
func (r Remit) Inherits(service *v1.Service) bool {
	// Under another class, the finalizer is that of a second installation.
	wasClaimed := service.Spec.LoadBalancerClass == nil && slices.Contains(service.Finalizers, LBCFinalizer)
	return r.replacesLBC && (ClaimedByLBC(service) || wasClaimed)
}

// Elsewhere reports whether the Service's load balancer is another controller's job.
func (r Remit) Elsewhere(service *v1.Service) bool {
	written := service.Annotations[typeKey]
	switch kind := keyword(written); {
	case ClaimedByLBC(service):
		return !r.replacesLBC
	case service.Spec.LoadBalancerClass != nil:
		return *service.Spec.LoadBalancerClass != Class
	case service.Spec.Type != v1.ServiceTypeLoadBalancer && slices.Contains(service.Finalizers, OwnFinalizer):
		return false // its class went with its type
	case r.Inherits(service) && r.Leaving(service):
		return false // nobody else would delete what LBC made
	case r.requiresClass:
		return true
	case kind == "external" || kind == "nlb-ip":
		return kind == written || !inheritedAsClassic(service)
	default:
		return false
	}
}

// inheritedAsClassic spots the balancer that kubernetes/cloud-provider-aws makes for a type that is not spelled exactly. It must not be abandoned.
func inheritedAsClassic(service *v1.Service) bool {
	published, condition := service.Status.LoadBalancer.Ingress, Condition(service)
	wasOurs := condition != nil && (condition.Status == metav1.ConditionTrue || condition.Reason == LeftToAnother)
	return !wasOurs && len(published) > 0 && strings.Contains(published[0].Hostname, BalancerName(string(service.UID)))
}

// hasBalancerType allows for LBC, which also serves a Service of another type if its annotations ask for that.
func (r Remit) hasBalancerType(service *v1.Service) bool {
	served := r.replacesLBC || slices.Contains(service.Finalizers, OwnFinalizer)
	switch annotated := served && ClaimedByLBC(service); service.Spec.Type {
	case v1.ServiceTypeLoadBalancer:
		return true
	case v1.ServiceTypeNodePort:
		return annotated
	case v1.ServiceTypeClusterIP:
		return annotated && MayTargetPods(service)
	default:
		return false
	}
}

// Leaving reports whether a Service is to have no load balancer, of any controller's.
func (r Remit) Leaving(service *v1.Service) bool {
	return service.DeletionTimestamp != nil || !r.hasBalancerType(service)
}

// Wants reports whether a Service asks this controller for a load balancer.
func (r Remit) Wants(service *v1.Service) bool { return !r.Leaving(service) && !r.Elsewhere(service) }

// MayHaveBalancer reports whether a Service answers for what is tagged with its UID.
func (r Remit) MayHaveBalancer(service *v1.Service) bool {
	return r.hasBalancerType(service) || r.HasFinalizer(service)
}

// WhyNotOurs says why the controller passes over a Service, or is empty if it does not.
func (r Remit) WhyNotOurs(service *v1.Service) string {
	switch {
	case ClaimedByLBC(service) && !r.replacesLBC:
		return "it is for the AWS Load Balancer Controller, and this controller serves such a Service only if ReplaceLoadBalancerController is on"
	case !r.MayHaveBalancer(service):
		return fmt.Sprintf("it is of type %s, and has no load balancer", cmp.Or(service.Spec.Type, v1.ServiceTypeClusterIP))
	case !r.Elsewhere(service):
		return ""
	case service.Spec.LoadBalancerClass != nil:
		return fmt.Sprintf("its loadBalancerClass, %s, leaves it to another controller", *service.Spec.LoadBalancerClass)
	case r.requiresClass:
		return "it has no loadBalancerClass, and RequireLoadBalancerClass leaves it to another controller"
	default:
		return fmt.Sprintf("its aws-load-balancer-type, %s, leaves it to another controller", service.Annotations[typeKey])
	}
}

// FinalizerFor returns the one that a Service needs before anything is made for it.
func FinalizerFor(service *v1.Service) string {
	if service.Spec.LoadBalancerClass != nil || ClaimedByLBC(service) {
		return OwnFinalizer
	}
	return CleanupFinalizer
}

// Removes reports whether a Service's finalizer is this controller's to take off.
func (r Remit) Removes(service *v1.Service, finalizer string) bool {
	return finalizer == OwnFinalizer || finalizer == CleanupFinalizer && !r.requiresClass || finalizer == LBCFinalizer && r.Inherits(service)
}

// HasFinalizer reports whether a Service waits for this controller to clean up.
func (r Remit) HasFinalizer(service *v1.Service) bool {
	return slices.ContainsFunc(service.Finalizers, func(name string) bool { return r.Removes(service, name) })
}
