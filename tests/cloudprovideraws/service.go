package cloudprovideraws

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

const (
	everyone    = "0.0.0.0/0"
	trafficPort = "traffic-port"
)

// A service is a Service as kubernetes/cloud-provider-aws reads it. What that project refuses fails the test.
type service struct {
	*v1.Service
	t require.TestingT
}

func (s service) balancerName() string {
	name := "a" + strings.ReplaceAll(string(s.UID), "-", "")
	return name[:min(len(name), 32)]
}

func (s service) text(annotation string) string {
	return s.Annotations["service.beta.kubernetes.io/aws-load-balancer-"+annotation]
}

func (s service) list(annotation string) []string { return split(s.text(annotation)) }

func split(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// pairs ends a value at a second equals sign.
func (s service) pairs(annotation string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range s.list(annotation) {
		fields := strings.Split(pair+"=", "=")
		pairs[fields[0]] = fields[1]
	}
	return pairs
}

func (s service) enabled(annotation string) bool {
	on, err := strconv.ParseBool(cmp.Or(s.text(annotation), "false"))
	require.NoError(s.t, err, annotation)
	return on
}

// number returns nil if the annotation is not set.
func (s service) number(annotation string) *int32 {
	if s.text(annotation) == "" {
		return nil
	}
	n, err := strconv.ParseInt(s.text(annotation), 10, 32)
	require.NoError(s.t, err, annotation)
	return new(int32(n))
}

func (s service) internal() bool { return s.text("internal") != "" && s.text("internal") != "false" }

func (s service) local() bool {
	return s.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
}

func (s service) sourceRanges() []string {
	ranges := slices.Clone(s.Spec.LoadBalancerSourceRanges)
	if len(ranges) == 0 {
		ranges = split(cmp.Or(s.Annotations[v1.AnnotationLoadBalancerSourceRangesKey], everyone))
	}
	for i, text := range ranges {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		require.NoError(s.t, err)
		ranges[i] = prefix.Masked().String()
	}
	return ranges
}

// terminatesTLS does not trim the items of ssl-ports, so one after a space selects nothing.
func (s service) terminatesTLS(port v1.ServicePort) bool {
	selected := strings.Split(cmp.Or(s.text("ssl-ports"), "*"), ",")
	return s.text("ssl-cert") != "" && port.Protocol == v1.ProtocolTCP &&
		(slices.Equal(selected, []string{"*"}) || slices.Contains(selected, decimal(port.Port)) || slices.Contains(selected, port.Name))
}

// healthCheck lays the annotations over a default.
func (s service) healthCheck(check awssim.HealthCheck) awssim.HealthCheck {
	check.Protocol = cmp.Or(strings.ToUpper(s.text("healthcheck-protocol")), check.Protocol)
	check.Port = cmp.Or(s.text("healthcheck-port"), check.Port)
	check.Path = cmp.Or(s.text("healthcheck-path"), check.Path, "/")
	if !strings.HasPrefix(check.Protocol, "HTTP") {
		check.Path = ""
	}
	check.Interval = *cmp.Or(s.number("healthcheck-interval"), &check.Interval)
	check.Timeout = *cmp.Or(s.number("healthcheck-timeout"), &check.Timeout)
	check.Healthy = *cmp.Or(s.number("healthcheck-healthy-threshold"), &check.Healthy)
	check.Unhealthy = *cmp.Or(s.number("healthcheck-unhealthy-threshold"), &check.Unhealthy)
	return check
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }
