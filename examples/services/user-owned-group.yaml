# An NLB with your security group office-only. The controller attaches it as it is, and makes no other security group.
apiVersion: v1
kind: Service
metadata:
  name: intranet
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    service.beta.kubernetes.io/aws-load-balancer-security-groups: office-only
spec:
  type: LoadBalancer
  selector:
    app: intranet
  ports:
    - port: 443
      targetPort: 8443
