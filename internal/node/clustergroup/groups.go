package clustergroup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awsclient"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

const (
	// eksTag is on the cluster security group that EKS makes.
	eksTag = "aws:eks:cluster-name"

	pageSize = 1000
	// groupsPerCall is how many filter values a call may have.
	groupsPerCall = 200
)

// resolve turns the setting into a goal. A setting that names no usable group is a warning.
func (c *Controller) resolve(ctx context.Context) (goal, error) {
	setting := c.deps.Config.ClusterSecurityGroup
	g := goal{origin: fromFile, overlayAbsent: c.deps.Config.Overlay == config.OverlayAbsent}
	if c.deps.Config.Overlay == config.OverlayInForce {
		g.origin = fromOverlay
	}
	switch setting {
	case config.ClusterGroupNone:
		return g, nil
	case config.ClusterGroupAuto:
		g.origin = fromAuto
	}

	found, err := c.groupsMatching(ctx, setting)
	switch {
	case err != nil || len(found) == 0 && g.origin == fromAuto:
		return g, err
	case len(found) == 0:
		return g, warn(reasonInvalid, "ClusterSecurityGroup = %s matches no security group's ID, name or Name tag in %s. The controller changes nothing. Correct the key in the cloud-config.",
			setting, c.deps.Cluster.VPC)
	case len(found) > 1:
		return g, warn(reasonInvalid, "ClusterSecurityGroup = %s matches %d security groups, among them %s and %s. The controller changes nothing. Set it to one ID.",
			setting, len(found), aws.ToString(found[0].GroupId), aws.ToString(found[1].GroupId))
	}
	tags := awsclient.Tags(found[0].Tags)
	if tags[cluster.OwnerTag] != "" {
		return g, warn(reasonInvalid, "ClusterSecurityGroup = %s is a load balancer's security group, which is deleted with it. Name a security group of your own.", setting)
	}
	g.group, g.clusterTagged = aws.ToString(found[0].GroupId), c.deps.Cluster.Tagged(tags)
	return g, nil
}

func (c *Controller) groupsMatching(ctx context.Context, setting string) ([]ec2types.SecurityGroup, error) {
	inVPC := awsclient.Filter("vpc-id", c.deps.Cluster.VPC)
	switch {
	case setting == config.ClusterGroupAuto:
		return c.groupsWhere(ctx, inVPC, awsclient.Filter("tag:"+eksTag, c.deps.Cluster.ID))
	case strings.HasPrefix(setting, "sg-"):
		// A group's name cannot start so, but its Name tag can.
		found, err := c.groupsWhere(ctx, awsclient.Filter("group-id", setting))
		if err != nil || len(found) > 0 && aws.ToString(found[0].VpcId) == c.deps.Cluster.VPC {
			return found, err
		}
	}
	byName, err := c.groupsWhere(ctx, inVPC, awsclient.Filter("group-name", setting))
	if err != nil {
		return nil, err
	}
	byTag, err := c.groupsWhere(ctx, inVPC, awsclient.Filter("tag:Name", setting))
	id := func(group ec2types.SecurityGroup) string { return aws.ToString(group.GroupId) }
	found := slices.Concat(byName, byTag)
	slices.SortFunc(found, func(a, b ec2types.SecurityGroup) int { return strings.Compare(id(a), id(b)) })
	return slices.CompactFunc(found, func(a, b ec2types.SecurityGroup) bool { return id(a) == id(b) }), err
}

// learnTags records which of the groups are cluster-tagged, reading only those that tagged lacks.
func (c *Controller) learnTags(ctx context.Context, tagged map[string]bool, groups []string) error {
	unknown := slices.DeleteFunc(slices.Sorted(slices.Values(groups)), func(group string) bool {
		_, known := tagged[group]
		return known
	})
	for batch := range slices.Chunk(slices.Compact(unknown), groupsPerCall) {
		found, err := c.groupsWhere(ctx, awsclient.Filter("group-id", batch...))
		if err != nil {
			return err
		}
		for _, group := range found {
			tagged[aws.ToString(group.GroupId)] = c.deps.Cluster.Tagged(awsclient.Tags(group.Tags))
		}
	}
	return nil
}

func (c *Controller) groupsWhere(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.SecurityGroup, error) {
	var found []ec2types.SecurityGroup
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.deps.EC2, &ec2.DescribeSecurityGroupsInput{Filters: filters})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("looking up security groups: %w", err)
		}
		found = append(found, page.SecurityGroups...)
	}
	return found, nil
}
