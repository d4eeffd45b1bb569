package nodes

import (
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"
	netutils "k8s.io/utils/net"
)

// reportTerminated speaks up for a Ready Node, which the lifecycle controller never looks at.
func (n *Nodes) reportTerminated(node *v1.Node, instanceID string) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool {
		return c.Type == v1.NodeReady && c.Status == v1.ConditionTrue
	})
	if ready {
		n.events.Eventf(node, v1.EventTypeWarning, reasonTerminated, "The Node is Ready, but its instance %s is terminated, so it gets no load balancer traffic. "+
			"If a new machine has its name now, delete the Node and restart the kubelet there.", instanceID)
	}
}

// reportHiddenFamilies warns if NodeIPFamilies leaves out a family that the Node depends on. A dual-stack
// machine in an IPv4 cluster is common and sound, so having an address of that family is not enough.
func (n *Nodes) reportHiddenFamilies(node *v1.Node, machine []netip.Addr) {
	const advice = "Add %s to NodeIPFamilies in the cloud-config, and restart the controller."
	for text := range strings.SplitSeq(node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr], ",") {
		if address, _ := netip.ParseAddr(strings.TrimSpace(text)); n.hides(address) {
			n.events.Eventf(node, v1.EventTypeWarning, reasonAddressHidden, "The Node cannot be initialised or have its addresses updated: "+
				"its kubelet asks for the address %s, but the controller does not report addresses of that IP family. "+advice, address, familyName(address))
			return
		}
	}
	i := slices.IndexFunc(machine, n.hides)
	if i < 0 {
		return
	}
	hidden, othersShown := machine[i], slices.ContainsFunc(machine, func(a netip.Addr) bool { return a.IsValid() && !n.hides(a) })
	if !othersShown || hidden.Is6() && usesIPv6(node) {
		n.events.Eventf(node, v1.EventTypeWarning, reasonAddressHidden, "The Node uses the IP family of its address %s, but the controller does not report addresses of that family. "+advice,
			hidden, familyName(hidden))
	}
}

func (n *Nodes) hides(address netip.Addr) bool {
	return address.IsValid() && !slices.Contains(n.families, familyOf(address))
}

// usesIPv6 reports whether a Node has an IPv6 pod range, or an IPv6 address that it is about to lose.
func usesIPv6(node *v1.Node) bool {
	return slices.ContainsFunc(node.Spec.PodCIDRs, netutils.IsIPv6CIDRString) ||
		slices.ContainsFunc(node.Status.Addresses, func(a v1.NodeAddress) bool { return netutils.IsIPv6String(a.Address) })
}

func familyOf(address netip.Addr) v1.IPFamily {
	if address.Is6() {
		return v1.IPv6Protocol
	}
	return v1.IPv4Protocol
}

func familyName(address netip.Addr) string { return strings.ToLower(string(familyOf(address))) }
