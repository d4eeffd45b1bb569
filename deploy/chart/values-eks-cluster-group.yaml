# On EKS: keep the cluster security group on self-managed workers, and leave the rest to AWS. See docs/guides/install-eks.md.
#
# Also set cloudConfig.Region, cloudConfig.VPC and cloudConfig.KubernetesClusterID (the cluster's name),
# and give the ServiceAccount an IAM role, by EKS Pod Identity or with
#
#   serviceAccount:
#     annotations:
#       eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/aws-cloud-controller-manager
clusterGroupOnly: true

kind: Deployment
hostNetwork: false
nodeSelectorTerms: []
tolerations: []

resources:
  requests:
    cpu: 50m
    memory: 64Mi
