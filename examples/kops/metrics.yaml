# What kops's addon lacks for Prometheus to scrape it. See docs/guides/alerts.md.

# The controller asks the API server who a scraper is, and whether it may read /metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aws-cloud-controller-manager:auth-delegator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    name: aws-cloud-controller-manager
    namespace: kube-system
---
# This Service has the labels that the chart's ServiceMonitor selects.
apiVersion: v1
kind: Service
metadata:
  name: aws-cloud-controller-manager
  namespace: kube-system
  labels:
    app.kubernetes.io/name: aws-cloud-controller-manager
    app.kubernetes.io/instance: aws-cloud-controller-manager
spec:
  clusterIP: None
  selector:
    k8s-app: aws-cloud-controller-manager
  ports:
    - name: https
      port: 10258
