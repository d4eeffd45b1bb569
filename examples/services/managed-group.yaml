# A Classic load balancer with a managed security group, which admits the source ranges.
# The controller keeps the rules that you add to that security group by hand.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  type: LoadBalancer
  loadBalancerSourceRanges:
    - 198.51.100.0/24
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: 8080
