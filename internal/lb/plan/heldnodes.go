package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// AdmitToTargets gives every target of a held Service the rules that its live balancer needs.
// It goes by what the balancer has and relies on, since what the Service asks for is not in force.
func AdmitToTargets(h HeldService) (*Plan, error) {
	have := h.Have
	var demands []desired.Demand
	switch source := liveSourceGroup(h); {
	case slices.Equal(have.Record.Values(record.NodeRules), []string{record.None}) && !have.HasPodGroups(h.Asked):
	case record.KnownByAddress(have.Balancer):
		demands = append(sameForAll(have.Fleet.Pools, needsByAddress(h)), podDemandsByAddress(h)...)
	case source != "":
		demands = demandsOfSource(source, h)
	}
	for i, demand := range demands { // or the record would come to list them
		demands[i].Needs = model.Where(demand.Needs, func(need sg.NodeNeed) bool { return !limits.ForbidsGrant(h.Asked, need.Rule, have) })
	}
	d := h.draft(desired.Balancer{Spec: h.Asked, Ranges: have.Subnets.Ranges(have.Balancer.Subnets)})
	grants, _ := diffHeldGrants(demands, d.want, have)
	d.recordPodRules(demands)
	d.propose(grants)
	p := d.finishHeld()
	p.Uses = heldUses(demands)
	return p, nil
}

func sameForAll(pools []model.Pool, needs []sg.NodeNeed) (demands []desired.Demand) {
	for _, pool := range pools {
		demands = append(demands, desired.Demand{Pool: pool, Needs: needs})
	}
	return demands
}

// demandsOfSource returns what the Nodes and the pods need for one group to reach them.
func demandsOfSource(groupID string, h HeldService) []desired.Demand {
	have := h.Have
	demands := sameForAll(have.Fleet.Pools, needsOfSource(groupID, h))
	group := cmp.Or(have.Firewall.Group(groupID), &model.Group{})
	for _, pool := range desired.PodPools(have.LiveRoutes(h.Asked), have) {
		needs := model.Where(pool.Traffic.NodeNeeds(sg.Group(groupID)), func(need sg.NodeNeed) bool {
			return group.Generated() || group.IsLBCBackend() || need.Rule.From != desired.KubeletPort
		})
		demands = append(demands, desired.Demand{Pool: pool.Pool, Needs: needs})
	}
	return demands
}

// RecordGrants adds the node rules that a held Service has got to its history, if it keeps one.
func RecordGrants(h HeldService, applied []Step) *Plan {
	d := h.draft(desired.Balancer{Spec: h.Asked})
	if h.Have.Record.Has(record.Granted, historyKept) {
		next := h.Have.Record.Clone()
		next.Add(record.Granted, grantEntries(changesOf(applied))...)
		d.amendRecord(WriteRecord{Record: next, Of: "the node rules granted"})
	}
	return d.finishHeld()
}

func heldUses(demands []desired.Demand) Uses {
	uses := Uses{NodeRules: sets.New[string]()}
	for _, demand := range demands {
		uses.NodeRules, uses.Groups = uses.NodeRules.Union(digestsOf(demand.Needs)), append(uses.Groups, demand.Groups...)
	}
	return uses
}

// diffHeldGrants is not complete if some pool cannot have what it needs.
func diffHeldGrants(demands []desired.Demand, want desired.Balancer, have actual.State) (changes []Change, complete bool) {
	if !want.MakesNodeRules() {
		return nil, true
	}
	picker, err := have.Firewall.NodeSecurityGroupPicker(want.Config)
	if err != nil {
		return nil, false // which is why the Service is held
	}
	complete = true
	usersGroups := slices.Concat(have.Firewall.IDsOf(want.NamedGroups()), want.AttachUsers, have.Balancer.Groups)
	grants := map[string][]sg.Rule{}
	for _, demand := range demands {
		pool := demand.Pool
		groupID := cmp.Or(model.Where(picker.Candidates(pool.Groups), func(id string) bool { return !slices.Contains(usersGroups, id) })...)
		for _, need := range demand.Needs {
			switch {
			case poolAdmits(pool, need, have):
			case groupID == "", limits.ForbidsGrant(want.Spec, need.Rule, have):
				complete = false
			case !revokedByHand(pool, groupID, need.Rule, want, have):
				grants[groupID] = append(grants[groupID], need.Rule)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(grants)) {
		rules := model.Distinct(grants[id])
		if !have.Firewall.Fits(id, len(rules)) {
			complete = false
			continue
		}
		for _, rule := range rules {
			changes = append(changes, ours(NodeAccess, OnGroup(have.Firewall, id), nodeGrant(rule, want)))
		}
	}
	return changes, complete
}

// poolAdmits accepts somebody's wider rule only before an adoption, when nothing may change that need not.
func poolAdmits(pool model.Pool, need sg.NodeNeed, have actual.State) bool {
	rules := have.Firewall.RulesIn(pool.Groups)
	if have.Inherited() || have.Standing == actual.Unreadable {
		return model.Meets(rules, need, func(r *sg.LiveRule, traffic sg.Rule) bool { return r.Covers(traffic) })
	}
	// The collector would revoke a second rule beside one that the record lists, such as an inherited one for all traffic.
	return model.InForce(rules, need.Rule) || slices.ContainsFunc(rules, func(r *sg.LiveRule) bool {
		return r.IsOurs() && !r.Doubtful && r.Source == need.Rule.Source && r.Covers(need.Rule) && have.Record.ReliesOn(r.Rule)
	})
}

// liveSourceGroup returns the attached group that the nodes know the balancer by: by its record, or else by their rules.
func liveSourceGroup(h HeldService) string {
	have := h.Have
	toPods := len(have.LiveRoutes(h.Asked)) > 0
	for _, id := range have.Balancer.Groups {
		listed := slices.ContainsFunc(needsOfSource(id, h), func(need sg.NodeNeed) bool { return have.Record.ReliesOn(need.Rule) })
		if group := have.Firewall.Group(id); listed || toPods && group != nil && (group.IsBackend() || group.IsLBCBackend()) {
			return id
		}
	}
	if toPods { // their ports can change, so no rule need tell
		own, named := cmp.Or(have.OwnGroup, &model.Group{}).ID, have.Firewall.IDsOf(h.Asked.NamedGroups())
		return cmp.Or(model.Where(slices.Concat([]string{own}, named, have.Record.Values(record.Groups)), have.Attached)...)
	}
	flows := model.Flows(have.Traffic(h.Asked))
	for _, rule := range rulesOnNodes(have) {
		if id := string(rule.Source.Group); have.Attached(id) && slices.ContainsFunc(flows, rule.CoversPorts) {
			return id
		}
	}
	if len(have.Record.Values(record.NodeRules)) == 0 {
		return ""
	}
	// The group that its rules named was detached while there was no Node.
	return cmp.Or(model.Where(have.Firewall.IDsOf(h.Asked.NamedGroups()), have.Attached)...)
}

// needsOfSource opens a port outside the range to a user's group only if that was done before.
func needsOfSource(groupID string, h HeldService) []sg.NodeNeed {
	have := h.Have
	if all := model.AllTrafficFrom(sg.Group(groupID)); have.Returning() && have.Record.ReliesOn(all) {
		return []sg.NodeNeed{{Rule: all}}
	}
	traffic, group := have.Traffic(h.Asked), have.Firewall.Group(groupID)
	return model.Where(traffic.NodeNeeds(sg.Group(groupID)), func(need sg.NodeNeed) bool {
		return traffic.NodePorts.Contains(need.Rule.From) || have.Record.ReliesOn(need.Rule) || group != nil && group.Generated()
	})
}

// rulesOnNodes returns ours first, and includes those of pools that have no Node now.
func rulesOnNodes(have actual.State) []*sg.LiveRule {
	rules := slices.Clone(have.Firewall.NodeRules())
	for _, group := range have.Firewall.Groups() {
		if !group.Generated() && (have.Fleet.NodeSecurityGroups.Has(group.ID) || have.Cluster.Tagged(group.Tags)) {
			rules = append(rules, have.Firewall.Rules(group.ID)...)
		}
	}
	return model.Distinct(rules)
}

// needsByAddress copies the rules that other node security groups have, so it admits no new client.
func needsByAddress(h HeldService) (needs []sg.NodeNeed) {
	have := h.Have
	flows := model.Flows(have.Traffic(h.Asked))
	copied := model.Where(rulesOnNodes(have), func(r *sg.LiveRule) bool {
		listed := have.Record.ReliesOn(r.Rule)
		forIt := listed || isInherited(r, have) || r.IsOurs() && h.Asked.HasNodePort(r.From)
		inUse := model.OpensOnePort(r.Rule) && slices.ContainsFunc(flows, r.CoversPorts) && have.NodePortOwners[r.From] == nil
		return forIt && inUse || listed && model.IsICMP(r.Rule) && r.Source.Group == ""
	})
	// The collector would revoke each copy of a rule that is not listed, and that a listed one covers.
	current := model.Where(copied, func(r *sg.LiveRule) bool {
		supersedes := func(wider *sg.LiveRule) bool { return wider.Covers(r.Rule) && have.Record.ReliesOn(wider.Rule) }
		return have.Record.ReliesOn(r.Rule) || !slices.ContainsFunc(copied, supersedes)
	})
	rules := onceNarrowed(current, h)
	for _, rule := range model.Distinct(append(rules, rulesNeverGranted(rules, h)...)) {
		needs = append(needs, sg.NodeNeed{Rule: rule})
	}
	return needs
}

// isInherited reports whether the controller that made a balancer may have made a node rule for its clients or health checks.
func isInherited(r *sg.LiveRule, have actual.State) bool {
	if have.FromLBC() {
		return r.Description == model.LBCRuleDescription && r.Source.Group == ""
	}
	return r.Description == model.CloudProviderAWSClientPrefix+have.Balancer.Name || r.Description == model.CloudProviderAWSHealthPrefix+have.Balancer.Name
}

// onceNarrowed returns what narrowing would leave of some node rules, as one may be left only because AWS refuses to revoke it.
func onceNarrowed(all []*sg.LiveRule, h HeldService) (rules []sg.Rule) {
	var closing []*sg.LiveRule
	if want, known := h.narrowingTo(); known && h.policy().allows(ours(Narrowing, Resource{}, RevokeRule{OnNodes: true})) {
		candidates := model.Where(clientRulesOfOurs(want, h.Have), func(r *sg.LiveRule) bool { return slices.Contains(all, r) })
		rules, closing = sg.Narrow(askedInPlaceOf(candidates, want, h.Have), all, candidates)
	}
	for _, rule := range all {
		if !slices.Contains(closing, rule) {
			rules = append(rules, rule.Rule)
		}
	}
	return rules
}

// rulesNeverGranted is for a balancer that was last applied while it had no Node: they are those that it listed then, and still asks for.
func rulesNeverGranted(granted []sg.Rule, h HeldService) (rules []sg.Rule) {
	if h.Have.AnyRegistered(h.Have.Fleet.Targets) || h.Have.Record.Access == record.Pending {
		return nil
	}
	h.Asked = new(*h.Asked)
	h.Asked.Ports = slices.Concat(h.Asked.Ports, h.Have.Traffic(h.Asked).Ports) // a mistaken kind hides those for UDP
	want, _ := h.asLive()
	// Sources that cannot be read look like none, and upsert-only keeps listing a rule that somebody has revoked.
	restricted := h.Asked.ClientsUnclear && slices.ContainsFunc(granted, func(r sg.Rule) bool { return !model.IsICMP(r) && want.AdmitsClients(r) })
	flows := model.Flows(h.Have.Traffic(h.Asked))
	for _, need := range want.Layout.NodeNeeds {
		forPods := h.Have.HasPodGroups(h.Asked) && !slices.ContainsFunc(flows, need.Rule.CoversPorts)
		if h.Have.Record.ReliesOn(need.Rule) && !forPods && (!restricted || !need.Rule.Source.Everyone()) {
			rules = append(rules, need.Rule)
		}
	}
	return rules
}
