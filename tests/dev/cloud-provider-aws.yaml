# The Services of 'make dev FROM=cloud-provider-aws'.
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
spec:
  type: LoadBalancer
  loadBalancerSourceRanges: [198.51.100.0/24]
  selector: {app: shop}
  ports: [{port: 443, targetPort: 8443}]
---
# kubernetes/cloud-provider-aws misreads the space in ssl-ports, so this one needs consent to be adopted.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:us-east-1:123456789012:certificate/web
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "443, 8443"
spec:
  type: LoadBalancer
  selector: {app: web}
  ports:
    - {name: https, port: 443, targetPort: 8080}
    - {name: admin, port: 8443, targetPort: 8081}
