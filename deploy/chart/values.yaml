# The defaults start on a bare cluster: before any Node is initialised, and without a pod network.

# No image is published. Build and push one with: make image IMAGE=<repository>:<tag>
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Keys of the cloud-config's [Global] section; see docs/reference/configuration.md. The region, VPC and cluster ID
# come from instance metadata unless you give them here. A change restarts the pods.
cloudConfig: {}
#  DefaultSecurityGroups: [office-only]
#  SyncPolicy: upsert-only

# Tenant policies, in order: the [Policy] sections of the cloud-config. See docs/guides/tenants.md.
policies: []
#  - Name: tenants
#    Namespaces: [team-*]
#    AllowPublic: false
#    DefaultAnnotation: [internal=true]

# [ServiceOverride] sections: a list of {Service, Region, URL, SigningRegion}.
serviceOverrides: []

# Never read the ConfigMap kube-system/aws-cloud-controller-manager, whose settings would override those above.
disableConfigOverlay: false

# Where to reach the API server if there is no kube-proxy. The host must be in the API server's certificate.
# With no host, the controller uses the address of the Service `kubernetes`.
apiServerHost: ""
apiServerPort: 6443

# Run only the controller that keeps the cluster security group on workers, with only the permissions
# that it needs. For EKS, where AWS runs the other controllers; see values-eks-cluster-group.yaml.
clusterGroupOnly: false

# Run only the load balancer controller, under a lease of its own, and leave the Services that have no
# loadBalancerClass to the cluster's own controller manager. For EKS; see values-eks.yaml.
loadBalancerClassOnly: false

# Leave out the rights to read Pods and EndpointSlices, and to record targets in ConfigMaps. A Service that asks for
# pod targets, or names target groups of your own, is then held, and pods that have the readiness gate do not become ready.
disablePodTargets: false

# Add the readiness gate aws-ccm/load-balancer-ready to each new pod in the namespaces that have the label
# aws-ccm/inject-readiness-gate=enabled. This needs MutatingAdmissionPolicy, which is on by default from Kubernetes 1.36.
injectReadinessGate: false

# Set to the pod CIDR to keep a VPC route to each Node's pods. Leave empty if the CNI routes pods.
clusterCIDR: ""

logLevel: 2
extraArgs: []
env: []

# A DaemonSet runs one pod on each selected Node; a Deployment runs `replicas` pods. One of them leads.
kind: DaemonSet
replicas: 2

hostNetwork: true
# HTTPS, for /healthz and /metrics.
port: 10258

# The Nodes that run the controller. Your list replaces this one. A nodeSelector is not used, because Helm would merge yours with the default.
nodeSelectorTerms:
  - matchExpressions:
      - key: node-role.kubernetes.io/control-plane
        operator: Exists
tolerations:
  # These two let a Deployment's pods leave a Node that has failed. They come first, because the first match counts.
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  # Tolerate every other taint. A network plugin may keep its taint until this controller has given the Node an address.
  - operator: Exists
priorityClassName: system-cluster-critical

resources:
  requests:
    cpu: 200m
    memory: 128Mi

podAnnotations: {}
serviceAccount:
  annotations: {}

# The next three are for the Prometheus Operator and Grafana; see docs/guides/alerts.md.

# A headless Service and a ServiceMonitor that scrape every replica, as the job that has the release's name.
serviceMonitor:
  enabled: false
  # For the serviceMonitorSelector of your Prometheus.
  labels: {}
  interval: 30s
  # As in a ServiceMonitor's endpoint. Left empty, the certificate is not verified, since the controller makes its own at each start.
  tlsConfig: {}
  # As in a ServiceMonitor's endpoint. Left empty, Prometheus sends the token of its own ServiceAccount.
  authorization: {}

# A PrometheusRule.
alerts:
  enabled: false
  # For the ruleSelector of your Prometheus.
  labels: {}
  # The job that scrapes the controller, if it does not have the release's name.
  job: ""
  # The names of alerts to leave out.
  disabled: []
  # The quotas that your account has raised. The others are taken to be AWS's defaults.
  quotas: {}
  #  network_load_balancers: 200

# A ConfigMap with a dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
