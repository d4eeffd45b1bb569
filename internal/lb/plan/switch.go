package plan

import (
	"math"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A listener moves to or from a target group of pods, or to another address family, only once the new group's targets are healthy.
// AWS checks a group only while a listener uses it, so a staging listener does meanwhile, on a port that lets in nobody new.

// switchPoll is how often the health of the new targets is read.
const switchPoll = 5 * time.Second

func isStaging(l model.Listener) bool { return l.Owner == sg.Ours && l.Tags[record.StagingTag] != "" }

// switches returns the wanted listeners that have to move in that way.
func switches(want desired.Balancer, have actual.State) []model.Listener {
	if !have.Exists() {
		return nil
	}
	return model.Where(ourPorts(want, have), func(wanted model.Listener) bool { return outgoing(wanted, want, have) != nil })
}

// outgoing returns the group that a listener is switching from, or nil.
func outgoing(wanted model.Listener, want desired.Balancer, have actual.State) *model.TargetGroup {
	l := have.Balancer.Listener(wanted.Port)
	if l == nil {
		return nil
	}
	old := have.TargetGroup(l.TargetGroup)
	if old == nil || old.Owner != sg.Ours || old == targetGroupFor(wanted, want, have) {
		return nil
	}
	if !old.OfPods && !wanted.ToPods && old.IPv6 == want.IPv6Targets {
		return nil // only its node port or protocol has changed
	}
	return old
}

// switchWaits is false once every new target has had its first checks and one has passed, or if the old ones serve nothing anyway.
func switchWaits(wanted model.Listener, want desired.Balancer, have actual.State) bool {
	old, next := outgoing(wanted, want, have), targetGroupFor(wanted, want, have)
	if old == nil || !old.Targets.Any() || !actual.ServesPortOf(want.Spec, old) {
		return false
	}
	return next == nil || !next.Targets.Any(model.Healthy) || next.Targets.Any(model.Initial)
}

func diffStagingListeners(want desired.Balancer, have actual.State) (changes []Change) {
	var needed []model.Listener
	taken := sets.New[int32]()
	for _, wanted := range switches(want, have) {
		wanted.TargetGroup = targetGroupNameFor(wanted, want, have)
		if wanted.TargetGroup == "" || !switchWaits(wanted, want, have) {
			continue
		}
		stages := func(l model.Listener) bool {
			return isStaging(l) && l.TargetGroup == wanted.TargetGroup && !want.WantsPort(l.Port)
		}
		if i := slices.IndexFunc(have.Balancer.Listeners, stages); i >= 0 {
			needed = append(needed, have.Balancer.Listeners[i])
		} else if port := stagingPort(wanted, taken, want, have); port != 0 {
			taken.Insert(port)
			wanted.Tags = model.MergeTags(have.IdentityTags(want.Spec), map[string]string{record.StagingTag: strconv.Itoa(int(wanted.Port))})
			wanted.Port, wanted.Attributes = port, nil
			changes = append(changes, ours(Settings, onListener(have, port), AddListener{wanted}))
		}
	}
	for _, l := range model.Where(have.Balancer.Listeners, isStaging) {
		if !hasPort(needed, l.Port) {
			changes = append(changes, ours(Unused, onListener(have, l.Port), RemoveListener{l}))
		}
	}
	return changes
}

// stagingPort returns the highest free port that no rule opens without opening the real one too, or zero.
func stagingPort(wanted model.Listener, taken sets.Set[int32], want desired.Balancer, have actual.State) int32 {
	rules := model.Where(have.Firewall.RulesIn(have.Balancer.Groups), func(r *sg.LiveRule) bool {
		return r.Protocol != sg.AllProtocols && !model.IsICMP(r.Rule) && (wanted.Port < r.From || r.To < wanted.Port)
	})
	for port := int32(math.MaxUint16); port > 0; port-- {
		opens := func(r *sg.LiveRule) bool { return r.From <= port && port <= r.To }
		if !taken.Has(port) && !want.WantsPort(port) && have.Balancer.Listener(port) == nil && !slices.ContainsFunc(rules, opens) {
			return port
		}
	}
	return 0
}

func switchFindings(want desired.Balancer, after actual.State) (findings []model.Finding) {
	for _, wanted := range switches(want, after) {
		finding := model.OutOfSync.Finding(model.SwitchingTargets, "Port %d keeps its old targets until those of target group %s pass their health checks. "+
			"If this lasts, find out why the new targets are unhealthy",
			wanted.Port, targetGroupNameFor(wanted, want, after))
		finding.Detailed = true
		findings = append(findings, finding)
	}
	return findings
}
