package spec

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

// A manifest is a Service on TCP port 443, and what sets it or its cluster apart.
type manifest struct {
	notes notes
	setup func(*v1.Service, *config.Config)
}

func (m manifest) parse() (*Spec, error) {
	service, cfg := serviceWith(m.notes), config.Default()
	service.Spec.Ports[0].TargetPort = intstr.FromInt32(8443)
	if m.setup != nil {
		m.setup(service, &cfg)
	}
	return Parse(service, cfg)
}

func nlb(annotations notes) notes {
	all := notes{"type": "nlb"}
	maps.Copy(all, annotations)
	return all
}

func udp(s *v1.Service, _ *config.Config) { s.Spec.Ports[0].Protocol = v1.ProtocolUDP }

func local(s *v1.Service, _ *config.Config) {
	s.Spec.ExternalTrafficPolicy, s.Spec.HealthCheckNodePort = v1.ServiceExternalTrafficPolicyLocal, 32000
}

func localUDP(s *v1.Service, c *config.Config) {
	udp(s, c)
	local(s, c)
}

func withUDPTwin(s *v1.Service, _ *config.Config) {
	s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Protocol: v1.ProtocolUDP, Port: 443, NodePort: 31443})
}

func sharedProbe(_ *v1.Service, c *config.Config) { c.SharedHealthProbe = true }
func noNodeRules(_ *v1.Service, c *config.Config) { c.DisableSecurityGroupIngress = true }

func rangesField(s *v1.Service, _ *config.Config) {
	s.Spec.LoadBalancerSourceRanges = []string{"10.0.0.0/8"}
}

func requireOneWarning(t *testing.T, s *Spec, text string) {
	t.Helper()
	if text == "" {
		require.Empty(t, s.Warnings)
		return
	}
	require.Len(t, s.Warnings, 1)
	require.Contains(t, s.Warnings[0], text)
}

func TestDeliberateValueIsServedAsCloudProviderAWSServesIt(t *testing.T) {
	const tags, labels = "additional-resource-tags", "target-node-labels"
	draining, logs := notes{"connection-draining-enabled": "true"}, notes{"access-log-enabled": "true", "access-log-s3-bucket-name": "logs"}
	for _, c := range []struct {
		rest                   notes
		name, value, as, warns string
	}{
		{nil, "type", "elb", "", ""},
		{nil, "type", "Classic", "", ""},
		{nil, "type", "clb", "", ""},
		{nil, "type", "alb", "", "gets a Classic one"},
		{nil, "type", "application", "", "gets a Classic one"},
		{nil, "backend-protocol", "tls", "", "knows only tcp, ssl"},
		{nil, "backend-protocol", "grpc", "", "knows only tcp, ssl"},
		{nil, "backend-protocol", "udp", "", "none is UDP"},
		{nlb(nil), "backend-protocol", "tcp_udp", "", "none is UDP"},
		{nlb(nil), "backend-protocol", "http2", "", "terminates no TLS"},
		{nlb(notes{"ssl-cert": "arn:a"}), "backend-protocol", "TLS", "", "reaches the pods unencrypted"},
		{nlb(nil), "healthcheck-timeout", "0", "", "default of 10 applies"},
		{nlb(nil), "healthcheck-timeout", "1", "", "default of 10 applies"},
		{nlb(nil), "healthcheck-timeout", "60", "", "accepts 2-30"},
		{nlb(notes{"healthcheck-interval": "300"}), "healthcheck-timeout", "121", "", "accepts 2-120"},
		{draining, "connection-draining-timeout", "0", "", "the default applies"},
		{logs, "access-log-emit-interval", "0", "", "the default applies"},
		{nil, tags, "a=1,,b=2,", "a=1,b=2", ""},
		{nil, tags, "a=1,=,b=2", "a=1,b=2", "has no key"},
		{nil, tags, "=web", "", "has no key"},
		{nil, labels, "pool=edge, =x", "pool=edge", "has no key"},
		{nil, labels, "pool=edge=x", "pool=edge", `second "="`},
		{nlb(nil), "target-group-attributes", "=,proxy_protocol_v2.enabled=true", "proxy_protocol_v2.enabled=true", "has no key"},
	} {
		t.Run(c.name+" "+c.value, func(t *testing.T) {
			parse := func(value string) *Spec {
				all := notes{c.name: value}
				maps.Copy(all, c.rest)
				s := mustParse(t, all)
				if len(s.Tags) == 0 {
					s.Tags = nil
				}
				return s
			}
			got := parse(c.value)
			requireOneWarning(t, got, c.warns)
			got.Warnings, got.NodeLabelsGarbled = nil, false
			require.Equal(t, parse(c.as), got)
		})
	}
}

func TestWhatNobodyServesOrMeansIsHeld(t *testing.T) {
	for cause, annotations := range map[string]notes{
		`"nbl"`:             {"type": "nbl"},
		`"internal"`:        {"type": "internal"},
		`"clsasic"`:         {"type": "clsasic"},
		`"tsl"`:             nlb(notes{"backend-protocol": "tsl"}),
		"is tls (accepted":  {"backend-protocol": "tls", "ssl-cert": "arn:a"},
		"timeout is 0":      {"healthcheck-timeout": "0"},
		`"5s"`:              nlb(notes{"healthcheck-timeout": "5s"}),
		`interval is "0"`:   {"healthcheck-interval": "0"},
		`timeout is "0"`:    {"connection-idle-timeout": "0"},
		`timeout is "-1"`:   {"connection-draining-timeout": "-1"},
		`read "=10.0.0.0/8`: {sourceRangesKey: "=10.0.0.0/8"},
	} {
		_, err := Parse(serviceWith(annotations), config.Default())
		require.ErrorContains(t, err, cause)
	}
}

func TestUnknownAnnotationThatListsClientsIsHeld(t *testing.T) {
	for key, value := range map[string]string{
		"inbound-cidrs":                   "192.0.2.0/24",
		"whitelist":                       "192.0.2.0/24,\n198.51.100.0/24",
		"peers":                           `["2001:db8::/32"]`,
		"networks":                        "office=192.0.2.0/33",
		"allowed-ips":                     "192.0.2.1-192.0.2.9",
		"acl":                             "192.0.2.1",
		"permitted-ips":                   "192.0.2.1",
		"callers":                         "192.0.2.1 - 192.0.2.9",
		"friends":                         "cidr:192.0.2.0/24",
		"lists-of-peers":                  "pl-0a1b2c3d",
		"subnet":                          "10.0.0.0/8",
		domain + "aws-loadbalancer-cidrs": "192.0.2.0/24",
		domain + "load-balancer-cidrs":    "192.0.2.0/24",
	} {
		_, err := Parse(serviceWith(notes{key: value}), config.Default())
		require.ErrorContains(t, err, "spec.loadBalancerSourceRanges", key)
	}
	for key, value := range map[string]string{
		"ipv6-addresses": "2001:db8::1", "healthcheck-success-codes": "200-399", "inbound-sg-rules-on-private-link-traffic": "off",
		domain + "azure-allowed-ip-ranges": "192.0.2.0/24", "alb.ingress.kubernetes.io/inbound-cidrs": "192.0.2.0/24",
	} {
		mustParse(t, notes{key: value})
	}
}

func TestNameIsSuggestedOnlyIfItIsPlausiblyMeant(t *testing.T) {
	for typed, meant := range map[string]string{
		"healthy-threshold": "healthcheck-healthy-threshold", "unhealthy-threshold": "healthcheck-unhealthy-threshold",
		"idle-timeout": "connection-idle-timeout", "cross-zone-enabled": "cross-zone-load-balancing-enabled",
		"ssl-certificate": "ssl-cert", "ssl-policy": "ssl-negotiation-policy", "health-check-path": "healthcheck-path",
		"target-type": "nlb-target-type", "success-codes": "healthcheck-success-codes", "timeout": "", "ssl-redirect": "",
	} {
		s := mustParse(t, notes{typed: "x"})
		requireOneWarning(t, s, typed)
		_, suggested, _ := strings.Cut(s.Warnings[0], "known one is "+Prefix)
		require.Equal(t, meant, suggested, typed)
	}
	for _, shortened := range []string{"prefix-lists", "source-groups"} {
		_, err := Parse(serviceWith(notes{shortened: "x"}), config.Default())
		require.ErrorContains(t, err, "restricts access")
	}
}

// requireWarnings takes manifests by a text that their one Warning has.
func requireWarnings(t *testing.T, manifests map[string]manifest) {
	for text, m := range manifests {
		t.Run(text, func(t *testing.T) {
			s, err := m.parse()
			require.NoError(t, err)
			requireOneWarning(t, s, text)
		})
	}
}

func TestSettingWithoutEffectGetsAWarning(t *testing.T) {
	requireWarnings(t, map[string]manifest{
		"path has no effect, because the health check is TCP": {nlb(notes{"healthcheck-path": "/ready"}), nil},
		"path has no effect, because the health check is SSL": {notes{"healthcheck-path": "/ready", "backend-protocol": "https"}, nil},
		"port has no effect, because ClusterService":          {nlb(notes{"healthcheck-port": "30001"}), sharedProbe},
		"ssl-ports has no effect":                             {notes{"ssl-ports": "443", "ssl-cert": ""}, nil},
		"ssl-cert has no effect":                              {nlb(notes{"ssl-cert": "arn:a"}), localUDP},
		"ssl-negotiation-policy has no effect":                {notes{"ssl-negotiation-policy": "Policy"}, nil},
		"alpn-policy has no effect":                           {nlb(notes{"alpn-policy": "HTTP2Only"}), nil},
		"backend-protocol has no effect":                      {nlb(notes{"backend-protocol": "ssl"}), nil},
		"adds no X-Forwarded-For":                             {nlb(notes{"backend-protocol": "http", "ssl-cert": "arn:a"}), nil},
		"reaches the pods unencrypted":                        {nlb(notes{"backend-protocol": "https", "ssl-cert": "arn:a"}), nil},
		"bucket-name has no effect":                           {notes{"access-log-s3-bucket-name": "logs"}, nil},
		"bucket-prefix has no effect":                         {nlb(notes{"access-log-s3-bucket-prefix": "web"}), nil},
		"emit-interval has no effect":                         {notes{"access-log-emit-interval": "5"}, nil},
		"draining-timeout has no effect":                      {notes{"connection-draining-timeout": "60"}, nil},
		"Attribute access_logs.s3.bucket":                     {nlb(notes{"attributes": "access_logs.s3.bucket=logs"}), nil},
		"source-ranges has no effect":                         {notes{sourceRangesKey: "10.1.0.0/16"}, rangesField},
		"2001:db8::/32 has no effect":                         {notes{sourceRangesKey: "10.0.0.0/8,2001:db8::/32"}, nil},
		"path-mtu-discovery has no effect":                    {notes{"path-mtu-discovery": "true", "security-groups": "office"}, nil},
		"group-rules has no effect":                           {notes{"manage-backend-security-group-rules": "true"}, noNodeRules},
	})
}

func TestFutileHealthCheckGetsAWarning(t *testing.T) {
	requireWarnings(t, map[string]manifest{
		"TCP, and the node port carries only UDP":  {nlb(nil), udp},
		"HTTP, and the node port carries only UDP": {nlb(notes{"healthcheck-protocol": "http", "healthcheck-port": "31443"}), udp},
		"to the healthCheckNodePort":               {nlb(notes{"healthcheck-port": "traffic-port"}), localUDP},
		"nodes' own port 443":                      {notes{"healthcheck-port": "443"}, nil},
		"nodes' own port 8443":                     {nlb(notes{"healthcheck-port": "8443"}), nil},
		"plain HTTP on port 32000":                 {nlb(notes{"healthcheck-protocol": "https"}), local},
		"plain HTTP on port 10256":                 {notes{"healthcheck-protocol": "ssl"}, sharedProbe},
		`not "/"`:                                  {nlb(notes{"healthcheck-protocol": "http", "healthcheck-port": "10256"}), nil},
		"cannot fail":                              {nlb(notes{"healthcheck-protocol": "tcp"}), local},
		"the pods speak TLS":                       {nlb(notes{"healthcheck-protocol": "http", "backend-protocol": "ssl", "ssl-cert": "arn:a"}), nil},
		"the pods speak HTTP":                      {notes{"healthcheck-protocol": "https", "backend-protocol": "http"}, nil},
	})
}

func TestSoundManifestGetsNoWarning(t *testing.T) {
	for name, m := range map[string]manifest{
		"an ingress controller":    {nlb(notes{"backend-protocol": "tcp", "cross-zone-load-balancing-enabled": "true"}), local},
		"UDP checked by Local":     {nlb(notes{"backend-protocol": "udp"}), localUDP},
		"UDP checked on the proxy": {nlb(notes{"healthcheck-port": "10256"}), udp},
		"UDP beside TCP":           {nlb(notes{"backend-protocol": "tcp_udp"}), withUDPTwin},
		"the shared probe":         {nlb(nil), sharedProbe},
		"TLS passed through":       {notes{"backend-protocol": "ssl"}, nil},
		"TLS ended":                {notes{"backend-protocol": "http", "ssl-cert": "arn:a", "ssl-ports": "https", "ssl-negotiation-policy": "Policy"}, nil},
		"a path with Local":        {notes{"healthcheck-path": "/ready"}, local},
		"the same ranges twice":    {notes{sourceRangesKey: "10.1.2.3/8"}, rangesField},
		"everyone":                 {notes{sourceRangesKey: "0.0.0.0/0,::/0"}, nil},
	} {
		s, err := m.parse()
		require.NoError(t, err, name)
		require.Empty(t, s.Warnings, name)
	}
}
