package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// Settings of single ports.

// suffix returns what stands in place of the placeholder of the annotation that is being read.
func (p *parser) suffix() string {
	_, suffix, _ := strings.Cut(p.reading, ".")
	return suffix
}

func (p *parser) setPortAttributes(attributes map[string]string) error {
	if !portNumber(p.suffix()) {
		return errors.New("its key must end in a port number")
	}
	return addAttributes(p.attributesOfPort(atoi(p.suffix())), attributes)
}

func (p *parser) attributesOfPort(port int32) model.Attributes {
	if p.PortAttributes == nil {
		p.PortAttributes = map[int32]model.Attributes{}
	}
	if p.PortAttributes[port] == nil {
		p.PortAttributes[port] = model.Attributes{}
	}
	return p.PortAttributes[port]
}

func (p *parser) setListenerAttributes(attributes map[string]string) error {
	if p.listenerAttributes == nil {
		p.listenerAttributes = map[string]model.Attributes{}
	}
	p.listenerAttributes[p.suffix()] = model.Attributes{}
	return addAttributes(p.listenerAttributes[p.suffix()], attributes)
}

func (p *parser) buildPortSettings() {
	p.buildProxyProtocol()
	for _, port := range slices.Sorted(maps.Keys(p.PortAttributes)) {
		if !p.WantsPort(port) {
			p.warn("The target group attributes for port %d have no effect, because the Service has no such port. Correct the port in the annotation's key, or remove the annotation", port)
			delete(p.PortAttributes, port)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.listenerAttributes)) {
		i := slices.IndexFunc(p.Listeners, func(l model.Listener) bool { return strings.EqualFold(name, fmt.Sprintf("%s-%d", l.Protocol, l.Port)) })
		switch annotation := quote("aws-load-balancer-listener-attributes." + name); {
		case i < 0:
			p.warn("Annotation %s has no effect, because no listener has that protocol and port. Correct its key, or remove it", annotation)
		case !p.Listeners[i].Protocol.HasListenerAttributes():
			p.warn("Annotation %s has no effect, because AWS has no attributes for such a listener. Remove the annotation", annotation)
		default:
			p.Listeners[i].Attributes = p.listenerAttributes[name]
		}
	}
	if ptr.Deref(p.Capacity, 0) > 0 && p.hasTLSListener() {
		p.problem("AWS reserves no capacity for an NLB that terminates TLS; remove annotation aws-load-balancer-minimum-load-balancer-capacity")
	}
	for _, l := range p.Listeners {
		if l.CarriesUDP() && p.TargetAttributesOf(l.Port)[model.PreserveClientIP] == "false" {
			p.problem("%s cannot be false with a UDP port; remove that attribute, or the UDP port", model.PreserveClientIP)
			break
		}
	}
}

// buildProxyProtocol turns the two annotations that an NLB can have for it into attributes. The one for all ports beats all else.
func (p *parser) buildProxyProtocol() {
	if p.Kind != model.Network {
		return
	}
	for _, port := range p.proxyPorts {
		if !p.WantsPort(atoi(port)) {
			p.warn("Annotation aws-load-balancer-proxy-protocol-per-target-group lists %s, which the Service has no port for. Correct the number, or remove it", port)
		}
	}
	for _, l := range p.Listeners {
		if p.ProxyProtocol || len(p.proxyPorts) > 0 {
			listed := slices.ContainsFunc(p.proxyPorts, func(port string) bool { return atoi(port) == l.Port })
			p.attributesOfPort(l.Port)[model.ProxyProtocolV2] = strconv.FormatBool(p.ProxyProtocol || listed)
		}
	}
	p.ProxyProtocol = false
}

// PodPort returns the number of a port on the pods, or zero if each pod gives the number for its name.
func PodPort(port v1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.String && port.TargetPort.StrVal != "" {
		return 0
	}
	return cmp.Or(port.TargetPort.IntVal, port.Port)
}

func portNumber(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func atoi(validPort string) int32 {
	port, _ := strconv.ParseInt(validPort, 10, 32)
	return int32(port)
}
