# On EKS: serve the Services that have loadBalancerClass aws-ccm/nlb, and leave the rest to AWS. See docs/guides/install-eks.md.
#
# Also set cloudConfig.Region, cloudConfig.VPC and cloudConfig.KubernetesClusterID (the cluster's name),
# and give the ServiceAccount an IAM role, by EKS Pod Identity or with
#
#   serviceAccount:
#     annotations:
#       eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/aws-cloud-controller-manager
loadBalancerClassOnly: true
# Ignore the overlay ConfigMap, which could otherwise turn RequireLoadBalancerClass off.
disableConfigOverlay: true

kind: Deployment
hostNetwork: false
nodeSelectorTerms: []
tolerations: []
