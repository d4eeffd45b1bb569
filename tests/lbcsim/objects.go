package lbcsim

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Binding returns the metadata of the TargetGroupBinding that LBC makes for a Service. With no Service it is a user's own.
func Binding(namespace, name, service string) *metav1.PartialObjectMetadata {
	binding := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "elbv2.k8s.aws/v1beta1", Kind: "TargetGroupBinding"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Finalizers: []string{"elbv2.k8s.aws/resources"}},
	}
	if service != "" {
		binding.Labels = map[string]string{"service.k8s.aws/stack-namespace": namespace, "service.k8s.aws/stack-name": service}
	}
	return binding
}

// RenewedLease returns the lease of an LBC that is running.
func RenewedLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "aws-load-balancer-controller-leader"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("lbc"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NowMicro())},
	}
}
