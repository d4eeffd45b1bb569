package main

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

var networkBeliefs = []belief{
	{"Creating an NLB again with other tags works, and does not change its tags.", func(t *trial) {
		input := t.networkInput()
		arn := must(t.network.CreateLoadBalancer(t.ctx, input)).LoadBalancers[0].LoadBalancerArn
		input.Tags = t.networkTags(markTag)
		t.expect("the repeat", success, answer(t.network.CreateLoadBalancer(t.ctx, input)))
		t.outwaitLag()
		t.expect("tags", 1, t.tagCount(arn))
	}},
	{"Creating a target group again with other tags works, and does not change its tags.", func(t *trial) {
		input := t.targetGroupInput()
		arn := must(t.network.CreateTargetGroup(t.ctx, input)).TargetGroups[0].TargetGroupArn
		input.Tags = t.networkTags(markTag)
		t.expect("the repeat", success, answer(t.network.CreateTargetGroup(t.ctx, input)))
		t.outwaitLag()
		t.expect("tags", 1, t.tagCount(arn))
	}},
	{"Reading the tags of target groups fails whole if one is missing.", func(t *trial) {
		kept, gone := t.newTargetGroup(), t.newTargetGroup()
		t.outwaitLag()
		must(t.network.DeleteTargetGroup(t.ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: gone}))
		t.outwaitLag()
		input := &elbv2.DescribeTagsInput{ResourceArns: []string{*kept, *gone}}
		t.expect("the read", "TargetGroupNotFound", answer(t.network.DescribeTags(t.ctx, input)))
	}},
	{"An NLB takes five security groups, and not six.", func(t *trial) {
		var groups []string
		for range 6 {
			groups = append(groups, t.newGroup())
		}
		input := &elbv2.SetSecurityGroupsInput{LoadBalancerArn: t.newActiveNetwork(groups[0]), SecurityGroups: groups[:5]}
		t.expect("five", success, answer(t.network.SetSecurityGroups(t.ctx, input)))
		input.SecurityGroups = groups
		t.expect("six are refused", true, answer(t.network.SetSecurityGroups(t.ctx, input)) != success)
	}},
	{"An NLB's exemption for PrivateLink traffic can be set with its groups, and survives a later change of them.", func(t *trial) {
		const off = types.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnumOff
		arn := t.newActiveNetwork(t.newGroup())
		setGroups := func(enforcement types.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnum) (afterwards string) {
			must(t.network.SetSecurityGroups(t.ctx, &elbv2.SetSecurityGroupsInput{
				LoadBalancerArn: arn, SecurityGroups: []string{t.newGroup()}, EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: enforcement,
			}))
			t.outwaitLag()
			return aws.ToString(t.readNetwork(arn).EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic)
		}
		t.expect("enforcement after a request that turns it off", off, setGroups(off))
		t.expect("enforcement after a request that leaves it out", off, setGroups(""))
	}},
	{"An NLB takes a listener and attributes while it is being provisioned.", func(t *trial) {
		targetGroup, arn := t.newTargetGroup(), t.newNetwork()
		t.expect("the listener", success, answer(t.network.CreateListener(t.ctx, t.listenerInput(arn, targetGroup))))
		t.expect("the attribute", success, answer(t.network.ModifyLoadBalancerAttributes(t.ctx, &elbv2.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: arn, Attributes: []types.LoadBalancerAttribute{{Key: new(crossZone), Value: new("true")}},
		})))
	}},
	{"An NLB that has just been given another subnet reads as being provisioned.", func(t *trial) {
		arn := t.newActiveNetwork()
		must(t.network.SetSubnets(t.ctx, &elbv2.SetSubnetsInput{
			LoadBalancerArn: arn, SubnetMappings: []types.SubnetMapping{{SubnetId: &t.subnet}, {SubnetId: &t.otherZoneSubnet}},
		}))
		t.expect("the state", types.LoadBalancerStateEnumProvisioning, t.readNetwork(arn).State.Code)
	}},
	{"A new NLB has the attributes that the controller takes for granted.", func(t *trial) {
		got := map[string]string{}
		for _, a := range must(t.network.DescribeLoadBalancerAttributes(t.ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: t.newNetwork()})).Attributes {
			got[*a.Key] = aws.ToString(a.Value)
		}
		for key, want := range networkDefaults {
			t.expect(key, want, got[key])
		}
	}},
	{"A new target group has the attributes that the controller takes for granted.", func(t *trial) {
		got := map[string]string{}
		for _, a := range must(t.network.DescribeTargetGroupAttributes(t.ctx, &elbv2.DescribeTargetGroupAttributesInput{TargetGroupArn: t.newTargetGroup()})).Attributes {
			got[*a.Key] = aws.ToString(a.Value)
		}
		for key, want := range targetGroupDefaults {
			t.expect(key, want, got[key])
		}
	}},
	{"A health check goes from TCP to HTTP with a path and a matcher, and back without them.", func(t *trial) {
		arn := t.newTargetGroup()
		t.expect("to HTTP", success, answer(t.network.ModifyTargetGroup(t.ctx, &elbv2.ModifyTargetGroupInput{
			TargetGroupArn: arn, HealthCheckProtocol: types.ProtocolEnumHttp, HealthCheckPath: new("/healthz"), Matcher: &types.Matcher{HttpCode: new("200-399")},
		})))
		t.expect("back to TCP", success, answer(t.network.ModifyTargetGroup(t.ctx, &elbv2.ModifyTargetGroupInput{
			TargetGroupArn: arn, HealthCheckProtocol: types.ProtocolEnumTcp,
		})))
	}},
	{"A listener's default certificate cannot be removed.", func(t *trial) {
		if t.certificate == "" {
			t.skip("it needs CERTIFICATE")
		}
		input := t.listenerInput(t.newActiveNetwork(), t.newTargetGroup())
		input.Protocol, input.Certificates = types.ProtocolEnumTls, []types.Certificate{{CertificateArn: &t.certificate}}
		listener := must(t.network.CreateListener(t.ctx, input)).Listeners[0].ListenerArn
		t.expect("removing it", "OperationNotPermitted", answer(t.network.RemoveListenerCertificates(t.ctx, &elbv2.RemoveListenerCertificatesInput{
			ListenerArn: listener, Certificates: input.Certificates,
		})))
	}},
}

const crossZone = "load_balancing.cross_zone.enabled"

// A test keeps these equal to the controller's.
var (
	networkDefaults = map[string]string{
		crossZone: "false", "deletion_protection.enabled": "false", "zonal_shift.config.enabled": "false",
		"access_logs.s3.enabled": "false", "access_logs.s3.bucket": "", "access_logs.s3.prefix": "",
		"dns_record.client_routing_policy": "any_availability_zone",
	}
	targetGroupDefaults = map[string]string{
		crossZone: "use_load_balancer_configuration", "preserve_client_ip.enabled": "true", "proxy_protocol_v2.enabled": "false",
		"stickiness.enabled": "false", "stickiness.type": "source_ip", "deregistration_delay.timeout_seconds": "300",
	}
)

func (t *trial) readNetwork(arn *string) types.LoadBalancer {
	return must(t.network.DescribeLoadBalancers(t.ctx, &elbv2.DescribeLoadBalancersInput{LoadBalancerArns: []string{*arn}})).LoadBalancers[0]
}

func (t *trial) tagCount(arn *string) int {
	return len(must(t.network.DescribeTags(t.ctx, &elbv2.DescribeTagsInput{ResourceArns: []string{*arn}})).TagDescriptions[0].Tags)
}
