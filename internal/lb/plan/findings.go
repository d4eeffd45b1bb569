package plan

import (
	"fmt"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// findings returns what the Service's owner should know. The first that is out of sync becomes the condition.
func findings(d draft, conflicts []conflict, nodes nodeSurvey, next record.Record) []model.Finding {
	want, have := d.want, d.have
	var failed, ignored []model.Finding
	if have.Exists() && have.Balancer.Failed {
		failed = append(failed, model.OutOfSync.Finding(model.BalancerFailed,
			"AWS could not set up load balancer %s. Delete it in AWS, and the controller makes it again", have.Balancer.Name))
	}
	for _, warning := range want.Warnings {
		ignored = append(ignored, model.Finding{Severity: model.Warning, Reason: model.IgnoredSetting, Message: warning})
	}
	return slices.Concat(
		failed, have.LostClusterTags(want.Spec), want.Findings, lostTagFindings(d, nodes, next),
		refusalFindings(want, have), listenerFindings(want, d.after, conflicts), switchFindings(want, d.after),
		hiddenClientFindings(want), widerRuleFindings(d, nodes, next), nodeFindings(want, d.after, nodes), userGroupFindings(want, d.after),
		ignored, selectionFindings(want, have), targetFindings(want, d.after), driftFindings(d.left, d.after),
	)
}

// widerRuleFindings warns of the rules that stay, and that let in more than the Service asks for.
func widerRuleFindings(d draft, nodes nodeSurvey, next record.Record) (findings []model.Finding) {
	want, after := d.want, d.after
	staying := after.Firewall.RulesIn(model.Where(after.Balancer.Groups, func(id string) bool {
		return id != want.OwnGroup && !slices.Contains(want.AttachUsers, id)
	}))
	for _, op := range OpsOf[RevokeRule](d.left) {
		staying = append(staying, op.Rule)
	}
	if nodesAreTheGate := len(after.Balancer.Groups) == 0; nodesAreTheGate && !nodes.skipped {
		staying = append(staying, unaskedNodeRules(want, after, next)...)
	}

	clients := want.Clients()
	for _, rule := range staying {
		opened := slices.IndexFunc(after.Balancer.Listeners, func(l model.Listener) bool {
			return !want.WantsPort(l.Port) && !isStaging(l) && opensListener(rule, l, after)
		})
		switch {
		case model.Covered(rule.Source, clients) && opened < 0:
		case want.Pods && rule.IsOurs() && rule.GroupID != want.OwnGroup && !next.ReliesOn(rule.Rule):
			findings = append(findings, model.OutOfSync.Finding(model.RetainedRule, "Rule %s of security group %s is there for another Service, "+
				"and admits %s to this Service's pods too. The controller keeps the rule, because the other Service needs it. "+
				"Give these pods another port, or replace the NLB with one that has security groups, using aws-load-balancer-replace", rule, rule.GroupID, rule.Source))
		case !model.Covered(rule.Source, clients):
			findings = append(findings, widerRuleFinding(rule, "admits "+rule.Source.String()))
		default:
			finding := widerRuleFinding(rule, fmt.Sprintf("opens the listener on port %d to %s", after.Balancer.Listeners[opened].Port, rule.Source))
			finding.Detailed = want.Kind == model.Network
			findings = append(findings, finding)
		}
	}
	return findings
}

// unaskedNodeRules are those that let clients in to the Service's node ports, and are hand-made or kept by the policy.
func unaskedNodeRules(want desired.Balancer, after actual.State, next record.Record) (rules []*sg.LiveRule) {
	for _, demand := range want.Demands {
		rules = append(rules, model.Where(after.Firewall.RulesIn(demand.Groups), func(r *sg.LiveRule) bool {
			// A pod's port is not its Service's alone, so another Service's rule can open it too.
			opensPod := slices.ContainsFunc(demand.Pods, func(pod model.PodTarget) bool { return r.Protocol != sg.ICMP && r.From <= pod.Port && pod.Port <= r.To })
			return opensPod && !want.HidesClients() || !r.IsOurs() && len(demand.Nodes) > 0 && model.CoversNodePort(r.Rule, want.Ports)
		})...)
	}
	needed := neededDigests(want)
	rules = append(rules, model.Where(after.ReliedOn(), func(r *sg.LiveRule) bool {
		return next.ReliesOn(r.Rule) && !needed.Has(record.RuleDigest(r.Rule))
	})...)
	return model.Where(model.Distinct(rules), func(r *sg.LiveRule) bool { return want.AdmitsClients(r.Rule) })
}

func opensListener(rule *sg.LiveRule, l model.Listener, after actual.State) bool {
	port := l.Port
	if len(after.Balancer.Groups) == 0 { // the rule is on the nodes
		port = l.NodePort
	}
	admits := func(protocol sg.Protocol) bool { return rule.CoversPorts(model.PortRule(protocol, port, sg.Source{})) }
	return l.Protocol != model.UDP && admits(sg.TCP) || l.CarriesUDP() && admits(sg.UDP)
}

func widerRuleFinding(rule *sg.LiveRule, what string) model.Finding {
	const wider = "Rule %s of security group %s %s, which the Service does not ask for. "
	if rule.IsOurs() {
		return model.OutOfSync.Finding(model.RetainedRule, wider+
			"The controller keeps the rule because of the sync policy, or because continuous sync is off. Revoke it by hand if you do not want it", rule, rule.GroupID, what)
	}
	return model.Warning.Finding(model.ForeignRule, wider+"The controller did not make it, and leaves it. Revoke it by hand if you do not want it", rule, rule.GroupID, what)
}
