package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// An address is entered in the ledger before it is registered, and leaves it only after it is deregistered.

func diffPodTargets(group *model.TargetGroup, asked *spec.Spec, have actual.State) (changes []Change) {
	route, known := actual.RouteOf(asked, group)
	if !known {
		return diffWithdrawals(group, have)
	}
	wanted := wantedPods(have.PodsOn(route), group.Targets)
	var staying, handMade []model.Target
	for _, pod := range wanted {
		staying = append(staying, pod.Target)
	}
	staying = model.Distinct(staying)
	joining := slices.DeleteFunc(slices.Clone(staying), group.Targets.Has)
	// A read may miss what has just been registered, so an address that is recorded is deregistered whether it shows or not.
	recorded, stays := have.Recorded(asked, group), sets.New(staying...)
	leaving := slices.DeleteFunc(slices.Clone(recorded), stays.Has)
	all := stays.Union(sets.New(recorded...))
	for target := range group.Targets.All() {
		if !all.Has(target.Bare()) {
			handMade = append(handMade, target.Bare())
		}
	}

	on := onTargetGroup(group.Name)
	if len(all) > len(have.Ledger[group.Name]) {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{Targets: slices.SortedFunc(maps.Keys(all), model.Target.Compare), Ahead: true}))
	}
	forCall := have.Subnets.ForCall
	changes = append(changes, targetChanges(on, forCall(joining), forCall(leaving), forCall(handMade))...)
	if len(leaving) > 0 {
		changes = append(changes, ours(Bookkeeping, on, WriteLedger{Targets: staying}))
	}
	return changes
}

// wantedPods keeps a terminating pod while no other is healthy, and one that cannot be found just now. Neither is newly registered.
func wantedPods(pods []model.PodTarget, registered model.Targets) []model.PodTarget {
	relieved := slices.ContainsFunc(pods, func(pod model.PodTarget) bool {
		found, _ := registered.Find(pod.Target)
		return !pod.Terminating && found.Health == model.Healthy
	})
	return model.Where(pods, func(pod model.PodTarget) bool {
		if pod.Terminating {
			return !relieved && registered.Has(pod.Target)
		}
		return pod.Reach != model.Unreachable || registered.Has(pod.Target)
	})
}

// diffWithdrawals deregisters only the addresses that their pods have given up, since any other pod may get them.
func diffWithdrawals(group *model.TargetGroup, have actual.State) []Change {
	givenUp := func(target model.Target) bool { return have.GivenUp.Has(target.ID) }
	recorded, on := have.Ledger[group.Name], onTargetGroup(group.Name)
	if !slices.ContainsFunc(recorded, givenUp) {
		return nil
	}
	return []Change{
		ours(Exposure, on, Deregister{have.Subnets.ForCall(model.Where(recorded, givenUp))}),
		ours(Bookkeeping, on, WriteLedger{Targets: slices.DeleteFunc(slices.Clone(recorded), givenUp)}),
	}
}

// deregistrationPhase rids a group of old addresses before a listener leads to it.
func deregistrationPhase(name string, have actual.State) Phase {
	group := have.TargetGroup(name)
	leadsThere := func(l model.Listener) bool { return l.TargetGroup == name && !isStaging(l) }
	if group != nil && group.OfPods && (!have.Exists() || have.Balancer.Detailed && !slices.ContainsFunc(have.Balancer.Listeners, leadsThere)) {
		return Connect
	}
	return Close
}

// diffLedgerOf drops the entries of the target groups that some changes delete.
func diffLedgerOf(deletions []Change, have actual.State) (changes []Change) {
	for _, change := range deletions {
		if len(have.Ledger[change.On.ID]) > 0 {
			changes = append(changes, ours(Bookkeeping, change.On, WriteLedger{}))
		}
	}
	return changes
}

// A Watch says what a plan would be another for, though Kubernetes and the listings stay as they are.
type Watch struct {
	// Health is set if it depends on the health of targets that are registered already.
	Health bool
	// After is how soon to look again, or zero.
	After time.Duration
}

// watchPods looks often while a wait is young. A pod that never gets healthy then costs two calls a minute.
func watchPods(routes []actual.PodRoute, have actual.State) (w Watch) {
	const soonest, latest, settlingTime = 3 * time.Second, 30 * time.Second, 5 * time.Minute
	for _, route := range routes {
		group := cmp.Or(route.Group, &model.TargetGroup{})
		for _, pod := range have.PodsOn(route) {
			found, registered := group.Targets.Find(pod.Target)
			age := have.Now.Sub(pod.Since)
			awaitsHealth := (pod.Terminating || pod.Superseded) && registered || pod.Gated && pod.Reach != model.Unreachable && found.Health != model.Healthy
			if awaitsHealth || pod.Reach == model.Unreachable && age < settlingTime {
				w.After = min(cmp.Or(w.After, latest), max(age/10, soonest))
			}
			// What was last read of a gated pod's address may be the health of the pod that had it before.
			w.Health = w.Health || registered && (awaitsHealth || pod.Gated)
		}
	}
	return w
}

func podFindings(want desired.Balancer, after actual.State) (findings []model.Finding) {
	const listingLag = 10 * time.Second // EC2 may not show the address of a pod that is younger
	var reachable bool
	uncovered := after.UncoveredZones(slices.Concat(after.Balancer.Subnets, want.Placement))
	var lost []model.PodTarget
	for _, route := range after.Routes(want.Spec) {
		for _, pod := range after.PodsOn(route) {
			registered := route.Group != nil && route.Group.Targets.Has(pod.Target)
			inReach := pod.Reach != model.Unreachable && !slices.Contains(uncovered, pod.Zone)
			reachable = reachable || inReach && (registered || !pod.Terminating)
			if pod.Reach == model.Unreachable && !pod.Terminating && after.Now.Sub(pod.Since) > listingLag {
				lost = append(lost, pod)
			}
		}
	}
	if len(lost) > 0 {
		findings = append(findings, model.OutOfSync.Finding(model.PodsUnreachable, "AWS cannot reach pod %s at %s, so that pod and any like it get no traffic: "+
			"no network interface of its Node has the address, and no route of the VPC leads there. "+
			"With an overlay network, set aws-load-balancer-nlb-target-type to instance", lost[0].Pod, lost[0].Address))
	}
	if !reachable {
		findings = append(findings, model.OutOfSync.Finding(model.NoTargets, "The load balancer has no targets: the Service has no ready pod that AWS can reach. "+
			"The controller registers a pod as soon as there is one. Check the Service's selector, that its pods are ready, and that they have any port that targetPort names"))
	}
	return append(findings, oldPortFindings(want, after)...)
}

func oldPortFindings(want desired.Balancer, after actual.State) (findings []model.Finding) {
	oldPorts := sets.New[int32]()
	for _, route := range after.Routes(want.Spec) {
		for _, pod := range after.PodsOn(route) {
			if pod.Superseded && route.Group != nil && route.Group.Targets.Has(pod.Target) {
				oldPorts.Insert(pod.Port)
			}
		}
	}
	for _, port := range sets.List(oldPorts) {
		findings = append(findings, model.Note.Finding(model.SwitchingTargets,
			"Each pod stays a target on port %d until its new port has had its first checks; then that target is removed", port))
	}
	return findings
}

// podZoneFindings is for named subnets. Discovery says itself where it finds none.
func podZoneFindings(want desired.Balancer, after actual.State) (findings []model.Finding) {
	if !want.NamesSubnets() {
		return nil
	}
	for _, zone := range after.UncoveredZones(slices.Concat(after.Balancer.Subnets, want.Placement)) {
		if slices.ContainsFunc(after.Fleet.Endpoints, func(e model.Endpoint) bool { return e.Zone == zone }) {
			findings = append(findings, model.Warning.Finding(model.ZoneNotCovered, "Pods in %s get no traffic and pass no readiness gate: "+
				"annotation aws-load-balancer-subnets lists no subnet there. Add one, or keep the pods out of that zone", zone))
		}
	}
	return findings
}
