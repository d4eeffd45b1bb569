package model

import (
	"net/netip"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// More clients, for what only a user-owned group or a hand-made rule lets in.
const (
	Vendor   = "203.0.113.64/26"
	inVendor = "203.0.113.70"
	Guest    = "203.0.113.128/26"
	inGuest  = "203.0.113.130"
)

// clients are those whose access is watched: one in each range that tests use, and one in none.
var clients = [...]string{world.InOffice, world.InPartner, inVendor, inGuest, world.Stranger}

const stranger = len(clients) - 1

// User-owned groups with a part of their own to play.
const (
	// HandAttached is the one that tests may attach by hand. No Service may name it.
	HandAttached = "attached-by-hand"
	// UserPool admits its own members, so Nodes can have it too.
	UserPool = "user-pool"
)

// AddUserGroups adds the groups "vendors", "partners" and "staff", which admit Vendor, Partner and Office, and the two above.
func AddUserGroups(sim *awssim.Sim) {
	sim.AddGroup(awssim.Group{Name: "vendors", Rules: []awssim.Rule{awssim.AllTraffic(Vendor)}})
	sim.AddGroup(awssim.Group{Name: "partners", Rules: []awssim.Rule{awssim.TCP(443, world.Partner)}})
	sim.AddGroup(awssim.Group{Name: "staff", Rules: []awssim.Rule{awssim.TCP(80, world.Office).Through(443)}})
	sim.AddGroup(awssim.Group{Name: HandAttached, Rules: []awssim.Rule{awssim.AllTraffic(Guest)}})
	pool := sim.AddGroup(awssim.Group{Name: UserPool, Rules: []awssim.Rule{awssim.TCP(443, Vendor)}})
	sim.AddRule(pool, awssim.AllTraffic(pool))
}

// A crowd is a set of clients, with a bit for each.
type crowd uint8

func (c crowd) has(client int) bool { return c&(1<<client) != 0 }

// within returns the clients in some ranges. What is no CIDR has none.
func within(ranges ...string) (c crowd) {
	for _, text := range ranges {
		if !strings.Contains(text, "/") {
			continue
		}
		prefix := netip.MustParsePrefix(text)
		for i, client := range clients {
			if prefix.Contains(netip.MustParseAddr(client)) {
				c |= 1 << i
			}
		}
	}
	return c
}

func contains(outer, inner string) bool {
	a, b := netip.MustParsePrefix(outer), netip.MustParsePrefix(inner)
	return a.Overlaps(b) && a.Bits() <= b.Bits()
}

// admittedBy returns the clients that the rules let in on any port.
func admittedBy(rules []awssim.Rule) (c crowd) {
	for _, rule := range rules {
		if rule.Protocol != "icmp" {
			c |= within(rule.Peer)
		}
	}
	return c
}

// admittedTo returns the clients that the rules let in on one port.
func admittedTo(rules []awssim.Rule, port Port) (c crowd) {
	for _, rule := range rules {
		if covers(rule, port) {
			c |= within(rule.Peer)
		}
	}
	return c
}

func covers(rule awssim.Rule, port Port) bool {
	return rule.Protocol == "-1" || rule.From <= port.Number && port.Number <= rule.To && strings.EqualFold(rule.Protocol, string(port.Protocol))
}

func (p Port) from(client int) awssim.Flow {
	return awssim.Flow{From: clients[client], Port: p.Number, Protocol: string(p.Protocol)}
}

// onNode returns the port as the nodes see it.
func (p Port) onNode() Port { return Port{Protocol: p.Protocol, Number: p.NodePort} }
