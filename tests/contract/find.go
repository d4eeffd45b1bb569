package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// find lists the run's resources in the order in which they can go. After an error it lists what it can.
func (s sweeper) find(ctx context.Context) ([]leftover, error) {
	f := &finder{sweeper: s, ctx: ctx}
	f.classics()
	f.networks()
	f.targetGroups()
	f.groups()
	f.subnets()
	f.vpcs()
	return f.found, f.err
}

type finder struct {
	sweeper
	ctx   context.Context
	found []leftover
	err   error
}

func (f *finder) add(name string, remove func() error) {
	f.found = append(f.found, leftover{name, remove})
}

// failed notes an error, unless it is about something that went while it was being looked at.
func (f *finder) failed(err error) bool {
	if !isNotFound(err) {
		f.err = errors.Join(f.err, err)
	}
	return err != nil
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

func pagesOf[Page, Options any](f *finder, pages paginator[Page, Options]) (all []Page) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(f.ctx)
		if f.failed(err) {
			break
		}
		all = append(all, page)
	}
	return all
}

func (f *finder) isRunTag(key, value *string) bool {
	return aws.ToString(key) == runTag && (f.runID == anyRun || aws.ToString(value) == f.runID)
}

func (f *finder) taggedInEC2() []ec2types.Filter {
	if f.runID == anyRun {
		return filter("tag-key", runTag)
	}
	return filter("tag:"+runTag, f.runID)
}

// ELB has no filter for tags, so the name picks the few whose tags are read.
func (f *finder) namedForRun(name string) bool { return strings.HasPrefix(name, namePrefix+f.runID) }

func (f *finder) ownsClassic(name string) bool {
	if !f.namedForRun(name) {
		return false
	}
	reply, err := f.classic.DescribeTags(f.ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{name}})
	return !f.failed(err) && len(reply.TagDescriptions) == 1 &&
		slices.ContainsFunc(reply.TagDescriptions[0].Tags, func(tag elbtypes.Tag) bool { return f.isRunTag(tag.Key, tag.Value) })
}

func (f *finder) ownsV2(name, arn string) bool {
	if !f.namedForRun(name) {
		return false
	}
	reply, err := f.network.DescribeTags(f.ctx, &elbv2.DescribeTagsInput{ResourceArns: []string{arn}})
	return !f.failed(err) && len(reply.TagDescriptions) == 1 &&
		slices.ContainsFunc(reply.TagDescriptions[0].Tags, func(tag v2types.Tag) bool { return f.isRunTag(tag.Key, tag.Value) })
}

func (f *finder) classics() {
	for _, page := range pagesOf(f, elb.NewDescribeLoadBalancersPaginator(f.classic, &elb.DescribeLoadBalancersInput{})) {
		for _, b := range page.LoadBalancerDescriptions {
			if f.ownsClassic(*b.LoadBalancerName) {
				f.add("Classic balancer "+*b.LoadBalancerName, func() error {
					return errorOf(f.classic.DeleteLoadBalancer(f.ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: b.LoadBalancerName}))
				})
			}
		}
	}
}

func (f *finder) networks() {
	for _, page := range pagesOf(f, elbv2.NewDescribeLoadBalancersPaginator(f.network, &elbv2.DescribeLoadBalancersInput{})) {
		for _, b := range page.LoadBalancers {
			if f.ownsV2(*b.LoadBalancerName, *b.LoadBalancerArn) {
				f.add("NLB "+*b.LoadBalancerName, func() error {
					return errorOf(f.network.DeleteLoadBalancer(f.ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: b.LoadBalancerArn}))
				})
			}
		}
	}
}

func (f *finder) targetGroups() {
	for _, page := range pagesOf(f, elbv2.NewDescribeTargetGroupsPaginator(f.network, &elbv2.DescribeTargetGroupsInput{})) {
		for _, g := range page.TargetGroups {
			if f.ownsV2(*g.TargetGroupName, *g.TargetGroupArn) {
				f.add("target group "+*g.TargetGroupName, func() error {
					return errorOf(f.network.DeleteTargetGroup(f.ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: g.TargetGroupArn}))
				})
			}
		}
	}
}

func (f *finder) groups() {
	for _, page := range pagesOf(f, ec2.NewDescribeSecurityGroupsPaginator(f.ec2, &ec2.DescribeSecurityGroupsInput{Filters: f.taggedInEC2()})) {
		for _, g := range page.SecurityGroups {
			f.add(*g.GroupId, func() error { return f.removeGroup(g) })
		}
	}
}

// removeGroup first revokes the rules that name groups, since those can keep a group from going.
func (f *finder) removeGroup(g ec2types.SecurityGroup) error {
	references := slices.DeleteFunc(g.IpPermissions, func(p ec2types.IpPermission) bool { return len(p.UserIdGroupPairs) == 0 })
	if len(references) > 0 {
		if _, err := f.ec2.RevokeSecurityGroupIngress(f.ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId, IpPermissions: references}); err != nil {
			return err
		}
	}
	return errorOf(f.ec2.DeleteSecurityGroup(f.ctx, &ec2.DeleteSecurityGroupInput{GroupId: g.GroupId}))
}

func (f *finder) subnets() {
	for _, page := range pagesOf(f, ec2.NewDescribeSubnetsPaginator(f.ec2, &ec2.DescribeSubnetsInput{Filters: f.taggedInEC2()})) {
		for _, subnet := range page.Subnets {
			f.add(*subnet.SubnetId, func() error {
				return errorOf(f.ec2.DeleteSubnet(f.ctx, &ec2.DeleteSubnetInput{SubnetId: subnet.SubnetId}))
			})
		}
	}
}

func (f *finder) vpcs() {
	for _, page := range pagesOf(f, ec2.NewDescribeVpcsPaginator(f.ec2, &ec2.DescribeVpcsInput{Filters: f.taggedInEC2()})) {
		for _, vpc := range page.Vpcs {
			f.add(*vpc.VpcId, func() error { return errorOf(f.ec2.DeleteVpc(f.ctx, &ec2.DeleteVpcInput{VpcId: vpc.VpcId})) })
		}
	}
}
