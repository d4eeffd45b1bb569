package cloudprovideraws

import (
	"context"
	"slices"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// Reconcile brings a live load balancer in line with its Service, whoever made it: groups, rules, the ports of
// listeners, attributes and new targets. It leaves subnets, health checks and TLS settings as they are.
func (c Controller) Reconcile(object *v1.Service) {
	s := service{object, c.T}
	b, exists := c.Sim.Balancer(s.balancerName())
	require.True(c.T, exists, "%s has no load balancer", s.Name)
	if b.Kind == awssim.Classic {
		c.reconcileClassic(s, b)
	} else {
		c.reconcileNetwork(s, b)
	}
}

func (c Controller) must(_ any, err error) { require.NoError(c.T, err) }

func (c Controller) reconcileClassic(s service, b awssim.Balancer) {
	ctx, client, groups := context.Background(), elb.NewFromConfig(c.Sim.OperatorConfig()), c.classicGroups(s)
	c.must(client.ApplySecurityGroupsToLoadBalancer(ctx, &elb.ApplySecurityGroupsToLoadBalancerInput{LoadBalancerName: &b.Name, SecurityGroups: groups}))
	c.dropDetached(b.Groups, groups)

	missing := slices.Clone(s.Spec.Ports)
	for _, l := range b.Listeners {
		if !take(&missing, l.Port, l.InstancePort) {
			c.must(client.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: &b.Name, LoadBalancerPorts: []int32{l.Port}}))
		}
	}
	for _, port := range missing {
		c.must(client.CreateLoadBalancerListeners(ctx, &elb.CreateLoadBalancerListenersInput{
			LoadBalancerName: &b.Name, Listeners: []types.Listener{classicListener(s, port)},
		}))
	}
	c.must(client.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerName: &b.Name, LoadBalancerAttributes: classicAttributes(s)}))
	c.admitClassic(groups[0])
	for _, worker := range c.workers() {
		c.must(client.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
			LoadBalancerName: &b.Name, Instances: []types.Instance{{InstanceId: &worker.ID}},
		}))
	}
}

func (c Controller) reconcileNetwork(s service, b awssim.Balancer) {
	ctx, client := context.Background(), elbv2.NewFromConfig(c.Sim.OperatorConfig())
	if len(b.Groups) > 0 && c.ManagedNLBGroups {
		groups := c.networkGroups(s)
		c.must(client.SetSecurityGroups(ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: &b.ARN, SecurityGroups: groups}))
		c.dropDetached(b.Groups, groups)
	}

	missing := slices.Clone(s.Spec.Ports)
	for _, l := range b.Listeners {
		group, _ := c.Sim.TargetGroup(l.TargetGroup)
		if !take(&missing, l.Port, group.Port) {
			c.must(client.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &l.ARN}))
			c.must(client.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &group.ARN}))
			continue
		}
		for _, worker := range c.workers() {
			c.must(client.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{
				TargetGroupArn: &group.ARN, Targets: []elbv2types.TargetDescription{{Id: &worker.ID, Port: &group.Port}},
			}))
		}
	}
	for _, port := range missing {
		c.addListener(client, s, port, &b.ARN)
	}
	c.must(client.ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &b.ARN, Attributes: networkAttributes(s)}))
	c.admitNetwork(s)
}

// take removes from a list the port that a listener serves, and reports whether there was one.
func take(ports *[]v1.ServicePort, port, nodePort int32) bool {
	before := len(*ports)
	*ports = slices.DeleteFunc(*ports, func(p v1.ServicePort) bool { return p.Port == port && p.NodePort == nodePort })
	return len(*ports) < before
}

// dropDetached revokes every rule of a cluster-tagged group that names a detached group, whoever else relies on it.
func (c Controller) dropDetached(before, after []string) {
	for _, id := range before {
		if slices.Contains(after, id) {
			continue
		}
		for _, group := range c.taggedGroups() {
			c.revoke(group, func(r awssim.Rule) bool { return r.Peer == id })
		}
		if slices.Contains(c.taggedGroups(), id) {
			_ = c.Sim.DeleteGroup(id) // it stays while another load balancer has it
		}
	}
}

func (c Controller) taggedGroups() (ids []string) {
	for _, group := range c.Sim.Groups() {
		if c.clusterTagged(group.Tags) {
			ids = append(ids, group.ID)
		}
	}
	return ids
}
