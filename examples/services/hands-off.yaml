# An internal NLB with continuous sync off. The controller reports manual edits in AWS, and does not undo them
# until you edit the Service. See docs/concepts/sync-policies.md.
apiVersion: v1
kind: Service
metadata:
  name: billing
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
    service.beta.kubernetes.io/aws-load-balancer-continuous-sync: "false"
spec:
  type: LoadBalancer
  loadBalancerSourceRanges:
    - 10.0.0.0/8
  selector:
    app: billing
  ports:
    - port: 5432
