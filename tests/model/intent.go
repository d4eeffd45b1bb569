package model

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// An Intent is what the owner of a Service asks for.
type Intent struct {
	Kind   awssim.Kind
	Ports  []Port
	Ranges []string
	// Groups and Extra are names of user-owned groups.
	Groups, Extra []string
	Local         bool
	Internal      bool
	Certificate   string
	// Tags are additional ones, as the annotation has them.
	Tags string
	// Policy is empty for that of the cloud-config.
	Policy    config.SyncPolicy
	SyncOff   bool
	Mistake   Mistake
	ClusterIP bool
	// Elsewhere leaves the Service to another controller.
	Elsewhere bool
	Adopt     bool
}

// Certificates. AWS refuses the last.
const (
	Certificate        = "arn:aws:acm:us-east-1:123456789012:certificate/first"
	NextCertificate    = "arn:aws:acm:us-east-1:123456789012:certificate/next"
	RefusedCertificate = "arn:aws:acm:us-east-1:123456789012:certificate/refused"
)

// A Port is a port of a Service.
type Port struct {
	Protocol         v1.Protocol
	Number, NodePort int32
}

// TCP returns a TCP port.
func TCP(number, nodePort int32) Port { return Port{v1.ProtocolTCP, number, nodePort} }

// A Mistake is bad input for which a Service must be held.
type Mistake string

// Mistakes that leave it unclear who may connect.
const (
	BadRange     Mistake = "bad range"
	BadPolicy    Mistake = "bad policy"
	Misspelling  Mistake = "misspelling"
	MissingGroup Mistake = "missing group"
)

// Mistakes that have nothing to do with who may connect.
const (
	BadType     Mistake = "bad type"
	BadInterval Mistake = "bad interval"
	TooManyTags Mistake = "too many tags"
)

var fiftyTags = func() string {
	pairs := make([]string, 50)
	for i := range pairs {
		pairs[i] = fmt.Sprintf("key-%d=value", i)
	}
	return strings.Join(pairs, ",")
}()

// Option writes the intent into a Service.
func (i Intent) Option(s *v1.Service) {
	s.Annotations, s.Spec.Ports = nil, nil
	s.Spec.Type, s.Spec.ExternalTrafficPolicy = v1.ServiceTypeLoadBalancer, v1.ServiceExternalTrafficPolicyCluster
	s.Spec.LoadBalancerSourceRanges = slices.Clone(i.Ranges)
	for _, port := range i.Ports {
		world.AddPort(port.Protocol, port.Number, port.NodePort)(s)
	}
	for _, setting := range []struct {
		applies bool
		option  world.Option
	}{
		{i.Kind == awssim.Network, world.NLB},
		{len(i.Groups) > 0, world.Groups(i.Groups...)},
		{len(i.Extra) > 0, world.Annotate("extra-security-groups", strings.Join(i.Extra, ","))},
		{i.Local, world.Local},
		{i.Internal, world.Annotate("internal", "true")},
		{i.Certificate != "", world.Annotate("ssl-cert", i.Certificate)},
		{i.Tags != "", world.Annotate("additional-resource-tags", i.Tags)},
		{i.Adopt, world.Annotate("adopt", "true")},
		{i.Policy != "", world.Annotate("sync-policy", string(i.Policy))},
		{i.SyncOff, world.Annotate("continuous-sync", "false")},
		{i.ClusterIP, func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeClusterIP }},
		{i.Mistake == BadRange, world.Ranges("198.51.100.0/33")},
		{i.Mistake == BadPolicy, world.Annotate("sync-policy", "upsert")},
		{i.Mistake == BadType, world.Annotate("type", "nbl")},
		{i.Mistake == Misspelling, world.Annotate("security-group", "partners")},
		{i.Mistake == MissingGroup, world.Groups("no-such-group")},
		{i.Mistake == BadInterval, world.Annotate("healthcheck-interval", "often")},
		{i.Mistake == TooManyTags, world.Annotate("additional-resource-tags", fiftyTags)},
		{i.Elsewhere, world.Annotate("type", "external")},
	} {
		if setting.applies {
			setting.option(s)
		}
	}
}
