package cloudprovideraws

import (
	"context"
	"errors"
	"slices"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// Delete removes a Service's load balancer, and then its finalizer. An error is a group that cannot be deleted:
// kubernetes/cloud-provider-aws blocks its worker on that for ten minutes, and then leaks the group.
func (c Controller) Delete(object *v1.Service) error {
	s := service{object, c.T}
	b, _ := c.Sim.Balancer(s.balancerName())
	if b.Kind == awssim.Classic {
		c.deleteClassic(s, b)
	} else {
		c.deleteNetwork(b)
	}

	var err error
	named := slices.Concat(s.list("security-groups"), s.list("extra-security-groups"), []string{c.ElbSecurityGroup})
	for _, id := range b.Groups {
		if slices.Contains(c.taggedGroups(), id) && !slices.Contains(named, id) {
			err = errors.Join(err, c.Sim.DeleteGroup(id))
		}
	}
	if err == nil {
		object.Status.LoadBalancer = v1.LoadBalancerStatus{}
		object.Finalizers = slices.DeleteFunc(object.Finalizers, func(name string) bool { return name == finalizer })
	}
	return err
}

// deleteClassic revokes just the rule that it would have made, so a narrower one stays.
func (c Controller) deleteClassic(s service, b awssim.Balancer) {
	primary := awssim.AllTraffic(c.classicGroups(s)[0])
	for _, group := range c.taggedGroups() {
		c.revoke(group, func(r awssim.Rule) bool { return !c.DisableSecurityGroupIngress && r.String() == primary.String() })
	}
	c.Sim.DeleteBalancer(b.Name)
}

func (c Controller) deleteNetwork(b awssim.Balancer) {
	client := elbv2.NewFromConfig(c.Sim.OperatorConfig())
	c.must(client.DeleteLoadBalancer(context.Background(), &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &b.ARN}))
	for _, l := range b.Listeners {
		c.must(client.DeleteTargetGroup(context.Background(), &elbv2.DeleteTargetGroupInput{TargetGroupArn: &l.TargetGroup}))
	}
	if c.DisableSecurityGroupIngress {
		return
	}
	for _, group := range c.taggedGroups() {
		c.setDescribed(group, healthPrefix+b.Name, nil)
		c.setDescribed(group, clientPrefix+b.Name, nil)
		c.setMTURules(group)
	}
}
