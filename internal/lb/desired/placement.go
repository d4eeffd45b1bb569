package desired

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// place returns the subnets that the balancer should be in, with its addresses there.
func place(asked *spec.Spec, have actual.State) ([]model.Mapping, []model.Finding, error) {
	placement, findings, err := pickSubnets(asked, have)
	if err == nil {
		err = pairNATPrefixes(asked.NATPrefixes, placement, have.Subnets)
	}
	return placement, append(findings, unmatchedAddresses(asked, have, placement)...), err
}

func pickSubnets(asked *spec.Spec, have actual.State) ([]model.Mapping, []model.Finding, error) {
	subnets, err := have.Subnets.Resolve(asked.Subnets)
	switch {
	case err != nil:
		return nil, nil, model.Hold(model.InvalidSubnets, "annotation aws-load-balancer-subnets: %w", err)
	case asked.NamesSubnets():
		placement, err := pairAddresses(asked, have, subnets)
		return placement, nil, err
	case have.Exists():
		placement, findings := followNodes(asked, have)
		return placement, findings, nil
	}

	if subnets, err = have.Subnets.Discover(asked.Internal); err != nil {
		return nil, nil, &model.HoldError{Reason: model.InvalidSubnets, Err: err}
	}
	placement, err := pairAddresses(asked, have, subnets)
	var findings []model.Finding
	for _, zone := range have.UncoveredZones(placement) {
		findings = append(findings, noSubnetIn(zone, asked, have))
	}
	return placement, findings, err
}

// followNodes adds a subnet for each new zone that has a target. A discovered subnet is never removed or swapped.
func followNodes(asked *spec.Spec, have actual.State) (placement []model.Mapping, findings []model.Finding) {
	placement = slices.Clone(have.Balancer.Subnets)
	zones := have.UncoveredZones(placement)
	if len(zones) == 0 {
		return placement, nil
	}
	hasElasticIP := slices.ContainsFunc(placement, func(m model.Mapping) bool { return m.Allocation != "" })
	fixed := hasElasticIP || len(slices.Concat(asked.Allocations, asked.PrivateIPs, asked.IPv6Addresses)) > 0
	found, _ := have.Subnets.Discover(asked.Internal) // with none, each zone is reported below
	for _, zone := range zones {
		switch i := slices.IndexFunc(found, func(s model.Subnet) bool { return s.Zone == zone }); {
		case i < 0:
			findings = append(findings, noSubnetIn(zone, asked, have))
		case fixed:
			findings = append(findings, model.Warning.Finding(model.ZoneNotCovered, "%s in %s get no traffic: "+
				"the load balancer has fixed addresses, so list a subnet and an address for that zone in its annotations", targetsOf(asked), zone))
		default:
			placement = append(placement, model.Mapping{ID: found[i].ID})
		}
	}
	return placement, findings
}

func noSubnetIn(zone string, asked *spec.Spec, have actual.State) model.Finding {
	why, remedy := have.Subnets.WhyNone(zone, asked.Internal)
	return model.Warning.Finding(model.ZoneNotCovered, "%s in %s get no traffic: the load balancer has no subnet there, and %s; %s",
		targetsOf(asked), zone, why, remedy)
}

func targetsOf(asked *spec.Spec) string {
	if asked.Pods {
		return "Pods"
	}
	return "Nodes"
}

// withAllocationIDs resolves the Elastic IPs that are given by name.
func withAllocationIDs(asked *spec.Spec, have actual.State) (*spec.Spec, error) {
	if !asked.NamesElasticIPs() {
		return asked, nil
	}
	resolved := *asked
	resolved.Allocations = slices.Clone(asked.Allocations)
	for i, reference := range asked.Allocations {
		const problem = "annotation aws-load-balancer-eip-allocations: "
		switch ids := have.ElasticIPs[reference]; {
		case spec.IsAllocationID(reference):
		case len(ids) == 0:
			return nil, model.Hold(model.InvalidSubnets, problem+"no Elastic IP has the Name tag %q; give the name or allocation ID of one", reference)
		case len(ids) > 1:
			return nil, model.Hold(model.InvalidSubnets, problem+"%q is ambiguous: it matches %v; give the ID of one", reference, ids)
		default:
			resolved.Allocations[i] = ids[0]
		}
	}
	return &resolved, nil
}

func checkAddressCount(asked *spec.Spec, subnets int, remark string) error {
	for _, list := range []struct {
		annotation string
		items      []string
	}{
		{"eip-allocations", asked.Allocations}, {"private-ipv4-addresses", asked.PrivateIPs}, {"ipv6-addresses", asked.IPv6Addresses},
	} {
		if len(list.items) > 0 && len(list.items) != subnets {
			return model.Hold(model.InvalidSubnets, "annotation aws-load-balancer-%s lists %d addresses for %d subnets; give one for each%s",
				list.annotation, len(list.items), subnets, remark)
		}
	}
	return nil
}

func pairAddresses(asked *spec.Spec, have actual.State, subnets []model.Subnet) ([]model.Mapping, error) {
	if err := checkAddressCount(asked, len(subnets), passedOver(asked, have, subnets)); err != nil {
		return nil, err
	}
	mappings := make([]model.Mapping, len(subnets))
	for i, subnet := range subnets {
		var errs [2]error
		m := &mappings[i]
		if m.ID = subnet.ID; len(asked.Allocations) > 0 {
			m.Allocation = asked.Allocations[i]
		}
		m.PrivateIP, errs[0] = pickInside("private-ipv4-addresses", asked.PrivateIPs, subnet.ID, subnet.CIDR)
		m.IPv6, errs[1] = pickInside("ipv6-addresses", asked.IPv6Addresses, subnet.ID, subnet.IPv6)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, err
		}
	}
	return mappings, nil
}

// pairNATPrefixes gives each of some valid prefixes to the subnet that it is in. AWS chooses for the other subnets.
func pairNATPrefixes(prefixes []string, placement []model.Mapping, subnets model.Subnets) error {
	const problem = "annotation aws-load-balancer-source-nat-ipv6-prefixes: "
	paired := map[int]bool{}
	for _, prefix := range prefixes {
		address := netip.MustParsePrefix(prefix).Addr()
		i := slices.IndexFunc(placement, func(m model.Mapping) bool { return subnets.ByID[m.ID].IPv6.Contains(address) })
		switch {
		case i < 0:
			return model.Hold(model.InvalidSubnets, problem+"%s is in none of the load balancer's subnets %v; give a prefix within one of them", prefix, model.SubnetIDs(placement))
		case paired[i]:
			return model.Hold(model.InvalidSubnets, problem+"%s and %s are both in subnet %s, which takes one; remove one of them", placement[i].NATPrefix, prefix, placement[i].ID)
		}
		placement[i].NATPrefix, paired[i] = prefix, true
	}
	return nil
}

// pickInside returns the one of some valid addresses that is in a subnet's range, if there are any.
func pickInside(annotation string, items []string, subnetID string, cidr netip.Prefix) (string, error) {
	for _, item := range items {
		if cidr.Contains(netip.MustParseAddr(item)) {
			return item, nil
		}
	}
	switch {
	case len(items) == 0:
		return "", nil
	case !cidr.IsValid():
		return "", model.Hold(model.InvalidSubnets, "annotation aws-load-balancer-%s: subnet %s has no IPv6 range; give it one, or use another subnet", annotation, subnetID)
	default:
		return "", model.Hold(model.InvalidSubnets, "annotation aws-load-balancer-%s has no address in subnet %s (%s); list one address for each subnet", annotation, subnetID, cidr)
	}
}

// passedOver explains a count of discovered subnets that is lower than its reader expects.
func passedOver(asked *spec.Spec, have actual.State, discovered []model.Subnet) string {
	full := have.Subnets.FullOutside(discovered, asked.Internal)
	if asked.NamesSubnets() || len(full) == 0 {
		return ""
	}
	return fmt.Sprintf(" (discovery passed over %s, with too few free addresses)", strings.Join(full, ", "))
}

// unmatchedAddresses compares sets, because kubernetes/cloud-provider-aws paired addresses with subnets in no fixed order.
func unmatchedAddresses(asked *spec.Spec, have actual.State, placement []model.Mapping) (findings []model.Finding) {
	if !have.Exists() {
		return nil
	}
	for _, live := range have.Balancer.Subnets {
		compare := func(annotations string, listed []string, address string) {
			if len(listed) > 0 && !slices.Contains(listed, address) && model.HasSubnet(placement, live.ID) {
				findings = append(findings, model.OutOfSync.Finding(model.ImmutableSetting, "The load balancer's address in subnet %s is not one that "+
					"aws-load-balancer-%s lists, and AWS cannot change it in place; "+
					"take the subnet out of aws-load-balancer-subnets and put it back", live.ID, annotations))
			}
		}
		compare("eip-allocations or -private-ipv4-addresses", slices.Concat(asked.Allocations, asked.PrivateIPs), cmp.Or(live.Allocation, live.PrivateIP))
		compare("ipv6-addresses", asked.IPv6Addresses, live.IPv6)
		if i := slices.Index(model.SubnetIDs(placement), live.ID); i >= 0 && have.Balancer.SourceNAT && placement[i].NATPrefix != "" {
			compare("source-nat-ipv6-prefixes", []string{placement[i].NATPrefix}, live.NATPrefix)
		}
	}
	return findings
}
