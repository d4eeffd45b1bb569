package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func diffTargets(want desired.Balancer, have actual.State) []Change {
	return diffTargetsOf(stayingTargetGroups(want, have), want.Spec, have)
}

// diffTargetsOf covers a Classic balancer, or some target groups of an NLB. It passes over targets that have not been read.
func diffTargetsOf(groups []*model.TargetGroup, asked *spec.Spec, have actual.State) (changes []Change) {
	if have.Balancer.Kind == model.Classic {
		return diffTargetList(OnBalancer(asked, have), have.Balancer.Targets, have.Fleet)
	}
	for _, group := range groups {
		switch {
		case group.Targets == nil:
		case group.OfPods:
			changes = append(changes, diffPodTargets(group, asked, have)...)
		default:
			changes = append(changes, diffTargetList(onTargetGroup(group.Name), group.Targets, have.Fleet)...)
		}
	}
	if asked.SharedTargetGroups { // what is not ours is then meant to be there
		return model.Where(changes, func(c Change) bool { return c.Owner == sg.Ours })
	}
	return changes
}

func diffTargetList(on Resource, targets model.Targets, fleet model.Fleet) []Change {
	var joining, leaving, handMade []model.Target
	staying := 0
	for id := range targets.IDs() {
		switch {
		case fleet.Wanted.Has(id):
			staying++
		case fleet.Members.Has(id):
			leaving = append(leaving, model.Target{ID: id})
		default:
			handMade = append(handMade, model.Target{ID: id})
		}
	}
	for _, node := range fleet.Targets {
		if target := (model.Target{ID: node.InstanceID}); staying < len(fleet.Wanted) && node.Running && !targets.Has(target) {
			joining = append(joining, target)
		}
	}
	return targetChanges(on, joining, leaving, handMade)
}

func targetChanges(on Resource, joining, leaving, handMade []model.Target) (changes []Change) {
	if len(joining) > 0 {
		changes = append(changes, ours(Targets, on, Register{Targets: joining}))
	}
	if len(leaving) > 0 {
		changes = append(changes, ours(Targets, on, Deregister{leaving}))
	}
	if len(handMade) > 0 {
		changes = append(changes, Change{Op: Deregister{handMade}, On: on, Owner: sg.Foreign, Cause: Settings})
	}
	return changes
}

const nodeLabelsAnnotation = "annotation aws-load-balancer-target-node-labels"

func selectionFindings(want desired.Balancer, have actual.State) []model.Finding {
	if want.Pods || have.Vacant() { // which selects no Node yet
		return nil
	}
	selection := have.Selection
	const problem = "The " + nodeLabelsAnnotation + " cannot be read or matches no Node"
	inForce := cmp.Or(strings.Join(selection.Selector.Terms(), ","), "all Nodes")
	var message string
	switch {
	case selection.Unknown:
		message = fmt.Sprintf("%s, and the tag %s no longer has the last good selection. "+
			"The controller keeps the current targets, and registers no new Node, until you correct the annotation", problem, record.NodeLabels.Tag())
	case selection.Fallback:
		message = fmt.Sprintf("%s, so the last good selection stays in force: %s. Correct the annotation, or label the Nodes that it should match", problem, inForce)
	case want.NodeLabelsGarbled:
		message = fmt.Sprintf("The %s cannot be read in full; write each item as key=value. The selection in force is: %s", nodeLabelsAnnotation, inForce)
	default:
		return nil
	}
	return []model.Finding{{Severity: model.OutOfSync, Reason: model.IgnoredSetting, Message: message}}
}

func targetFindings(want desired.Balancer, after actual.State) []model.Finding {
	if after.Vacant() {
		return []model.Finding{model.OutOfSync.Finding(model.NoTargets, "The load balancer was retained, and has no targets yet. "+
			"The controller registers them once the Service's own access rules are in force. If this lasts, see the Service's other Warnings")}
	}
	if want.Pods {
		return append(podFindings(want, after), podZoneFindings(want, after)...)
	}
	zones := sets.New[string]()
	for _, subnet := range slices.Concat(after.Balancer.Subnets, want.Placement) {
		zones.Insert(after.Subnets.ZoneOf(subnet))
	}
	why := "is running in one of its zones. Start a Node in one of them, or give the load balancer a subnet in a zone that has Nodes"
	switch {
	case slices.ContainsFunc(after.Fleet.Targets, func(n model.Node) bool { return n.Running && zones.Has(n.Zone) }):
		return nil
	case len(after.Fleet.Wanted) == 0 && len(after.Selection.Selector) > 0:
		why = "matches " + nodeLabelsAnnotation + ". Correct the annotation, or label a Node to match it"
	}
	return []model.Finding{model.OutOfSync.Finding(model.NoTargets, "The load balancer has no targets: no Node that may take traffic %s. "+
		"A Node with the label node.kubernetes.io/exclude-from-external-load-balancers takes no traffic", why)}
}
