package world

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
)

var (
	bindings = schema.GroupVersionResource{Group: "elbv2.k8s.aws", Version: "v1beta1", Resource: "targetgroupbindings"}
	leases   = coordinationv1.SchemeGroupVersion.WithResource("leases")
)

// LBCClass gives a Service the class of the AWS Load Balancer Controller, LBC for short.
var LBCClass = Class("service.k8s.aws/nlb")

// ProvisionByLBC makes all that LBC would for a Service that exists, with the Nodes and pods that there are now.
func (w *World) ProvisionByLBC(name string, flags lbcsim.Flags) lbcsim.Made {
	w.T.Helper()
	service := w.Service(name)
	require.NotNil(w.T, service, "there is no Service %s", name)
	allNodes, err := w.api.tracker.List(nodes, v1.SchemeGroupVersion.WithKind("Node"), "")
	require.NoError(w.T, err)
	allSlices, err := w.api.tracker.List(endpointSlices, discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"), Namespace)
	require.NoError(w.T, err)

	made := lbcsim.Controller{
		Sim: w.Sim, Cluster: w.Cluster, Flags: flags,
		Nodes: allNodes.(*v1.NodeList).Items, EndpointSlices: allSlices.(*discoveryv1.EndpointSliceList).Items,
	}.Provision(service)
	for _, group := range made.TargetGroups {
		w.AddBinding(group, name)
	}
	w.Edit(name, func(s *v1.Service) { s.Finalizers, s.Status = service.Finalizers, service.Status })
	return made
}

// LBCRules returns the rules that LBC has made on nodes and pods.
func (w *World) LBCRules() (rules []awssim.Rule) {
	for _, group := range w.Sim.Groups() {
		rules = append(rules, slices.DeleteFunc(group.Rules, func(r awssim.Rule) bool { return r.Description != lbcsim.RuleDescription })...)
	}
	return rules
}

// AddBinding adds a TargetGroupBinding that LBC made for a Service. With no Service it is a user's own.
func (w *World) AddBinding(name, service string) {
	w.T.Helper()
	binding := lbcsim.Binding(Namespace, name, service)
	binding.ResourceVersion = "1"
	require.NoError(w.T, w.Metadata.Tracker().Create(bindings, binding, Namespace))
}

// Bindings returns the sorted names of the TargetGroupBindings.
func (w *World) Bindings() (names []string) {
	w.T.Helper()
	all, err := w.Metadata.Resource(bindings).Namespace(Namespace).List(context.Background(), metav1.ListOptions{})
	require.NoError(w.T, err)
	for _, binding := range all.Items {
		names = append(names, binding.Name)
	}
	slices.Sort(names)
	return names
}

// RenewLBCLease stands for an LBC that is running, until stop is called. Its lease then stays, and counts for 20 seconds more.
func (w *World) RenewLBCLease() (stop func()) {
	w.T.Helper()
	lease := lbcsim.RenewedLease()
	_ = w.api.tracker.Delete(leases, lease.Namespace, lease.Name) // an earlier run may have left it
	require.NoError(w.T, w.api.tracker.Create(leases, lease, lease.Namespace))
	ctx, stop := context.WithCancel(context.Background())
	w.T.Cleanup(stop)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * time.Second):
				assert.NoError(w.T, w.api.tracker.Update(leases, lbcsim.RenewedLease(), lease.Namespace))
			}
		}
	}()
	return stop
}
