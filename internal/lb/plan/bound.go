package plan

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A bound Service only supplies targets to target groups of the user's. That takes two plans, of which neither waits for the other.

// A BoundService is the input of [AdmitBound] and [SupplyTargets].
type BoundService struct {
	Asked *spec.Spec
	Have  actual.State
	// Supplied are the groups that get the Service's targets, and Dropped those that lose them.
	Supplied []Supplied
	Dropped  []actual.Binding
}

// Supplied is a target group with the port of the Service that it serves.
type Supplied struct {
	actual.Binding
	Port *v1.ServicePort
}

// State returns the one in which the group is the only one.
func (b BoundService) State(s Supplied) actual.State { return b.Have.Through(s.Binding, s.Port.Port) }

// Routes returns those of the groups that take pods.
func (b BoundService) Routes() (routes []actual.PodRoute) {
	for _, s := range b.Supplied {
		if route, ofPods := actual.RouteOf(b.Asked, b.State(s).TargetGroups[0]); ofPods {
			routes = append(routes, route)
		}
	}
	return routes
}

// accepts is the only proof that a change to a group, or for its sake, is ours to make.
func (b BoundService) accepts(binding actual.Binding) bool {
	return binding.Group != nil && actual.Accepts(b.Have.Cluster, binding.Group, b.Asked.Service)
}

// AdmitBound has the Nodes or pods admit the lowest group ID of the user's load balancer.
func AdmitBound(b BoundService) *Plan {
	d := newDraft(desired.Balancer{Spec: b.Asked}, b.Have, Policy{})
	uses := Uses{NodeRules: sets.New[string](), Complete: true}
	var grants []Change
	var findings []model.Finding
	for _, s := range b.Supplied {
		if !b.Asked.MakesNodeRules() || s.Balancer == nil || !b.accepts(s.Binding) {
			continue
		}
		if len(s.Balancer.Groups) == 0 {
			findings = append(findings, model.Warning.Finding(model.NodeAccessMissing, "Load balancer %s has no security groups, so the controller adds no node rule for it. "+
				"Add rules that admit its clients and its health checks to the targets yourself", s.Balancer.Name))
			continue
		}
		have := b.State(s)
		want := desired.ThroughUsersBalancer(b.Asked, have)
		survey := surveyNodes(want, have, nil)
		for _, need := range survey.missing {
			if need.Rule.From == s.Group.Health.Port || !limits.ForbidsGrant(b.Asked, need.Rule, have) {
				grants = append(grants, ours(NodeAccess, OnGroup(have.Firewall, need.groupID), nodeGrant(need.Rule, want)))
			}
		}
		uses.NodeRules, uses.Groups = uses.NodeRules.Union(neededDigests(want)), append(uses.Groups, usesOf(want, survey).Groups...)
		uses.Complete = uses.Complete && survey.invalid == nil && len(survey.full) == 0 // or the old rules may still carry the traffic
		findings = append(findings, boundRuleFindings(want, have, survey)...)
	}
	d.propose(model.Distinct(grants))
	p := d.finishHeld()
	p.Uses, p.Findings = uses, distinctFindings(findings)
	return p
}

// Releases names, for an Event, the node rules that a bound Service stops using.
func Releases(had, next Uses, firewall *model.Firewall) (changes []Change) {
	for _, rule := range firewall.NodeRules() {
		if digest := record.RuleDigest(rule.Rule); had.NodeRules.Has(digest) && !next.NodeRules.Has(digest) {
			changes = append(changes, ours(NodeAccess, OnGroup(firewall, rule.GroupID), ReleaseNodeRule{digest, rule}))
		}
	}
	return changes
}

func boundRuleFindings(want desired.Balancer, have actual.State, survey nodeSurvey) (findings []model.Finding) {
	const unreached = "Load balancer %s may not reach its targets: %s"
	if survey.invalid != nil {
		findings = append(findings, model.OutOfSync.Finding(model.InvalidSecurityGroup, unreached, have.Balancer.Name, survey.invalid))
	}
	for _, need := range survey.full {
		findings = append(findings, model.OutOfSync.Finding(model.QuotaExceeded, unreached, have.Balancer.Name, noRoomIn(need.groupID, want, have, survey)))
	}
	for _, g := range survey.gaps {
		findings = append(findings, g.finding(have.Cluster))
	}
	return findings
}

func distinctFindings(all []model.Finding) (findings []model.Finding) {
	for _, finding := range all {
		if !slices.ContainsFunc(findings, func(f model.Finding) bool { return f.Message == finding.Message }) {
			findings = append(findings, finding)
		}
	}
	return findings
}

// SupplyTargets registers the Service's targets, and deregisters only those that it has registered.
func SupplyTargets(b BoundService) *Plan {
	d := newDraft(desired.Balancer{Spec: b.Asked}, b.Have, Policy{})
	propose := func(binding actual.Binding, changes []Change) {
		for i := range changes {
			changes[i].Owner = actual.OursIf(changes[i].Owner == sg.Ours && (binding.Group == nil || b.accepts(binding)))
		}
		d.propose(changes)
	}
	var findings []model.Finding
	for _, s := range b.Supplied {
		have := b.State(s)
		propose(s.Binding, diffSupplied(s, b.Asked, have))
		if s.Balancer != nil {
			findings = append(findings, boundTargetFindings(b.Asked, have)...)
		}
	}
	for _, binding := range b.Dropped {
		propose(binding, diffDropped(binding, b.Asked, b.Have))
	}
	p := d.finishHeld()
	p.Findings, p.Watch = distinctFindings(findings), watchPods(b.Routes(), b.Have)
	return p
}

// WithdrawBound is all that happens to a bound Service that is paused.
func WithdrawBound(b BoundService) *Plan {
	d := newDraft(desired.Balancer{Spec: b.Asked}, b.Have, Policy{Paused: true})
	for _, binding := range model.Where(b.Have.Bindings, b.accepts) {
		d.propose(diffWithdrawals(binding.Group, b.Have))
		exposing := model.Where(slices.Collect(binding.Group.Targets.All()), func(target model.Target) bool {
			port := cmp.Or(target.Port, binding.Group.Port)
			return b.Have.Fleet.Members.Has(target.ID) && slices.Contains(binding.Recorded.NodePorts, port) && b.Have.NodePortOwners[port] != nil
		})
		if len(exposing) > 0 {
			d.propose([]Change{ours(Exposure, onTargetGroup(binding.Name), Deregister{exposing})})
		}
	}
	return d.finishHeld()
}

// diffSupplied enters a group and a node port in the ledger before any target is registered there.
func diffSupplied(s Supplied, asked *spec.Spec, have actual.State) (changes []Change) {
	on, next := onTargetGroup(s.Group.Name), record.Binding{Port: s.Port.Port}
	var targets []Change
	if s.Group.OfPods {
		targets = diffPodTargets(have.TargetGroups[0], asked, have)
	} else {
		next.NodePorts = model.Where([]int32{s.Port.NodePort}, func(port int32) bool { return port != 0 })
		targets = diffBoundInstances(s.Binding, s.Port.NodePort, have.Fleet)
	}
	ahead := record.Binding{Port: next.Port, NodePorts: sets.List(sets.New(next.NodePorts...).Insert(s.Recorded.NodePorts...))}
	if !slices.Equal(ahead.Entries(), s.Recorded.Entries()) {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{Targets: ahead.Entries(), Ahead: true, Binding: true}))
	}
	changes = append(changes, targets...)
	if !slices.Equal(ahead.Entries(), next.Entries()) {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{Targets: next.Entries(), Binding: true}))
	}
	return changes
}

// diffBoundInstances takes for ours the cluster's instances on the node port, which may be zero, and on those that the ledger has.
func diffBoundInstances(b actual.Binding, nodePort int32, fleet model.Fleet) []Change {
	var joining, leaving, others []model.Target
	for target := range b.Group.Targets.All() {
		port := cmp.Or(target.Port, b.Group.Port)
		switch {
		case port == nodePort && fleet.Wanted.Has(target.ID):
		case fleet.Members.Has(target.ID) && (port == nodePort || slices.Contains(b.Recorded.NodePorts, port)):
			leaving = append(leaving, target.Bare())
		default:
			others = append(others, target.Bare())
		}
	}
	for _, node := range fleet.Targets {
		if target := b.Instance(node.InstanceID, nodePort); nodePort != 0 && node.Running && !b.Group.Targets.Has(target) {
			joining = append(joining, target)
		}
		for _, port := range b.Recorded.NodePorts {
			if port != nodePort { // a read may miss what has just been registered, and the ledger is about to forget the port
				leaving = append(leaving, b.Instance(node.InstanceID, port))
			}
		}
	}
	return targetChanges(onTargetGroup(b.Group.Name), joining, model.Distinct(leaving), others)
}

func diffDropped(b actual.Binding, asked *spec.Spec, have actual.State) (changes []Change) {
	on, addresses := onTargetGroup(b.Name), have.Ledger[b.Name]
	switch {
	case b.Group == nil:
	case b.Group.OfPods:
		changes = targetChanges(on, nil, have.Subnets.ForCall(addresses), nil)
	case b.Recorded.Port == 0 && b.Asked.Port != 0: // somebody may have deleted the ledger
		changes = diffBoundInstances(b, asked.Port(b.Asked.Port).NodePort, model.Fleet{Members: have.Fleet.Members})
	default:
		changes = diffBoundInstances(b, 0, have.Fleet)
	}
	if len(addresses) > 0 {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{}))
	}
	if b.Recorded.Port != 0 {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{Binding: true}))
	}
	return changes
}

func boundTargetFindings(asked *spec.Spec, have actual.State) []model.Finding {
	want := desired.Balancer{Spec: new(*asked)}
	want.Pods = have.TargetGroups[0].OfPods
	findings := targetFindings(want, have)
	for _, zone := range have.UncoveredZones(have.Balancer.Subnets) {
		findings = append(findings, model.Warning.Finding(model.ZoneNotCovered, "Targets in %s get no traffic: load balancer %s has no subnet there. "+
			"Give it a subnet in that zone, or keep the targets out of the zone", zone, have.Balancer.Name))
	}
	if have.Selection.Unknown && !want.Pods {
		findings = append(findings, model.OutOfSync.Finding(model.IgnoredSetting,
			"The %s cannot be read or matches no Node. The controller keeps the current targets, and registers no new Node, until you correct the annotation", nodeLabelsAnnotation))
	}
	return findings
}
