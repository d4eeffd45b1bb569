package desired

import (
	"errors"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func layOut(want Balancer, have actual.State, options Options) (Access, error) {
	strategy, because, err := chooseStrategy(want.Spec, have, options)
	if err != nil {
		return Access{}, err
	}
	if err := checkRuleCount(strategy, want.Spec); err != nil {
		return Access{}, err
	}
	layout, pools, err := layOutTargets(strategy, requestFor(strategy, want, have, options), want, have)
	if err != nil {
		return Access{}, &model.HoldError{Reason: model.InvalidService, Err: err}
	}
	layout, err = resolveLayout(layout, have.Firewall)
	if err := errors.Join(err, checkRequiredGroups(want.Spec, layout, have.Firewall)); err != nil {
		return Access{}, &model.HoldError{Reason: model.InvalidSecurityGroup, Err: err}
	}
	if err := checkLayout(layout, want.Kind, have); err != nil {
		return Access{}, model.Hold(model.InvalidSecurityGroup, "strategy %s: %w", strategy.Name(), err)
	}

	access := Access{Strategy: strategy.Name(), Because: because, Layout: layout, OwnGroup: string(sg.OwnGroup), BackendGroup: string(sg.BackendGroup)}
	if have.OwnGroup != nil {
		access.OwnGroup = have.OwnGroup.ID
	}
	if backend := have.Firewall.Backend(); backend != nil {
		access.BackendGroup = backend.ID
	}
	if options.ForRollback {
		access = forRollback(access, want)
	}
	access = withIDs(access, want.Spec, have)
	access.Demands = demandsOf(access.NodeNeeds, pools, have)
	return access, nil
}

func checkRuleCount(strategy sg.Strategy, asked *spec.Spec) error {
	rules := len(asked.Ports) * len(asked.Sources)
	if _, skipsSources := strategy.(sg.UserOwned); !skipsSources && rules > spec.MaxRules {
		return model.Hold(model.InvalidService, "the Service's %d ports and %d sources would take %d rules, and the limit is 2,000; "+
			"use a prefix list, or fewer of either", len(asked.Ports), len(asked.Sources), rules)
	}
	return nil
}

func requestFor(strategy sg.Strategy, want Balancer, have actual.State, options Options) sg.Request {
	request := want.Request()
	request.Room = MaxGroups - options.HandAttached
	// LBC opens the targets of such an NLB to the VPC alone.
	if _, groupless := strategy.(sg.NoGroup); groupless && want.AsLBC && want.Internal && len(want.Sources) == 0 {
		for _, cidr := range have.Subnets.VPCRanges() {
			request.Sources = append(request.Sources, sg.Source{CIDR: cidr})
		}
	}
	return request
}

// withIDs fills in what follows from the layout.
func withIDs(a Access, asked *spec.Spec, have actual.State) Access {
	for _, group := range a.Layout.Attach {
		a.Attach = append(a.Attach, a.ID(group))
		if !model.IsPlaceholder(group) {
			a.AttachUsers = append(a.AttachUsers, string(group))
		}
	}
	a.UsersGroups = slices.Concat(a.AttachUsers, have.Firewall.IDsOf(asked.NamedGroups()))
	for _, rule := range a.Layout.ClientRules {
		a.ClientRules = append(a.ClientRules, a.Concrete(rule))
	}
	if !asked.ManageNodeRules {
		return a
	}
	for _, need := range a.Layout.NodeNeeds {
		need.Rule = a.Concrete(need.Rule)
		a.NodeNeeds = append(a.NodeNeeds, need)
	}
	if a.Layout.KeepNodeRules {
		for _, rule := range have.ReliedOn() {
			if rule.Protocol == sg.ICMP || model.CoversNodePort(rule.Rule, asked.Ports) {
				a.NodeNeeds = append(a.NodeNeeds, sg.NodeNeed{Rule: rule.Rule})
			}
		}
	}
	return a
}

func notices(want Balancer, have actual.State) (findings []model.Finding) {
	for _, notice := range want.Layout.Notices {
		if notice.Reason == groupsNotInForce && have.Groupless() {
			notice.Message += ". " + howToReplace(want.Spec, have.Balancer)
		}
		severity := model.Warning
		if notice.Unmet {
			severity = model.OutOfSync
		}
		findings = append(findings, model.Finding{Severity: severity, Reason: model.Reason(notice.Reason), Message: notice.Message})
	}
	return findings
}
