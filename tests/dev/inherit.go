package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

// inheritFromCloudProviderAWS leaves this controller stopped, since it would adopt the load balancers at once.
func (c *cluster) inheritFromCloudProviderAWS(ctx context.Context) error {
	c.controller.Kill()
	if err := c.create(ctx, "cloud-provider-aws.yaml"); err != nil {
		return err
	}
	old := cloudprovideraws.Controller{T: panicking{}, Sim: c.Sim, Cluster: c.Cluster}
	return errors.Join(c.provision(ctx, "shop", old.Provision), c.provision(ctx, "web", old.Provision))
}

// panicking takes the place of a test. Only a mistake in our own manifest can fail it.
type panicking struct{}

func (panicking) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (panicking) FailNow()                          {}

func (c *cluster) inheritFromLBC(ctx context.Context) error {
	if err := c.create(ctx, "lbc.yaml"); err != nil {
		return err
	}
	endpoints, err := c.awaitEndpoints(ctx, "web")
	if err != nil {
		return err
	}
	var made lbcsim.Made
	lbc := lbcsim.Controller{Sim: c.Sim, Cluster: c.Cluster, EndpointSlices: endpoints}
	if err := c.provision(ctx, "web", func(web *v1.Service) { made = lbc.Provision(web) }); err != nil {
		return err
	}
	go repeat(ctx, "renew the lease of the AWS Load Balancer Controller", c.renewLBCLease)
	return c.createBinding(ctx, lbcsim.Binding(metav1.NamespaceDefault, made.TargetGroups[443], "web"))
}

func (c *cluster) create(ctx context.Context, manifest string) error {
	root, err := stack.Root(ctx)
	if err != nil {
		return err
	}
	return c.Kubernetes.CreateFrom(ctx, filepath.Join(root, "tests", "dev", manifest))
}

// provision stores the finalizer and the status that the other controller gives a Service.
func (c *cluster) provision(ctx context.Context, name string, otherController func(*v1.Service)) error {
	api := c.Client.CoreV1().Services(metav1.NamespaceDefault)
	service, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	otherController(service)
	stored, err := api.Update(ctx, service, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	stored.Status = service.Status
	_, err = api.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
	return err
}

func (c *cluster) awaitEndpoints(ctx context.Context, service string) (found []discoveryv1.EndpointSlice, err error) {
	ofService := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service}
	err = stack.Eventually(ctx, func() error {
		list, err := c.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).List(ctx, ofService)
		if err != nil {
			return err
		}
		if found = list.Items; !slices.ContainsFunc(found, func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) > 0 }) {
			return fmt.Errorf("the Service %s has no endpoints", service)
		}
		return nil
	})
	return found, err
}

func (c *cluster) createBinding(ctx context.Context, binding *metav1.PartialObjectMetadata) error {
	api, err := client.New(c.Kubernetes.Config, client.Options{})
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(binding)
	if err != nil {
		return err
	}
	// The API server takes a moment to serve a new CRD.
	return stack.Eventually(ctx, func() error { return api.Create(ctx, &unstructured.Unstructured{Object: fields}) })
}

// renewLBCLease is all that the AWS Load Balancer Controller does here, until its Deployment is scaled to zero or deleted.
func (c *cluster) renewLBCLease(ctx context.Context) error {
	lease := lbcsim.RenewedLease()
	deployment, err := c.Client.AppsV1().Deployments(lease.Namespace).Get(ctx, "aws-load-balancer-controller", metav1.GetOptions{})
	if err != nil || *deployment.Spec.Replicas == 0 {
		return err
	}
	api := c.Client.CoordinationV1().Leases(lease.Namespace)
	switch stored, err := api.Get(ctx, lease.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		_, err = api.Create(ctx, lease, metav1.CreateOptions{})
		return err
	case err != nil:
		return err
	default:
		stored.Spec = lease.Spec
		_, err = api.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	}
}
