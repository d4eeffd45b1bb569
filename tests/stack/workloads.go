package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// StartReplica does what a ReplicaSet and a kubelet would. No EndpointSlice lists the pod yet.
func (o Objects) StartReplica(ctx context.Context, r Replica) (*v1.Pod, error) {
	pods := o.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(ctx, r.pod(), metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	if err != nil {
		return nil, err
	}
	pod.Status = r.status(pod)
	return pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
}

// StoreReplicas puts copies of a started pod straight into etcd, since the API server would take minutes to admit thousands.
func (k *Kubernetes) StoreReplicas(ctx context.Context, model *v1.Pod, replicas []Replica) ([]*v1.Pod, error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{k.environment.ControlPlane.Etcd.URL.String()}})
	if err != nil {
		return nil, err
	}
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	pods := make([]*v1.Pod, len(replicas))
	var group errgroup.Group
	group.SetLimit(16)
	for i, r := range replicas {
		group.Go(func() error {
			pod := *model
			pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", ""
			pod.Name, pod.UID, pod.Labels = r.Name, uuid.NewUUID(), r.pod().Labels
			pod.Spec.NodeName, pod.Status = r.Node, r.status(model)
			pods[i] = &pod
			stored, err := runtime.Encode(codec, &pod)
			if err == nil {
				_, err = etcd.Put(ctx, "/registry/pods/"+pod.Namespace+"/"+pod.Name, string(stored))
			}
			return err
		})
	}
	return pods, errors.Join(group.Wait(), etcd.Close())
}

// SetEndpoints does what the EndpointSlice controller would for a Service that has exactly these pods.
func (o Objects) SetEndpoints(ctx context.Context, service string, pods ...*v1.Pod) error {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: service, Labels: map[string]string{discoveryv1.LabelServiceName: service}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("main"), Port: new(int32(PodPort))}},
	}
	for _, pod := range pods {
		ready := ConditionOf(pod, Gate).Status == v1.ConditionTrue
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{pod.Status.PodIP}, NodeName: &pod.Spec.NodeName,
			Conditions: discoveryv1.EndpointConditions{Ready: &ready, Serving: &ready, Terminating: new(false)},
			TargetRef:  &v1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		})
	}
	api := o.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault)
	_, err := api.Update(ctx, slice, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = api.Create(ctx, slice, metav1.CreateOptions{})
	}
	return err
}

// AwaitGate waits until a pod's gate has a status, and returns the pod and that condition.
func (o Objects) AwaitGate(ctx context.Context, name string, want v1.ConditionStatus) (pod *v1.Pod, gate v1.PodCondition, err error) {
	err = Eventually(ctx, func() (err error) {
		if pod, err = o.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		if gate = ConditionOf(pod, Gate); gate.Status != want {
			return fmt.Errorf("the gate of pod %s is %q, not %s", name, gate.Status, want)
		}
		return nil
	})
	return pod, gate, err
}

// ConditionOf returns the zero value if the pod has no such condition.
func ConditionOf(pod *v1.Pod, kind v1.PodConditionType) v1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return v1.PodCondition{}
}
