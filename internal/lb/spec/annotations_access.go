package spec

import "github.com/aws-ccm/aws-cloud-controller-manager/internal/config"

var accessAnnotations = []annotation{
	{
		key: groupsKey, kinds: both, decidesClients: true, restricts: true, fallback: "`DefaultSecurityGroups`, or else a managed security group",
		value: listOf("group IDs, names or `Name` tags", userGroup, func(p *parser, items []string) { p.Groups = groups(items) }),
		doc:   "Attaches your security groups instead of a managed security group.",
	},
	{
		key: managedKey, kinds: both, decidesClients: true, newFor: both, fallback: "`false`",
		value: boolean(func(p *parser, on bool) { p.Managed = on }),
		doc:   "Gives the Service a managed security group, even if the cloud-config or a tenant policy has another default.",
	},
	{
		key: extraGroupsKey, kinds: both, decidesClients: true, newFor: network,
		value: listOf("group IDs, names or `Name` tags", userGroup, func(p *parser, items []string) { p.ExtraGroups = groups(items) }),
		doc:   "Attaches your security groups in addition to the others.",
	},
	{
		key: sourceRangesKey, kinds: both, decidesClients: true, restricts: true, fallback: "everyone",
		value: listOf("IPv4 or IPv6 CIDRs", cidr, func(p *parser, items []string) { p.ranges = items }),
		doc:   "Address ranges that may connect. `spec.loadBalancerSourceRanges` overrides it.",
	},
	{
		key: prefixListsKey, kinds: both, decidesClients: true, restricts: true, newFor: both,
		value: listOf("prefix list IDs", withID("pl"), func(p *parser, items []string) { p.prefixLists = items }),
		doc:   "Prefix lists whose addresses may connect.",
	},
	{
		key: sourceGroupsKey, kinds: both, decidesClients: true, restricts: true, newFor: both,
		value: listOf("group IDs, names or `Name` tags", userGroup, func(p *parser, items []string) { p.sourceGroups = groups(items) }),
		doc:   "Security groups whose members may connect.",
	},
	{
		key: Prefix + "path-mtu-discovery", kinds: both, newFor: both, fallback: "`true`",
		value: boolean(func(p *parser, on bool) { p.PathMTUDiscovery = on }),
		doc:   "Whether each source range may also send the ICMP message that path MTU discovery needs.",
	},
	{
		key: Prefix + "enable-icmp-for-path-mtu-discovery", kinds: network, newFor: network, recent: true,
		value: onOff(func(p *parser, on bool) { p.icmp = &on }),
		doc:   "Another way to set `path-mtu-discovery`.",
	},
	{
		key: grouplessKey, kinds: network, newFor: network, recent: true, fallback: "`false`",
		value: boolean(func(p *parser, on bool) { p.Groupless = on }),
		doc:   "Creates a new NLB without a managed security group, as `NLBSecurityGroupMode = None` does.",
	},
	{
		key: PrivateLinkKey, kinds: network, decidesClients: true, newFor: network, recent: true, fallback: "`on`",
		value: onOff(func(p *parser, on bool) { p.PrivateLinkCheck = &on }),
		doc:   "With `off`, traffic through PrivateLink bypasses the load balancer's security groups.",
	},
	{
		key: Prefix + "manage-backend-security-group-rules", kinds: both, alsoBound: true, newFor: both, fallback: "`true`",
		value: boolean(func(p *parser, on bool) { p.ManageNodeRules = on }),
		doc:   "With `false`, the controller adds no [node rule](../concepts/glossary.md#node-rule) for this Service.",
	},
}

var syncAnnotations = []annotation{
	{
		key: syncPolicyKey, kinds: both, decidesClients: true, fallback: "`SyncPolicy`",
		value: oneOf(func(p *parser, policy string) { p.Policy = config.SyncPolicy(policy) },
			string(config.Sync), string(config.UpsertOnly), string(config.Strict)),
		doc: "What the controller may remove. See [sync policies](../concepts/sync-policies.md).",
	},
	{
		key: continuousSyncKey, kinds: both, decidesClients: true, fallback: "`ContinuousSync`",
		value: boolean(func(p *parser, on bool) { p.ContinuousSync = on }),
		doc:   "With `false`, the controller reports [drift](../concepts/glossary.md#drift), but does not repair it.",
	},
	{
		key: pausedKey, kinds: both, alsoBound: true, fallback: "`false`",
		value: value{accepts: "`false`, or anything else for yes", set: func(*parser, string) error { return nil }}, // read by AnnotationPauses
		doc:   "[Stops the controller's writes to AWS](../guides/incidents.md) for this Service, including deletion.",
	},
	{
		key: adoptKey, kinds: both, fallback: "`false`",
		value: boolean(func(p *parser, on bool) { p.Adopt = on }),
		doc:   "Allows an adoption that changes the Service's traffic. See [migrating](../guides/migrating.md).",
	},
}
