package spec

var placementAnnotations = []annotation{
	{
		key: typeKey, kinds: both, alsoBound: true, fallback: "Classic",
		value: oneOf((*parser).setType, "nlb", "external", "nlb-ip", "classic", "clb", "elb", "alb", "application"),
		doc:   "`nlb` makes an NLB. See below for the other values.",
	},
	{
		key: Prefix + "name", kinds: network, newFor: network, recent: true, fallback: "made from the Service's UID",
		value: value{accepts: "up to 32 letters, digits and inner hyphens", set: (*parser).setName},
		doc:   "The name of a new load balancer.",
	},
	{
		key: internalKey, kinds: both, restricts: true, fallback: "public",
		value: value{accepts: "anything", set: func(*parser, string) error { return nil }}, // read untrimmed by buildScheme
		doc:   "Any value but exactly `false` makes the load balancer internal.",
	},
	{
		key: schemeKey, kinds: both, restricts: true, newFor: both, fallback: "decided by `internal`",
		value: oneOf(func(p *parser, scheme string) { p.scheme = scheme }, "internal", "internet-facing"),
		doc:   "Another way to set `internal`. If both are set, they must agree.",
	},
	{
		key: Prefix + "ip-address-type", kinds: network, newFor: both, fallback: "`ipv4`",
		value: oneOf(func(p *parser, family string) { p.DualStack, p.AddressTypeAnnotated = family == "dualstack", true }, "ipv4", "dualstack"),
		doc:   "With `dualstack`, IPv6 clients can connect too. The subnets need IPv6 ranges.",
	},
	{
		key: Prefix + "subnets", kinds: both, newFor: network, fallback: "discovered",
		value: listOf("subnet IDs or `Name` tags", anyText, func(p *parser, items []string) { p.Subnets = items }),
		doc:   "The load balancer's subnets, one for each zone. See [changing subnets](#changing-subnets).",
	},
	{
		key: Prefix + "eip-allocations", kinds: network, newFor: network,
		value: listOf("Elastic IP allocation IDs or `Name` tags", elasticIP, func(p *parser, items []string) { p.Allocations = items }),
		doc:   "Fixed addresses for a public NLB, one for each subnet.",
	},
	{
		key: Prefix + "private-ipv4-addresses", kinds: network, newFor: network,
		value: listOf("IPv4 addresses", ipv4Address, func(p *parser, items []string) { p.PrivateIPs = items }),
		doc:   "Fixed addresses for an internal NLB, one in each subnet.",
	},
	{
		key: Prefix + "ipv6-addresses", kinds: network, newFor: network, recent: true,
		value: listOf("IPv6 addresses", ipv6Address, func(p *parser, items []string) { p.IPv6Addresses = canonical(items) }),
		doc:   "Fixed addresses for an NLB that is created dual-stack, one in each subnet.",
	},
	{
		key: Prefix + "enable-prefix-for-ipv6-source-nat", kinds: network, newFor: network, recent: true, fallback: "`off`",
		value: onOff(func(p *parser, on bool) { p.SourceNAT = &on }),
		doc:   "Turns on source NAT, which lets a dual-stack NLB carry UDP.",
	},
	{
		key: Prefix + "source-nat-ipv6-prefixes", kinds: network, newFor: network, recent: true, fallback: "chosen by AWS",
		value: listOf("IPv6 ranges of length 80, or `auto_assigned`", natPrefix, (*parser).setNATPrefixes),
		doc:   "The prefixes for source NAT, at most one in each subnet.",
	},
	{
		key: Prefix + "minimum-load-balancer-capacity", kinds: network, newFor: network, recent: true,
		value: value{accepts: "`CapacityUnits=<number>`", set: (*parser).setCapacity},
		doc:   "Reserves capacity, which AWS charges for. Not for an NLB that terminates TLS.",
	},
}

var targetAnnotations = []annotation{
	{
		key: targetGroupsKey, kinds: both, alsoBound: true, restricts: true, newFor: both,
		value: value{accepts: "a list of `<port>=<target group ARN or name>`", set: (*parser).setBindings},
		doc:   "Registers the targets in [your own target groups](../guides/your-own-load-balancer.md). The controller makes no load balancer.",
	},
	{
		key: targetTypeKey, kinds: network, alsoBound: true, newFor: network, recent: true, fallback: "`instance`",
		value: oneOf(func(p *parser, targets string) { p.Pods = p.Pods || targets == "ip" }, "instance", "ip"),
		doc:   "`ip` sends traffic [straight to the pods](../guides/pods.md).",
	},
	{
		key: Prefix + "multi-cluster-target-group", kinds: network, alsoBound: true, newFor: network, recent: true, fallback: "`false`",
		value: boolean(func(p *parser, on bool) { p.SharedTargetGroups = on }),
		doc:   "Says that other clusters also register targets in the target groups. See below.",
	},
	{
		key: nodeLabelsKey, kinds: both, alsoBound: true, fallback: "all Nodes",
		value: pairs((*parser).setNodeLabels),
		doc:   "Only Nodes with all of these labels [are targets](#which-nodes-are-targets). A key without a value matches any value.",
	},
}
