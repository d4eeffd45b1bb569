package desired

import (
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// MaxGroups is AWS's quota of security groups on one load balancer.
const MaxGroups = 5

// Access is a strategy's answer, resolved against the VPC. A group of ours that does not exist yet goes by its placeholder.
type Access struct {
	// Strategy is the name of the strategy, and Because what chose it.
	Strategy, Because string
	// Layout names users' groups by ID, and ours by their placeholders.
	Layout sg.Layout

	// OwnGroup and BackendGroup are IDs, whether those groups are to be attached or not.
	OwnGroup, BackendGroup string
	// Attach are the IDs of the groups to attach, and AttachUsers those of them that are user-owned.
	Attach, AttachUsers []string
	// UsersGroups are all that the Service or its strategy names as user-owned, attached or not.
	UsersGroups []string

	ClientRules []sg.Rule
	// NodeNeeds are all that targets must admit, Nodes and pods alike. Demands say which pool needs which.
	NodeNeeds []sg.NodeNeed
	Demands   []Demand
	// ForRollback is set for the layout of kubernetes/cloud-provider-aws, which knows node rules by these Descriptions.
	ForRollback  bool
	Descriptions map[sg.Rule]string
}

// Attaches reports whether the layout has a group.
func (a Access) Attaches(group sg.Group) bool { return slices.Contains(a.Layout.Attach, group) }

// ID returns the ID behind a placeholder, if the group exists. Anything else comes back as it is.
func (a Access) ID(group sg.Group) string {
	switch group {
	case sg.OwnGroup:
		return a.OwnGroup
	case sg.BackendGroup:
		return a.BackendGroup
	default:
		return string(group)
	}
}

// Concrete returns a rule as EC2 would have it.
func (a Access) Concrete(rule sg.Rule) sg.Rule {
	rule.Source.Group = sg.Group(a.ID(rule.Source.Group))
	return rule
}

// AddsUserGroup reports whether a user-owned group is still to be attached to a live balancer.
func (a Access) AddsUserGroup(have actual.State) bool {
	return have.Exists() && slices.ContainsFunc(a.AttachUsers, func(id string) bool { return !have.Attached(id) })
}

// AdmitsClients reports whether a node rule lets clients in, rather than the balancer itself.
func (b Balancer) AdmitsClients(rule sg.Rule) bool {
	return rule.Source.Group == "" && (slices.Contains(b.Sources, rule.Source) || !slices.Contains(b.Ranges, rule.Source.CIDR))
}

// Clients are the sources that the layout lets in.
func (b Balancer) Clients() []sg.Source {
	var sources []sg.Source
	for _, rule := range b.Layout.ClientRules {
		sources = append(sources, rule.Source)
	}
	for _, need := range b.Layout.NodeNeeds {
		if b.AdmitsClients(need.Rule) {
			sources = append(sources, need.Rule.Source)
		}
	}
	return model.Distinct(sources)
}

// Request returns the traffic that the balancer is to carry.
func (b Balancer) Request() sg.Request {
	request := sg.Request{
		Ports: b.Ports, Sources: b.Sources, IPv6: b.DualStack, PathMTUDiscovery: b.PathMTUDiscovery,
		Subnets: b.Ranges, NodePorts: sg.PortRange(b.Config.NodePortRange),
	}
	if port := b.Health.Port; port != 0 {
		request.HealthChecks = []sg.HealthCheck{{Port: port, Arbitrary: b.HealthPortAnnotated}}
		return request
	}
	for _, port := range b.Ports {
		request.HealthChecks = append(request.HealthChecks, sg.HealthCheck{Port: port.NodePort})
	}
	return request
}
