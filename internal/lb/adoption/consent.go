package adoption

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

const consentAnnotation = `annotation service.beta.kubernetes.io/aws-load-balancer-adopt to "true"`

// CheckConsent holds an adoption that would change the Service's traffic, unless its owner has agreed. p is the plan for want.
func CheckConsent(want desired.Balancer, have actual.State, p *plan.Plan) error {
	if have.Standing != actual.Adopting || want.Adopt {
		return nil
	}
	if have.FromLBC() {
		return askConsent(have, departuresFromLBC(want, have, p), "")
	}
	theirs, causes := theirReading(want.Spec, have.Balancer.Kind)
	var surprises []string
	var because string
	if len(causes) > 0 {
		surprises = departures(p, theirs, have, want.ForRollback)
		because = fmt.Sprintf(" kubernetes/cloud-provider-aws did not apply %s as this controller does.", strings.Join(causes, ", "))
	}
	for _, id := range want.Attach {
		if !have.Attached(id) && id != want.BackendGroup {
			surprises = append(surprises, "attach "+have.Firewall.Label(id))
		}
	}
	if want.Kind == model.Classic {
		surprises = append(surprises, strandedListeners(want, have)...)
	} else {
		surprises = append(surprises, neverApplied(want, have, p)...)
	}
	return askConsent(have, surprises, because)
}

func askConsent(have actual.State, surprises []string, because string) error {
	if surprises = model.Distinct(surprises); len(surprises) == 0 {
		return nil
	}
	return model.Hold(model.AdoptionNeedsConsent, "adopting load balancer %s would change its traffic: the controller would %s.%s "+
		"Review the output of the plan command. To accept the changes, set %s",
		have.Balancer.Name, strings.Join(surprises[:min(len(surprises), 3)], ", and "), because, consentAnnotation)
}

// departures compares the way to two desired states: ours, and that of cloud-provider-aws's reading of the Service.
// What is on both ways is only our layout, or a catching up that either controller would do.
func departures(p *plan.Plan, theirSpec *spec.Spec, have actual.State, forRollback bool) (texts []string) {
	policy := plan.PolicyOf(theirSpec)
	theirWant, err := desired.Build(theirSpec, have, desired.Options{HandAttached: plan.HandAttached(theirSpec, have, policy), ForRollback: forRollback})
	var theirPlan *plan.Plan
	if err = cmp.Or(desired.CheckPossible(theirSpec, have), err); err == nil {
		theirPlan, err = plan.Make(theirWant, have, policy, nil)
	}
	if err != nil {
		return []string{"apply settings that have had no effect so far"}
	}

	ours, theirs := trafficChanges(p), trafficChanges(theirPlan)
	for _, edit := range plan.EditsOf(without(ours, theirs)) {
		texts = append(texts, edit.String())
	}
	slices.Sort(texts)
	for _, grant := range plan.OpsOf[plan.GrantRule](without(theirs, ours)) {
		if grant.OnNodes {
			texts = append(texts, "not "+grant.Edits()[0].String())
		}
	}
	return texts
}

func trafficChanges(p *plan.Plan) []plan.Change {
	return model.Where(p.Changes(), func(c plan.Change) bool {
		harmless := c.Cause == plan.Adoption || c.Cause == plan.Bookkeeping || c.Cause == plan.Targets
		return !harmless && !plan.Is[plan.SetTag](c) && !plan.Is[plan.RemoveTag](c)
	})
}

func without(changes, others []plan.Change) []plan.Change {
	return model.Where(changes, func(c plan.Change) bool {
		return !slices.ContainsFunc(others, func(other plan.Change) bool { return c.On == other.On && reflect.DeepEqual(c.Op, other.Op) })
	})
}

// strandedListeners finds hand-made Classic listeners that ride on the inherited node rule for all ports.
func strandedListeners(want desired.Balancer, have actual.State) (texts []string) {
	for _, l := range have.Balancer.Listeners {
		if len(have.ReliedOn()) > 0 && l.Owner != sg.Ours && !sg.PortRange(want.Config.NodePortRange).Contains(l.NodePort) {
			texts = append(texts, fmt.Sprintf("stop admitting the hand-made listener %s to the nodes", l))
		}
	}
	return texts
}

// neverApplied finds what cloud-provider-aws cannot do to a live NLB, however it reads the Service.
func neverApplied(want desired.Balancer, have actual.State, p *plan.Plan) (texts []string) {
	for _, op := range plan.OpsOf[plan.AddSubnet](p.Changes()) {
		texts = append(texts, "add subnet "+op.Subnet.ID)
	}
	mixed := slices.ContainsFunc(want.Ports, func(p sg.Port) bool { return p.Protocol != want.Ports[0].Protocol })
	for _, wanted := range want.Listeners {
		l := have.Balancer.Listener(wanted.Port)
		if l == nil && mixed || l != nil && l.Owner == sg.Ours && l.Protocol != wanted.Protocol {
			texts = append(texts, fmt.Sprintf("serve %s on port %d", wanted.Protocol, wanted.Port))
		}
	}
	// It enforces source ranges on the nodes, whatever the NLB's groups admit.
	if len(want.Sources) > 0 && !have.Groupless() && groupsAdmitMore(want, have, p) {
		texts = append(texts, "stop enforcing the source ranges on the nodes, and so let in all that its security groups admit")
	}
	return texts
}

// groupsAdmitMore allows for a group that is not attached yet, whose rules may not have been read.
func groupsAdmitMore(want desired.Balancer, have actual.State, p *plan.Plan) bool {
	return want.AddsUserGroup(have) ||
		slices.ContainsFunc(p.Findings, func(f model.Finding) bool { return f.Reason == model.ForeignRule }) ||
		slices.ContainsFunc(want.Ports, func(port sg.Port) bool { return len(beyondSources(port, want, have)) > 0 })
}

// beyondSources returns the clients that the groups admit on a port, and the Service's sources do not.
func beyondSources(port sg.Port, want desired.Balancer, have actual.State) []sg.Source {
	return model.Where(admittedByGroups(port, want, have), func(client sg.Source) bool { return !model.Covered(client, model.OrEveryone(want.Sources)) })
}

// admittedByGroups leaves out IPv6 sources, which the nodes never see.
func admittedByGroups(port sg.Port, want desired.Balancer, have actual.State) (sources []sg.Source) {
	rules := slices.Clone(want.Layout.ClientRules)
	for _, rule := range have.Firewall.RulesIn(want.AttachUsers) {
		rules = append(rules, rule.Rule)
	}
	for _, rule := range rules {
		if rule.CoversPorts(model.PortRule(port.Protocol, port.Port, sg.Source{})) && !rule.Source.CIDR.Addr().Is6() {
			sources = append(sources, rule.Source)
		}
	}
	return sources
}

// CheckReturn holds an NLB that comes back from cloud-provider-aws with source ranges that keep
// out a client of its user-owned groups. Only cloud-provider-aws's node rules enforce them.
func CheckReturn(want desired.Balancer, have actual.State) error {
	if !have.Returning() || want.ForRollback || want.Adopt || want.Kind != model.Network || want.Config.DisableSecurityGroupIngress {
		return nil
	}
	for _, port := range want.Ports {
		onNodes := gateOnNodes(port, have)
		for _, client := range beyondSources(port, want, have) {
			if len(onNodes) > 0 && !model.Covered(client, onNodes) {
				return model.Hold(model.AdoptionNeedsConsent, "only the source ranges keep out %s, which your security groups on the load balancer admit, "+
					"and this controller does not enforce source ranges beside your security groups; make the two agree, or set %s", client, consentAnnotation)
			}
		}
	}
	return nil
}

// gateOnNodes returns the only clients that the nodes admit on a port, or nothing if they admit the balancer as such.
func gateOnNodes(port sg.Port, have actual.State) (sources []sg.Source) {
	for _, rule := range have.ReliedOn() {
		if !model.CoversNodePort(rule.Rule, []sg.Port{port}) {
			continue
		}
		if rule.Source.Group != "" {
			return nil
		}
		sources = append(sources, rule.Source)
	}
	return sources
}
