package adoption

import (
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func (a adoption) adoptRules(rules []*sg.LiveRule, serviceUID string) (changes []plan.Change) {
	for _, rule := range rules {
		if !rule.IsOurs() {
			changes = append(changes, change(plan.OnGroup(a.have.Firewall, rule.GroupID), plan.AdoptRule{Rule: rule, ServiceUID: serviceUID}))
		}
	}
	return changes
}

func (a adoption) theirClientRules() []sg.Rule {
	layout, _ := sg.Managed{}.Layout(sg.Request{Ports: a.theirs.Ports, Sources: a.theirs.Sources, PathMTUDiscovery: true})
	return layout.ClientRules
}

// clientRules returns those of the balancer's group that cloud-provider-aws would have made.
func (a adoption) clientRules() []*sg.LiveRule {
	// In a group that was ours all along, an untagged rule is the user's.
	if a.have.OwnGroup == nil || a.have.Standing == actual.OwnerTagLost {
		return nil
	}
	theirs := a.theirClientRules()
	return model.Where(a.have.Firewall.Rules(a.have.OwnGroup.ID), func(r *sg.LiveRule) bool {
		handMadeSince := a.have.Standing == actual.Owned && r.Description != ""
		return slices.Contains(theirs, r.Rule) && !handMadeSince
	})
}

// nodeRules returns those that cloud-provider-aws made for the balancer, whether an earlier try has tagged them or not.
func (a adoption) nodeRules() (rules []*sg.LiveRule) {
	for _, group := range nodeSecurityGroupCandidates(a.asked, a.have) {
		inGroup := a.have.Firewall.Rules(group.ID)
		if a.have.Balancer.Kind == model.Network {
			rules = append(rules, a.networkNodeRules(inGroup)...)
			continue
		}
		forNodes := a.have.Fleet.NodeSecurityGroups.Has(group.ID) || a.have.Cluster.Tagged(group.Tags) // a pool can be scaled to zero
		if forNodes && a.have.OwnGroup != nil {
			rules = append(rules, model.Where(inGroup, func(r *sg.LiveRule) bool {
				return r.Protocol == sg.AllProtocols && string(r.Source.Group) == a.have.OwnGroup.ID
			})...)
		}
	}
	if a.have.Standing == actual.OwnerTagLost { // they were adopted long ago, so an untagged one is the user's
		return model.Where(rules, (*sg.LiveRule).IsOurs)
	}
	return rules
}

func nodeSecurityGroupCandidates(asked *spec.Spec, have actual.State) []*model.Group {
	if asked.Config.DisableSecurityGroupIngress {
		return nil
	}
	named := have.Firewall.IDsOf(asked.NamedGroups())
	return model.Where(have.Firewall.Groups(), func(g *model.Group) bool { return !g.IsOurs() && g != have.OwnGroup && !slices.Contains(named, g.ID) })
}

// networkNodeRules goes by descriptions. ICMP rules name no NLB, and are this one's if their source is.
func (a adoption) networkNodeRules(inGroup []*sg.LiveRule) []*sg.LiveRule {
	name := a.have.Balancer.Name
	forClients := model.Where(inGroup, func(r *sg.LiveRule) bool { return r.Description == model.CloudProviderAWSClientPrefix+name })
	return model.Where(inGroup, func(r *sg.LiveRule) bool {
		if r.Description != model.CloudProviderAWSPathMTU {
			return slices.Contains(forClients, r) || r.Description == model.CloudProviderAWSHealthPrefix+name
		}
		sameSource := func(client *sg.LiveRule) bool { return client.Source == r.Source }
		return slices.ContainsFunc(forClients, sameSource) || slices.Contains(a.theirClientRules(), r.Rule)
	})
}

// Findings point out, for an adopted state, cloud-provider-aws's node rules that cannot be told from hand-made ones.
func Findings(asked *spec.Spec, have actual.State) (findings []model.Finding) {
	if have.Standing != actual.Adopting && !have.Returning() || have.FromLBC() {
		return nil
	}
	named := have.Firewall.IDsOf(asked.NamedGroups())
	for _, group := range nodeSecurityGroupCandidates(asked, have) {
		for _, rule := range have.Firewall.Rules(group.ID) {
			if have.Fleet.NodeSecurityGroups.Has(group.ID) && !rule.IsOurs() && rule.Protocol == sg.AllProtocols && slices.Contains(named, string(rule.Source.Group)) {
				findings = append(findings, model.Note.Finding(model.Adopted, "Node rule %s of security group %s names one of your security groups, so the controller cannot "+
					"tell it from a hand-made rule, and leaves it. The controller adds its own rule for the node ports, so you can revoke the old one", rule, group.ID))
			}
		}
	}
	return findings
}
