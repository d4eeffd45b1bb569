package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A nodeSurvey says, for each pool of targets and each need, how the need is met or why it cannot be.
type nodeSurvey struct {
	// skipped is set if the node rules, and what the record says of them, are left as they are.
	skipped bool
	// invalid is a mistake in the cloud-config.
	invalid error
	// inPlace are the needs that are met, and missing those to grant. full are missing in a group that has no room.
	inPlace, missing, full []placedNeed
	// gaps are left to the user.
	gaps []gap
}

// A placedNeed is a need with the node security group that holds its rule.
type placedNeed struct {
	sg.NodeNeed
	groupID string
	// covered is set if somebody's wider rule meets it for now.
	covered bool
}

// A gap is a need that we may not meet. usersGroup is the pool's group, if that is one that the Service names.
type gap struct {
	sg.NodeNeed
	pool       model.Pool
	usersGroup string
}

// surveyNodes takes the groups that the balancer will have.
func surveyNodes(want desired.Balancer, have actual.State, attached []string) nodeSurvey {
	sourceStaysDetached := slices.ContainsFunc(want.Layout.NodeNeeds, func(need sg.NodeNeed) bool {
		source := need.Rule.Source.Group
		return want.Attaches(source) && !slices.Contains(attached, want.ID(source))
	})
	if want.Config.DisableSecurityGroupIngress || sourceStaysDetached {
		return nodeSurvey{skipped: true}
	}
	picker, err := have.Firewall.NodeSecurityGroupPicker(want.Config)
	if err != nil {
		return nodeSurvey{skipped: true, invalid: err}
	}
	var survey nodeSurvey
	for _, demand := range want.Demands {
		survey.addPool(demand, picker.Candidates(demand.Groups), want, have)
	}
	all := survey.missing
	fits := func(need placedNeed) bool { return have.Firewall.Fits(need.groupID, len(rulesIn(need.groupID, all))) }
	survey.missing, survey.full = model.Where(all, fits), slices.DeleteFunc(slices.Clone(all), fits)
	return survey
}

func (s *nodeSurvey) addPool(pool desired.Demand, candidates []string, want desired.Balancer, have actual.State) {
	rules := have.Firewall.RulesIn(pool.Groups)
	// A group that the Service names is the user's, even if it is a node security group too.
	groupID := cmp.Or(model.Where(candidates, func(id string) bool { return !slices.Contains(want.UsersGroups, id) })...)
	for _, need := range pool.Needs {
		placed := placedNeed{need, groupID, coveredByOthers(need, rules, want)}
		grantable := !need.Manual && groupID != ""
		// Somebody's wider rule may go at any time, so we have our own beside it if we can.
		staysCovered := placed.covered && (!grantable || !have.Firewall.Fits(groupID, len(rulesIn(groupID, s.missing))+1))
		switch {
		case staysCovered, !need.Manual && model.InForce(rules, need.Rule), standsInForAllTraffic(need, rules, want):
			s.inPlace = append(s.inPlace, placed)
		case grantable:
			s.missing = append(s.missing, placed)
		default:
			s.gaps = append(s.gaps, gap{need, pool.Pool, cmp.Or(candidates...)})
		}
	}
}

// rulesIn returns the rules of those needs that go in one group. Several pools can share it.
func rulesIn(groupID string, needs []placedNeed) (rules []sg.Rule) {
	for _, need := range needs {
		if need.groupID == groupID {
			rules = append(rules, need.Rule)
		}
	}
	return model.Distinct(rules)
}

// coveredByOthers passes over our own rules, since any but the very one may be collected.
func coveredByOthers(need sg.NodeNeed, rules []*sg.LiveRule, want desired.Balancer) bool {
	return model.Meets(rules, need, func(r *sg.LiveRule, traffic sg.Rule) bool {
		// The balancer's traffic comes from each of its groups alike.
		sibling := slices.Contains(want.Attach, string(traffic.Source.Group)) && slices.Contains(want.Attach, string(r.Source.Group))
		mayBeOurs := r.IsOurs() || strings.HasPrefix(r.Description, model.NodeRuleDescription) // tags can show later than their rule
		return !mayBeOurs && (r.Covers(traffic) || sibling && r.CoversPorts(traffic))
	})
}

// standsInForAllTraffic reports whether hand-made rules admit a Classic balancer's user-owned group on every port that it
// uses. kubernetes/cloud-provider-aws takes those for its own rule, so a rollback need not open the nodes any wider.
func standsInForAllTraffic(need sg.NodeNeed, rules []*sg.LiveRule, want desired.Balancer) bool {
	if !want.ForRollback || need.Rule.Protocol != sg.AllProtocols {
		return false
	}
	handMade := func(r *sg.LiveRule, traffic sg.Rule) bool {
		return !r.IsOurs() && r.Source == traffic.Source && r.CoversPorts(traffic)
	}
	narrowNeeds := want.Request().NodeNeeds(need.Rule.Source.Group)
	return !slices.ContainsFunc(narrowNeeds, func(narrow sg.NodeNeed) bool { return !model.Meets(rules, narrow, handMade) })
}

// checkNodeRules holds a Service whose traffic or health checks would stop for lack of a node rule.
func checkNodeRules(d draft, survey nodeSurvey) error {
	want, after := d.want, d.after
	if survey.invalid != nil {
		return &model.HoldError{Reason: model.InvalidSecurityGroup, Err: survey.invalid}
	}
	// What works does not move before the user has added the rule.
	for _, g := range survey.gaps {
		switch {
		case g.Manual || g.usersGroup == "" || !d.have.PoolRegistered(g.pool):
		case g.breaksWorkingCheck(want, d.have):
			return model.Hold(model.NodeAccessMissing, "the Service's new health check could not reach %s: %s", g.pool.Example(), g.advice())
		case g.replacesWorkingRule(d):
			return model.Hold(model.NodeAccessMissing, "the Service's new sources would cut traffic to %s: %s", g.pool.Example(), g.advice())
		}
	}
	carries := func(r *sg.LiveRule, traffic sg.Rule) bool {
		return r.Covers(traffic) || traffic.Source.Group != "" && r.CoversPorts(traffic)
	}
	for _, need := range survey.full {
		if !model.Meets(oldRulesIn(need.groupID, after), need.NodeNeed, carries) {
			return model.Hold(model.QuotaExceeded, "%s", noRoomIn(need.groupID, want, after, survey))
		}
	}
	return nil
}

func (g gap) breaksWorkingCheck(want desired.Balancer, have actual.State) bool {
	live := have.Traffic(want.Spec)
	isProbe := g.Rule.From == want.Health.Port
	if want.Health.Port == 0 { // the node port is probed
		isProbe = g.Rule.Protocol == sg.TCP && g.Rule.Source.Group == "" && !want.AdmitsClients(g.Rule) &&
			slices.ContainsFunc(live.Ports, func(p sg.Port) bool { return p.NodePort == g.Rule.From })
	}
	return isProbe && slices.ContainsFunc(live.HealthChecks, func(check sg.HealthCheck) bool {
		return groupsAdmit(g.pool.Groups, model.PortRule(sg.TCP, check.Port, g.Rule.Source), have)
	})
}

// replacesWorkingRule reports whether a rule of ours is to go that admits some of the addresses which the missing one is for.
func (g gap) replacesWorkingRule(d draft) bool {
	if g.Rule.Source.Group != "" || model.IsICMP(g.Rule) || !d.policy.allows(ours(NodeAccess, Resource{}, ReleaseNodeRule{})) {
		return false
	}
	return slices.ContainsFunc(d.have.Firewall.RulesIn(g.pool.Groups), func(old *sg.LiveRule) bool {
		needed := slices.ContainsFunc(d.want.NodeNeeds, func(need sg.NodeNeed) bool { return need.Rule == old.Rule })
		return old.IsOurs() && !needed && old.Source.Group == "" && old.Overlaps(g.Rule)
	})
}

func (g gap) advice() string {
	return fmt.Sprintf("its security group %s is one of your security groups for this Service, so the controller does not edit it. "+
		"Add the rule \"%s\" to it yourself", g.usersGroup, g.Rule)
}

// oldRulesIn returns those of a node security group by which the balancer has got in so far, and still can.
func oldRulesIn(groupID string, after actual.State) []*sg.LiveRule {
	return model.Where(after.ReliedOn(), func(r *sg.LiveRule) bool { return r.GroupID == groupID && !sourceDetached(r, after) })
}

func noRoomIn(groupID string, want desired.Balancer, have actual.State, survey nodeSurvey) string {
	missing, present := rulesIn(groupID, survey.full), len(have.Firewall.Rules(groupID))
	usual := "remove a rule from it"
	namesOwnGroup := func(rule sg.Rule) bool { return string(rule.Source.Group) == want.OwnGroup }
	if !want.Config.SharedBackendSecurityGroup && slices.ContainsFunc(missing, namesOwnGroup) {
		usual = "make room for one rule and turn SharedBackendSecurityGroup on, so that it admits every managed load balancer"
	}
	excess := len(missing) - max(model.DefaultRuleQuota-present, 0)
	return fmt.Sprintf("node security group %s has %d rules and no room for %d more, by AWS's quota of inbound rules per security group (%d by default); %s",
		have.Firewall.Label(groupID), present, len(missing), model.DefaultRuleQuota, quotaAdvice(want, missing, excess, usual))
}

func nodeFindings(want desired.Balancer, after actual.State, survey nodeSurvey) (findings []model.Finding) {
	for _, g := range survey.gaps {
		findings = append(findings, g.finding(after.Cluster))
	}
	for _, need := range survey.full {
		findings = append(findings, model.OutOfSync.Finding(model.QuotaExceeded, "The load balancer keeps its old node rule %s, because %s",
			oldRulesIn(need.groupID, after)[0], noRoomIn(need.groupID, want, after, survey)))
	}
	return slices.CompactFunc(findings, func(a, b model.Finding) bool { return a.Message == b.Message })
}

func (g gap) finding(id cluster.Identity) model.Finding {
	first := g.pool.Example()
	switch {
	case g.Manual && len(g.pool.Pods) > 0:
		return model.OutOfSync.Finding(model.NodeAccessMissing, "The load balancer cannot reach %s: its port is also the kubelet's, "+
			"and the controller never opens that port to your security groups. Use another port, or add the rule \"%s\" to one of %v yourself", first, g.Rule, g.pool.Groups)
	case g.Manual:
		return model.OutOfSync.Finding(model.NodeAccessMissing, "Health checks cannot reach the nodes: "+
			"aws-load-balancer-healthcheck-port is outside NodePortRange, and the controller never opens such a port to your security groups. "+
			"Add the rule \"%s\" to one of %v yourself", g.Rule, g.pool.Groups)
	case g.usersGroup != "":
		return model.OutOfSync.Finding(model.NodeAccessMissing, "The load balancer cannot reach %s: %s", first, g.advice())
	}
	finding := model.OutOfSync.Finding(model.NodeAccessMissing, "Load balancers may not reach %s and others with the security groups %v: "+
		"it is not clear which of them should admit the traffic, so the controller adds no node rule. "+
		"Tag one with kubernetes.io/cluster/%s, or set NodeSecurityGroup in the cloud-config",
		first, g.pool.Groups, id.ID)
	for _, node := range g.pool.Nodes {
		finding.Nodes = append(finding.Nodes, node.Name)
	}
	return finding
}
