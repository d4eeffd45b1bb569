package config

import (
	"slices"
	"strings"
)

const rollbackKey = "PrepareRollback"

// inheritedKeys are those that kubernetes/cloud-provider-aws reads too.
var inheritedKeys = []string{
	"KubernetesClusterID", "KubernetesClusterTag", "Region", "Zone", "VPC", "SubnetID", "RoleARN", "SourceARN",
	"ElbSecurityGroup", "NLBSecurityGroupMode", "DisableSecurityGroupIngress",
	"ClusterServiceLoadBalancerHealthProbeMode", "ClusterServiceSharedLoadBalancerHealthProbePort", "ClusterServiceSharedLoadBalancerHealthProbePath",
	"NodeIPFamilies", "SupportedTopologyInstanceTypePattern", "RouteTableID",
}

func (p *parser) lostWithOverlay() (lost []string) {
	for _, name := range inheritedKeys {
		if strings.HasPrefix(p.setAt[name], overlayTitle) {
			lost = append(lost, name)
		}
	}
	if slices.ContainsFunc(p.overrides, func(o *override) bool { return strings.HasPrefix(o.at, overlayTitle) }) {
		lost = append(lost, overrideSection)
	}
	return lost
}
