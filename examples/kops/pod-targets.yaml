# The rights for pod targets, readiness gates and target groups of your own, which kops's role lacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aws-cloud-controller-manager-pod-targets
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aws-cloud-controller-manager-pod-targets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aws-cloud-controller-manager-pod-targets
subjects:
  - kind: ServiceAccount
    name: aws-cloud-controller-manager
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aws-cloud-controller-manager-pod-targets
  namespace: kube-system
rules:
  # The ledger: the ConfigMaps in which the controller lists the targets that it has registered.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - aws-ccm-targets-0
      - aws-ccm-targets-1
      - aws-ccm-targets-2
      - aws-ccm-targets-3
      - aws-ccm-targets-4
      - aws-ccm-targets-5
      - aws-ccm-targets-6
      - aws-ccm-targets-7
      - aws-ccm-targets-8
      - aws-ccm-targets-9
      - aws-ccm-targets-a
      - aws-ccm-targets-b
      - aws-ccm-targets-c
      - aws-ccm-targets-d
      - aws-ccm-targets-e
      - aws-ccm-targets-f
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aws-cloud-controller-manager-pod-targets
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aws-cloud-controller-manager-pod-targets
subjects:
  - kind: ServiceAccount
    name: aws-cloud-controller-manager
    namespace: kube-system
