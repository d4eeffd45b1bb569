// Package adoption has all that the controller knows of kubernetes/cloud-provider-aws, and of the AWS Load Balancer
// Controller, "LBC": which resources they made, whether taking those over would change traffic, and whether it is safe to hand them back.
package adoption

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Adopt returns the state as it will be once all that cloud-provider-aws made for the Service is ours, and the changes that make it so.
// A state with nothing to adopt comes back as it is. The error is [plan.ErrNeedsDetails].
func Adopt(asked *spec.Spec, have actual.State) (actual.State, []plan.Change, error) {
	if have.Standing != actual.Unadopted && !have.Returning() {
		return have, nil, nil
	}
	return adoption{asked: asked, have: have}.run()
}

// AdoptToDelete is Adopt for a Service that is going. IAM may let us delete only what has our tag.
func AdoptToDelete(asked *spec.Spec, have actual.State) (actual.State, []plan.Change, error) {
	untagged := have.Exists() && have.Standing != actual.Unreadable && actual.Adoptable(asked, have.Cluster, have.Balancer)
	if !untagged && !have.Returning() {
		return have, nil, nil
	}
	return adoption{asked: asked, have: have, deleting: true}.run()
}

type adoption struct {
	// theirs is the Service as cloud-provider-aws reads it.
	asked, theirs *spec.Spec
	have          actual.State
	deleting      bool
}

// theirReading returns the Service as cloud-provider-aws applies it to a live balancer, and names what it reads otherwise than we do.
func theirReading(asked *spec.Spec, kind model.Kind) (theirs *spec.Spec, differences []string) {
	service, cfg, differences := spec.AsInherited(asked.Written(), asked.Config, kind)
	theirs, _ = spec.Parse(service, cfg) // whatever of it is valid was applied
	return theirs, differences
}

func (a adoption) run() (actual.State, []plan.Change, error) {
	if !a.have.Balancer.Detailed {
		return a.have, nil, plan.ErrNeedsDetails
	}
	if a.have.FromLBC() {
		return a.runForLBC()
	}
	a.theirs, _ = theirReading(a.asked, a.have.Balancer.Kind)
	a.have.OwnGroup = cmp.Or(a.have.OwnGroup, a.inheritedGroup())
	nodeRules := a.nodeRules()
	changes := slices.Concat(a.listenersAndTargetGroups(), a.group(), a.adoptRules(a.clientRules(), a.asked.UID), a.adoptRules(nodeRules, ""))

	returning := a.have.Standing == actual.Owned
	next, onBalancer := a.record(nodeRules, returning), plan.OnBalancer(a.asked, a.have)
	switch {
	case !returning:
		// The balancer is tagged last, so an adoption that is cut short starts again.
		changes = append(changes, a.balancer(next)...)
	case !next.Equal(a.have.Record):
		// The record comes first: once a node rule has our tag, only its entry keeps the collector off it.
		changes = slices.Insert(changes, 0, change(onBalancer, plan.WriteRecord{Record: next, Of: "what kubernetes/cloud-provider-aws made"}))
	}
	return asOurs(a.have, changes, next), changes, nil
}

func change(on plan.Resource, op plan.Op) plan.Change {
	return plan.Change{Op: op, On: on, Owner: sg.Ours, Cause: plan.Adoption}
}

// asOurs changes the owner of what some changes adopt.
func asOurs(s actual.State, changes []plan.Change, next record.Record) actual.State {
	if s.Record = next; s.Standing != actual.Owned {
		s.Standing = actual.Adopting
	}
	ids, ports := sets.New[string](), sets.New[int32]()
	for _, change := range changes {
		switch op := change.Op.(type) {
		case plan.AdoptRule:
			ids.Insert(op.Rule.ID)
		case plan.WriteLedger:
			s.Ledger = s.Ledger.With(change.On.ID, op.Targets)
		default:
			ids.Insert(change.On.ID)
			ports.Insert(change.On.Port)
		}
	}

	s.Firewall = s.Firewall.Adopting(ids)
	if s.OwnGroup != nil {
		s.OwnGroup = s.Firewall.Group(s.OwnGroup.ID)
	}
	s.Balancer = new(*s.Balancer)
	s.Balancer.Listeners = slices.Clone(s.Balancer.Listeners)
	for i, l := range s.Balancer.Listeners {
		if ports.Has(l.Port) || next.Has(record.Listeners, record.ListenerEntry(l)) {
			s.Balancer.Listeners[i].Owner = sg.Ours
		}
	}
	s.TargetGroups = slices.Clone(s.TargetGroups)
	for i, group := range s.TargetGroups {
		if ids.Has(group.Name) {
			s.TargetGroups[i] = new(*group)
			s.TargetGroups[i].Owner = sg.Ours
		}
	}
	return s
}

// balancer needs no record if it is about to be deleted, and even does without its owner tag if there is no room.
func (a adoption) balancer(first record.Record) []plan.Change {
	b, owner := a.have.Balancer, a.newTags()
	for _, tags := range []map[string]string{model.MergeTags(first.Tags(), owner), owner} {
		if !a.deleting || model.CountTags(b.Tags, tags) <= model.MaxTags {
			return []plan.Change{change(plan.OnBalancer(a.asked, a.have), plan.Adopt{Subject: plan.LoadBalancer, Label: b.Name, Tags: tags})}
		}
	}
	return nil
}

// newTags include the cluster's own for LBC, which sets none of those.
func (a adoption) newTags() map[string]string {
	if a.have.FromLBC() {
		return a.have.IdentityTags(a.asked)
	}
	return a.have.OwnerTags(a.asked)
}

// part adopts a part of the balancer that can carry a tag, unless it has an owner.
func (a adoption) part(on plan.Resource, label string, tags map[string]string) []plan.Change {
	if tags[cluster.OwnerTag] != "" {
		return nil
	}
	on.Label = plan.OnBalancer(a.asked, a.have).Label
	set := a.newTags()
	if on.Type == plan.SecurityGroup {
		delete(set, cluster.ServiceNameTag) // as on those that we make
	}
	return []plan.Change{change(on, plan.Adopt{Subject: on.Type, Label: label, Tags: set, InTheWay: a.tagsInTheWay(tags)})}
}

// tagsInTheWay picks tags that make room for ours on what is about to be deleted. The Service's own go first.
func (a adoption) tagsInTheWay(tags map[string]string) []string {
	if !a.deleting {
		return nil
	}
	keys := model.Distinct(slices.Concat(slices.Sorted(maps.Keys(a.asked.Tags)), slices.Sorted(maps.Keys(tags))))
	keys = model.Where(keys, func(key string) bool {
		_, present := tags[key]
		return present && !spec.ReservedTag(key)
	})
	excess := model.CountTags(tags, a.newTags()) - model.MaxTags
	return keys[:min(max(excess, 0), len(keys))]
}

func (a adoption) listenersAndTargetGroups() (changes []plan.Change) {
	if a.have.Balancer.Kind != model.Network {
		return nil
	}
	generated := func(tags map[string]string) bool {
		return a.have.Cluster.Tagged(tags) && tags[cluster.ServiceNameTag] == a.theirs.ServiceName()
	}
	serving := sets.New[string]()
	for _, wanted := range a.theirs.Listeners {
		l := a.have.Balancer.Listener(wanted.Port)
		if l == nil || !l.Forwards(wanted) && !generated(l.Tags) {
			continue
		}
		if l.NodePort == wanted.NodePort {
			serving.Insert(l.TargetGroup)
		}
		changes = append(changes, a.part(plan.Resource{Type: plan.Listener, Port: l.Port}, l.String(), l.Tags)...)
	}
	for _, group := range a.have.TargetGroups {
		if serving.Has(group.Name) || generated(group.Tags) {
			changes = append(changes, a.part(plan.Resource{Type: plan.TargetGroup, ID: group.Name}, group.Name, group.Tags)...)
		}
	}
	return changes
}

func (a adoption) group() []plan.Change {
	group := a.have.OwnGroup
	if group == nil {
		return nil
	}
	return a.part(plan.Resource{Type: plan.SecurityGroup, ID: group.ID}, group.String(), group.Tags)
}

// inheritedGroup returns the group that cloud-provider-aws made for the balancer, or nil.
func (a adoption) inheritedGroup() *model.Group {
	have := a.have
	named := have.Firewall.IDsOf(a.asked.NamedGroups())
	usable := func(g *model.Group) bool {
		return g != nil && g.Tags[cluster.OwnerTag] == "" && have.Cluster.Tagged(g.Tags) && !slices.Contains(named, g.ID)
	}
	name, _ := a.asked.GroupName(have.Balancer.Kind, have.Cluster.Name)
	if group, _ := have.Firewall.Resolve(name); usable(group) && group.Name == name {
		return group
	}
	// The name of an NLB's group depends on --cluster-name, which may have changed.
	for _, id := range have.Balancer.Groups {
		if group := have.Firewall.Group(id); have.Balancer.Kind == model.Network && usable(group) && have.GroupNames(a.asked).Plausible(group) {
			return group
		}
	}
	return nil
}
