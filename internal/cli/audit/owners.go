package audit

import (
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// makerOf goes by the tags of a load balancer or target group.
func (s *survey) makerOf(tags map[string]string) Owner {
	switch {
	case s.Identity.Owns(tags):
		return Controller
	case tags[cluster.OwnerTag] != "", s.Identity.TaggedForAnother(tags):
		return AnotherCluster
	case tags[model.LBCClusterTag] != "":
		return LBC
	case s.Identity.Tagged(tags) && tags[cluster.ServiceNameTag] != "":
		return CloudProviderAWS
	default:
		return UserOwned
	}
}

// ownerOfGroup needs a name or description too, since users tag their own groups for clusters.
func (s *survey) ownerOfGroup(g *model.Group) Owner {
	switch maker := s.makerOf(g.Tags); {
	case maker == Controller, maker == LBC:
		return maker
	case !g.Generated():
		return UserOwned
	case maker == AnotherCluster:
		return maker
	case s.Identity.Tagged(g.Tags) && !g.IsBackend():
		return CloudProviderAWS
	default:
		return UserOwned
	}
}

// ownerOfRule tells the other controllers' by their descriptions and groups, since they tag no rule.
func (s *survey) ownerOfRule(rule *sg.LiveRule) Owner {
	holder := s.ownerOfGroup(s.Firewall.Group(rule.GroupID))
	switch {
	case rule.IsOurs():
		return Controller
	case rule.Egress && holder != UserOwned && rule.Protocol == sg.AllProtocols && rule.Source.Everyone():
		return AWSDefault
	case rule.Egress:
		return Foreign
	case rule.Description == model.LBCRuleDescription:
		return LBC
	case s.isCloudProviderAWSNodeRule(rule):
		return CloudProviderAWS
	case (holder == CloudProviderAWS || holder == LBC) && rule.Description == "":
		return holder
	default:
		return Foreign
	}
}

func (s *survey) isCloudProviderAWSNodeRule(rule *sg.LiveRule) bool {
	if source := s.Firewall.Group(string(rule.Source.Group)); source != nil {
		return rule.Protocol == sg.AllProtocols && rule.Description == "" && s.ownerOfGroup(source) == CloudProviderAWS
	}
	return describedBalancer(rule) != "" || rule.Description == model.CloudProviderAWSPathMTU
}

// describedBalancer returns the name of the NLB that a rule is described for, if any.
func describedBalancer(rule *sg.LiveRule) string {
	for _, prefix := range []string{model.CloudProviderAWSClientPrefix, model.CloudProviderAWSHealthPrefix} {
		if name, described := strings.CutPrefix(rule.Description, prefix); described {
			return name
		}
	}
	return ""
}
