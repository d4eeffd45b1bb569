package config

import (
	"regexp"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
)

//go:generate go test . -run TestReferenceIsCurrent -update

// A key is one setting of the [Global] section. Parsing, defaults and docs/reference/configuration.md all come from it.
type key struct {
	name     string
	fallback string // the default, as it would be written in the file
	doc      string
	value    value
}

// A topic is a group of keys, and a heading in the reference.
type topic struct {
	title string
	keys  []key
}

var topics = []topic{
	{"Cluster and account", clusterKeys},
	{"Which Services are served", remitKeys},
	{"Load balancer security groups", balancerGroupKeys},
	{"Node security groups", nodeSecurityGroupKeys},
	{"Sync", syncKeys},
	{"Health checks", healthCheckKeys},
	{"Nodes and routes", nodeKeys},
}

var clusterKeys = []key{
	{
		name:  "KubernetesClusterID",
		doc:   "The cluster ID, which is the `<id>` in the tag `kubernetes.io/cluster/<id>`. The flag `--cluster-name` does not set it.",
		value: scalar(parseText, func(c *Config) *string { return &c.KubernetesClusterID }),
	},
	{
		name: "KubernetesClusterTag",
		doc: "Another way to give the cluster ID. With this key, the controller also tags new resources with `KubernetesCluster=<id>`. If you " +
			"set both keys, they must agree.",
		value: scalar(parseText, func(c *Config) *string { return &c.KubernetesClusterTag }),
	},
	{
		name:  "Region",
		doc:   "The cluster's region.",
		value: scalar(parseRegion, func(c *Config) *string { return &c.Region }),
	},
	{
		name:  "Zone",
		doc:   "Any zone of the cluster's region. The controller uses it only to find the region, and prefers it to `Region`.",
		value: scalar(parseZone, func(c *Config) *string { return &c.Zone }),
	},
	{
		name:  "VPC",
		doc:   "The ID of the cluster's VPC.",
		value: scalar(resourceID("vpc"), func(c *Config) *string { return &c.VPC }),
	},
	{
		name:  "SubnetID",
		doc:   "The subnet that a load balancer gets when the controller discovers no other. It does not confine load balancers to that subnet.",
		value: scalar(parseText, func(c *Config) *string { return &c.SubnetID }),
	},
	{
		name: "RoleARN",
		doc: "An IAM role that the controller assumes for all calls to EC2 and ELB. The controller sends the role's account to STS in the header" +
			" `x-amz-source-account`.",
		value: scalar(parseARN, func(c *Config) *string { return &c.RoleARN }),
	},
	{
		name:  "SourceARN",
		doc:   "An ARN that the controller sends to STS in the header `x-amz-source-arn` when it assumes `RoleARN`.",
		value: scalar(parseARN, func(c *Config) *string { return &c.SourceARN }),
	},
}

var remitKeys = []key{
	{
		name: "ReplaceLoadBalancerController", fallback: "false",
		doc: "With `true`, the controller also serves the Services of the AWS Load Balancer Controller, and uses that controller's defaults for " +
			"them. See [replacing it](../guides/replacing-lbc.md).",
		value: boolean(func(c *Config) *bool { return &c.ReplaceLoadBalancerController }),
	},
	{
		name: "RequireLoadBalancerClass", fallback: "false",
		doc: "With `true`, the controller leaves ordinary Services, which have no `loadBalancerClass`, to another cloud controller manager. Set " +
			"it [on EKS](../guides/install-eks.md).",
		value: boolean(func(c *Config) *bool { return &c.RequireLoadBalancerClass }),
	},
}

var balancerGroupKeys = []key{
	{
		name: "DefaultSecurityGroups",
		doc: "A list of up to five of [your security groups](../concepts/glossary.md#your-security-group), each by ID, name or `Name` tag. The " +
			"controller attaches them, unchanged, to the load balancer of each Service that has no `security-groups` annotation. It makes no " +
			"security group for such a Service.",
		value: list(parseGroups, func(c *Config) *[]string { return &c.DefaultSecurityGroups }),
	},
	{
		name: "RequireDefaultSecurityGroups", fallback: "false",
		doc: "With `true`, the controller [holds](../concepts/glossary.md#held) a Service that names any security group outside " +
			"`DefaultSecurityGroups`. That includes extra security groups.",
		value: boolean(func(c *Config) *bool { return &c.RequireDefaultSecurityGroups }),
	},
	{
		name: "ElbSecurityGroup",
		doc: "One of your security groups, which the controller attaches to Classic load balancers. It applies only if neither the " +
			"`security-groups` annotation nor `DefaultSecurityGroups` is set.",
		value: scalar(parseGroup, func(c *Config) *string { return &c.ElbSecurityGroup }),
	},
	{
		name: "NLBSecurityGroupMode",
		doc: "With `Managed`, or with the key unset, each new NLB gets a [managed security " +
			"group](../concepts/glossary.md#managed-security-group). With `None`, new NLBs get no managed security group. The controller still " +
			"attaches any of your security groups.",
		value: scalar(oneOf(NLBGroupsManaged, NLBGroupsNone), func(c *Config) *NLBGroupMode { return &c.NLBSecurityGroupMode }),
	},
	{
		name: "SharedBackendSecurityGroup", fallback: "true",
		doc: "With `true`, the controller attaches the [backend security group](../concepts/glossary.md#backend-security-group) beside each " +
			"managed security group, so that one [node rule](../concepts/glossary.md#node-rule) admits all of those load balancers. With " +
			"`false`, each load balancer gets its own node rule.",
		value: boolean(func(c *Config) *bool { return &c.SharedBackendSecurityGroup }),
	},
}

var nodeSecurityGroupKeys = []key{
	{
		name: "NodeSecurityGroup",
		doc: "The [node security group](../concepts/glossary.md#node-security-group) to which the controller adds node rules, by ID or name. If " +
			"you leave it unset, the controller uses the Node's security group that has the cluster's tag, or the Node's only security group.",
		value: scalar(parseGroup, func(c *Config) *string { return &c.NodeSecurityGroup }),
	},
	{
		name: "NodePortRange", fallback: "30000-32767",
		doc:   "The ports that a node rule covers. Set it to the same range as the API server's `--service-node-port-range`.",
		value: scalar(parsePortRange, func(c *Config) *PortRange { return &c.NodePortRange }),
	},
	{
		name: "DisableSecurityGroupIngress", fallback: "false",
		doc: "With `true`, the controller never edits the rules of node security groups. You must then admit the load balancers' traffic " +
			"yourself.",
		value: boolean(func(c *Config) *bool { return &c.DisableSecurityGroupIngress }),
	},
	{
		name: "ClusterSecurityGroup", fallback: ClusterGroupAuto,
		doc: "A security group that the controller keeps attached to the instance of every worker Node. Give an ID, a name, `auto` or `none`. With `auto`, the " +
			"controller uses the security group that is tagged `aws:eks:cluster-name=<id>`. It then skips a network interface that would end up" +
			" with two security groups that have the cluster's tag.",
		value: scalar(parseClusterGroup, func(c *Config) *string { return &c.ClusterSecurityGroup }),
	},
}

var syncKeys = []key{
	{
		name: "SyncPolicy", fallback: string(Sync),
		doc: "The [sync policy](../concepts/sync-policies.md), which decides what the controller may remove. With `sync`, the controller adds, " +
			"repairs and removes its own resources. With `upsert-only`, it removes no rule, listener or tag while the Service exists. With " +
			"`strict`, it also removes what others have added to the load balancer and its managed security group.",
		value: scalar(ParseSyncPolicy, func(c *Config) *SyncPolicy { return &c.SyncPolicy }),
	},
	{
		name: "DeletionPolicy", fallback: string(Delete),
		doc: "With `delete`, the controller deletes a load balancer together with its Service. With `retain`, it keeps the load balancer, and " +
			"the next Service of that name [gets it back](../guides/keeping-an-address.md).",
		value: scalar(ParseDeletionPolicy, func(c *Config) *DeletionPolicy { return &c.DeletionPolicy }),
	},
	{
		name: "ContinuousSync", fallback: "true",
		doc: "With `true`, the controller repairs [drift](../concepts/glossary.md#drift). With `false`, it only reports drift, and a manual edit" +
			" in AWS lasts until you change that part of the Service.",
		value: boolean(func(c *Config) *bool { return &c.ContinuousSync }),
	},
	{
		name: "ResyncPeriod", fallback: "5m",
		doc:   "How often the controller compares the Services with AWS to find drift. The shortest period is `1s`.",
		value: scalar(parsePeriod, func(c *Config) *time.Duration { return &c.ResyncPeriod }),
	},
	{
		name: rollbackKey, fallback: "false",
		doc: "With `true`, the controller gives each load balancer the security groups and rules that kubernetes/cloud-provider-aws would have " +
			"made, so that you can [go back to it](../guides/migrating.md#rolling-back).",
		value: boolean(func(c *Config) *bool { return &c.PrepareRollback }),
	},
}

var healthCheckKeys = []key{
	{
		name: "ClusterServiceLoadBalancerHealthProbeMode", fallback: probeNodePort,
		doc: "What a load balancer probes for a Service with `externalTrafficPolicy: Cluster`. With `ServiceNodePort`, it probes the Service's " +
			"node port. With `Shared`, it probes the port and path that the next two keys give.",
		value: scalar(parseProbeMode, func(c *Config) *bool { return &c.SharedHealthProbe }),
	},
	{
		name: "ClusterServiceSharedLoadBalancerHealthProbePort", fallback: strconv.Itoa(KubeProxyHealthPort),
		doc:   "The port on the Nodes that load balancers probe in `Shared` mode. The value 0 means the default.",
		value: scalar(parseProbePort, func(c *Config) *int32 { return &c.SharedHealthProbePort }),
	},
	{
		name: "ClusterServiceSharedLoadBalancerHealthProbePath", fallback: "/healthz",
		doc:   "The HTTP path that load balancers probe in `Shared` mode.",
		value: scalar(parsePath, func(c *Config) *string { return &c.SharedHealthProbePath }),
	},
}

var nodeKeys = []key{
	{
		name: "NodeIPFamilies", fallback: "ipv4",
		doc:   "A list of `ipv4` and `ipv6`. It decides which addresses the controller reports for a Node, and in what order.",
		value: list(parseFamilies, func(c *Config) *[]v1.IPFamily { return &c.NodeIPFamilies }),
	},
	{
		name: "SupportedTopologyInstanceTypePattern", fallback: `^(hpc|trn|p)[0-9]`,
		doc: "A regular expression for the instance types that are expected to have network topology labels. " +
			"If the controller cannot look up the topology of such an instance, its Node gets a Warning.",
		value: scalar(regexp.Compile, func(c *Config) **regexp.Regexp { return &c.TopologyInstanceTypes }),
	},
	{
		name: "RouteTableID",
		doc: "The only route table to which the controller adds pod routes. If you leave it unset, the controller adds them to every route table" +
			" that has the cluster's tag.",
		value: scalar(resourceID("rtb"), func(c *Config) *string { return &c.RouteTableID }),
	},
}

// Default returns the settings of an empty file.
func Default() Config {
	var c Config
	for _, k := range globalKeys {
		k.reset(&c)
	}
	return c
}

func (k key) reset(c *Config) {
	k.value.clear(c)
	if k.fallback == "" {
		return
	}
	if err := k.value.set(c, k.fallback); err != nil {
		panic("config: the default of " + k.name + " is invalid: " + err.Error())
	}
}

// globalKeys holds every key by name, and globalNames the names in order.
var globalKeys, globalNames = indexKeys()

func indexKeys() (byName map[string]key, names []string) {
	byName = map[string]key{}
	for _, t := range topics {
		for _, k := range t.keys {
			byName[k.name] = k
			names = append(names, k.name)
		}
	}
	return byName, names
}
