package replacement

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// CheckOverlap holds a Service whose next load balancer cannot exist beside the old one.
func CheckOverlap(asked *spec.Spec, old actual.State) error {
	const (
		blocked = "load balancer %s cannot be replaced without an outage: "
		lastWay = "or delete and recreate the Service, which takes it down for a few minutes"
	)
	b := old.Balancer
	switch shared := sharedAddresses(asked, old); {
	case strings.EqualFold(asked.ChosenName, b.Name):
		return model.Hold(model.ReplacementBlocked, blocked+"the new one cannot have the same name. Change or remove annotation aws-load-balancer-name", b.Name)
	case len(shared) > 0:
		return model.Hold(model.ReplacementBlocked, blocked+"it has the fixed addresses %s, and each serves only one load balancer. "+
			"List other addresses for the new one, or none, "+lastWay, b.Name, strings.Join(shared, ", "))
	case len(old.EndpointServices) > 0:
		return model.Hold(model.ReplacementBlocked, blocked+"the VPC endpoint service %s uses it, and its clients would not move. "+
			"Move them to the load balancer of a second Service, or take this one out of the endpoint service", b.Name, strings.Join(old.EndpointServices, ", "))
	default:
		return nil
	}
}

func sharedAddresses(asked *spec.Spec, old actual.State) (shared []string) {
	wanted := sets.New(slices.Concat(asked.Allocations, asked.PrivateIPs, asked.IPv6Addresses, asked.NATPrefixes)...)
	for _, name := range asked.Allocations {
		wanted.Insert(old.ElasticIPs[name]...)
	}
	for _, subnet := range old.Balancer.Subnets {
		shared = append(shared, model.Where([]string{subnet.Allocation, subnet.PrivateIP, subnet.IPv6, subnet.NATPrefix}, wanted.Has)...)
	}
	return shared
}

// NotCopied lists what somebody has added to a load balancer by hand, or is empty. The balancer must have been read in detail.
func NotCopied(asked *spec.Spec, old actual.State) string {
	const longest = 30 // an Event has little room
	b := old.Balancer
	var items []string
	if old.OwnGroup != nil {
		for _, rule := range model.Where(old.Firewall.Rules(old.OwnGroup.ID), func(r *sg.LiveRule) bool { return !r.IsOurs() }) {
			items = append(items, fmt.Sprintf("rule %s of security group %s", rule, rule.GroupID))
		}
	}
	for _, l := range model.Where(b.Listeners, func(l model.Listener) bool { return l.Owner != sg.Ours }) {
		items = append(items, "listener "+l.String())
	}
	named := old.Firewall.IDsOf(asked.NamedGroups())
	for _, id := range b.Groups {
		if old.OwnerOfAttachment(id) != sg.Ours && !slices.Contains(named, id) && !old.Firewall.Group(id).IsLBCBackend() {
			items = append(items, "attached group "+old.Firewall.Label(id))
		}
	}
	for _, target := range handMadeTargets(asked, old) {
		items = append(items, "target "+target.String())
	}
	if len(items) == 0 {
		return ""
	}
	if len(items) > longest {
		items = append(items[:longest], fmt.Sprintf("%d more, which the explain command shows", len(items)-longest))
	}
	return fmt.Sprintf("These were added to load balancer %s by hand, and are not copied to a new one: %s. Add those that you still need to the new one", b.Name, strings.Join(items, "; "))
}

func handMadeTargets(asked *spec.Spec, old actual.State) (targets []model.Target) {
	add := func(group string, registered model.Targets) {
		for target := range registered.All() {
			if !old.Fleet.Members.Has(target.ID) && !old.Ledger.Has(group, target.Bare()) {
				targets = append(targets, target.Bare())
			}
		}
	}
	add("", old.Balancer.Targets)
	for _, group := range old.Followed(asked) {
		add(group.Name, group.Targets)
	}
	return model.Distinct(targets)
}
