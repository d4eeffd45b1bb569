package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

// runPods takes each pod one step further, as the scheduler and the kubelets would. No container runs.
func (c *cluster) runPods(ctx context.Context) error {
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		err = errors.Join(err, c.runPod(ctx, &pod))
	}
	return err
}

func (c *cluster) runPod(ctx context.Context, pod *v1.Pod) (err error) {
	api := c.Client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		if time.Now().Before(exitTime(pod)) {
			return nil
		}
		if err = api.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err == nil && pod.Status.PodIP != "" {
			c.Sim.ReleasePodAddress(pod.Status.PodIP)
		}
	case pod.Spec.NodeName == "":
		node := v1.ObjectReference{Kind: "Node", Name: c.workers[rand.N(len(c.workers))].ID}
		err = api.Bind(ctx, &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: node}, metav1.CreateOptions{})
	case pod.Status.PodIP == "":
		setRunning(pod, c.Sim.AddPodAddress(awssim.PodSpec{Instance: pod.Spec.NodeName}).Address)
		_, err = api.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	case !isTrue(pod, v1.PodReady) && passedGates(pod):
		setTrue(pod, v1.PodReady)
		_, err = api.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	return err
}

func setRunning(pod *v1.Pod, address string) {
	pod.Status.Phase, pod.Status.PodIP, pod.Status.PodIPs = v1.PodRunning, address, []v1.PodIP{{IP: address}}
	running := v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: metav1.Now()}}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{Name: container.Name, Ready: true, State: running})
	}
	setTrue(pod, v1.ContainersReady)
}

// exitTime is when a deleted pod ends: after its preStop sleep, but within its grace period.
func exitTime(pod *v1.Pod) time.Time {
	var sleep int64
	for _, container := range pod.Spec.Containers {
		if hooks := container.Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Sleep != nil {
			sleep = max(sleep, hooks.PreStop.Sleep.Seconds)
		}
	}
	unused := max(0, *pod.DeletionGracePeriodSeconds-sleep)
	return pod.DeletionTimestamp.Add(-time.Duration(unused) * time.Second)
}

func passedGates(pod *v1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate v1.PodReadinessGate) bool { return !isTrue(pod, gate.ConditionType) })
}

func isTrue(pod *v1.Pod, kind v1.PodConditionType) bool {
	return stack.ConditionOf(pod, kind).Status == v1.ConditionTrue
}

func setTrue(pod *v1.Pod, kind v1.PodConditionType) {
	pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: kind, Status: v1.ConditionTrue, LastTransitionTime: metav1.Now()})
}
