package plan

import (
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/elb"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/firewall"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/spec"
)

// A tag can be missing because somebody removed it, or because reads lag. Either way it proves nothing.

// checkOwnGroup keeps a balancer whose group does not show as ours from getting a second one.
func (d *differ) checkOwnGroup() error {
	if !d.live() || d.adopting() || d.ownGroup != nil {
		return nil
	}
	for _, id := range d.Balancer.Groups {
		group := d.Firewall.Group(id)
		if group != nil && d.namedForService(group) && d.record.Has(record.Groups, id) && !slices.Contains(d.namedGroups(), id) {
			return hold(TagsMissing, "security group %s was made for this Service, but its tags do not say so; put back %s=%s and %s=%s",
				group, cluster.OwnerTag, d.Cluster.ID, record.ServiceUIDTag, d.Spec.UID)
		}
	}
	return nil
}

// namedForService reports whether a group has a name that either controller would generate for the Service.
func (d *differ) namedForService(group *firewall.Group) bool {
	if d.Balancer.Kind == elb.Classic {
		name, _ := d.Spec.GroupName(elb.Classic, d.ClusterName)
		return strings.HasPrefix(group.Name, name)
	}
	return group.Description == spec.NetworkGroupDescription && strings.HasPrefix(group.Name, spec.NamePrefix(d.Spec.Namespace, d.Spec.Name))
}
