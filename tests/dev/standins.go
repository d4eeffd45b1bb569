package main

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

// supplyStandIns gives a pod to each Service that no Deployment backs. Most guides have no Deployment, and explain
// admits no client to a Service without endpoints.
func (c *cluster) supplyStandIns(ctx context.Context) error {
	services, err := c.Client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, service := range services.Items {
		if len(service.Spec.Selector) > 0 && service.DeletionTimestamp == nil {
			err = errors.Join(err, c.supplyStandIn(ctx, &service))
		}
	}
	return err
}

func (c *cluster) supplyStandIn(ctx context.Context, service *v1.Service) error {
	deployments, err := c.Client.AppsV1().Deployments(service.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	backs := func(d appsv1.Deployment) bool {
		return labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(d.Spec.Template.Labels))
	}
	pods, pod := c.Client.CoreV1().Pods(service.Namespace), standInFor(service)
	if slices.ContainsFunc(deployments.Items, backs) {
		return client.IgnoreNotFound(pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
	}
	_, err = pods.Create(ctx, pod, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

func standInFor(service *v1.Service) *v1.Pod {
	app := v1.Container{Name: "app", Image: "registry.example.com/app:v1"}
	for _, port := range service.Spec.Ports {
		if name := port.TargetPort.StrVal; name != "" {
			app.Ports = append(app.Ports, v1.ContainerPort{Name: name, Protocol: port.Protocol, ContainerPort: stack.PodPort + int32(len(app.Ports))})
		}
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: service.Name + "-stand-in", Labels: service.Spec.Selector,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}},
		},
		Spec: v1.PodSpec{Containers: []v1.Container{app}},
	}
}
