// Package plan works out, without I/O, the steps that make AWS as a Service asks.
//
// There is one diff for each resource. It proposes every change that would close
// a gap, even to what is not ours, and knows no policy. [Filter] keeps those that
// may be made, and [Order] arranges them so that traffic flows throughout.
package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// ErrNeedsDetails says that the listings are not enough: the balancer must be read in detail.
var ErrNeedsDetails = errors.New("the load balancer has not been read in detail")

// A Plan is what one reconcile of one load balancer would do.
type Plan struct {
	Steps []Step
	// Cleanup deletes spare groups. It waits for the collector to revoke the rules that name them.
	Cleanup []Step
	// Left are the changes that the filter turned down.
	Left     []Change
	Findings []model.Finding
	// Strategy is the name of the strategy, and Because what chose it.
	Strategy, Because string

	// Uses is what the balancer shares with others once the plan is applied.
	Uses Uses
	// Releases is set if it stops using something shared, which may then be collected.
	Releases bool
	// Opens is set if the plan opens a live balancer to everyone, as its Service asks.
	Opens bool
	// KeepsOldNodeRules is set if a node security group has no room for the new ones. What can be closed is then up to [Narrow].
	KeepsOldNodeRules bool
	// Vacant is set if the plan registers no target yet, so that another has to follow.
	Vacant bool
	// Independent is set if a step that fails holds up only those for the same resource, and not all that follow.
	Independent bool
	// RetryAfter is how soon the plan would be another, though nothing changed.
	RetryAfter time.Duration
	// Watch is like that, for pods and for a switch of targets.
	Watch Watch
}

// Uses is what a balancer shares with others.
type Uses struct {
	// NodeRules are digests.
	NodeRules sets.Set[string]
	Backend   bool
	// Complete is set if this is all that a Service uses, and no record says so.
	Complete bool
	// Groups are those in which it counts on something that the collector could be removing.
	Groups []string
}

// Changes returns those of all steps, in order.
func (p *Plan) Changes() []Change { return changesOf(p.Steps) }

func changesOf(steps []Step) (changes []Change) {
	for _, step := range steps {
		changes = append(changes, step.changes...)
	}
	return changes
}

// Preparatory reports whether the plan starts by adopting or making things, and must be made again afterwards.
func (p *Plan) Preparatory() bool { return len(p.Steps) > 0 && p.Steps[0].Phase == Prepare }

// OnlyTargets reports whether the plan does nothing but register and deregister targets.
func (p *Plan) OnlyTargets() bool { return onlyTargets(p.Changes()) }

// OnlyProtects reports whether the plan does nothing but what goes on while its Service is paused.
func (p *Plan) OnlyProtects() bool {
	return len(p.Cleanup) == 0 && !slices.ContainsFunc(p.Changes(), func(c Change) bool { return !protectsOthers(c) })
}

// Postponed tells of the changes that a pause keeps from being made.
func (p *Plan) Postponed() (findings []model.Finding) {
	waiting := model.Where(p.Changes(), func(c Change) bool { return c.Cause != Bookkeeping && len(c.Op.Edits()) > 0 })
	if len(waiting) == 0 {
		return nil
	}
	return []model.Finding{model.OutOfSync.Finding(model.DriftDetected,
		"The load balancer differs from the Service, which is paused. Once the pause ends, the controller will %s. To resume, remove the annotation or the tag that pauses it", Summary(waiting))}
}

func onlyTargets(changes []Change) bool {
	return !slices.ContainsFunc(changes, func(c Change) bool { return !Is[Register](c) && !Is[Deregister](c) && !Is[WriteLedger](c) })
}

// Make plans a Service that can be followed, after the changes of an adoption. The error is a [model.HoldError] or [ErrNeedsDetails].
func Make(want desired.Balancer, have actual.State, policy Policy, adoptions []Change) (*Plan, error) {
	if want.Gone {
		return makeDeletion(want, have, policy, adoptions), nil
	}
	if err := checkSyncOff(want, have); err != nil {
		return nil, err
	}
	if needsDetails(want, have) {
		return nil, ErrNeedsDetails
	}

	d := newDraft(want, have, policy)
	d.propose(adoptions)
	d.propose(diffGroups(want, have))
	d.propose(diffBalancer(want, have))
	for _, diff := range balancerDiffs {
		d.propose(diff(want, d.after))
	}
	conflicts := conflictsIn(want, d.after, d.left)
	nodes := surveyNodes(want, have, d.after.Balancer.Groups)
	d.propose(diffClientRules(want, have, conflicts))
	d.propose(diffNodeRules(want, d.after, nodes))
	d.propose(diffInheritedBackend(*d, nodes))
	d.propose(diffTargets(want, d.after))
	d.propose(diffLedgerOf(d.propose(diffSpareTargetGroups(want, d.after)), have))

	if err := check(*d, conflicts, nodes); err != nil {
		return nil, err
	}
	ahead, next, err := recordsOf(*d, conflicts, nodes)
	if err != nil {
		return nil, err
	}
	d.storeRecords(ahead, next)
	d.propose(diffDescriptions(want, have))

	p := d.finish(spareGroups(want, d.after))
	p.Findings = findings(*d, conflicts, nodes, next)
	p.Uses, p.Releases, p.KeepsOldNodeRules = usesOf(want, nodes), releases(*d, nodes, next), len(nodes.full) > 0
	p.Opens, p.Vacant = opens(want, have), have.Vacant()
	p.RetryAfter, p.Watch = retryAfter(*d), watchOf(want, have)
	return p, nil
}

func retryAfter(d draft) time.Duration {
	const provisioningPoll = 30 * time.Second
	if refusals := standingRefusals(d.want, d.have); len(refusals) > 0 {
		return refusals[0].Until.Sub(d.have.Now)
	}
	if awaitsAWS(d) || d.have.Vacant() {
		return provisioningPoll
	}
	return 0
}

// watchOf also comes back after the plan that ends a switch, to release the rules of the old targets.
func watchOf(want desired.Balancer, have actual.State) Watch {
	watch := watchPods(have.Routes(want.Spec), have)
	if len(switches(want, have)) > 0 {
		watch.After = min(cmp.Or(watch.After, switchPoll), switchPoll)
	}
	return watch
}

// balancerDiffs each see the balancer as the allowed changes of those before them leave it.
var balancerDiffs = []func(desired.Balancer, actual.State) []Change{
	diffAttachments, diffPrivateLink, diffExposures, diffUnwantedListeners, diffReplacements,
	diffNewTargetGroups, diffStagingListeners, diffNewListeners, diffListenerSettings, diffCertificates,
	diffHealthChecks, diffTags, diffAttributes, diffSubnets, diffDualStack, diffCapacity,
}

// check holds a Service whose plan AWS would refuse half way, or that would open more than seems meant.
func check(d draft, conflicts []conflict, nodes nodeSurvey) error {
	return cmp.Or(
		checkDualStack(d, conflicts), checkSubnets(d),
		checkBlankAnnotations(d.want, d.have), checkClientsVisible(d.want, d.have), checkOpening(d.want, d.have), checkSharedGate(d.want, d.have),
		checkGroupQuota(d), checkRuleQuota(d), checkNodeRules(d, nodes),
	)
}

// needsDetails goes by an NLB's target groups, which are listed, for signs of trouble with its listeners, which are not.
func needsDetails(want desired.Balancer, have actual.State) bool {
	b := have.Balancer
	switch {
	case b == nil || b.Detailed:
		return false
	case b.Unlisted || !settingsApplied(want, have):
		return true
	case b.Kind == model.Classic:
		return false
	}
	unserved := func(l model.Listener) bool {
		return !slices.ContainsFunc(have.TargetGroups, func(g *model.TargetGroup) bool { return b.Uses(g) && serves(g, l) })
	}
	spare := func(g *model.TargetGroup) bool { return g.Owner == sg.Ours && g.BalancerARN == "" }
	return slices.ContainsFunc(want.Listeners, unserved) || slices.ContainsFunc(have.TargetGroups, spare) || have.MayExposeAnother()
}

// makeDeletion goes by the UID and tags, so the spec may be invalid.
func makeDeletion(want desired.Balancer, have actual.State, policy Policy, adoptions []Change) *Plan {
	d := newDraft(want, have, policy)
	d.propose(adoptions)
	d.propose(diffBalancer(want, have))
	d.propose(diffSpareTargetGroups(want, have))
	p := d.finish(have.GroupsMadeFor(want.Spec))
	p.Releases = true
	return p
}
