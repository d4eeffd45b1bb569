// Package lbcsim leaves in the AWS simulator what the AWS Load Balancer Controller, LBC for short, makes for a Service.
// It shares no code with the controller. The layout comes from reading that project's source, not from running it.
package lbcsim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// LBC's marks are spelled out, since they are not ours to change.
const (
	Finalizer       = "service.k8s.aws/resources"
	RuleDescription = "elbv2.k8s.aws/targetGroupBinding=shared"
	clusterTag      = "elbv2.k8s.aws/cluster"
)

const (
	annotationPrefix = "service.beta.kubernetes.io/aws-load-balancer-"
	everyone         = "0.0.0.0/0"
)

// A Controller is LBC in one cluster, with the Nodes and pods that it sees.
type Controller struct {
	Sim     *awssim.Sim
	Cluster *awssim.Cluster
	Flags   Flags
	// Nodes are named after their instances.
	Nodes          []v1.Node
	EndpointSlices []discoveryv1.EndpointSlice
}

// Flags are those that LBC ran with. The zero value is a default installation.
type Flags struct {
	// ClusterName is the cluster's ID by default.
	ClusterName string
	// Public, ToPods, TLSPolicy and Tags change its defaults.
	Public, ToPods bool
	TLSPolicy      string
	Tags           awssim.Tags
	// BackendGroup is a user's group that takes the place of the shared one. With NoBackendGroup there is neither.
	BackendGroup   string
	NoBackendGroup bool
	// Groupless and UntaggedListeners stand for feature gates that are off.
	Groupless, UntaggedListeners bool
}

// Made names what LBC made for a Service. A group that it did not attach is empty.
type Made struct {
	Balancer                 string
	FrontGroup, BackendGroup string
	// TargetGroups has the names by Service port. Each is also the name of a binding.
	TargetGroups map[int32]string
}

// Gate returns the readiness gate that LBC's webhook gives the pods behind a port.
func (m Made) Gate(port int32) v1.PodConditionType {
	return v1.PodConditionType("target-health.elbv2.k8s.aws/" + m.TargetGroups[port])
}

// Provision makes all that LBC would in AWS for a new Service, and sets the Service's status and finalizer.
// It knows the annotations for the name, scheme, targets, groups, TLS, the PROXY protocol, attributes and tags.
func (c Controller) Provision(service *v1.Service) Made {
	c.Flags.ClusterName = cmp.Or(c.Flags.ClusterName, c.Cluster.ID)
	p := &provision{Controller: c, service: service, Made: Made{TargetGroups: map[int32]string{}}}
	b := p.balancer()
	var ports []v1.PortStatus
	for _, port := range p.service.Spec.Ports {
		listener, group := p.route(port)
		c.Sim.AddTargetGroup(group)
		p.admit(b, group)
		p.TargetGroups[port.Port] = group.Name
		b.Listeners, ports = append(b.Listeners, listener), append(ports, v1.PortStatus{Port: port.Port, Protocol: port.Protocol})
	}
	c.Sim.AddBalancer(b)
	service.Finalizers = append(service.Finalizers, Finalizer)
	service.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: strings.ToLower(b.DNSName), Ports: ports}}
	return p.Made
}

type provision struct {
	Made
	Controller
	service *v1.Service
	// source is the group that targets admit, if LBC sees to that.
	source string
}

func (p *provision) annotation(name string) string {
	return p.service.Annotations[annotationPrefix+name]
}

func (p *provision) list(name string) []string {
	return strings.FieldsFunc(p.annotation(name), func(r rune) bool { return r == ',' })
}

func (p *provision) pairs(name string) map[string]string {
	pairs := map[string]string{}
	for _, item := range p.list(name) {
		key, value, _ := strings.Cut(item, "=")
		pairs[key] = value
	}
	return pairs
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

func (p *provision) name(inputs ...any) string {
	sum := sha256.Sum256(fmt.Append(nil, inputs...))
	return fmt.Sprintf("k8s-%.8s-%.8s-%x", p.service.Namespace, notAlphanumeric.ReplaceAllString(p.service.Name, ""), sum[:5])
}

func (p *provision) tags(resource string) awssim.Tags {
	tags := awssim.Tags{clusterTag: p.Flags.ClusterName, "service.k8s.aws/stack": p.service.Namespace + "/" + p.service.Name, "service.k8s.aws/resource": resource}
	maps.Copy(tags, p.Flags.Tags)
	maps.Copy(tags, p.pairs("additional-resource-tags"))
	return tags
}

func (p *provision) balancer() awssim.Balancer {
	b := awssim.Balancer{
		Kind: awssim.Network, VPC: p.Cluster.VPC, Scheme: "internal", Subnets: p.Cluster.PrivateSubnets,
		IPAddressType: "ipv4", Tags: p.tags("LoadBalancer"), Attributes: p.pairs("attributes"),
	}
	if scheme := p.annotation("scheme"); scheme == "internet-facing" || scheme == "" && (p.Flags.Public || p.annotation("internal") == "false") {
		b.Scheme, b.Subnets = "internet-facing", p.Cluster.PublicSubnets
	}
	b.Name = cmp.Or(p.annotation("name"), p.name(p.Flags.ClusterName, string(p.service.UID), b.Scheme))
	b.DNSName = fmt.Sprintf("%s-%.8s.elb.%s.amazonaws.com", b.Name, p.service.UID, awssim.Region)
	b.Groups, p.Balancer = p.groups(), b.Name
	return b
}

func (p *provision) groups() []string {
	groups := p.list("security-groups")
	switch {
	case p.Flags.Groupless || p.annotation("disable-nlb-sg") == "true":
		return nil
	case len(groups) == 0:
		p.FrontGroup = p.frontGroup()
		groups = []string{p.FrontGroup}
	case p.annotation("manage-backend-security-group-rules") != "true":
		return groups
	}
	if p.source = p.FrontGroup; p.Flags.NoBackendGroup {
		return groups
	}
	if p.BackendGroup = p.Flags.BackendGroup; p.BackendGroup == "" {
		p.BackendGroup = p.sharedGroup()
	}
	p.source = p.BackendGroup
	return append(groups, p.BackendGroup)
}

func (p *provision) clients(otherwise string) []string {
	if ranges := p.service.Spec.LoadBalancerSourceRanges; len(ranges) > 0 {
		return ranges
	}
	return []string{otherwise}
}

func (p *provision) frontGroup() string {
	group := awssim.Group{
		Name: p.name(p.Flags.ClusterName, p.service.Name, p.service.Namespace, string(p.service.UID)), VPC: p.Cluster.VPC,
		Description: "[k8s] Managed SecurityGroup for LoadBalancer", Tags: p.tags("ManagedLBSecurityGroup"),
	}
	for _, port := range p.service.Spec.Ports {
		for _, client := range p.clients(everyone) {
			group.Rules = append(group.Rules, awssim.Rule{Protocol: strings.ToLower(string(port.Protocol)), From: port.Port, To: port.Port, Peer: client})
		}
	}
	return p.Sim.AddGroup(group)
}

func (p *provision) sharedGroup() string {
	sum := sha256.Sum256([]byte(p.Flags.ClusterName))
	name := fmt.Sprintf("k8s-traffic-%s-%x", notAlphanumeric.ReplaceAllString(p.Flags.ClusterName, ""), sum[:5])
	if group, exists := p.Sim.Group(name); exists {
		return group.ID
	}
	return p.Sim.AddGroup(awssim.Group{
		Name: name, VPC: p.Cluster.VPC, Description: "[k8s] Shared Backend SecurityGroup for LoadBalancer",
		Tags: awssim.Tags{clusterTag: p.Flags.ClusterName, "elbv2.k8s.aws/resource": "backend-sg"},
	})
}

func (p *provision) route(port v1.ServicePort) (awssim.Listener, awssim.TargetGroup) {
	number := strconv.Itoa(int(port.Port))
	group := p.targetGroup(port)
	group.Tags = p.tags(p.service.Namespace + "/" + p.service.Name + ":" + number)
	listener := awssim.Listener{Protocol: group.Protocol, Port: port.Port}
	if !p.Flags.UntaggedListeners {
		listener.Tags = p.tags(number)
	}
	certificates, tlsPorts := p.list("ssl-cert"), p.list("ssl-ports")
	if len(certificates) > 0 && port.Protocol == v1.ProtocolTCP && (len(tlsPorts) == 0 || slices.Contains(tlsPorts, number)) {
		listener.Protocol, listener.Certificate, listener.ExtraCertificates = "TLS", certificates[0], certificates[1:]
		listener.SSLPolicy = cmp.Or(p.annotation("ssl-negotiation-policy"), p.Flags.TLSPolicy, "ELBSecurityPolicy-2016-08")
		listener.ALPN = cmp.Or(p.annotation("alpn-policy"), "None")
		if p.annotation("backend-protocol") == "ssl" {
			group.Protocol = "TLS"
		}
	}
	check := group.HealthCheck
	group.Name = p.name(p.Flags.ClusterName, string(p.service.UID), group.Port, number, group.TargetType, group.Protocol, check.Protocol, check.Interval)
	listener.TargetGroup = group.Name
	return listener, group
}

func (p *provision) targetGroup(port v1.ServicePort) awssim.TargetGroup {
	group := awssim.TargetGroup{
		VPC: p.Cluster.VPC, Protocol: string(port.Protocol), IPAddressType: "ipv4", Attributes: p.pairs("target-group-attributes"),
		HealthCheck: awssim.HealthCheck{Protocol: "TCP", Port: "traffic-port", Interval: 10, Timeout: 10, Healthy: 3, Unhealthy: 3},
	}
	if p.annotation("proxy-protocol") == "*" {
		group.Attributes["proxy_protocol_v2.enabled"] = "true"
	}
	if kind := p.annotation("nlb-target-type"); kind == "ip" || kind == "" && (p.Flags.ToPods || p.annotation("type") == "nlb-ip") {
		group.TargetType, group.Port, group.Targets = "ip", cmp.Or(port.TargetPort.IntVal, port.Port), p.podTargets(port)
		if port.TargetPort.StrVal != "" {
			group.Port = 1
		}
		return group
	}
	group.TargetType, group.Port = "instance", port.NodePort
	for _, node := range p.Nodes {
		group.Targets = append(group.Targets, awssim.Target{ID: node.Name, Port: port.NodePort})
	}
	slices.SortFunc(group.Targets, byID)
	if checked := p.service.Spec.HealthCheckNodePort; checked != 0 {
		group.HealthCheck = awssim.HealthCheck{
			Protocol: "HTTP", Port: strconv.Itoa(int(checked)), Path: "/healthz", Matcher: "200-399", Interval: 10, Timeout: 6, Healthy: 2, Unhealthy: 2,
		}
	}
	return group
}

func byID(a, b awssim.Target) int { return cmp.Compare(a.ID, b.ID) }

func (p *provision) podTargets(port v1.ServicePort) (targets []awssim.Target) {
	for _, slice := range p.EndpointSlices {
		for _, podPort := range slice.Ports {
			if slice.Labels[discoveryv1.LabelServiceName] != p.service.Name || *podPort.Name != port.Name {
				continue
			}
			for _, endpoint := range slice.Endpoints {
				targets = append(targets, awssim.Target{ID: endpoint.Addresses[0], Port: *podPort.Port})
			}
		}
	}
	slices.SortFunc(targets, byID)
	return targets
}

// admit opens the targets to the load balancer.
func (p *provision) admit(b awssim.Balancer, group awssim.TargetGroup) {
	protocol := "tcp"
	if group.Protocol == "UDP" {
		protocol = "udp"
	}
	clients, probes := []string{p.source}, []string{p.source}
	if len(b.Groups) == 0 {
		clients, probes = p.addressesBehind(b, group)
	} else if p.source == "" {
		return
	}
	for _, target := range group.Targets {
		checked, _ := strconv.ParseInt(group.HealthCheck.Port, 10, 32) // zero for the traffic port
		for _, client := range clients {
			p.open(p.groupOf(target), protocol, target.Port, client)
		}
		for _, probe := range probes {
			p.open(p.groupOf(target), "tcp", cmp.Or(int32(checked), target.Port), probe)
		}
	}
}

// addressesBehind returns the ranges that the targets of an NLB without groups see.
func (p *provision) addressesBehind(b awssim.Balancer, group awssim.TargetGroup) (clients, probes []string) {
	for _, id := range b.Subnets {
		subnet, _ := p.Sim.Subnet(id)
		probes = append(probes, subnet.CIDR)
	}
	switch {
	case group.TargetType == "ip" && group.Protocol != "UDP" && group.Attributes["preserve_client_ip.enabled"] != "true":
		return probes, probes
	case b.Scheme == "internal":
		return p.clients(p.Cluster.CIDR), probes
	default:
		return p.clients(everyone), probes
	}
}

func (p *provision) groupOf(target awssim.Target) string {
	if instance, exists := p.Sim.Instance(target.ID); exists {
		return instance.Groups[0]
	}
	for _, nic := range p.Sim.Interfaces() {
		if slices.Contains(nic.PrivateIPs, target.ID) {
			return nic.Groups[0]
		}
	}
	return p.Cluster.NodeSecurityGroup
}

// open keeps one rule for each source group and protocol, which spans the ports of all who use it.
func (p *provision) open(groupID, protocol string, port int32, peer string) {
	rule := awssim.Rule{Protocol: protocol, From: port, To: port, Peer: peer, Description: RuleDescription}
	for _, old := range p.Sim.Rules(groupID) {
		if old.Description != RuleDescription || old.Peer != peer || old.Protocol != protocol {
			continue
		}
		if old.From <= port && port <= old.To {
			return
		}
		if peer == p.source {
			rule.From, rule.To = min(old.From, port), max(old.To, port)
			p.Sim.RevokeRule(old.ID)
		}
	}
	p.Sim.AddRule(groupID, rule)
}
