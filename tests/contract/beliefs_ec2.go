package main

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	duplicateRule = "InvalidPermission.Duplicate"
	groupFull     = "RulesPerSecurityGroupLimitExceeded"
)

var ec2Beliefs = []belief{
	{"A batch of rules with a duplicate in it adds none.", func(t *trial) {
		group := t.newGroup()
		t.newRule(group, 80)
		t.expect("the batch", duplicateRule, answer(t.authorize(group, tcp(79, 80, 81))))
		t.outwaitLag()
		t.expect("rules", 1, len(t.ingress(group)))
	}},
	{"A refused duplicate does not tag the rule that exists.", func(t *trial) {
		group := t.newGroup()
		t.newRule(group, 80)
		t.expect("the same rule with another tag", duplicateRule, answer(t.authorize(group, tcp(80), markTag)))
		t.outwaitLag()
		t.expect("tags", 1, len(t.ingress(group)[0].Tags))
	}},
	{"Rules whose ports overlap are not duplicates.", func(t *trial) {
		group, wider := t.newGroup(), tcp(80)
		t.newRule(group, 80)
		wider[0].ToPort = aws.Int32(90)
		t.expect("the wider rule", success, answer(t.authorize(group, wider)))
	}},
	{"A rule has its tags as soon as a read shows it.", func(t *trial) {
		group := t.newGroup()
		t.newRule(group, 80)
		t.expect("tags", 1, len(t.firstRule(group).Tags))
	}},
	{"A rule whose tags are refused is not added.", func(t *trial) {
		group := t.newGroup()
		t.expect("a reserved tag key is refused", true, answer(t.authorize(group, tcp(80), "aws:reserved")) != success)
		t.outwaitLag()
		t.expect("rules", 0, len(t.ingress(group)))
	}},
	{"A rule can be tagged later, and is found by that tag in the whole region.", func(t *trial) {
		rule, value := t.newRule(t.newGroup(), 80), t.newName()
		t.expect("tagging", success, answer(t.ec2.CreateTags(t.ctx, &ec2.CreateTagsInput{
			Resources: []string{rule}, Tags: []types.Tag{{Key: new(markTag), Value: value}},
		})))
		t.eventually("rules found", 1, func() any { return len(t.rules(filter("tag:"+markTag, *value))) })
	}},
	{"A rule that is revoked and added again has a new ID and none of its old tags.", func(t *trial) {
		group := t.newGroup()
		old := *must(t.authorize(group, tcp(80), markTag)).SecurityGroupRules[0].SecurityGroupRuleId
		must(t.revoke(group, old))
		t.outwaitLag()
		t.expect("the ID is the old one", false, t.newRule(group, 80) == old)
		t.eventually("tags", 1, func() any { return len(t.firstRule(group).Tags) })
	}},
	{"Revoking a batch with a missing rule in it says so, and revokes none.", func(t *trial) {
		group := t.newGroup()
		kept, gone := t.newRule(group, 80), t.newRule(group, 81)
		must(t.revoke(group, gone))
		t.outwaitLag()
		t.expect("the batch", "InvalidSecurityGroupRuleId.NotFound", answer(t.revoke(group, kept, gone)))
		t.expect("rules", 1, len(t.ingress(group))) // the client has just spent the lag on retries
	}},
	{"A rule for protocol 6 reads back as tcp.", func(t *trial) {
		group, numeric := t.newGroup(), tcp(80)
		numeric[0].IpProtocol = new("6")
		must(t.authorize(group, numeric))
		t.expect("the protocol", "tcp", *t.firstRule(group).IpProtocol)
	}},
	{"The outbound rule of a new group does not get the group's tags.", func(t *trial) {
		group := t.newGroup()
		t.outwaitLag()
		t.expect("tags", 0, len(t.rules(filter("group-id", group))[0].Tags))
	}},
	{"A rule that names its own group does not keep the group from being deleted.", func(t *trial) {
		group, self := t.newGroup(), tcp(80)
		self[0].IpRanges, self[0].UserIdGroupPairs = nil, []types.UserIdGroupPair{{GroupId: &group}}
		must(t.authorize(group, self))
		t.expect("deleting", success, answer(t.ec2.DeleteSecurityGroup(t.ctx, &ec2.DeleteSecurityGroupInput{GroupId: &group})))
	}},
	{"A group that is full of IPv6 rules has room for an IPv4 prefix list.", func(t *trial) {
		list, group, fromList := t.prefixListOfS3(), t.newGroup(), tcp(80)
		t.fillWithIPv6(group)
		fromList[0].IpRanges, fromList[0].PrefixListIds = nil, []types.PrefixListId{{PrefixListId: list}}
		t.expect("the rule for the list", success, answer(t.authorize(group, fromList)))
	}},
	{"The filter instance-id passes over an instance that does not exist.", func(t *trial) {
		input := &ec2.DescribeInstancesInput{Filters: filter("instance-id", "i-0123456789abcdef0"), MaxResults: aws.Int32(1000)}
		t.expect("the listing", success, answer(t.ec2.DescribeInstances(t.ctx, input)))
	}},
	{"A dry run of creating a tagged group, or of revoking a rule that does not exist, says that it would work.", func(t *trial) {
		const wouldWork = "DryRunOperation"
		create := t.groupInput()
		create.DryRun = new(true)
		t.expect("creating", wouldWork, answer(t.ec2.CreateSecurityGroup(t.ctx, create)))
		t.expect("revoking", wouldWork, answer(t.ec2.RevokeSecurityGroupIngress(t.ctx, &ec2.RevokeSecurityGroupIngressInput{
			DryRun: new(true), GroupId: new(t.newGroup()), IpPermissions: tcp(80),
		})))
	}},
}

// tcp returns a rule for each port, from a range that is reserved for documentation.
func tcp(ports ...int32) (rules []types.IpPermission) {
	for _, port := range ports {
		rules = append(rules, types.IpPermission{
			IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []types.IpRange{{CidrIp: new("192.0.2.0/24")}},
		})
	}
	return rules
}

func (t *trial) revoke(group string, ids ...string) (*ec2.RevokeSecurityGroupIngressOutput, error) {
	return t.ec2.RevokeSecurityGroupIngress(t.ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, SecurityGroupRuleIds: ids})
}

func (t *trial) rules(filters []types.Filter) (rules []types.SecurityGroupRule) {
	pages := ec2.NewDescribeSecurityGroupRulesPaginator(t.ec2, &ec2.DescribeSecurityGroupRulesInput{Filters: filters, MaxResults: aws.Int32(1000)})
	for pages.HasMorePages() {
		rules = append(rules, must(pages.NextPage(t.ctx)).SecurityGroupRules...)
	}
	return rules
}

func (t *trial) ingress(group string) []types.SecurityGroupRule {
	return slices.DeleteFunc(t.rules(filter("group-id", group)), func(rule types.SecurityGroupRule) bool { return *rule.IsEgress })
}

// firstRule returns an inbound rule as the first read that has one shows it.
func (t *trial) firstRule(group string) types.SecurityGroupRule {
	var rules []types.SecurityGroupRule
	t.await("the rule to show", maxLag, func() bool {
		rules = t.ingress(group)
		return len(rules) > 0
	})
	return rules[0]
}

// prefixListOfS3 returns the ID of a list that AWS keeps, and that counts as one rule.
func (t *trial) prefixListOfS3() *string {
	pages := ec2.NewDescribeManagedPrefixListsPaginator(t.ec2, &ec2.DescribeManagedPrefixListsInput{
		Filters: filter("prefix-list-name", "com.amazonaws."+t.region+".s3"),
	})
	for pages.HasMorePages() {
		if lists := must(pages.NextPage(t.ctx)).PrefixLists; len(lists) > 0 {
			return lists[0].PrefixListId
		}
	}
	panic("the region has no prefix list for S3")
}

// fillWithIPv6 finds the account's quota, which is at most 1,000, with ever smaller batches.
func (t *trial) fillWithIPv6(group string) {
	port := int32(1000)
	for size := 64; size > 0; {
		var batch []types.IpPermission
		for range size {
			port++
			rule := tcp(port)[0]
			rule.IpRanges, rule.Ipv6Ranges = nil, []types.Ipv6Range{{CidrIpv6: new("2001:db8::/32")}}
			batch = append(batch, rule)
		}
		if got := answer(t.authorize(group, batch)); got != success {
			t.expect("one rule too many", groupFull, got)
			size /= 2
		}
	}
}
