package cloudprovideraws

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// classic returns the DNS name.
func (c Controller) classic(s service) string {
	ctx, client, name := context.Background(), elb.NewFromConfig(c.Sim.OperatorConfig()), new(s.balancerName())
	input := &elb.CreateLoadBalancerInput{LoadBalancerName: name, Subnets: c.subnets(s), SecurityGroups: c.classicGroups(s)}
	if s.internal() {
		input.Scheme = new("internal")
	}
	for key, value := range c.balancerTags(s) {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: &value})
	}
	for _, port := range s.Spec.Ports {
		input.Listeners = append(input.Listeners, classicListener(s, port))
	}
	created, err := client.CreateLoadBalancer(ctx, input)
	require.NoError(c.T, err)

	_, err = client.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerName: name, LoadBalancerAttributes: classicAttributes(s)})
	require.NoError(c.T, err)
	_, err = client.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: name, HealthCheck: c.classicHealthCheck(s)})
	require.NoError(c.T, err)
	c.setProxyPolicy(client, s)
	c.setTLSPolicy(client, s)

	c.admitClassic(input.SecurityGroups[0])
	for _, worker := range c.workers() {
		_, err = client.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
			LoadBalancerName: name, Instances: []types.Instance{{InstanceId: &worker.ID}},
		})
		require.NoError(c.T, err)
	}
	return *created.DNSName
}

// classicGroups returns the primary group first.
func (c Controller) classicGroups(s service) []string {
	groups := s.list("security-groups")
	switch {
	case len(groups) > 0:
	case c.ElbSecurityGroup != "":
		groups = []string{c.ElbSecurityGroup}
	default:
		description := fmt.Sprintf("Security group for Kubernetes ELB %s (%s/%s)", s.balancerName(), s.Namespace, s.Name)
		groups = []string{c.managedGroup(s, "k8s-elb-"+s.balancerName(), description)}
	}
	return append(groups, s.list("extra-security-groups")...)
}

func classicListener(s service, port v1.ServicePort) types.Listener {
	listener := types.Listener{LoadBalancerPort: port.Port, InstancePort: &port.NodePort, Protocol: new("tcp"), InstanceProtocol: new("tcp")}
	backend := cmp.Or(s.text("backend-protocol"), "tcp")
	if s.terminatesTLS(port) {
		front := map[string]string{"tcp": "ssl", "ssl": "ssl", "http": "https", "https": "https"}[backend]
		listener.Protocol, listener.InstanceProtocol, listener.SSLCertificateId = &front, &backend, new(s.text("ssl-cert"))
	} else if backend == "http" {
		listener.Protocol, listener.InstanceProtocol = &backend, &backend
	}
	return listener
}

func classicAttributes(s service) *types.LoadBalancerAttributes {
	return &types.LoadBalancerAttributes{
		AccessLog: &types.AccessLog{
			Enabled: s.enabled("access-log-enabled"), EmitInterval: s.number("access-log-emit-interval"),
			S3BucketName: optional(s.text("access-log-s3-bucket-name")), S3BucketPrefix: optional(s.text("access-log-s3-bucket-prefix")),
		},
		ConnectionDraining:     &types.ConnectionDraining{Enabled: s.enabled("connection-draining-enabled"), Timeout: s.number("connection-draining-timeout")},
		ConnectionSettings:     &types.ConnectionSettings{IdleTimeout: cmp.Or(s.number("connection-idle-timeout"), aws.Int32(60))},
		CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{Enabled: s.enabled("cross-zone-load-balancing-enabled")},
	}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (c Controller) classicHealthCheck(s service) *types.HealthCheck {
	firstNodePort := decimal(s.Spec.Ports[0].NodePort)
	check := awssim.HealthCheck{Protocol: "TCP", Port: firstNodePort, Interval: 10, Timeout: 5, Healthy: 2, Unhealthy: 6}
	switch backend := s.text("backend-protocol"); {
	case s.local():
		check.Protocol, check.Port, check.Path = "HTTP", decimal(s.Spec.HealthCheckNodePort), "/healthz"
	case c.SharedProbe:
		check.Protocol, check.Port, check.Path = "HTTP", "10256", "/healthz"
	case backend == "https" || backend == "ssl":
		check.Protocol = "SSL"
	}
	if check = s.healthCheck(check); check.Port == trafficPort {
		check.Port = firstNodePort
	}
	return &types.HealthCheck{
		Target:   new(check.Protocol + ":" + check.Port + check.Path),
		Interval: &check.Interval, Timeout: &check.Timeout, HealthyThreshold: &check.Healthy, UnhealthyThreshold: &check.Unhealthy,
	}
}

func (c Controller) setProxyPolicy(client *elb.Client, s service) {
	const policy = "k8s-proxyprotocol-enabled"
	if s.text("proxy-protocol") == "" {
		return
	}
	c.createPolicy(client, s, policy, "ProxyProtocolPolicyType", "ProxyProtocol", "true")
	for _, port := range s.Spec.Ports {
		_, err := client.SetLoadBalancerPoliciesForBackendServer(context.Background(), &elb.SetLoadBalancerPoliciesForBackendServerInput{
			LoadBalancerName: new(s.balancerName()), InstancePort: &port.NodePort, PolicyNames: []string{policy},
		})
		require.NoError(c.T, err)
	}
}

func (c Controller) setTLSPolicy(client *elb.Client, s service) {
	reference := s.text("ssl-negotiation-policy")
	if reference == "" {
		return
	}
	policy := "k8s-SSLNegotiationPolicy-" + reference
	c.createPolicy(client, s, policy, "SSLNegotiationPolicyType", "Reference-Security-Policy", reference)
	for _, port := range s.Spec.Ports {
		if s.terminatesTLS(port) {
			_, err := client.SetLoadBalancerPoliciesOfListener(context.Background(), &elb.SetLoadBalancerPoliciesOfListenerInput{
				LoadBalancerName: new(s.balancerName()), LoadBalancerPort: port.Port, PolicyNames: []string{policy},
			})
			require.NoError(c.T, err)
		}
	}
}

func (c Controller) createPolicy(client *elb.Client, s service, name, kind, attribute, value string) {
	_, err := client.CreateLoadBalancerPolicy(context.Background(), &elb.CreateLoadBalancerPolicyInput{
		LoadBalancerName: new(s.balancerName()), PolicyName: &name, PolicyTypeName: &kind,
		PolicyAttributes: []types.PolicyAttribute{{AttributeName: &attribute, AttributeValue: &value}},
	})
	require.NoError(c.T, err)
}
