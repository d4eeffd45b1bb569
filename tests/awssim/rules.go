package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Rule is a security group rule.
type Rule struct {
	ID, Group   string
	Egress      bool
	Protocol    string // "tcp", "udp", "icmp", "icmpv6", a number, or "-1" for all
	From, To    int32  // ports, or ICMP type and code
	Peer        string // a CIDR, or the ID of a group or prefix list
	Description string
	Tags        Tags
}

const (
	anyProtocol = "-1"
	tcp         = "tcp"
	udp         = "udp"
)

// TCP returns a rule that admits a peer to one TCP port.
func TCP(port int32, peer string) Rule { return Rule{Protocol: tcp, From: port, To: port, Peer: peer} }

// UDP returns a rule that admits a peer to one UDP port.
func UDP(port int32, peer string) Rule { return Rule{Protocol: udp, From: port, To: port, Peer: peer} }

// AllTraffic returns a rule that admits a peer to everything.
func AllTraffic(peer string) Rule { return Rule{Protocol: anyProtocol, From: -1, To: -1, Peer: peer} }

// Through returns the rule with its port range extended to last.
func (r Rule) Through(last int32) Rule {
	r.To = last
	return r
}

// Tagged returns the rule with these tags.
func (r Rule) Tagged(tags Tags) Rule {
	r.Tags = tags
	return r
}

// Described returns the rule with this description.
func (r Rule) Described(description string) Rule {
	r.Description = description
	return r
}

// String says what the rule admits: "tcp 443 0.0.0.0/0", "udp 30000-32767 sg-1", "icmp 3/4 10.0.0.0/8" or "all ::/0".
func (r Rule) String() string {
	switch protocol := protocolName(r.Protocol); {
	case protocol == anyProtocol:
		return "all " + r.Peer
	case strings.HasPrefix(protocol, "icmp"):
		return fmt.Sprintf("%s %d/%d %s", protocol, r.From, r.To, r.Peer)
	case r.From == r.To:
		return fmt.Sprintf("%s %d %s", protocol, r.From, r.Peer)
	default:
		return fmt.Sprintf("%s %d-%d %s", protocol, r.From, r.To, r.Peer)
	}
}

func (r Rule) clone() Rule {
	r.Tags = merged(r.Tags)
	return r
}

func (r Rule) peerIf(k *peerKind) string {
	if kindOfPeer(r.Peer) == k {
		return r.Peer
	}
	return ""
}

// ruleKey is what makes two rules the same.
type ruleKey struct {
	group, protocol, peer string
	from, to              int32
	egress                bool
}

func (r Rule) key() ruleKey {
	return ruleKey{r.Group, protocolName(r.Protocol), r.Peer, r.From, r.To, r.Egress}
}

// peerKind holds the names that one kind of peer has on the wire.
type peerKind struct{ requestList, requestField, replyList, replyField, ruleField string }

var (
	ipv4Peer  = &peerKind{"IpRanges", "CidrIp", "ipRanges", "cidrIp", "cidrIpv4"}
	ipv6Peer  = &peerKind{"Ipv6Ranges", "CidrIpv6", "ipv6Ranges", "cidrIpv6", "cidrIpv6"}
	listPeer  = &peerKind{"PrefixListIds", "PrefixListId", "prefixListIds", "prefixListId", "prefixListId"}
	groupPeer = &peerKind{"Groups", "GroupId", "groups", "groupId", ""}
	peerKinds = []*peerKind{ipv4Peer, ipv6Peer, listPeer, groupPeer}
)

func kindOfPeer(peer string) *peerKind {
	switch {
	case strings.HasPrefix(peer, "sg-"):
		return groupPeer
	case strings.HasPrefix(peer, "pl-"):
		return listPeer
	case strings.Contains(peer, ":"):
		return ipv6Peer
	}
	return ipv4Peer
}

var protocolNames = map[string]string{"6": tcp, "17": udp, "1": "icmp", "58": "icmpv6", "all": anyProtocol}

func protocolName(protocol string) string {
	return cmp.Or(protocolNames[protocol], strings.ToLower(protocol))
}

func hasPorts(protocol string) bool {
	return slices.Contains([]string{tcp, udp, "icmp", "icmpv6"}, protocolName(protocol))
}

// AddRule adds a rule to a group and returns its ID.
func (s *Sim) AddRule(groupID string, rule Rule) string { return must(s.TryAddRule(groupID, rule)) }

// TryAddRule is AddRule for a rule that AWS may refuse.
func (s *Sim) TryAddRule(groupID string, rule Rule) (string, error) {
	defer s.lock()()
	g, err := s.groups.find(groupID, groupNotFound)
	if err != nil {
		return "", err
	}
	return s.addRule(g, rule)
}

// RevokeRule removes a rule of either direction, and reports whether it existed.
func (s *Sim) RevokeRule(id string) bool {
	defer s.lock()()
	rule := s.rules.get(id)
	if rule != nil {
		s.removeRule(rule)
	}
	return rule != nil
}

// Rules returns a group's ingress rules, oldest first, or nil if there is no such group.
func (s *Sim) Rules(idOrName string) []Rule {
	g, _ := s.Group(idOrName)
	return g.Rules
}

func (s *Sim) addRule(g *group, given Rule) (string, error) {
	rule, err := s.canonical(g, given)
	if err != nil {
		return "", err
	}
	if s.Unverified.OldRulesKeepHostBits {
		rule.Peer = given.Peer
	}
	added, err := s.authorizeRules(g, []Rule{rule})
	if err != nil {
		return "", err
	}
	return added[0].ID, nil
}

// canonical validates a rule and returns it in the form that EC2 stores.
func (s *Sim) canonical(g *group, rule Rule) (Rule, error) {
	rule.Group = g.ID
	if !s.Unverified.NumericProtocolsKept || rule.Protocol != "6" && rule.Protocol != "17" {
		rule.Protocol = protocolName(rule.Protocol)
	}
	if !hasPorts(rule.Protocol) {
		rule.From, rule.To = -1, -1
	}
	if !validGroupText(rule.Description) {
		return rule, invalidValue("Invalid rule description. Valid descriptions are strings less than 256 characters from the following set:  a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*")
	}
	if peer := kindOfPeer(rule.Peer); peer == ipv4Peer || peer == ipv6Peer {
		prefix, err := netip.ParsePrefix(rule.Peer)
		if err != nil {
			return rule, invalidValue("CIDR block %s is malformed", rule.Peer)
		}
		rule.Peer = prefix.Masked().String()
	}
	return rule, checkPorts(rule)
}

func checkPorts(rule Rule) error {
	switch protocol := protocolName(rule.Protocol); protocol {
	case tcp, udp:
		if !within(rule.From, 0, rule.To) || rule.To > 65535 {
			return invalidValue("Invalid TCP/UDP port range (%d:%d)", rule.From, rule.To)
		}
	case "icmp", "icmpv6":
		if !within(rule.From, -1, 255) || !within(rule.To, -1, 255) {
			return invalidValue("Invalid ICMP type and code (%d:%d)", rule.From, rule.To)
		}
	default:
		if n, err := strconv.Atoi(protocol); err != nil || n < -1 || n > 255 {
			return invalidValue("Invalid value '%s' for IP protocol. Unknown protocol.", protocol)
		}
	}
	return nil
}

func (s *Sim) checkPeer(g *group, peer string) error {
	if kindOfPeer(peer) == listPeer && s.prefixLists.get(peer) == nil {
		return notFound(listNotFound, peer)
	}
	if other := s.groups.get(peer); kindOfPeer(peer) == groupPeer && (other == nil || other.VPC != g.VPC) {
		return fail(groupNotFound, "The security group '%s' does not exist in VPC '%s'", peer, g.VPC)
	}
	return nil
}

func (s *Sim) duplicateOf(g *group, rule Rule) *Rule {
	key := rule.key()
	for _, existing := range g.rules {
		other := existing.key()
		if s.Unverified.OverlapIsDuplicate && other.from <= key.to && key.from <= other.to {
			other.from, other.to = key.from, key.to
		}
		if other == key {
			return existing
		}
	}
	return nil
}

func (s *Sim) authorizeRules(g *group, rules []Rule) ([]*Rule, error) {
	seen := map[ruleKey]bool{}
	for _, rule := range rules {
		if seen[rule.key()] {
			return nil, invalidValue("The same permission must not appear multiple times")
		}
		seen[rule.key()] = true
		if err := s.checkPeer(g, rule.Peer); err != nil {
			return nil, err
		}
	}
	for i, rule := range rules {
		existing := s.duplicateOf(g, rule)
		if existing == nil {
			continue
		}
		if s.Unverified.DuplicateRetags {
			maps.Copy(existing.Tags, rule.Tags)
		}
		if s.Unverified.PartialAuthorize {
			if _, err := s.storeRules(g, rules[:i]); err != nil {
				return nil, err
			}
		}
		return nil, fail("InvalidPermission.Duplicate", "the specified rule \"peer: %s, %s, from port: %d, to port: %d, ALLOW\" already exists",
			rule.Peer, strings.ToUpper(rule.Protocol), rule.From, rule.To)
	}
	return s.storeRules(g, rules)
}

// slots returns how much of the IPv4 and of the IPv6 quota a rule with this peer uses.
func (s *Sim) slots(peer string) (v4, v6 int) {
	switch kindOfPeer(peer) {
	case ipv4Peer:
		return 1, 0
	case ipv6Peer:
		return 0, 1
	case groupPeer:
		return 1, 1
	}
	list := s.prefixLists.get(peer)
	switch weight := int(list.MaxEntries); {
	case s.Unverified.PrefixListChargesBothFamilies:
		return weight, weight
	case list.IPv6:
		return 0, weight
	default:
		return weight, 0
	}
}

// storeRules adds rules of one direction if they all fit the quota.
func (s *Sim) storeRules(g *group, rules []Rule) ([]*Rule, error) {
	var used4, used6 int
	for _, rule := range slices.Concat(mapped(g.rules, func(r *Rule) Rule { return *r }), rules) {
		if len(rules) > 0 && rule.Egress == rules[0].Egress {
			v4, v6 := s.slots(rule.Peer)
			used4, used6 = used4+v4, used6+v6
		}
	}
	if max(used4, used6) > s.Quotas.RulesPerGroup {
		return nil, fail("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group has been reached.")
	}
	return mapped(rules, func(rule Rule) *Rule { return s.storeRule(g, rule) }), nil
}

func (s *Sim) storeRule(g *group, rule Rule) *Rule {
	rule.Group, rule.Tags = g.ID, merged(rule.Tags)
	rule.ID = s.idOr(s.formerRules[rule.key()], "sgr")
	delete(s.formerRules, rule.key())
	g.rules = append(g.rules, &rule)
	s.rules.put(rule.ID, &rule)
	s.hide(rule.ID)
	if until, lagging := s.hiddenUntil[rule.ID]; lagging && s.Unverified.RuleTagsLag {
		s.hiddenUntil[rule.ID+tagsSuffix] = until.Add(s.faults.Lag)
	}
	return &rule
}

// tagsSuffix, after a rule's ID, names its tags among the things that lag.
const tagsSuffix = "/tags"

func (s *Sim) removeRule(rule *Rule) {
	g := s.groups.get(rule.Group)
	g.rules = slices.DeleteFunc(g.rules, func(other *Rule) bool { return other == rule })
	s.rules.remove(rule.ID)
	s.showDeletedRule(g, rule)
	if s.Unverified.RuleIDsReturn {
		s.formerRules[rule.key()] = rule.ID
	}
}
