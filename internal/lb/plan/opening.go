package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Only a Service opens its live balancer to everyone. The record says under which
// cloud-config access was last applied, which tells the Service's edits from the operator's.

// configEntry saves a tag in the commonest case, a managed group under the default config.
func configEntry(want desired.Balancer) string {
	if entry := record.ConfigEntry(want.Config, want.Namespace); !want.Attaches(sg.OwnGroup) || entry != defaultConfigEntry {
		return entry
	}
	return ""
}

var defaultConfigEntry = record.ConfigEntry(config.Default(), "")

// sameConfig is false if the record does not say, as that of an earlier release does not.
func sameConfig(want desired.Balancer, have actual.State) bool {
	stored := have.Record.Config()
	if stored == "" && have.OwnGroup != nil && have.Record.Has(record.Groups, have.OwnGroup.ID) {
		stored = defaultConfigEntry
	}
	return stored == record.ConfigEntry(want.Config, want.Namespace)
}

// opens reports whether the Service's own edit opens its live balancer to everyone.
func opens(want desired.Balancer, have actual.State) bool {
	return (!accessApplied(want, have) || !sameConfig(want, have)) && len(newlyOpened(want, have)) > 0
}

func checkOpening(want desired.Balancer, have actual.State) error {
	if sameConfig(want, have) || want.AsksForEveryone() {
		return nil
	}
	named := have.Firewall.IDsOf(want.ChosenGroups())
	for _, opening := range newlyOpened(want, have) {
		if !groupsAdmit(named, opening, have) {
			return model.Hold(model.OpeningNeedsConsent, "a change of the cloud-config would open the load balancer to everyone. Restore the cloud-config, or name the "+
				"Service's clients in spec.loadBalancerSourceRanges (0.0.0.0/0 if everyone is meant) or its security groups in aws-load-balancer-security-groups")
		}
	}
	return nil
}

// CheckSuccessor keeps a replacement from bringing about what would hold the old load balancer. Its consent may be an old one, left in git.
func CheckSuccessor(asked *spec.Spec, old actual.State) error {
	want, _ := desired.AsLive(asked, old, desired.Options{})
	if err := cmp.Or(checkBlankAnnotations(want, old), checkOpening(want, old)); err != nil {
		return err
	}
	const restore = "a change of the cloud-config may be why the load balancer would be replaced by a %s one. Restore the cloud-config, or add the annotation %s if that is meant"
	switch {
	case old.Record.Config() == "" || sameConfig(want, old):
		return nil
	case old.Balancer.Internal && !asked.Internal && !asked.NamesScheme():
		return model.Hold(model.OpeningNeedsConsent, restore, "public", `aws-load-balancer-internal: "false"`)
	case old.Balancer.Kind == model.Network && asked.Kind == model.Classic && !asked.NamesKind():
		return model.Hold(model.ReplacementBlocked, restore, "Classic", "aws-load-balancer-type: classic")
	default:
		return nil
	}
}

// checkBlankAnnotations keeps an empty value, such as a template leaves, from opening a live balancer.
func checkBlankAnnotations(want desired.Balancer, have actual.State) error {
	if len(want.Blank) == 0 || len(want.Sources) > 0 || accessApplied(want, have) {
		return nil
	}
	if !slices.ContainsFunc(want.Clients(), sg.Source.Everyone) || len(newlyOpened(want, have)) == 0 {
		return nil
	}
	return model.Hold(model.InvalidService, "annotation %s is empty, which would open the load balancer to everyone; "+
		"give it a value, or remove it if that is meant", strings.Join(want.Blank, " and "))
}

// newlyOpened returns a rule for each port and address family that would be open to everyone and is not yet.
// A port that is added to an open balancer opens nothing.
func newlyOpened(want desired.Balancer, have actual.State) (opened []sg.Rule) {
	noRulesOfOurs := have.Groupless() && !want.MakesNodeRules()
	if !have.Exists() || have.Vacant() || accessFrozen(want, have) || noRulesOfOurs {
		return nil
	}
	everyone := []sg.Source{model.EveryoneIPv4}
	if have.Balancer.DualStack {
		everyone = append(everyone, model.EveryoneIPv6)
	}
	openSomewhere := openToEveryone(want, have)
	for _, port := range want.Ports {
		for _, source := range everyone {
			opening := model.PortRule(port.Protocol, port.Port, source)
			open := have.Groupless() || !hasListenerFor(port, want, have) || groupsAdmit(have.Balancer.Groups, opening, have)
			if wasOpen := openSomewhere && open; !wasOpen && layoutAdmits(opening, want, have) {
				opened = append(opened, opening)
			}
		}
	}
	return opened
}

// hasListenerFor reports whether the live balancer has a port already.
func hasListenerFor(port sg.Port, want desired.Balancer, have actual.State) bool {
	if have.Balancer.ListenersKnown() {
		return have.Balancer.Listener(port.Port) != nil
	}
	return settingsApplied(want, have)
}

func layoutAdmits(traffic sg.Rule, want desired.Balancer, have actual.State) bool {
	if have.Groupless() {
		return slices.Contains(want.Clients(), traffic.Source)
	}
	return groupsAdmit(want.AttachUsers, traffic, have) || slices.ContainsFunc(want.ClientRules, func(r sg.Rule) bool { return r.Covers(traffic) })
}

func groupsAdmit(groupIDs []string, traffic sg.Rule, have actual.State) bool {
	return slices.ContainsFunc(have.Firewall.RulesIn(groupIDs), func(r *sg.LiveRule) bool { return r.Covers(traffic) })
}

// openToEveryone reports whether the live balancer lets everyone in already, by a rule of ours or on one of the Service's ports.
func openToEveryone(want desired.Balancer, have actual.State) bool {
	if !have.Groupless() {
		return slices.ContainsFunc(have.Firewall.RulesIn(have.Balancer.Groups), func(r *sg.LiveRule) bool {
			onPort := func(p sg.Port) bool { return r.CoversPorts(model.PortRule(p.Protocol, p.Port, sg.Source{})) }
			return r.Source.Everyone() && (r.IsOurs() && r.GroupID == want.OwnGroup || slices.ContainsFunc(want.Ports, onPort))
		})
	}
	if slices.ContainsFunc(have.ReliedOn(), func(r *sg.LiveRule) bool { return r.Source.Everyone() && r.Protocol != sg.ICMP }) {
		return true
	}
	if have.AnyRegistered(have.Fleet.Targets) && have.Record.Config() != "" && !sameConfig(want, have) {
		return false // somebody has revoked the rule, which the last config may have left so
	}
	// With no Node there may be no rule to see. A record that is kept in sync says what they would be.
	keptInSync := have.Record.Access != record.Pending && len(have.Record.Values(record.Granted)) == 0
	return keptInSync && slices.ContainsFunc(want.Layout.NodeNeeds, func(need sg.NodeNeed) bool {
		return need.Rule.Source.Everyone() && have.Record.ReliesOn(need.Rule)
	})
}

// An NLB without groups may hide its clients' addresses. The nodes, its only gate, then admit all of them or none.
const clientsHidden = "the NLB has no security groups, and with " + model.PreserveClientIP + "=false, the default for pods, the targets do not see its clients' addresses; " +
	"set that attribute to true, or replace the NLB with one that has security groups, using aws-load-balancer-replace"

func restrictsWithoutGroups(want desired.Balancer) bool {
	return len(want.Attach) == 0 && len(want.Sources) > 0 && !slices.Contains(want.Sources, model.EveryoneIPv4)
}

func hidesRestrictedClients(want desired.Balancer) bool {
	return restrictsWithoutGroups(want) && want.HidesClients()
}

func checkClientsVisible(want desired.Balancer, have actual.State) error {
	if restrictsWithoutGroups(want) && want.Pods && !have.HasPodGroups(want.Spec) {
		wayOut := "keep instances as targets, or replace the NLB with one that has security groups, using aws-load-balancer-replace"
		if !have.Exists() {
			wayOut = "use instances as targets, or give the NLB security groups, which aws-load-balancer-disable-nlb-sg or NLBSecurityGroupMode has turned off"
		}
		return model.Hold(model.InvalidService, "the Service's source ranges could not be enforced: the NLB has no security groups, and the rules for a pod's port "+
			"are shared with every Service that uses the same number; %s", wayOut)
	}
	hides := func(g *model.TargetGroup) bool { return g.Attributes[model.PreserveClientIP] == "false" }
	if !hidesRestrictedClients(want) || settingsApplied(want, have) || slices.ContainsFunc(have.TargetGroups, hides) {
		return nil
	}
	return model.Hold(model.InvalidService, "the Service's source ranges could not be enforced: %s", clientsHidden)
}

func hiddenClientFindings(want desired.Balancer) []model.Finding {
	if !hidesRestrictedClients(want) {
		return nil
	}
	return []model.Finding{model.OutOfSync.Finding(model.IgnoredSetting, "The source ranges are not enforced: %s", clientsHidden)}
}
