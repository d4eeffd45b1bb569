# The objects of 'make dev FROM=lbc': a Service of the AWS Load Balancer Controller, and as much of that controller as the guide touches.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  loadBalancerSourceRanges: [198.51.100.0/24]
  selector: {app: web}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: aws-load-balancer-controller, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: aws-load-balancer-controller}
  template:
    metadata:
      labels: {app: aws-load-balancer-controller}
    spec:
      containers: [{name: controller, image: registry.example.com/aws-load-balancer-controller:v3}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: targetgroupbindings.elbv2.k8s.aws}
spec:
  group: elbv2.k8s.aws
  scope: Namespaced
  names: {kind: TargetGroupBinding, plural: targetgroupbindings}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: aws-load-balancer-webhook}
webhooks:
  - name: mservice.elbv2.k8s.aws
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: aws-load-balancer-webhook-service, namespace: kube-system}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]
    matchConditions: [{name: nothing-would-answer, expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: aws-load-balancer-webhook}
webhooks:
  - name: vtargetgroupbinding.elbv2.k8s.aws
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: aws-load-balancer-webhook-service, namespace: kube-system}
    rules: [{apiGroups: [elbv2.k8s.aws], apiVersions: [v1beta1], operations: [CREATE, UPDATE], resources: [targetgroupbindings]}]
    matchConditions: [{name: nothing-would-answer, expression: "false"}]
