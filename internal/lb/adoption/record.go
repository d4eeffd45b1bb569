package adoption

import (
	"maps"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// record lists what cloud-provider-aws applied. A balancer that is returning from it has a record already.
func (a adoption) record(nodeRules []*sg.LiveRule, returning bool) record.Record {
	b, next := a.have.Balancer, a.have.Record.Clone()
	for _, wanted := range a.theirs.Listeners {
		if l := b.Listener(wanted.Port); b.Kind == model.Classic && l != nil && l.Forwards(wanted) {
			next.Add(record.Listeners, record.ListenerEntry(wanted))
		}
	}
	attachedByThem := a.have.Firewall.IDsOf(a.theirs.NamedGroups())
	if a.have.OwnGroup != nil {
		attachedByThem = append(attachedByThem, a.have.OwnGroup.ID)
	}
	next.Add(record.Groups, model.Where(attachedByThem, a.have.Attached)...)
	for _, rule := range nodeRules {
		if givenUp := returning && rule.IsOurs(); !givenUp {
			next.Add(record.NodeRules, record.RuleDigest(rule.Rule))
		}
	}
	if returning {
		a.addSettingsSinceRollback(next)
	} else {
		a.addSettings(next)
	}
	return next
}

func (a adoption) addSettings(r record.Record) {
	b := a.have.Balancer
	if !record.Present(b.Tags) { // otherwise the config may have changed since access was last applied
		r.SetConfig(record.ConfigEntry(a.asked.Config, a.asked.Namespace))
	}
	r.Add(record.Subnets, model.SubnetIDs(b.Subnets)...)
	r.Add(record.TagKeys, slices.Collect(maps.Keys(a.theirs.Tags))...)
	for key := range a.theirs.Attributes {
		r.Add(record.Attributes, record.AttributeEntry(key, model.DefaultAttributes(b.Kind)))
	}
	for key := range a.theirs.TargetAttributes {
		r.Add(record.TargetAttributes, record.AttributeEntry(key, model.DefaultTargetAttributes()))
	}
}

// addSettingsSinceRollback adds what the Service asks for, and somebody has applied already.
func (a adoption) addSettingsSinceRollback(r record.Record) {
	b := a.have.Balancer
	if b.Kind == model.Classic {
		theirs, _ := theirSubnets(a.asked, a.have)
		r.Add(record.Subnets, model.Where(theirs, func(id string) bool { return model.HasSubnet(b.Subnets, id) })...)
	}
	for key, value := range a.theirs.Tags {
		if live, set := b.Tags[key]; set && live == value && !r.Has(record.CopiedTagKeys, key) {
			r.Add(record.TagKeys, key)
		}
	}
	addApplied := func(list record.List, asked, live, defaults model.Attributes) {
		entries := r.AttributeEntries(list)
		for key, value := range asked {
			if entries[key] == "" && live[key] == value && value != defaults[key] {
				r.Add(list, record.AttributeEntry(key, defaults))
			}
		}
	}
	addApplied(record.Attributes, a.theirs.Attributes, b.Attributes, model.DefaultAttributes(b.Kind))
	for _, group := range a.have.TargetGroups {
		addApplied(record.TargetAttributes, a.theirs.TargetAttributes, group.Attributes, model.DefaultTargetAttributes())
	}
}

// theirSubnets returns the IDs of those that cloud-provider-aws moves a Classic balancer to. It looks for them for an NLB too.
func theirSubnets(asked *spec.Spec, have actual.State) (ids []string, err error) {
	var subnets []model.Subnet
	if asked.NamesSubnets() {
		subnets, err = have.Subnets.Resolve(asked.Subnets)
	} else {
		subnets, err = have.Subnets.Discover(asked.Internal)
	}
	for _, subnet := range subnets {
		ids = append(ids, subnet.ID)
	}
	return ids, err
}
