package binding

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

var errUnbound = errors.New("the Service has only just stopped supplying target groups")

// check holds a Service unless it can use every group that it names.
func check(asked *spec.Spec, have actual.State) error {
	if !asked.Bound && len(have.Bindings) == 0 { // the collector was unbinding an earlier Service of its name
		return errUnbound
	}
	if !asked.Bound {
		return model.Hold(model.ImmutableSetting, "annotation aws-load-balancer-target-groups is gone, and the Service still supplies target group %s; "+
			"put the annotation back, or delete and recreate the Service to get a load balancer from the controller", have.Bindings[0].Name)
	}
	named := model.Where(have.Bindings, func(b actual.Binding) bool { return b.Asked.Port != 0 })
	for _, b := range named {
		if err := checkBinding(b, asked, have.Cluster); err != nil {
			return err
		}
		if first := named[0]; b.Balancer.ARN != first.Balancer.ARN {
			return model.Hold(model.InvalidTargetGroup, "target group %s is on load balancer %s, and %s is on another, %s; "+
				"a Service has one address, so name target groups of one load balancer", first.Name, first.Balancer.Name, b.Name, b.Balancer.Name)
		}
	}
	if len(named) == 0 { // the annotation is invalid
		return nil
	}
	return limits.JudgeBound(asked, named[0].Balancer, have).Hold()
}

func checkBinding(b actual.Binding, asked *spec.Spec, id cluster.Identity) error {
	switch g := b.Group; {
	case g == nil:
		return model.Hold(model.InvalidTargetGroup, "target group %s does not exist in region %s; give the ARN or name of one that does", b.Asked.Group, id.Region)
	case g.OtherVPC != "":
		return model.Hold(model.InvalidTargetGroup, "target group %s is in another VPC, %s, and the cluster is in %s; name a target group in the cluster's VPC", b.Name, g.OtherVPC, id.VPC)
	case id.Owns(g.Tags):
		return model.Hold(model.InvalidTargetGroup, "target group %s was made by the controller, which may edit or delete it; name one of your own", b.Name)
	case !actual.Accepts(id, g, asked.Service) && g.Tags[id.AcceptTag()] != "": // the value may name another tenant's Service, so it is not shown
		return model.Hold(model.TargetGroupNeedsConsent, "target group %s does not have the tag %s=%s, but that key with another value, so nothing is written to it; "+
			"if another Service uses that target group, name a different one, and otherwise ask its owner to correct the value", b.Name, id.AcceptTag(), asked.ServiceName())
	case !actual.Accepts(id, g, asked.Service):
		return model.Hold(model.TargetGroupNeedsConsent, "target group %s does not have the tag %s=%s, so nothing is written to it; "+
			"ask the target group's owner to set that tag", b.Name, id.AcceptTag(), asked.ServiceName())
	}
	if err := checkGroup(b.Group, b.Asked.Port, asked); err != nil {
		return &model.HoldError{Reason: model.InvalidTargetGroup, Err: err}
	}
	if b.Balancer == nil {
		return model.Hold(model.InvalidTargetGroup, "no load balancer uses target group %s, so there is no address to publish; have a listener forward to it", b.Name)
	}
	return nil
}

// carriers are the protocols of target groups that can carry each of a Service's.
var carriers = map[v1.Protocol][]model.Protocol{
	v1.ProtocolTCP: {model.TCP, model.TLS, model.TCPUDP, model.HTTP, model.HTTPS},
	v1.ProtocolUDP: {model.UDP, model.TCPUDP},
}

// checkGroup says why a group cannot serve a port, which the Service may have for both TCP and UDP.
func checkGroup(g *model.TargetGroup, number int32, asked *spec.Spec) error {
	if g.OtherType != "" {
		return fmt.Errorf("target group %s has the target type %s (accepted: instance, ip)", g.Name, g.OtherType)
	}
	first := asked.Port(number)
	for _, port := range model.Where(asked.Service.Spec.Ports, func(p v1.ServicePort) bool { return p.Port == number }) {
		switch {
		case !slices.Contains(carriers[port.Protocol], g.Protocol):
			return fmt.Errorf("target group %s has the protocol %s, which cannot carry the Service's %s port %d; name a target group with a matching protocol", g.Name, g.Protocol, port.Protocol, number)
		case g.OfPods && port.TargetPort != first.TargetPort:
			return fmt.Errorf("port %d is TCP and UDP, which target group %s serves only from one port of a pod; give both the same targetPort", number, g.Name)
		case !g.OfPods && port.NodePort == 0:
			return fmt.Errorf("target group %s takes instances, and port %d has no node port; set spec.allocateLoadBalancerNodePorts to true", g.Name, number)
		case !g.OfPods && port.NodePort != first.NodePort:
			return fmt.Errorf("port %d is TCP and UDP, which target group %s serves only from one node port; give both the same nodePort", number, g.Name)
		}
	}
	return nil
}
