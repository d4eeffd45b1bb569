// Package planner joins the pure steps from a Service and the state of AWS to a plan. The controller and the commands share it.
package planner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/adoption"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/replacement"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Plan plans a valid Service that wants a load balancer. choose may be nil.
// The error is a [model.HoldError] or [plan.ErrNeedsDetails]. If only consent to an adoption is missing, there is a plan beside it.
func Plan(asked *spec.Spec, have actual.State, choose sg.Chooser) (*plan.Plan, error) {
	if !asked.Config.PrepareRollback {
		return planWith(asked, have, desired.Options{Choose: choose})
	}
	if have.Exists() && !have.Balancer.Detailed {
		return nil, plan.ErrNeedsDetails // the choice of layout must not depend on how much was read
	}
	prepared, obstacle := planWith(asked, have, desired.Options{Choose: choose, ForRollback: true})
	if obstacle == nil {
		return prepared, nil
	}
	usual, err := planWith(asked, have, desired.Options{Choose: choose})
	if usual != nil {
		usual.Findings = slices.Insert(usual.Findings, 0, adoption.Blocked(obstacle))
	}
	return usual, err
}

func planWith(asked *spec.Spec, have actual.State, options desired.Options) (*plan.Plan, error) {
	have, adoptions, err := claim(asked, have)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkPossible(asked, have), have.CheckParts(asked)); err != nil {
		return nil, err
	}
	policy := plan.PolicyOf(asked)
	if have.Vacant() {
		policy = policy.ForVacant()
	}
	options.HandAttached = plan.HandAttached(asked, have, policy)
	want, err := desired.Build(asked, have, options)
	if err != nil { // a tenant is better told what it may not have than why AWS could not give it that
		return nil, cmp.Or(limits.Judge(desired.Sketch(asked), have).Hold(), err)
	}
	if err := cmp.Or(limits.Judge(want, have).Hold(), adoption.CheckReturn(want, have)); err != nil {
		return nil, err
	}

	p, err := plan.Make(want, have, policy, adoptions)
	if err != nil {
		return nil, err
	}
	p.Findings = slices.Concat(adoption.Findings(asked, have), adoption.LeftByLBC(want, have), p.Findings)
	if err := adoption.CheckConsent(want, have, p); err != nil {
		return p, err
	}
	return p, adoption.CheckRollback(want, have, p)
}

// claim returns the state as it is once a load balancer that another controller, or an earlier Service, has left is this Service's.
func claim(asked *spec.Spec, have actual.State) (actual.State, []plan.Change, error) {
	if err := have.CheckStanding(asked); err != nil {
		return have, nil, err
	}
	have, reclaiming, err := plan.Reclaim(asked, have)
	if err != nil {
		return have, nil, err
	}
	have, adoptions, err := adoption.Adopt(asked, have)
	return have, append(reclaiming, adoptions...), err
}

// checkPossible adds what a replacement would leave behind, for its owner to know before consenting.
func checkPossible(asked *spec.Spec, have actual.State) error {
	err := desired.CheckPossible(asked, have)
	switch hold, held := errors.AsType[*model.HoldError](err); {
	case !held || hold.Reason != model.ImmutableSetting:
		return err
	case !have.Balancer.Detailed:
		return plan.ErrNeedsDetails
	case replacement.NotCopied(asked, have) != "":
		return model.Hold(hold.Reason, "%w. %s", err, replacement.NotCopied(asked, have))
	default:
		return err
	}
}

// Predecessor plans what a load balancer needs before a successor is made beside it, and finds what that will lack.
// It must have been read in detail, with its endpoint services.
func Predecessor(asked *spec.Spec, old actual.State) (*plan.Plan, error) {
	if !old.Exists() {
		return &plan.Plan{}, nil
	}
	claimed, adoptions, err := claim(asked, old)
	if err := cmp.Or(err, replacement.CheckOverlap(asked, old)); err != nil {
		return nil, err
	}
	if err := plan.CheckSuccessor(asked, claimed); err != nil {
		return nil, err
	}
	p := plan.AdoptOnly(asked, claimed, adoptions)
	if notCopied := replacement.NotCopied(asked, claimed); notCopied != "" {
		p.Findings = []model.Finding{model.Warning.Finding(model.NotCopied, "%s", notCopied)}
	}
	return p, nil
}

// Deletion plans the removal of a load balancer and of all else that its Service owns, or empties one that is kept. The Service may be invalid.
func Deletion(asked *spec.Spec, have actual.State) (*plan.Plan, error) {
	if have.Kept && have.Exists() && have.Standing != actual.Anothers {
		have, adoptions, err := claim(asked, have)
		if err != nil {
			return nil, err
		}
		return plan.Retain(asked, have, adoptions)
	}
	if have.Standing == actual.Anothers {
		have.Standing, have.Balancer, have.Record = actual.Absent, nil, record.New() // so it stays
	}
	have, reclaiming, err := plan.Reclaim(asked, have)
	if err != nil {
		return nil, err
	}
	have, adoptions, err := adoption.AdoptToDelete(asked, have)
	if err := cmp.Or(err, have.CheckStanding(asked), have.CheckTraceable(asked)); err != nil {
		return nil, err
	}
	return plan.Make(desired.Nothing(asked), have, plan.Policy{}, append(reclaiming, adoptions...))
}

// Held returns, for showing, all that goes on while a Service is held. The balancer must have been read in detail.
func Held(asked *spec.Spec, have actual.State, choose sg.Chooser) *plan.Plan {
	var all plan.Plan
	if !have.Exists() || have.Standing == actual.Anothers {
		return &all
	}
	parts := []func(plan.HeldService) (*plan.Plan, error){plan.MendListeners, plan.Narrow, plan.Detach, plan.AdmitToTargets, plan.FollowTargets}
	if have.Vacant() {
		parts = append(parts[:0], plan.ReclaimWhileHeld)
	}
	for _, part := range parts {
		if p, err := part(plan.HeldService{Asked: asked, Have: have, Choose: choose}); err == nil {
			all.Steps, all.Left, all.Findings = append(all.Steps, p.Steps...), append(all.Left, p.Left...), append(all.Findings, p.Findings...)
		}
	}
	return &all
}
