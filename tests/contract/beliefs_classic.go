package main

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

var classicBeliefs = []belief{
	{"Reading the tags of Classic balancers fails whole if one is missing.", func(t *trial) {
		input := &elb.DescribeTagsInput{LoadBalancerNames: []string{*t.newClassic(), *t.newName()}}
		t.expect("the read", "LoadBalancerNotFound", answer(t.classic.DescribeTags(t.ctx, input)))
	}},
	{"The policy of an instance port outlives the port's listener.", func(t *trial) {
		name := t.newClassic()
		t.enableProxyProtocol(name)
		must(t.classic.DeleteLoadBalancerListeners(t.ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: name, LoadBalancerPorts: []int32{80}}))
		t.outwaitLag()
		t.expect("policies", 1, t.backendPolicies(name))
	}},
	{"A new Classic balancer has no cross-zone balancing, logs or draining, and an idle timeout of 60 seconds.", func(t *trial) {
		input := &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: t.newClassic()}
		attributes := must(t.classic.DescribeLoadBalancerAttributes(t.ctx, input)).LoadBalancerAttributes
		t.expect("cross-zone balancing", false, attributes.CrossZoneLoadBalancing.Enabled)
		t.expect("access logs", false, attributes.AccessLog.Enabled)
		t.expect("draining", false, attributes.ConnectionDraining.Enabled)
		t.expect("the draining timeout", 300, aws.ToInt32(attributes.ConnectionDraining.Timeout))
		t.expect("the idle timeout", 60, aws.ToInt32(attributes.ConnectionSettings.IdleTimeout))
	}},
	{"Changing one attribute of a Classic balancer leaves the others.", func(t *trial) {
		name := t.newClassic()
		for _, change := range []types.LoadBalancerAttributes{
			{CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{Enabled: true}},
			{ConnectionSettings: &types.ConnectionSettings{IdleTimeout: aws.Int32(90)}},
		} {
			must(t.classic.ModifyLoadBalancerAttributes(t.ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerName: name, LoadBalancerAttributes: &change}))
		}
		t.eventually("both changes show", true, func() any {
			now := must(t.classic.DescribeLoadBalancerAttributes(t.ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: name})).LoadBalancerAttributes
			return now.CrossZoneLoadBalancing.Enabled && *now.ConnectionSettings.IdleTimeout == 90
		})
	}},
}

// enableProxyProtocol sets a policy on the instance port of the listener on port 80.
func (t *trial) enableProxyProtocol(balancer *string) {
	const policy = "proxy"
	must(t.classic.CreateLoadBalancerPolicy(t.ctx, &elb.CreateLoadBalancerPolicyInput{
		LoadBalancerName: balancer, PolicyName: new(policy), PolicyTypeName: new("ProxyProtocolPolicyType"),
		PolicyAttributes: []types.PolicyAttribute{{AttributeName: new("ProxyProtocol"), AttributeValue: new("true")}},
	}))
	must(t.classic.SetLoadBalancerPoliciesForBackendServer(t.ctx, &elb.SetLoadBalancerPoliciesForBackendServerInput{
		LoadBalancerName: balancer, InstancePort: classicListener(80).InstancePort, PolicyNames: []string{policy},
	}))
}

func (t *trial) backendPolicies(balancer *string) (count int) {
	reply := must(t.classic.DescribeLoadBalancers(t.ctx, &elb.DescribeLoadBalancersInput{LoadBalancerNames: []string{*balancer}}))
	for _, port := range reply.LoadBalancerDescriptions[0].BackendServerDescriptions {
		count += len(port.PolicyNames)
	}
	return count
}
