package plan

import (
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// diffClientRules covers the balancer's own group. It opens no port that stays with somebody else's listener.
func diffClientRules(want desired.Balancer, have actual.State, conflicts []conflict) (changes []Change) {
	if !want.Attaches(sg.OwnGroup) {
		return nil
	}
	on := OnGroup(have.Firewall, want.OwnGroup)
	var rules []sg.Rule
	for _, rule := range want.ClientRules {
		if opensConflict(rule, conflicts) {
			rules = append(rules, partsAdmitted(rule, want, have)...)
		} else {
			rules = append(rules, rule)
		}
	}
	missing, extra := sg.Diff(model.Distinct(rules), have.Firewall.Rules(on.ID))
	for _, rule := range missing {
		changes = append(changes, ours(Access, on, GrantRule{Rule: rule}))
	}
	for _, rule := range extra {
		changes = append(changes, Change{Op: RevokeRule{Rule: rule}, On: on, Owner: rule.Owner, Cause: Access})
	}
	return changes
}

// partsAdmitted returns as much of a rule as our groups admit already, so that those clients outlast a narrowing or a swap.
func partsAdmitted(asked sg.Rule, want desired.Balancer, have actual.State) (parts []sg.Rule) {
	groups := model.Where(have.Balancer.Groups, func(id string) bool { return have.OwnerOfAttachment(id) == sg.Ours })
	for _, live := range have.Firewall.RulesIn(append(groups, want.OwnGroup)) {
		part := asked
		part.Source = live.Source
		switch {
		case live.Covers(asked):
			return []sg.Rule{asked}
		case live.Covers(part) && asked.Covers(part):
			parts = append(parts, part)
		}
	}
	return parts
}

func opensConflict(rule sg.Rule, conflicts []conflict) bool {
	return !model.IsICMP(rule) && hasConflict(conflicts, rule.From)
}

// diffDescriptions is for a rollback. kubernetes/cloud-provider-aws revokes an NLB's node rule
// only if the description is its own, and takes a client rule that has any for a different rule.
func diffDescriptions(want desired.Balancer, have actual.State) (changes []Change) {
	if !want.ForRollback {
		return nil
	}
	describe := func(rule *sg.LiveRule, description string) {
		if rule.IsOurs() && rule.Description != description {
			changes = append(changes, ours(Bookkeeping, OnGroup(have.Firewall, rule.GroupID), DescribeRule{rule, description}))
		}
	}
	for _, rule := range have.Firewall.Rules(want.OwnGroup) {
		if slices.Contains(want.ClientRules, rule.Rule) {
			describe(rule, "")
		}
	}
	for _, rule := range have.Firewall.NodeRules() {
		description, needed := want.Descriptions[rule.Rule]
		if needed && !want.Config.DisableSecurityGroupIngress && !describedForSharer(rule, want, have) {
			describe(rule, description)
		}
	}
	return changes
}

// describedForSharer reports whether a health rule bears the name of another NLB that relies on it too.
func describedForSharer(rule *sg.LiveRule, want desired.Balancer, have actual.State) bool {
	name, forHealth := strings.CutPrefix(rule.Description, model.CloudProviderAWSHealthPrefix)
	return forHealth && name != want.BalancerName() && slices.ContainsFunc(have.Neighbours, func(b *model.Balancer) bool {
		return b.Name == name && record.Of(b.Tags).ReliesOn(rule.Rule)
	})
}
