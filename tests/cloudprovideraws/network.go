package cloudprovideraws

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // It makes the names of target groups.
	"crypto/sha256"
	"strconv"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// network returns the DNS name.
func (c Controller) network(s service) string {
	client := elb.NewFromConfig(c.Sim.OperatorConfig())
	input := &elb.CreateLoadBalancerInput{
		Name: new(s.balancerName()), Type: types.LoadBalancerTypeEnumNetwork, Tags: c.networkTags(s),
		SubnetMappings: c.subnetMappings(s), SecurityGroups: c.networkGroups(s),
	}
	if s.internal() {
		input.Scheme = types.LoadBalancerSchemeEnumInternal
	}
	created, err := client.CreateLoadBalancer(context.Background(), input)
	require.NoError(c.T, err)
	balancer := created.LoadBalancers[0]

	for _, port := range s.Spec.Ports {
		c.addListener(client, s, port, balancer.LoadBalancerArn)
	}
	_, err = client.ModifyLoadBalancerAttributes(context.Background(), &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: balancer.LoadBalancerArn, Attributes: networkAttributes(s),
	})
	require.NoError(c.T, err)
	c.admitNetwork(s)
	return *balancer.DNSName
}

func (c Controller) networkTags(s service) []types.Tag {
	var tags []types.Tag
	for key, value := range c.balancerTags(s) {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return tags
}

// subnetMappings pairs addresses with the subnets in the order of their IDs, which is how the simulator lists them.
func (c Controller) subnetMappings(s service) []types.SubnetMapping {
	var mappings []types.SubnetMapping
	for _, subnet := range c.subnets(s) {
		mappings = append(mappings, types.SubnetMapping{SubnetId: &subnet})
	}
	for i, allocation := range s.list("eip-allocations") {
		mappings[i].AllocationId = &allocation
	}
	for i, address := range s.list("private-ipv4-addresses") {
		mappings[i].PrivateIPv4Address = &address
	}
	return mappings
}

// networkGroups ignores the annotation outside Managed mode.
func (c Controller) networkGroups(s service) []string {
	if !c.ManagedNLBGroups {
		return nil
	}
	if groups := s.list("security-groups"); len(groups) > 0 {
		return groups
	}
	name := hashedName(s, sha256.New(), cmp.Or(c.ClusterName, c.Cluster.ID), s.Name, s.Namespace, string(s.UID))
	return []string{c.managedGroup(s, name, "[k8s] Managed SecurityGroup for LoadBalancer")}
}

func networkAttributes(s service) []types.LoadBalancerAttribute {
	var attributes []types.LoadBalancerAttribute
	set := func(key, value string) {
		attributes = append(attributes, types.LoadBalancerAttribute{Key: &key, Value: &value})
	}
	set("load_balancing.cross_zone.enabled", strconv.FormatBool(s.enabled("cross-zone-load-balancing-enabled")))
	if s.enabled("access-log-enabled") {
		set("access_logs.s3.enabled", "true")
		set("access_logs.s3.bucket", s.text("access-log-s3-bucket-name"))
		set("access_logs.s3.prefix", s.text("access-log-s3-bucket-prefix"))
	}
	return attributes
}

func (c Controller) addListener(client *elb.Client, s service, port v1.ServicePort, balancer *string) {
	input := &elb.CreateListenerInput{LoadBalancerArn: balancer, Port: &port.Port, Protocol: types.ProtocolEnum(port.Protocol), Tags: c.networkTags(s)}
	backend := input.Protocol
	if s.terminatesTLS(port) {
		input.Protocol, input.SslPolicy = types.ProtocolEnumTls, optional(s.text("ssl-negotiation-policy"))
		input.Certificates = []types.Certificate{{CertificateArn: new(s.text("ssl-cert"))}}
		if s.text("backend-protocol") == "ssl" {
			backend = types.ProtocolEnumTls
		}
	}
	input.DefaultActions = []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: c.addTargetGroup(client, s, port, backend)}}
	_, err := client.CreateListener(context.Background(), input)
	require.NoError(c.T, err)
}

// addTargetGroup never sends the health check's timeout.
func (c Controller) addTargetGroup(client *elb.Client, s service, port v1.ServicePort, protocol types.ProtocolEnum) *string {
	ctx, check := context.Background(), c.networkHealthCheck(s)
	name := hashedName(s, sha1.New(), //nolint:gosec // See the import.
		c.Cluster.ID, s.Namespace, s.Name, decimal(port.Port), decimal(port.NodePort), string(protocol), "instance", check.Protocol, decimal(check.Interval))
	created, err := client.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &name, VpcId: &c.Cluster.VPC, Protocol: protocol, Port: &port.NodePort, TargetType: types.TargetTypeEnumInstance, Tags: c.networkTags(s),
		HealthCheckProtocol: types.ProtocolEnum(check.Protocol), HealthCheckPort: &check.Port, HealthCheckPath: optional(check.Path),
		HealthCheckIntervalSeconds: &check.Interval, HealthyThresholdCount: &check.Healthy, UnhealthyThresholdCount: &check.Unhealthy,
	})
	require.NoError(c.T, err)
	arn := created.TargetGroups[0].TargetGroupArn

	for _, key := range []string{"preserve_client_ip.enabled", "proxy_protocol_v2.enabled"} {
		if value, set := s.pairs("target-group-attributes")[key]; set {
			_, err = client.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
				TargetGroupArn: arn, Attributes: []types.TargetGroupAttribute{{Key: &key, Value: &value}},
			})
			require.NoError(c.T, err)
		}
	}
	for _, worker := range c.workers() {
		_, err = client.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: arn, Targets: []types.TargetDescription{{Id: &worker.ID, Port: &port.NodePort}}})
		require.NoError(c.T, err)
	}
	return arn
}

func (c Controller) networkHealthCheck(s service) awssim.HealthCheck {
	if s.local() {
		return s.healthCheck(awssim.HealthCheck{Protocol: "HTTP", Port: decimal(s.Spec.HealthCheckNodePort), Path: "/healthz", Interval: 10, Healthy: 2, Unhealthy: 2})
	}
	check := s.healthCheck(awssim.HealthCheck{Protocol: "TCP", Port: trafficPort, Interval: 30, Healthy: 3, Unhealthy: 3})
	if c.SharedProbe {
		check.Protocol, check.Port, check.Path = "HTTP", "10256", "/healthz"
	}
	return check
}
