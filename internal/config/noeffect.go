package config

import "slices"

// noteOverruledKeys finds the keys that another one leaves without effect. A key at its default
// is passed over, because generated files spell those out.
func (p *parser) noteOverruledKeys() {
	c, usual := p.config, Default()
	const notShared = "ClusterServiceLoadBalancerHealthProbeMode is not Shared"
	for _, k := range []struct {
		name      string
		overruled bool
		because   string
	}{
		{"Region", c.Region != "" && c.Zone != "" && c.Region != regionOf(c.Zone), "Zone is in another region, and wins"},
		{"SourceARN", c.SourceARN != "" && c.RoleARN == "", "RoleARN is not set"},
		{"ElbSecurityGroup", c.ElbSecurityGroup != "" && len(c.DefaultSecurityGroups) > 0, "DefaultSecurityGroups wins"},
		{"NodeSecurityGroup", c.NodeSecurityGroup != "" && c.DisableSecurityGroupIngress, "DisableSecurityGroupIngress is on"},
		{"ClusterServiceSharedLoadBalancerHealthProbePort", !c.SharedHealthProbe && c.SharedHealthProbePort != usual.SharedHealthProbePort, notShared},
		{"ClusterServiceSharedLoadBalancerHealthProbePath", !c.SharedHealthProbe && c.SharedHealthProbePath != usual.SharedHealthProbePath, notShared},
	} {
		if k.overruled {
			p.ignore(p.setAt[k.name], "%s has no effect, because %s", k.name, k.because)
		}
	}
}

// noteOtherRegion can only judge an override if the file gives the cluster's region.
func (p *parser) noteOtherRegion(o *override) {
	own, region := p.config.Region, o.values["Region"]
	if own != "" && region != own && !slices.Contains(o.services(), ServiceMetadata) {
		p.ignore(o.at, "override for %s in %s, while the cluster is in %s", o.values["Service"], region, own)
	}
}
