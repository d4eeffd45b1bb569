package spec

import "github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"

var protocolAnnotations = []annotation{
	{
		key: Prefix + "ssl-cert", kinds: both,
		value: listOf("certificate ARNs", arn, func(p *parser, items []string) { p.certificates = items }),
		doc:   "Terminates TLS at the load balancer with these certificates.",
	},
	{
		key: Prefix + "ssl-ports", kinds: both, fallback: "`*`",
		value: listOf("port numbers or names, or `*`", anyText, func(p *parser, items []string) { p.tlsPorts = items }),
		doc:   "The TCP ports on which the load balancer terminates TLS.",
	},
	{
		key: Prefix + "ssl-negotiation-policy", kinds: both, fallback: "chosen by AWS",
		value: text("the name of an AWS security policy", policyName, func(p *parser, name string) { p.tlsPolicy = name }),
		doc:   "The security policy of every TLS listener.",
	},
	{
		key: Prefix + "alpn-policy", kinds: network, newFor: both, fallback: "`None`",
		value: oneOf(func(p *parser, policy string) { p.alpn = policy }, "HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", noALPN),
		doc:   "The ALPN policy of every TLS listener.",
	},
	{
		key: Prefix + "backend-protocol", kinds: both, fallback: "`tcp`",
		value: oneOf(func(p *parser, protocol string) { p.backend = protocolOf(protocol) },
			"tcp", "ssl", "http", "https", "udp", "tcp_udp", "tls", "http2", "h2", "h2c", "grpc", "grpcs", "ws", "wss", "quic"),
		doc: "The protocol that the pods speak. See below.",
	},
	{
		key: Prefix + "enable-tcp-udp-listener", kinds: network, newFor: network, recent: true,
		value: boolean(func(*parser, bool) {}),
		doc:   "Has no effect. See below.",
	},
	{
		key: Prefix + "quic-enabled-ports", kinds: network, newFor: network, recent: true,
		value: unsupported("QUIC"),
		doc:   "QUIC is not supported. A Service with this annotation is held.",
	},
	{
		key: domain + "actions.<protocol>-<port>", kinds: network, newFor: network, recent: true,
		value: unsupported("weighted forwarding"),
		doc:   "Weighted forwarding is not supported. A Service with this annotation is held.",
	},
	{
		key: Prefix + "proxy-protocol-per-target-group", kinds: network, newFor: network, recent: true,
		value: listOf("port numbers", portNumber, func(p *parser, items []string) { p.proxyPorts = items }),
		doc:   "Sends PROXY v2 headers for these ports only.",
	},
	{
		key: Prefix + "proxy-protocol", kinds: classic, fallback: "off",
		value: oneOf(func(p *parser, _ string) { p.ProxyProtocol = true }, "*"),
		doc:   "Sends PROXY v1 headers. For an NLB, see below.",
	},
}

const healthDefault = "[varies](#default-health-checks)"

var healthAnnotations = []annotation{
	{
		key: Prefix + "healthcheck-protocol", kinds: both, fallback: healthDefault,
		value: oneOf(func(p *parser, protocol string) { p.health.Protocol = protocolOf(protocol) }, "tcp", "http", "https", "ssl"),
		doc:   "The protocol of the check. `ssl` is only for a Classic load balancer.",
	},
	{
		key: Prefix + "healthcheck-port", kinds: both, fallback: healthDefault,
		value: value{accepts: "1-65535, `traffic-port`, or on an NLB the name of a Service port", set: (*parser).setHealthPort},
		doc:   "The port that is checked. See below.",
	},
	{
		key: Prefix + "healthcheck-path", kinds: both, fallback: healthDefault,
		value: text("a path that starts with `/`", urlPath, func(p *parser, path string) { p.health.Path = path }),
		doc:   "The path that an HTTP or HTTPS check requests.",
	},
	{
		key: Prefix + "healthcheck-success-codes", kinds: network, newFor: network, recent: true, fallback: "`200-399`",
		value: value{accepts: "a list of codes or ranges, from 200 to 599", set: (*parser).setSuccessCodes},
		doc:   "The status codes that pass an HTTP or HTTPS check, such as `200,204` or `200-299`.",
	},
	{
		key: Prefix + "healthcheck-interval", kinds: both, fallback: healthDefault,
		value: number(5, 300, func(p *parser, n int32) { p.health.Interval = n }),
		doc:   "Seconds between checks.",
	},
	{
		key: Prefix + "healthcheck-timeout", kinds: both, newFor: network, fallback: healthDefault,
		value: value{accepts: "2-120", set: (*parser).setHealthTimeout},
		doc:   "Seconds to wait for an answer. See below.",
	},
	{
		key: Prefix + "healthcheck-healthy-threshold", kinds: both, fallback: healthDefault,
		value: number(2, 10, func(p *parser, n int32) { p.health.Healthy = n }),
		doc:   "How many checks in a row a target must pass to get traffic.",
	},
	{
		key: Prefix + "healthcheck-unhealthy-threshold", kinds: both, newFor: network, fallback: healthDefault,
		value: number(2, 10, func(p *parser, n int32) { p.health.Unhealthy = n }),
		doc:   "How many checks in a row a target must fail to stop getting traffic.",
	},
}

var attributeAnnotations = []annotation{
	{
		key: Prefix + "cross-zone-load-balancing-enabled", kinds: both, fallback: "`false`",
		value: attribute(model.CrossZone, boolean), doc: "Whether the load balancer may send traffic to targets in other zones.",
	},
	{
		key: Prefix + "access-log-enabled", kinds: both, fallback: "`false`",
		value: attribute(model.AccessLogs, boolean), doc: "Writes access logs to S3.",
	},
	{
		key: Prefix + "access-log-s3-bucket-name", kinds: both,
		value: attribute(model.AccessLogsBucket, freeText), doc: "The bucket for access logs. Required while they are on.",
	},
	{
		key: Prefix + "access-log-s3-bucket-prefix", kinds: both,
		value: attribute(model.AccessLogsPrefix, freeText), doc: "The prefix of the log files in the bucket.",
	},
	{
		key: Prefix + "access-log-emit-interval", kinds: classic, fallback: "60",
		value: orZero(attribute(model.AccessLogsInterval, func(set func(*parser, string)) value { return oneOf(set, "5", "60") })),
		doc:   "Minutes between log files. 0 means the default.",
	},
	{
		key: Prefix + "connection-draining-enabled", kinds: classic, fallback: "`false`",
		value: attribute(model.Draining, boolean), doc: "Lets open connections finish when a target leaves.",
	},
	{
		key: Prefix + "connection-draining-timeout", kinds: classic, fallback: "300",
		value: orZero(attribute(model.DrainingTimeout, seconds(3600))), doc: "Seconds that open connections get to finish, if draining is on. 0 means the default.",
	},
	{
		key: Prefix + "connection-idle-timeout", kinds: classic, fallback: "60",
		value: attribute(model.IdleTimeout, seconds(4000)), doc: "Seconds after which an idle connection is closed.",
	},
	{
		key: Prefix + "attributes", kinds: network, newFor: both,
		value: pairs((*parser).setAttributes),
		doc:   "Any NLB attribute, such as `" + model.DeletionProtection + "=true`.",
	},
	{
		key: Prefix + "target-group-attributes", kinds: network,
		value: pairs(func(p *parser, attributes map[string]string) error {
			return addAttributes(p.TargetAttributes, attributes)
		}),
		doc: "Any target group attribute, for all of the Service's target groups.",
	},
	{
		key: Prefix + "target-group-attributes.<port>", kinds: network, newFor: network, recent: true,
		value: pairs((*parser).setPortAttributes),
		doc:   "Attributes for one port's target group. They override `target-group-attributes`.",
	},
	{
		key: Prefix + "listener-attributes.<protocol>-<port>", kinds: network, newFor: network, recent: true,
		value: pairs((*parser).setListenerAttributes),
		doc:   "Attributes for one listener, such as `tcp.idle_timeout.seconds=600` under `listener-attributes.TCP-443`.",
	},
	{
		key: Prefix + "additional-resource-tags", kinds: both,
		value: pairs((*parser).setTags),
		doc:   "Tags for the load balancer, and for its managed security group, listeners and target groups.",
	},
}
