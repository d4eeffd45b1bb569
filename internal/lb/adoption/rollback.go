package adoption

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// CheckRollback judges a plan for cloud-provider-aws's layout. The error says what that layout
// would open or cut, and what cloud-provider-aws, "it" in these texts, would then ignore, undo or fail on.
func CheckRollback(want desired.Balancer, have actual.State, p *plan.Plan) error {
	if !want.ForRollback {
		return nil
	}
	o := &obstacles{want: want, have: have, found: spec.LostInRollback(want.Written(), want.Config)}
	o.inConfig()
	o.inGroups()
	if have.Exists() {
		o.inName()
		o.inHandMade(p)
		o.inAttributes()
	}
	o.inSubnets(p)
	o.inNodes()
	o.inReferences()
	if len(o.found) == 0 && want.Kind == model.Network && len(want.Attach) > 0 && !want.Config.DisableSecurityGroupIngress {
		o.inClients()
	}
	return o.asError()
}

// Blocked is the finding of a Service that keeps our layout because of an obstacle.
func Blocked(obstacle error) model.Finding {
	return model.OutOfSync.Finding(model.RollbackBlocked,
		"The Service is served as usual, but is not prepared for a rollback to kubernetes/cloud-provider-aws: %v. "+
			"Resolve this before you roll back; the migration guide gives the remedy under \"Services that are not prepared\"", obstacle)
}

type obstacles struct {
	want  desired.Balancer
	have  actual.State
	found []string
}

func (o *obstacles) note(format string, args ...any) {
	o.found = append(o.found, fmt.Sprintf(format, args...))
}

func (o *obstacles) asError() error {
	const shown = 5
	found := model.Distinct(o.found)
	if len(found) == 0 {
		return nil
	}
	if len(found) > shown {
		found = append(found[:shown], "and more")
	}
	return errors.New(strings.Join(found, "; "))
}

func (o *obstacles) inConfig() {
	cfg := o.want.Config
	named, setting := o.want.UserGroups()
	fromConfig := len(named) > 0 && len(o.want.Groups) == 0
	switch {
	case fromConfig && len(cfg.DefaultSecurityGroups) > 0:
		o.note("that controller ignores %s, so name the security groups in annotation aws-load-balancer-security-groups", setting)
	case fromConfig && !spec.IsGroupID(cfg.ElbSecurityGroup):
		o.note("that controller needs %s to be an ID", setting)
	}
	for _, key := range cfg.LostWithOverlay {
		if key == "ElbSecurityGroup" && fromConfig || key == "DisableSecurityGroupIngress" || strings.HasPrefix(key, "ClusterService") {
			o.note("that controller does not read the ConfigMap overlay, so move %s to the cloud-config file", key)
		}
	}
}

func (o *obstacles) inName() {
	if name := o.have.Balancer.Name; name != o.want.BalancerName() {
		o.note("that controller would not find load balancer %s under that name, and would make another", name)
	}
}

func (o *obstacles) inGroups() {
	if o.have.Groupless() && len(o.want.Groups) > 0 {
		o.note("that controller would not apply annotation aws-load-balancer-security-groups to an NLB without security groups, and would admit the source ranges or everyone")
	}
	if o.want.Attaches(sg.OwnGroup) {
		o.inOwnGroup()
	}
	tagged := func(id string) bool {
		group := o.have.Firewall.Group(id)
		return group == nil || o.have.Cluster.Tagged(group.Tags) // ours is tagged when it is made
	}
	if groups := o.want.Attach; o.want.Kind == model.Classic && !tagged(groups[0]) && slices.ContainsFunc(groups, tagged) {
		o.note("that controller may admit a cluster-tagged security group to the nodes in place of %s, so list the tagged one first", groups[0])
	}
}

func (o *obstacles) inOwnGroup() {
	name, _ := o.want.GroupName(o.want.Kind, o.have.Cluster.Name)
	if own := o.have.OwnGroup; own != nil && strings.HasPrefix(own.Name, name+"-") {
		o.note("that controller would replace security group %s by the one named %s", own, name)
	}
	if slices.ContainsFunc(o.want.Listeners, func(l model.Listener) bool { return l.Protocol == model.TLS }) {
		o.note("that controller fails on an NLB that has a TLS port and a managed security group, so name a security group of your own in annotation aws-load-balancer-security-groups")
	}
	for _, rule := range o.have.Firewall.Rules(o.want.OwnGroup) {
		if !rule.IsOurs() {
			o.note("that controller would revoke the hand-made rule %s of security group %s", rule, rule.GroupID)
		}
	}
}

// inHandMade goes by what the plan leaves alone, since cloud-provider-aws removes whatever the Service does not ask for.
func (o *obstacles) inHandMade(p *plan.Plan) {
	for _, change := range model.Where(p.Left, func(c plan.Change) bool { return c.Verdict == plan.NotMadeByUs }) {
		switch edit := change.Op.Edits()[0]; op := change.Op.(type) {
		case plan.RemoveListener, plan.SetALPN, plan.DetachGroup, plan.Deregister:
			o.note("that controller would remove the hand-made %s %s", edit.Subject, edit.Text)
		case plan.ReplaceListeners:
			o.note("that controller would replace the hand-made listeners among %v", op.Old)
		case plan.SetCertificate:
			o.note("that controller would replace the certificate of the hand-made listener on port %d", op.Port)
		}
	}
	b := o.have.Balancer
	sticky := func(name string) bool { return slices.Contains(b.StickyPolicies, name) }
	for _, wanted := range o.want.Listeners {
		if l := b.Listener(wanted.Port); l != nil && wanted.TLSPolicy != "" && slices.ContainsFunc(l.Policies, sticky) {
			o.note("that controller would take the hand-made cookie policy off listener %s", l)
		}
	}
}

func (o *obstacles) inAttributes() {
	defaults, entries := model.DefaultAttributes(o.want.Kind), o.have.Record.AttributeEntries(record.Attributes)
	for _, key := range []string{model.CrossZone, model.AccessLogs, model.Draining, model.IdleTimeout} {
		_, asked := o.want.Attributes[key]
		if live := o.have.Balancer.Attributes[key]; !asked && entries[key] == "" && live != defaults[key] {
			o.note("that controller would reset the attribute %s=%s, which no annotation sets", key, live)
		}
	}
}

func (o *obstacles) inSubnets(p *plan.Plan) {
	theirs, err := theirSubnets(o.want.Spec, o.have)
	if err != nil {
		o.note("that controller would fail, because it would find no subnets: %v", err)
		return
	}
	if !o.have.Exists() || o.want.Kind == model.Network {
		return
	}
	for _, subnet := range o.have.Balancer.Subnets {
		detached := slices.Contains(plan.OpsOf[plan.RemoveSubnet](p.Changes()), plan.RemoveSubnet{Subnet: subnet})
		if !detached && !slices.Contains(theirs, subnet.ID) {
			o.note("that controller would detach subnet %s, so list the subnets in annotation aws-load-balancer-subnets", subnet.ID)
		}
	}
}

// inReferences finds the rules that name a group of ours, and that we do not replace.
func (o *obstacles) inReferences() {
	noNodeRules := o.want.Config.DisableSecurityGroupIngress
	for _, group := range o.have.Firewall.Groups() {
		for _, rule := range o.have.Firewall.Rules(group.ID) {
			switch source := string(rule.Source.Group); {
			case source == o.want.BackendGroup && o.have.Attached(source) && (!rule.IsOurs() || noNodeRules):
				o.note("rule %s of security group %s names the backend security group, which would be detached", rule, group.ID)
			case source != o.want.OwnGroup:
			case !rule.IsOurs() && !noNodeRules:
				o.note("that controller would revoke the hand-made rule %s of security group %s, or be unable to finish deleting the load balancer because of that rule", rule, group.ID)
			case rule.IsOurs() && noNodeRules:
				o.note("that controller could not finish deleting the load balancer because of rule %s of security group %s, which DisableSecurityGroupIngress keeps from being replaced", rule, group.ID)
			}
		}
	}
}
