package desired

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// With PrepareRollback, a Service gets the groups and rules of kubernetes/cloud-provider-aws.
// They keep our tags, so they are narrowed, shared and cleaned up like any others.

// forRollback turns a layout into cloud-provider-aws's. The client rules are the same already.
func forRollback(a Access, want Balancer) Access {
	a.ForRollback, a.Descriptions = true, map[sg.Rule]string{}
	a.Because += ", with the security groups and rules of kubernetes/cloud-provider-aws for PrepareRollback"
	a.Layout.Attach = model.Where(a.Layout.Attach, func(g sg.Group) bool { return g != sg.BackendGroup })
	a.Layout.NodeNeeds = nil
	need := func(rule sg.Rule, description string) {
		if _, repeat := a.Descriptions[a.Concrete(rule)]; !repeat {
			a.Layout.NodeNeeds = append(a.Layout.NodeNeeds, sg.NodeNeed{Rule: rule})
			a.Descriptions[a.Concrete(rule)] = description
		}
	}
	if want.Kind == model.Classic {
		need(model.AllTrafficFrom(a.Layout.Attach[0]), "")
		return a
	}

	// An NLB's rules never name its groups.
	for _, port := range probedApart(want.Request()) {
		for _, subnet := range want.Ranges {
			need(model.PortRule(sg.TCP, port, sg.Source{CIDR: subnet}), model.CloudProviderAWSHealthPrefix+want.BalancerName())
		}
	}
	for _, client := range model.OrEveryone(want.Sources) {
		for _, port := range want.Ports {
			need(model.PortRule(port.Protocol, port.NodePort, client), model.CloudProviderAWSClientPrefix+want.BalancerName())
		}
		need(sg.Rule{Protocol: sg.ICMP, From: 3, To: 4, Source: client}, model.CloudProviderAWSPathMTU)
	}
	return a
}

// probedApart returns the health check ports, unless they are just the node ports, and those are open to everyone.
func probedApart(request sg.Request) []int32 {
	probed, open := sets.New[int32](), sets.New[int32]()
	for _, check := range request.HealthChecks {
		probed.Insert(check.Port)
	}
	unrestricted := slices.Equal(model.OrEveryone(request.Sources), []sg.Source{model.EveryoneIPv4})
	for _, port := range request.Ports {
		if port.Protocol == sg.TCP && unrestricted {
			open.Insert(port.NodePort)
		}
	}
	if probed.Equal(open) {
		return nil
	}
	return sets.List(probed)
}
