package desired

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// chooseStrategy also says what chose it.
func chooseStrategy(asked *spec.Spec, have actual.State, options Options) (_ sg.Strategy, because string, _ error) {
	situation, err := situationOf(asked, have)
	if err != nil {
		return nil, "", &model.HoldError{Reason: model.InvalidSecurityGroup, Err: err}
	}
	builtIn := sg.Choose(situation)
	chosen := builtIn
	if options.Choose != nil {
		chosen = options.Choose(asked.Service, builtIn)
	}
	if options.ForRollback && !reflect.DeepEqual(chosen, builtIn) {
		return nil, "", model.Hold(model.RollbackBlocked, "that controller does not have this program's strategy %s", chosen.Name())
	}
	if chosen.Name() != builtIn.Name() {
		return chosen, "the program's own chooser", nil
	}
	return chosen, reasonFor(builtIn, situation, asked), nil
}

func situationOf(asked *spec.Spec, have actual.State) (sg.Situation, error) {
	named, setting := asked.UserGroups()
	if have.Groupless() { // so the groups need not even exist
		return sg.Situation{Groups: named, Extra: asked.ExtraGroups, Exists: true, Groupless: true}, nil
	}
	groups, err := have.Firewall.ResolveAll(setting, named)
	extra, extraErr := have.Firewall.ResolveAll("annotation aws-load-balancer-extra-security-groups", asked.ExtraGroups)
	hasOwnGroup := have.OwnGroup != nil && have.Attached(have.OwnGroup.ID)
	return sg.Situation{
		Groups: groups, Extra: extra, Exists: have.Exists(),
		Unmanaged: asked.Unmanaged() && !hasOwnGroup,
		Unshared:  !asked.Config.SharedBackendSecurityGroup,
	}, errors.Join(err, extraErr)
}

func reasonFor(strategy sg.Strategy, situation sg.Situation, asked *spec.Spec) string {
	_, managed := strategy.(sg.Managed)
	_, setting := asked.UserGroups()
	switch {
	case situation.Groupless:
		return "the NLB was created without security groups"
	case managed && asked.Managed:
		return "annotation aws-load-balancer-managed-security-group"
	case managed:
		return "none of your security groups is named"
	case len(situation.Groups) > 0:
		return setting
	case asked.Groupless:
		return "annotation aws-load-balancer-disable-nlb-sg"
	case len(situation.Extra) > 0:
		return "NLBSecurityGroupMode is None, and the Service names extra security groups"
	default:
		return "NLBSecurityGroupMode is None"
	}
}

// resolveLayout replaces the references to users' groups by IDs.
func resolveLayout(layout sg.Layout, firewall *model.Firewall) (sg.Layout, error) {
	var sourceErr error // only the first, as each port would repeat it
	resolve := func(source *sg.Source) {
		source.CIDR = source.CIDR.Masked()
		if source.Group == "" {
			return
		}
		ids, err := firewall.ResolveAll("source group", []sg.Group{source.Group})
		if err == nil {
			source.Group = ids[0]
		}
		sourceErr = cmp.Or(sourceErr, err)
	}
	layout.ClientRules, layout.NodeNeeds = slices.Clone(layout.ClientRules), slices.Clone(layout.NodeNeeds)
	for i := range layout.ClientRules {
		resolve(&layout.ClientRules[i].Source)
	}
	for i := range layout.NodeNeeds {
		resolve(&layout.NodeNeeds[i].Rule.Source)
	}
	attach, err := firewall.ResolveAll("group to attach", layout.Attach)
	layout.Attach, layout.ClientRules = attach, model.Distinct(layout.ClientRules)
	return layout, errors.Join(sourceErr, err)
}

var errManagedForbidden = errors.New("RequireDefaultSecurityGroups allows no managed security group; remove annotation aws-load-balancer-managed-security-group")

func notAmongDefaults(group string, allowed []sg.Group) error {
	return fmt.Errorf("security group %s is not among the DefaultSecurityGroups %v, and RequireDefaultSecurityGroups allows no other; "+
		"remove it from the Service's annotations", group, allowed)
}

func checkRequiredGroups(asked *spec.Spec, layout sg.Layout, firewall *model.Firewall) error {
	if !asked.Config.RequireDefaultSecurityGroups {
		return nil
	}
	if asked.Managed {
		return errManagedForbidden
	}
	allowed, err := firewall.ResolveAll("DefaultSecurityGroups in the cloud-config", asked.DefaultGroups())
	named, namedErr := firewall.ResolveAll("annotation", slices.Concat(asked.Groups, asked.ExtraGroups, layout.Attach))
	for _, group := range named {
		if err == nil && !model.IsPlaceholder(group) && !slices.Contains(allowed, group) {
			return notAmongDefaults(firewall.Label(string(group)), allowed)
		}
	}
	return errors.Join(err, namedErr)
}

// checkLayout catches what a strategy asks for and AWS cannot do.
func checkLayout(layout sg.Layout, kind model.Kind, have actual.State) error {
	switch attaches := len(layout.Attach) > 0; {
	case len(layout.ClientRules) > 0 && !slices.Contains(layout.Attach, sg.OwnGroup):
		return errors.New("it has client rules, but does not attach the managed security group")
	case attaches && have.Groupless():
		return errors.New("AWS cannot add security groups to an NLB that was created without any")
	case !attaches && !have.Groupless() && (have.Exists() || kind == model.Classic):
		return errors.New("it attaches no security group, and this load balancer must have one")
	default:
		return nil
	}
}
