package awssim

import (
	"slices"
	"strings"
)

const legacyClusterTag = "KubernetesCluster"

// These are the actions of the policies that clusters have before they switch, without those of other AWS services.
var (
	stockReads = slices.Concat(
		iamActions(EC2, "DescribeAvailabilityZones DescribeInstances DescribeRegions DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs"),
		iamActions(ELB, `DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies DescribeLoadBalancers
			DescribeTargetGroups DescribeTargetHealth`),
		Strings{"iam:CreateServiceLinkedRole"})
	stockCreates = slices.Concat(iamActions(EC2, "CreateSecurityGroup"), iamActions(ELB, "CreateListener CreateLoadBalancer CreateTargetGroup"))
	stockChanges = slices.Concat(
		iamActions(EC2, "AuthorizeSecurityGroupIngress DeleteSecurityGroup ModifyInstanceAttribute RevokeSecurityGroupIngress"),
		iamActions(ELB, `AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
			CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners
			DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets DetachLoadBalancerFromSubnets ModifyListener
			ModifyLoadBalancerAttributes ModifyTargetGroup RegisterInstancesWithLoadBalancer RegisterTargets
			SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener`))
	routeChanges = iamActions(EC2, "CreateRoute DeleteRoute")
)

func iamActions(api API, operations string) Strings {
	return mapped(strings.Fields(operations), func(operation string) string { return iamAction(api, operation) })
}

func allow(actions Strings, resource string, conditions Conditions) Statement {
	return Statement{Effect: "Allow", Action: actions, Resource: Strings{resource}, Condition: conditions}
}

// CloudProviderAWSPolicy is the control plane's policy in docs/prerequisites.md of kubernetes/cloud-provider-aws.
func CloudProviderAWSPolicy() IAMPolicy {
	actions := slices.Concat(stockReads, stockCreates, stockChanges, routeChanges, iamActions(EC2, "CreateTags DescribeInstanceTopology"))
	return IAMPolicy{Statement: []Statement{allow(actions, "*", nil)}}
}

// KopsPolicy is the stock IAM policy that kops 1.36 gives to a cloud controller's service account.
type KopsPolicy struct {
	// Cluster is the value that the KubernetesCluster tag must have, in a create request or on what is changed.
	Cluster string
	// Version133 makes it the policy of kops 1.33.
	Version133 bool
	// Kubenet grants CreateRoute and DeleteRoute.
	Kubenet bool
	// ManagedNLBGroups grants SetSecurityGroups.
	ManagedNLBGroups bool
}

// Document returns the policy's statements.
func (k KopsPolicy) Document() IAMPolicy {
	reads, changes := slices.Clone(stockReads), slices.Clone(stockChanges)
	if !k.Version133 {
		reads = append(reads, "ec2:DescribeInstanceTopology", "elasticloadbalancing:DescribeTargetGroupAttributes")
		changes = append(changes, "elasticloadbalancing:ModifyTargetGroupAttributes")
	}
	if k.Kubenet {
		changes = append(changes, routeChanges...)
	}
	if k.ManagedNLBGroups {
		changes = append(changes, "elasticloadbalancing:SetSecurityGroups")
	}
	const requested, onResource, groups = "aws:RequestTag/" + legacyClusterTag, "aws:ResourceTag/" + legacyClusterTag, "arn:aws:ec2:*:*:security-group/*"
	return IAMPolicy{Statement: []Statement{
		allow(reads, "*", nil),
		allow(stockCreates, "*", Conditions{"StringEquals": {requested: {k.Cluster}}}),
		allow(changes, "*", Conditions{"StringEquals": {onResource: {k.Cluster}}}),
		allow(Strings{"ec2:CreateSecurityGroup"}, "arn:aws:ec2:*:*:vpc/*", nil),
		allow(Strings{"ec2:CreateTags"}, groups, Conditions{"StringEquals": {requested: {k.Cluster}, "ec2:CreateAction": {"CreateSecurityGroup"}}}),
		allow(Strings{"ec2:CreateTags", "ec2:DeleteTags"}, groups, Conditions{"StringEquals": {onResource: {k.Cluster}}, "Null": {requested: {"true"}}}),
	}}
}
