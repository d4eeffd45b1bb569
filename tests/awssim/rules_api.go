package awssim

import (
	"slices"
)

const ruleNotFound = "InvalidSecurityGroupRuleId.NotFound"

// readRules returns a request's permissions as one rule for each peer.
func (s *Sim) readRules(r *request, g *group) ([]Rule, error) {
	var rules []Rule
	if r.has("CidrIp") {
		rules = append(rules, readPorts(r.param, r.str("CidrIp")))
	}
	for _, permission := range r.list("IpPermissions") {
		for _, peer := range peerKinds {
			for _, item := range permission.list(peer.requestList) {
				value := item.str(peer.requestField)
				if kindOfPeer(value) != peer {
					return nil, invalidValue("Value (%s) for parameter %s is malformed", value, peer.requestField)
				}
				rules = append(rules, readPorts(permission, value).Described(item.str("Description")))
			}
		}
	}
	if len(rules) == 0 {
		return nil, fail("MissingParameter", "The request must contain a permission with a source")
	}
	for i, rule := range rules {
		var err error
		if rules[i], err = s.canonical(g, rule); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func readPorts(p *param, peer string) Rule {
	return Rule{Protocol: p.str("IpProtocol"), From: p.numOr("FromPort", -1), To: p.numOr("ToPort", -1), Peer: peer}
}

func (s *Sim) authorizeIngress(r *request) error {
	g, err := s.groupToWrite(r, r.str("GroupId"), groupNotFound)
	if err != nil {
		return err
	}
	tags, err := s.creationTags(r, "security-group-rule")
	if err != nil {
		return err
	}
	rules, err := s.readRules(r, g)
	if err != nil {
		return err
	}
	for i, rule := range rules {
		rules[i].Tags = tags
		if kindOfPeer(rule.Peer) != groupPeer {
			continue
		}
		if _, err := s.groupToWrite(r, rule.Peer, groupNotFound); err != nil {
			return err
		}
	}
	added, err := s.authorizeRules(g, rules)
	each(r.out, "securityGroupRuleSet", added, func(rule *Rule) { writeRule(r.out, rule, rule.Tags) })
	return err
}

func (s *Sim) revokeIngress(r *request) error {
	g, err := s.groupToWrite(r, r.str("GroupId"), groupNotFound)
	if err != nil {
		return err
	}
	find := s.rulesByContent
	if len(r.list("SecurityGroupRuleId")) > 0 {
		find = s.rulesByID
	}
	doomed, err := find(r, g)
	each(r.out, "revokedSecurityGroupRuleSet", doomed, func(rule *Rule) {
		s.removeRule(rule)
		writeRuleContent(r.out, rule)
		r.out.optional("referencedGroupId", rule.peerIf(groupPeer))
	})
	return err
}

// rulesByID returns the rules to revoke, which with PartialRevoke may come with an error.
func (s *Sim) rulesByID(r *request, g *group) ([]*Rule, error) {
	if len(r.list("IpPermissions")) > 0 {
		return nil, fail("InvalidParameterCombination", "Only one of IpPermissions and SecurityGroupRuleIds can be specified")
	}
	var found []*Rule
	for _, id := range r.strs("SecurityGroupRuleId") {
		rule := s.rules.get(id)
		if rule == nil || rule.Group != g.ID || rule.Egress {
			if !s.Unverified.PartialRevoke {
				found = nil
			}
			return found, fail(ruleNotFound, "The security group rule ID '%s' does not exist", id)
		}
		found = append(found, rule)
	}
	return found, nil
}

func (s *Sim) rulesByContent(r *request, g *group) ([]*Rule, error) {
	rules, err := s.readRules(r, g)
	if err != nil {
		return nil, err
	}
	var found, unknown []*Rule
	for _, rule := range rules {
		if i := slices.IndexFunc(g.rules, func(other *Rule) bool { return other.key() == rule.key() }); i >= 0 {
			found = append(found, g.rules[i])
		} else {
			unknown = append(unknown, &rule)
		}
	}
	if len(unknown) > 0 {
		if !s.vpcs.get(g.VPC).Default {
			return nil, fail("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
		writePermissions(r.out, "unknownIpPermissionSet", unknown)
	}
	return found, nil
}

// updateRuleDescriptions changes all of the rules or none. An omitted description is removed.
func (s *Sim) updateRuleDescriptions(r *request) error {
	g, err := s.groupToWrite(r, r.str("GroupId"), groupNotFound)
	if err != nil {
		return err
	}
	rules, err := s.readRules(r, g)
	if err != nil {
		return err
	}
	descriptions := map[*Rule]string{}
	for _, rule := range rules {
		i := slices.IndexFunc(g.rules, func(other *Rule) bool { return other.key() == rule.key() })
		if i < 0 {
			return fail("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
		descriptions[g.rules[i]] = rule.Description
	}
	for rule, description := range descriptions {
		rule.Description = description
	}
	return nil
}

func (s *Sim) ruleKind(r *request) kind[Rule] {
	return kind[Rule]{table: &s.rules, idParam: "SecurityGroupRuleId", notFound: ruleNotFound, pages: ec2Pages,
		tags: func(rule *Rule) Tags {
			if r != nil && s.Unverified.RuleTagsLag && s.hidden(r, rule.ID+tagsSuffix) {
				return nil
			}
			return rule.Tags
		},
		fields: func(rule *Rule, filter string) ([]string, bool) {
			return field(filter, "group-id", rule.Group, "security-group-rule-id", rule.ID)
		}}
}

func (s *Sim) describeRules(r *request) error {
	if slices.Contains(r.column("Filter", "Name"), "tag-key") && !s.Unverified.RuleTagKeyFilter {
		return invalidValue("The filter 'tag-key' is invalid")
	}
	rules := s.ruleKind(r)
	return rules.describe(s, r, "securityGroupRuleSet", func(rule *Rule) { writeRule(r.out, rule, rules.tags(rule)) })
}

func writeRuleContent(d *document, rule *Rule) {
	d.text("securityGroupRuleId", rule.ID)
	d.text("groupId", rule.Group)
	d.flag("isEgress", rule.Egress)
	d.text("ipProtocol", rule.Protocol)
	d.num("fromPort", rule.From)
	d.num("toPort", rule.To)
	if peer := kindOfPeer(rule.Peer); peer != groupPeer {
		d.text(peer.ruleField, rule.Peer)
	}
	d.optional("description", rule.Description)
}

func writeRule(d *document, rule *Rule, tags Tags) {
	writeRuleContent(d, rule)
	d.text("groupOwnerId", Account)
	if kindOfPeer(rule.Peer) == groupPeer {
		d.in("referencedGroupInfo", func() {
			d.text("groupId", rule.Peer)
			d.text("userId", Account)
		})
	}
	d.pairs("tagSet", tags)
}
