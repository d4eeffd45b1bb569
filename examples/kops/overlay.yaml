# kops passes only four cloud-config keys, so others go in this ConfigMap, which is read at start.
# To stop using it, empty cloud.conf. Do not delete the ConfigMap, because that can hold every Service: see docs/reference/configuration.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: aws-cloud-controller-manager
  namespace: kube-system
data:
  cloud.conf: |
    [Global]
    # For example, this would replace the security groups of every load balancer whose Service names none:
    # DefaultSecurityGroups = office-only
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aws-cloud-controller-manager-overlay
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [aws-cloud-controller-manager]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aws-cloud-controller-manager-overlay
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aws-cloud-controller-manager-overlay
subjects:
  - kind: ServiceAccount
    name: aws-cloud-controller-manager
    namespace: kube-system
