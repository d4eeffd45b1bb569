// Package lbc reads and releases what the AWS Load Balancer Controller keeps in Kubernetes.
package lbc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

const (
	// LeaseName is that of its leader election.
	LeaseName = "aws-load-balancer-controller-leader"
	// usualLease is how long its lease lasts if that does not say.
	usualLease = 15 * time.Second
	// handOver is how long a standby may take to pick up a lease that has lapsed.
	handOver = 5 * time.Second
	// leaseMemory lets the Services that are synced together share one look.
	leaseMemory = 2 * time.Second

	bindingFinalizer = "elbv2.k8s.aws/resources"
)

// Bindings is the resource of its TargetGroupBindings.
var Bindings = schema.GroupVersionResource{Group: "elbv2.k8s.aws", Version: "v1beta1", Resource: "targetgroupbindings"}

// A Client is safe for concurrent use.
type Client struct {
	kube     kubernetes.Interface
	metadata metadata.Interface
	leases   *utilcache.Expiring
}

// NewClient makes no call.
func NewClient(kube kubernetes.Interface, objects metadata.Interface) *Client {
	return &Client{kube: kube, metadata: objects, leases: utilcache.NewExpiring()}
}

// RenewedLease returns the namespace and name of a lease that LBC is renewing, or nothing.
func (c *Client) RenewedLease(ctx context.Context) (string, error) {
	if known, fresh := c.leases.Get(LeaseName); fresh {
		return known.(string), nil
	}
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", LeaseName).String()}
	leases, err := c.kube.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, named)
	if err != nil {
		return "", explain(err, "list the leases named "+LeaseName+" in all namespaces")
	}
	var found string
	if i := slices.IndexFunc(leases.Items, isRenewed); i >= 0 {
		found = leases.Items[i].Namespace + "/" + LeaseName
	}
	c.leases.Set(LeaseName, found, leaseMemory)
	return found, nil
}

func isRenewed(lease coordinationv1.Lease) bool {
	lasts := max(usualLease, time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second)
	return lease.Name == LeaseName && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < lasts+handOver
}

// HasBinding reports whether a TargetGroupBinding exists.
func (c *Client) HasBinding(ctx context.Context, namespace, name string) (bool, error) {
	_, err := c.metadata.Resource(Bindings).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return true, explain(err, "get targetgroupbindings")
}

func madeFor(service *v1.Service) metav1.ListOptions {
	stack := labels.Set{"service.k8s.aws/stack-namespace": service.Namespace, "service.k8s.aws/stack-name": service.Name}
	return metav1.ListOptions{LabelSelector: stack.String()}
}

// BindingsOf returns the names of those that LBC made for a Service.
func (c *Client) BindingsOf(ctx context.Context, service *v1.Service) (names []string, _ error) {
	bindings, err := c.metadata.Resource(Bindings).Namespace(service.Namespace).List(ctx, madeFor(service))
	if apierrors.IsNotFound(err) { // the CRD is gone
		return nil, nil
	} else if err != nil {
		return nil, explain(err, "list targetgroupbindings")
	}
	for _, binding := range bindings.Items {
		names = append(names, binding.Name)
	}
	return names, nil
}

// ReleaseBindings removes those that LBC made for a Service, without LBC getting to act on that.
func (c *Client) ReleaseBindings(ctx context.Context, service *v1.Service) error {
	api := c.metadata.Resource(Bindings).Namespace(service.Namespace)
	bindings, err := api.List(ctx, madeFor(service))
	if apierrors.IsNotFound(err) { // the CRD is gone
		return nil
	} else if err != nil {
		return explain(err, "list targetgroupbindings")
	}
	for _, binding := range bindings.Items {
		if err := release(ctx, api, &binding); err != nil && !apierrors.IsNotFound(err) {
			return explain(err, "patch and delete targetgroupbindings")
		}
	}
	return nil
}

// release deletes only the very version that has no finalizer. If a live LBC had put that back, it would deregister every target.
func release(ctx context.Context, api metadata.ResourceInterface, binding *metav1.PartialObjectMetadata) error {
	if slices.Contains(binding.Finalizers, bindingFinalizer) {
		var edit struct {
			Metadata struct {
				Finalizers      []string `json:"finalizers"`
				ResourceVersion string   `json:"resourceVersion,omitempty"`
			} `json:"metadata"`
		}
		edit.Metadata.Finalizers = model.Where(binding.Finalizers, func(name string) bool { return name != bindingFinalizer })
		edit.Metadata.ResourceVersion = binding.ResourceVersion
		body, err := json.Marshal(edit)
		if err != nil {
			return err
		}
		if binding, err = api.Patch(ctx, binding.Name, types.MergePatchType, body, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	if slices.Contains(binding.Finalizers, bindingFinalizer) { // a webhook has put it back
		return fmt.Errorf("binding %s keeps its finalizer", binding.Name)
	}
	unchanged := &metav1.Preconditions{UID: &binding.UID, ResourceVersion: &binding.ResourceVersion}
	return api.Delete(ctx, binding.Name, metav1.DeleteOptions{Preconditions: unchanged})
}

func explain(err error, right string) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return model.Hold(model.PermissionMissing, "ReplaceLoadBalancerController needs the right to %s, which RBAC does not give the controller; add it to the controller's ClusterRole", right)
	default:
		return fmt.Errorf("the controller cannot %s: %w", right, err)
	}
}
