package spec

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

const (
	privateLink = "inbound-sg-rules-on-private-link-traffic"
	sourceNAT   = "enable-prefix-for-ipv6-source-nat"
	capacity    = "minimum-load-balancer-capacity"
	proxyPorts  = "proxy-protocol-per-target-group"
	codes       = "healthcheck-success-codes"
)

func withMetricsPort(s *v1.Service, _ *config.Config) {
	s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "metrics", Protocol: v1.ProtocolTCP, Port: 90, TargetPort: intstr.FromInt32(9090), NodePort: 31090})
}

func withNamedTargetPorts(s *v1.Service, c *config.Config) {
	withMetricsPort(s, c)
	s.Spec.Ports[0].TargetPort, s.Spec.Ports[1].TargetPort = intstr.FromString("https"), intstr.FromString("metrics")
}

func udpOverIPv6(s *v1.Service, c *config.Config) {
	localUDP(s, c)
	s.Spec.IPFamilies = []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol}
}

func TestOptionsOfAnNLBAreRead(t *testing.T) {
	healthPort := func(s *Spec) any { return s.Health.Port }
	proxy := func(s *Spec) any {
		return s.TargetAttributesOf(443)[model.ProxyProtocolV2] + " " + s.TargetAttributesOf(90)[model.ProxyProtocolV2]
	}
	for name, c := range map[string]struct {
		manifest
		got  func(*Spec) any
		want any
	}{
		"a name":              {manifest{notes{"name": " Shop-1\n"}, nil}, func(s *Spec) any { return s.NewBalancerName() }, "Shop-1"},
		"a blank name":        {manifest{notes{"name": " "}, nil}, func(s *Spec) any { return s.NewBalancerName() }, "a0f8c1c1e5b7a4c539d0e2a6b7c8d9e0"},
		"the name of its UID": {manifest{notes{"name": "a0f8c1c1e5b7a4c539d0e2a6b7c8d9e0"}, nil}, func(s *Spec) any { return s.ChosenName != "" }, true},
		"IPv6 addresses": {
			manifest{notes{"ip-address-type": "dualstack", "ipv6-addresses": "2001:DB8:0::1 2001:db8::1,\n2001:db8:1::1,"}, nil},
			func(s *Spec) any { return s.IPv6Addresses }, []string{"2001:db8::1", "2001:db8:1::1"},
		},
		"source NAT prefixes": {
			manifest{notes{"ip-address-type": "dualstack", sourceNAT: "ON", "source-nat-ipv6-prefixes": "auto_assigned, 2001:DB8:0:1:2::9/80"}, udpOverIPv6},
			func(s *Spec) any { return []any{s.IPv6Targets, s.NATPrefixes} }, []any{true, []string{"2001:db8:0:1:2::/80"}},
		},
		"Elastic IPs": {
			manifest{notes{"eip-allocations": "edge a, eipalloc-1 eipalloc-2"}, nil},
			func(s *Spec) any { return s.Allocations }, []string{"edge a", "eipalloc-1", "eipalloc-2"},
		},
		"no groups":   {manifest{notes{"disable-nlb-sg": "True"}, nil}, func(s *Spec) any { return s.Groupless }, true},
		"PrivateLink": {manifest{notes{privateLink: "Off "}, nil}, func(s *Spec) any { return s.PrivateLinkCheck }, new(false)},
		"no ICMP":     {manifest{notes{"enable-icmp-for-path-mtu-discovery": "off"}, nil}, func(s *Spec) any { return s.PathMTUDiscovery }, false},
		"capacity":    {manifest{notes{capacity: "capacityUnits = 3000"}, nil}, func(s *Spec) any { return s.Capacity }, new(int32(3000))},
		"success codes": {
			manifest{notes{"healthcheck-protocol": "http", codes: "200, 204,200,\n300 - 302,"}, nil},
			func(s *Spec) any { return s.Health.SuccessCodes }, "200,204,300-302",
		},
		"a health port by name":       {manifest{notes{"healthcheck-port": "metrics"}, withMetricsPort}, healthPort, int32(31090)},
		"a health port on pods":       {manifest{notes{"healthcheck-port": "metrics", "nlb-target-type": "ip"}, withMetricsPort}, healthPort, int32(9090)},
		"PROXY for one port":          {manifest{notes{proxyPorts: " 443,"}, withMetricsPort}, proxy, "true false"},
		"PROXY ports beat attributes": {manifest{notes{proxyPorts: "90", "target-group-attributes": "proxy_protocol_v2.enabled=true"}, withMetricsPort}, proxy, "false true"},
		"one port's attribute wins": {
			manifest{notes{"target-group-attributes": "proxy_protocol_v2.enabled=true", "target-group-attributes.90": "Proxy_Protocol_V2.enabled = FALSE"}, withMetricsPort},
			proxy, "true false",
		},
		"a listener's attribute": {
			manifest{notes{"listener-attributes.tcp_udp-443": "tcp.idle_timeout.seconds=600", "enable-tcp-udp-listener": "false"}, withUDPTwin},
			func(s *Spec) any { return s.Listeners[0].Attributes }, model.Attributes{"tcp.idle_timeout.seconds": "600"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := manifest{nlb(c.notes), c.setup}.parse()
			require.NoError(t, err)
			require.Empty(t, s.Warnings)
			require.Equal(t, c.want, c.got(s))
		})
	}
}

func TestBadOptionOfAnNLBIsHeld(t *testing.T) {
	for cause, m := range map[string]manifest{
		`name is "-shop"`:                        {notes{"name": "-shop"}, nil},
		`name is "shop_1"`:                       {notes{"name": "shop_1"}, nil},
		`name is "Internal-shop"`:                {notes{"name": "Internal-shop"}, nil},
		"up to 32":                               {notes{"name": "a23456789012345678901234567890123"}, nil},
		"the Service with the matching UID":      {notes{"name": "a0000000000000000000000000000000"}, nil},
		`cannot read "10.0.0.1"`:                 {notes{"ip-address-type": "dualstack", "ipv6-addresses": "10.0.0.1"}, nil},
		"ipv6-addresses needs a dual-stack":      {notes{"ipv6-addresses": "2001:db8::1"}, nil},
		"source-nat needs a dual-stack":          {notes{sourceNAT: "on"}, nil},
		`is "true" (accepted: on, off)`:          {notes{sourceNAT: "true"}, nil},
		"source-nat to be on":                    {notes{"ip-address-type": "dualstack", "source-nat-ipv6-prefixes": "2001:db8::/80"}, nil},
		`cannot read "2001:db8::/64"`:            {notes{"ip-address-type": "dualstack", sourceNAT: "on", "source-nat-ipv6-prefixes": "2001:db8::/64"}, nil},
		"only with source NAT":                   {notes{"ip-address-type": "dualstack"}, udpOverIPv6},
		"give the Service the IP family IPv6":    {notes{"ip-address-type": "dualstack", sourceNAT: "on"}, udp},
		`cannot read "192.0.2.1"`:                {notes{"eip-allocations": "192.0.2.1"}, nil},
		`cannot read "eipalloc-1;eipalloc-2"`:    {notes{"eip-allocations": "eipalloc-1;eipalloc-2"}, nil},
		`disable-nlb-sg is "yes"`:                {notes{"disable-nlb-sg": "yes"}, nil},
		`traffic is "false"`:                     {notes{privateLink: "false"}, nil},
		"disagree":                               {notes{"path-mtu-discovery": "true", "enable-icmp-for-path-mtu-discovery": "off"}, nil},
		`capacity is "3000"`:                     {notes{capacity: "3000"}, nil},
		`capacity is "CapacityUnits=-1"`:         {notes{capacity: "CapacityUnits=-1"}, nil},
		"no capacity for an NLB that terminates": {notes{capacity: "CapacityUnits=3000", "ssl-cert": "arn:a"}, nil},
		`codes is "2xx"`:                         {notes{codes: "2xx"}, nil},
		`codes is "299-200"`:                     {notes{codes: "299-200"}, nil},
		`codes is "200,600"`:                     {notes{codes: "200,600"}, nil},
		`port is "metrix"`:                       {notes{"healthcheck-port": "metrix"}, withMetricsPort},
		"one number for all pods":                {notes{"healthcheck-port": "metrics", "nlb-target-type": "ip"}, withNamedTargetPorts},
		`cannot read "https"`:                    {notes{proxyPorts: "https"}, nil},
		"must end in a port number":              {notes{"target-group-attributes.https": "stickiness.enabled=true"}, nil},
		"cannot be false with a UDP port":        {notes{"target-group-attributes.443": "preserve_client_ip.enabled=false"}, udp},
		`"timeout=600" is not an attribute`:      {notes{"listener-attributes.TCP-443": "timeout=600"}, nil},
		`target-group is "shared"`:               {notes{"multi-cluster-target-group": "shared"}, nil},
		"asks for QUIC, which this":              {notes{"quic-enabled-ports": "443"}, udp},
		"asks for weighted forwarding":           {notes{domain + "actions.TCP-443": `{"type":"forward"}`}, nil},
	} {
		_, err := manifest{nlb(m.notes), m.setup}.parse()
		require.ErrorContains(t, err, cause)
	}
}

func TestOptionWithoutEffectGetsOneWarning(t *testing.T) {
	const idle = "tcp.idle_timeout.seconds=600"
	requireWarnings(t, map[string]manifest{
		"codes has no effect on this kind":                                     {notes{codes: "200"}, nil},
		"name has no effect on this kind":                                      {notes{"name": "shop"}, nil},
		"straight to the pods, set aws-load-balancer-type to nlb":              {notes{"nlb-target-type": "ip"}, nil},
		"codes has no effect, because the health":                              {nlb(notes{codes: "200"}), nil},
		"codes has no effect, because ClusterService":                          {nlb(notes{codes: "204"}), sharedProbe},
		"proxy-protocol has no effect on an NLB":                               {nlb(notes{"proxy-protocol": "*"}), nil},
		"lists 80, which the Service has no port for":                          {nlb(notes{proxyPorts: "80,443"}), nil},
		"attributes for port 80 have no effect":                                {nlb(notes{"target-group-attributes.80": "stickiness.enabled=true"}), nil},
		"no listener has that protocol and port":                               {nlb(notes{"listener-attributes.UDP-443": idle}), nil},
		"AWS has no attributes for such a listener":                            {nlb(notes{"listener-attributes.TLS-443": idle, "ssl-cert": "arn:a"}), nil},
		"mtu-discovery has no effect, because the controller never edits your": {nlb(notes{"enable-icmp-for-path-mtu-discovery": "on", "security-groups": "office"}), nil},
	})
}

func TestSharedProbeKeepsItsSuccessCodes(t *testing.T) {
	s, err := manifest{nlb(notes{codes: "204"}), sharedProbe}.parse()
	require.NoError(t, err)
	require.Empty(t, s.Health.SuccessCodes)
}

func TestIgnoredAnnotationIsNotEvenJudged(t *testing.T) {
	service := serviceWith(nlb(notes{"nlb-target-type": "ip", capacity: "plenty", "target-group-attributes.443": "stickiness.enabled=true"}))
	ignored := RecentAnnotations(service)
	require.Len(t, ignored, 3)

	s, err := ParseAgainst(service, config.Default(), Baseline{Ignored: ignored})
	require.NoError(t, err)
	require.Len(t, s.Warnings, 3)
	require.Len(t, service.Annotations, 4, "the cache's Service was changed")
	s.Service, s.Warnings, s.Ignored = nil, nil, nil
	require.Equal(t, mustParse(t, nlb(nil)), s)
}
