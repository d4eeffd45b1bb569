package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
)

const (
	publicRoleTag   = "kubernetes.io/role/elb"
	internalRoleTag = "kubernetes.io/role/internal-elb"

	// MinFreeAddresses is what ELB asks of a subnet that a load balancer joins.
	MinFreeAddresses = 8
)

// A Subnet is a subnet of the cluster's VPC.
type Subnet struct {
	ID, Zone string
	CIDR     netip.Prefix
	Tags     map[string]string
	// Public is set if it routes to an internet gateway.
	Public bool
	// Edge is set in Local and Wavelength Zones, which discovery passes over.
	Edge bool
	// IPv6 is not valid unless it has such a range too.
	IPv6 netip.Prefix
	// Full is set if it has too few free addresses for a load balancer.
	Full bool
}

// Subnets are an unchanging picture of the VPC's subnets.
type Subnets struct {
	Cluster cluster.Identity
	ByID    map[string]Subnet
	// AllRanges has those of every subnet, in both families.
	AllRanges []netip.Prefix
	Routes    []Route
}

// Get returns the subnet with an ID.
func (v Subnets) Get(id string) (Subnet, bool) {
	subnet, ok := v.ByID[id]
	return subnet, ok
}

// ZoneOf returns the zone of a balancer's subnet, if that is known.
func (v Subnets) ZoneOf(mapping Mapping) string { return v.ByID[mapping.ID].Zone }

// Ranges returns the ranges of those of a balancer's subnets that are known.
func (v Subnets) Ranges(mappings []Mapping) []netip.Prefix {
	var ranges []netip.Prefix
	for _, mapping := range mappings {
		if subnet, known := v.ByID[mapping.ID]; known {
			ranges = append(ranges, subnet.CIDR)
		}
	}
	return ranges
}

// IPv6Ranges is Ranges for the other family.
func (v Subnets) IPv6Ranges(mappings []Mapping) (ranges []netip.Prefix) {
	for _, mapping := range mappings {
		if cidr := v.ByID[mapping.ID].IPv6; cidr.IsValid() {
			ranges = append(ranges, cidr)
		}
	}
	return ranges
}

// IsRange reports whether a range is that of a subnet.
func (v Subnets) IsRange(cidr netip.Prefix) bool {
	for _, subnet := range v.ByID {
		if subnet.CIDR == cidr || cidr.IsValid() && subnet.IPv6 == cidr {
			return true
		}
	}
	return false
}

// Resolve finds subnets by ID or Name tag, in the order given.
func (v Subnets) Resolve(references []string) ([]Subnet, error) {
	var resolved []Subnet
	var problems []error
	for _, reference := range references {
		subnet, err := v.resolve(reference)
		rival := slices.IndexFunc(resolved, func(s Subnet) bool { return s.Zone == subnet.Zone })
		switch {
		case err != nil:
			problems = append(problems, err)
		case rival < 0:
			resolved = append(resolved, subnet)
		case resolved[rival].ID != subnet.ID:
			problems = append(problems, fmt.Errorf("subnets %s and %s are both in %s; a load balancer takes one for each zone, so remove one of them", resolved[rival].ID, subnet.ID, subnet.Zone))
		}
	}
	return resolved, errors.Join(problems...)
}

func (v Subnets) resolve(reference string) (Subnet, error) {
	if subnet, ok := v.ByID[reference]; ok {
		return subnet, nil
	}
	var ids []string
	for id, subnet := range v.ByID {
		if subnet.Tags["Name"] == reference {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	switch len(ids) {
	case 0:
		return Subnet{}, fmt.Errorf("subnet %q does not exist in %s; give the ID or Name tag of one that does", reference, v.Cluster.VPC)
	case 1:
		return v.ByID[ids[0]], nil
	default:
		return Subnet{}, fmt.Errorf("subnet %q is ambiguous: it matches %v; give the ID of one", reference, ids)
	}
}

// Discover picks the best subnet with room in each zone, ordered by zone.
func (v Subnets) Discover(internal bool) ([]Subnet, error) {
	role, sort := publicRoleTag, "public subnet (one that routes to an internet gateway)"
	if internal {
		role, sort = internalRoleTag, "subnet"
	}
	found := v.suitable(internal)
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no %s that this cluster may use; tag one with %s and kubernetes.io/cluster/%s, or name it in the subnets annotation",
			v.Cluster.VPC, sort, role, v.Cluster.ID)
	}
	if !slices.ContainsFunc(found, func(s Subnet) bool { return !s.Full }) {
		return nil, fmt.Errorf("%s has no %s with room: %s; %s", v.Cluster.VPC, sort, tooFull(found), makeRoom)
	}
	found = slices.DeleteFunc(found, func(s Subnet) bool { return s.Full })

	rank := func(s Subnet) int {
		rank := 0
		if _, hasRole := s.Tags[role]; !hasRole {
			rank += 2
		}
		if !v.Cluster.Tagged(s.Tags) {
			rank++
		}
		return rank
	}
	slices.SortFunc(found, func(a, b Subnet) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
	})
	return slices.CompactFunc(found, func(a, b Subnet) bool { return a.Zone == b.Zone }), nil
}

// WhyNone says why discovery found no subnet in a zone, and what to do about it.
func (v Subnets) WhyNone(zone string, internal bool) (why, remedy string) {
	full := slices.DeleteFunc(v.suitable(internal), func(s Subnet) bool { return s.Zone != zone || !s.Full })
	if len(full) == 0 {
		return "none can be discovered", "give that zone a subnet that suits the load balancer's scheme, tagged " + cluster.TagPrefix + v.Cluster.ID
	}
	return tooFull(full), makeRoom
}

// FullOutside returns the IDs of the subnets that discovery passed over as full, in zones where it found no other.
func (v Subnets) FullOutside(discovered []Subnet, internal bool) (ids []string) {
	for _, subnet := range v.suitable(internal) {
		if subnet.Full && !slices.ContainsFunc(discovered, func(s Subnet) bool { return s.Zone == subnet.Zone }) {
			ids = append(ids, subnet.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

const makeRoom = "free some, or add a subnet"

func tooFull(full []Subnet) string {
	ids := make([]string, len(full))
	for i, subnet := range full {
		ids[i] = subnet.ID
	}
	slices.Sort(ids)
	return fmt.Sprintf("a load balancer needs %d free addresses in a subnet, and there are fewer in %s",
		MinFreeAddresses, strings.Join(ids, ", "))
}

// suitable returns the candidates that fit a scheme, full or not.
func (v Subnets) suitable(internal bool) []Subnet {
	return slices.DeleteFunc(v.candidates(), func(s Subnet) bool { return s.Edge || !internal && !s.Public })
}

func (v Subnets) candidates() []Subnet {
	var candidates []Subnet
	for _, subnet := range v.ByID {
		if v.Cluster.Tagged(subnet.Tags) || !v.Cluster.TaggedForAnother(subnet.Tags) {
			candidates = append(candidates, subnet)
		}
	}
	if own, ok := v.ByID[v.Cluster.OwnSubnet]; ok && len(candidates) == 0 {
		return []Subnet{own}
	}
	return candidates
}
