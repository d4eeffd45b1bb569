package awssim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Group is a security group.
type Group struct {
	ID, Name, Description, VPC string
	Tags                       Tags
	Rules                      []Rule // ingress
	Egress                     []Rule
}

// group keeps its rules of both directions in one list, shared with Sim.rules, and not in the embedded fields.
type group struct {
	Group
	rules []*Rule
}

func (g *group) clone() Group {
	c := g.Group
	c.Tags = merged(g.Tags)
	for _, rule := range g.rules {
		if rule.Egress {
			c.Egress = append(c.Egress, rule.clone())
		} else {
			c.Rules = append(c.Rules, rule.clone())
		}
	}
	return c
}

// AddGroup adds a group and returns its ID. It allows all egress unless Egress is not nil.
func (s *Sim) AddGroup(spec Group) string {
	defer s.lock()()
	spec.ID, spec.VPC = s.idOr(spec.ID, "sg"), s.vpcOrFirst(spec.VPC).ID
	spec.Name = cmp.Or(spec.Name, "group-"+spec.ID)
	spec.Description = cmp.Or(spec.Description, spec.Name)
	check(s.checkNewGroup(spec))
	g := s.storeGroup(spec)
	for _, rule := range spec.Rules {
		must(s.addRule(g, rule))
	}
	for _, rule := range spec.Egress {
		rule.Egress = true
		must(s.addRule(g, rule))
	}
	return g.ID
}

// DeleteGroup deletes a group as the API would.
func (s *Sim) DeleteGroup(id string) error {
	defer s.lock()()
	g, err := s.groups.find(id, groupNotFound)
	if err != nil {
		return err
	}
	return s.removeGroup(g)
}

// Group returns the group with this ID, or else the first with this name.
func (s *Sim) Group(idOrName string) (Group, bool) {
	defer s.lock()()
	g := s.groups.get(idOrName)
	if g == nil {
		g = s.groups.first(func(g *group) bool { return g.Name == idOrName })
	}
	return copyOf(g, (*group).clone)
}

// Groups returns all groups in the order of their IDs.
func (s *Sim) Groups() []Group {
	defer s.lock()()
	return mapped(s.groups.all(), (*group).clone)
}

const groupNotFound = "InvalidGroup.NotFound"

var groupCharacters = regexp.MustCompile(`^[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]*$`)

func validGroupText(text string) bool { return len(text) <= 255 && groupCharacters.MatchString(text) }

func (s *Sim) checkNewGroup(spec Group) error {
	sameName := func(g *group) bool { return g.VPC == spec.VPC && strings.EqualFold(g.Name, spec.Name) }
	switch {
	case spec.Name == "" || spec.Description == "":
		return fail("MissingParameter", "The request must contain the parameters groupName and groupDescription")
	case !validGroupText(spec.Name) || strings.HasPrefix(spec.Name, "sg-"):
		return invalidValue("Value (%s) for parameter GroupName is invalid.", spec.Name)
	case !validGroupText(spec.Description):
		return invalidValue("Value (%s) for parameter GroupDescription is invalid.", spec.Description)
	case strings.EqualFold(spec.Name, "default"):
		return fail("InvalidGroup.Reserved", "The security group 'default' is reserved")
	case s.vpcs.get(spec.VPC) == nil:
		return notFound(vpcNotFound, spec.VPC)
	case s.groups.first(sameName) != nil:
		return fail("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", spec.Name, spec.VPC)
	case len(s.groups.keys) >= s.Quotas.Groups:
		return fail("SecurityGroupLimitExceeded", "The maximum number of security groups has been reached.")
	}
	return nil
}

func (s *Sim) storeGroup(spec Group) *group {
	g := &group{Group: Group{ID: s.idOr(spec.ID, "sg"), Name: spec.Name, Description: spec.Description, VPC: spec.VPC, Tags: merged(spec.Tags)}}
	s.groups.put(g.ID, g)
	s.hide(g.ID)
	if spec.Egress == nil {
		s.storeRule(g, Rule{Egress: true, Protocol: anyProtocol, From: -1, To: -1, Peer: "0.0.0.0/0"})
		if s.vpcs.get(g.VPC).IPv6CIDR != "" {
			s.storeRule(g, Rule{Egress: true, Protocol: anyProtocol, From: -1, To: -1, Peer: "::/0"})
		}
	}
	return g
}

func (s *Sim) createGroup(r *request) error {
	tags, err := s.creationTags(r, "security-group")
	if err != nil {
		return err
	}
	spec := Group{Name: strings.TrimRight(r.str("GroupName"), " "), Description: r.str("GroupDescription"), VPC: r.str("VpcId"), Tags: tags}
	if err := s.checkNewGroup(spec); err != nil {
		return err
	}
	r.out.text("groupId", s.storeGroup(spec).ID)
	r.out.pairs("tagSet", tags)
	return nil
}

func (s *Sim) deleteGroup(r *request) error {
	g, err := s.groupToWrite(r, r.str("GroupId"), groupNotFound)
	if err != nil {
		return err
	}
	return s.removeGroup(g)
}

func (s *Sim) removeGroup(g *group) error {
	if g.Name == "default" {
		return fail("CannotDelete", "the specified group: %q name: \"default\" cannot be deleted by a user", g.ID)
	}
	attached := func(nic *Interface) bool { return slices.Contains(nic.Groups, g.ID) }
	refers := func(rule *Rule) bool {
		return rule.Peer == g.ID && (rule.Group != g.ID || s.Unverified.SelfReferenceBlocksDelete)
	}
	if s.interfaces.first(attached) != nil || s.rules.first(refers) != nil {
		return fail("DependencyViolation", "resource %s has a dependent object", g.ID)
	}
	for _, rule := range g.rules {
		s.rules.remove(rule.ID)
		showDeleted(s, &s.rules, rule.ID, rule)
	}
	s.groups.remove(g.ID)
	showDeleted(s, &s.groups, g.ID, g)
	return nil
}

// visibleRules returns the rules of one direction that the caller can read.
func (s *Sim) visibleRules(r *request, g *group, egress bool) []*Rule {
	return slices.DeleteFunc(slices.Clone(g.rules), func(rule *Rule) bool { return rule.Egress != egress || s.hidden(r, rule.ID) })
}

var permissionFilters = map[string]func(*Rule) string{
	"group-id":       func(r *Rule) string { return r.peerIf(groupPeer) },
	"cidr":           func(r *Rule) string { return r.peerIf(ipv4Peer) },
	"ipv6-cidr":      func(r *Rule) string { return r.peerIf(ipv6Peer) },
	"prefix-list-id": func(r *Rule) string { return r.peerIf(listPeer) },
	"protocol":       func(r *Rule) string { return r.Protocol },
	"from-port":      func(r *Rule) string { return strconv.Itoa(int(r.From)) },
	"to-port":        func(r *Rule) string { return strconv.Itoa(int(r.To)) },
}

func (s *Sim) groupKind(r *request) kind[group] {
	return kind[group]{table: &s.groups, idParam: "GroupId", notFound: groupNotFound, pages: ec2Pages,
		tags: func(g *group) Tags { return g.Tags },
		fields: func(g *group, filter string) ([]string, bool) {
			rest, egress := strings.CutPrefix(filter, "egress.")
			if name, ok := strings.CutPrefix(rest, "ip-permission."); ok && permissionFilters[name] != nil {
				return nonEmpty(mapped(s.visibleRules(r, g, egress), permissionFilters[name])...), true
			}
			return field(filter, "group-id", g.ID, "group-name", g.Name, "vpc-id", g.VPC, "description", g.Description, "owner-id", Account)
		}}
}

func (s *Sim) describeGroups(r *request) error {
	d := r.out
	return s.groupKind(r).describe(s, r, "securityGroupInfo", func(g *group) {
		d.text("ownerId", Account)
		d.text("groupId", g.ID)
		d.text("groupName", g.Name)
		d.text("groupDescription", g.Description)
		d.text("vpcId", g.VPC)
		writePermissions(d, "ipPermissions", s.visibleRules(r, g, false))
		writePermissions(d, "ipPermissionsEgress", s.visibleRules(r, g, true))
		d.pairs("tagSet", g.Tags)
	})
}

// writePermissions folds rules with the same protocol and ports into one permission, as EC2 does.
func writePermissions(d *document, name string, rules []*Rule) {
	var permissions [][]*Rule
	for _, rule := range rules {
		i := slices.IndexFunc(permissions, func(p []*Rule) bool {
			return p[0].Protocol == rule.Protocol && p[0].From == rule.From && p[0].To == rule.To
		})
		if i < 0 {
			i, permissions = len(permissions), append(permissions, nil)
		}
		permissions[i] = append(permissions[i], rule)
	}
	each(d, name, permissions, func(p []*Rule) {
		d.text("ipProtocol", p[0].Protocol)
		if hasPorts(p[0].Protocol) {
			d.num("fromPort", p[0].From)
			d.num("toPort", p[0].To)
		}
		for _, peer := range peerKinds {
			ofKind := slices.DeleteFunc(slices.Clone(p), func(rule *Rule) bool { return kindOfPeer(rule.Peer) != peer })
			each(d, peer.replyList, ofKind, func(rule *Rule) {
				d.text(peer.replyField, rule.Peer)
				if peer == groupPeer {
					d.text("userId", Account)
				}
				d.optional("description", rule.Description)
			})
		}
	})
}
