package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Node rules are shared, so a plan never revokes one that another balancer could need.
// It records those that its own relies on, and the collector revokes those that no record lists.

func diffNodeRules(want desired.Balancer, after actual.State, survey nodeSurvey) (changes []Change) {
	if survey.skipped {
		return nil
	}
	granted := sets.New[string]()
	for _, need := range survey.missing {
		if key := need.groupID + record.RuleFact(need.Rule); !granted.Has(key) {
			granted.Insert(key)
			grant := nodeGrant(need.Rule, want)
			grant.Covered = need.covered
			changes = append(changes, ours(Access, OnGroup(after.Firewall, need.groupID), grant))
		}
	}
	for _, release := range diffReleases(want, after) {
		// While a group has no room for the new rules, the old ones carry the traffic.
		if len(survey.full) == 0 || release.Cause != NodeAccess || release.Op.(ReleaseNodeRule).Rule == nil {
			changes = append(changes, release)
		}
	}
	return changes
}

func nodeGrant(rule sg.Rule, want desired.Balancer) GrantRule {
	description, given := want.Descriptions[rule]
	switch {
	case given:
	case rule.Source.Group == "":
		description = model.NodeRuleDescription + " of " + want.BalancerName()
	default:
		description = model.NodeRuleDescription
	}
	return GrantRule{Rule: rule, Description: description, OnNodes: true}
}

func diffReleases(want desired.Balancer, after actual.State) (changes []Change) {
	on := Resource{Type: SecurityGroup, Label: "node security groups"}
	needed := neededDigests(want)
	unseen := sets.New(after.Record.Values(record.NodeRules)...).Delete(record.None)
	for _, rule := range after.ReliedOn() {
		digest := record.RuleDigest(rule.Rule)
		unseen.Delete(digest)
		cause := NodeAccess
		if sourceDetached(rule, after) {
			cause = Unused
		} else if want.AdmitsClients(rule.Rule) && after.NodePortOwners[rule.From] != nil {
			cause = Exposure
		}
		if !needed.Has(digest) {
			changes = append(changes, ours(cause, on, ReleaseNodeRule{digest, rule}))
		}
	}

	cause := NodeAccess
	if len(unseen) > len(want.NodeNeeds)+model.DefaultRuleQuota {
		cause = Unused // more than a group holds, so they were revoked by hand
	} else if want.Layout.KeepNodeRules {
		return changes
	}
	for _, digest := range sets.List(unseen.Difference(needed)) {
		changes = append(changes, ours(cause, on, ReleaseNodeRule{Digest: digest}))
	}
	return changes
}

func sourceDetached(rule *sg.LiveRule, after actual.State) bool {
	return rule.Source.Group != "" && !slices.Contains(after.Balancer.Groups, string(rule.Source.Group))
}

func neededDigests(want desired.Balancer) sets.Set[string] {
	return digestsOf(model.Where(want.NodeNeeds, func(need sg.NodeNeed) bool { return !need.Manual }))
}

func digestsOf(needs []sg.NodeNeed) sets.Set[string] {
	digests := sets.New[string]()
	for _, need := range needs {
		digests.Insert(record.RuleDigest(need.Rule))
	}
	return digests
}

// reliedOnAfter returns the record's list of node rules once the changes are made.
func reliedOnAfter(d draft) []string {
	digests := sets.New(d.have.Record.Values(record.NodeRules)...).Delete(record.None)
	for _, release := range OpsOf[ReleaseNodeRule](d.allowed.changes) {
		digests.Delete(release.Digest)
	}
	if digests = digests.Union(neededDigests(d.want)); len(digests) == 0 {
		return []string{record.None}
	}
	return sets.List(digests)
}

func usesOf(want desired.Balancer, survey nodeSurvey) Uses {
	uses := Uses{Backend: want.Attaches(sg.BackendGroup)}
	if uses.Backend {
		uses.Groups = []string{want.BackendGroup}
	}
	if !survey.skipped {
		uses.NodeRules = neededDigests(want)
		for _, pool := range want.Demands {
			uses.Groups = append(uses.Groups, pool.Groups...)
		}
	}
	return uses
}

// releases also counts the rules of a retained load balancer's earlier Service, and a rule on the Service's node ports that no record ever listed.
func releases(d draft, survey nodeSurvey, next record.Record) bool {
	stray := func(r *sg.LiveRule) bool { return OpensPortOf(d.want.Spec, r) && !next.ReliesOn(r.Rule) }
	letsGo := func(c Change) bool { return Is[DetachGroup](c) || Is[ReleaseNodeRule](c) || c.Cause == Retention }
	return slices.ContainsFunc(d.allowed.changes, letsGo) || !survey.skipped && slices.ContainsFunc(d.have.Firewall.NodeRules(), stray)
}

// OpensPortOf reports whether a node rule opens one of a Service's node ports to addresses, or did so when it was made.
// It may be left from an earlier layout, or from the Service that had the port before.
func OpensPortOf(asked *spec.Spec, rule *sg.LiveRule) bool {
	return model.OpensOnePort(rule.Rule) && (asked.HasNodePort(rule.From) || strings.HasSuffix(rule.Description, asked.BalancerName()))
}
