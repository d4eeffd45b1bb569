package spec

import (
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

const (
	noALPN = "None"
	// maxCertificates is AWS's quota for an NLB, and the default one.
	maxCertificates = 25 + 1
)

func (p *parser) buildListeners() {
	for _, port := range p.Service.Spec.Ports {
		p.addPort(port)
	}
	if len(p.Listeners) == 0 && len(p.problems) == 0 {
		p.problem("no port has a node port, which the load balancer needs to reach the nodes; set spec.allocateLoadBalancerNodePorts to true")
	}
	p.checkCertificates()
	p.checkTLSPorts()
	p.checkBackendProtocol()
	p.checkUDP()
}

func (p *parser) addPort(port v1.ServicePort) {
	udp := port.Protocol == v1.ProtocolUDP
	switch {
	case port.Protocol == v1.ProtocolSCTP:
		p.problem("port %d is SCTP (accepted: TCP, and UDP on an NLB)", port.Port)
		return
	case udp && p.Kind == model.Classic:
		p.problem("port %d is UDP, which a Classic load balancer cannot carry; set aws-load-balancer-type to nlb", port.Port)
		return
	case port.NodePort == 0 && !p.Pods:
		p.warn("Port %d has no node port, so it gets no listener. Give it a nodePort, or set spec.allocateLoadBalancerNodePorts to true", port.Port)
		return
	}

	listener, protocol := p.tcpListener(port), sg.TCP
	if udp {
		listener, protocol = model.Listener{Port: port.Port, NodePort: port.NodePort, Protocol: model.UDP, Backend: model.UDP}, sg.UDP
	}
	if p.Pods {
		listener.NodePort, listener.ToPods = 0, true
	}
	p.Ports = append(p.Ports, sg.Port{Protocol: protocol, Port: port.Port, NodePort: port.NodePort})
	if i := slices.IndexFunc(p.Listeners, func(l model.Listener) bool { return l.Port == port.Port }); i >= 0 {
		p.combine(&p.Listeners[i], listener, port)
	} else {
		p.Listeners = append(p.Listeners, listener)
	}
}

// combine serves TCP and UDP on one port, which takes one listener and one target group.
func (p *parser) combine(first *model.Listener, second model.Listener, port v1.ServicePort) {
	switch other := p.Port(port.Port); {
	case p.Pods && (PodPort(*other) != PodPort(port) || other.TargetPort.StrVal != port.TargetPort.StrVal):
		p.problem("port %d is TCP and UDP, which an NLB serves only from one port of a pod; give both the same number as their targetPort", first.Port)
	case first.NodePort != second.NodePort:
		p.problem("port %d is TCP and UDP, which an NLB serves only from one node port; give both the same nodePort", first.Port)
	case first.Protocol == model.TLS || second.Protocol == model.TLS:
		p.problem("port %d is TCP and UDP, so it cannot terminate TLS; leave it out of aws-load-balancer-ssl-ports", first.Port)
	default:
		first.Protocol, first.Backend = model.TCPUDP, model.TCPUDP
	}
}

func (p *parser) tcpListener(port v1.ServicePort) model.Listener {
	l := model.Listener{Port: port.Port, NodePort: port.NodePort, Protocol: model.TCP, Backend: model.TCP}
	if !p.endsTLS(port) {
		if p.Kind == model.Classic && p.backend == model.HTTP {
			l.Protocol, l.Backend = model.HTTP, model.HTTP
		}
		return l
	}

	l.Certificates, l.TLSPolicy = p.certificates, p.tlsPolicy
	switch {
	case p.Kind == model.Network:
		l.Protocol = model.TLS
		if p.backend == model.SSL {
			l.Backend = model.TLS
		}
		if p.alpn != noALPN {
			l.ALPN = p.alpn
		}
	case p.backend.IsHTTP():
		l.Protocol, l.Backend = model.HTTPS, p.backend
	case p.backend == model.SSL:
		l.Protocol, l.Backend = model.SSL, model.SSL
	default:
		l.Protocol = model.SSL
	}
	return l
}

func (p *parser) endsTLS(port v1.ServicePort) bool {
	return len(p.certificates) > 0 && (len(p.tlsPorts) == 0 || slices.ContainsFunc(p.tlsPorts, func(item string) bool { return selects(item, port) }))
}

func selects(item string, port v1.ServicePort) bool {
	return slices.ContainsFunc(strings.Fields(item), func(word string) bool {
		return word == "*" || word == strconv.Itoa(int(port.Port)) || strings.EqualFold(word, port.Name)
	})
}

// checkTLSPorts catches a typo that leaves a port unencrypted.
func (p *parser) checkTLSPorts() {
	ports := p.Service.Spec.Ports
	if len(p.certificates) == 0 || !slices.ContainsFunc(ports, func(port v1.ServicePort) bool { return !p.endsTLS(port) }) {
		return
	}
	unmatched := slices.DeleteFunc(slices.Clone(p.tlsPorts), func(item string) bool {
		return slices.ContainsFunc(ports, func(port v1.ServicePort) bool { return selects(item, port) })
	})
	if len(unmatched) > 0 {
		p.warn("Annotation aws-load-balancer-ssl-ports lists %s, which the Service has no port for, "+
			"while some of its ports stay unencrypted. List the numbers or names of the Service's own ports", quote(strings.Join(unmatched, ",")))
	}
}

func (p *parser) checkCertificates() {
	switch count := len(p.certificates); {
	case count > 1 && p.Kind == model.Classic:
		p.problem("annotation aws-load-balancer-ssl-cert lists %d certificates, and a Classic load balancer takes one; list only one, or use an NLB, which takes several", count)
	case count > maxCertificates:
		p.problem("annotation aws-load-balancer-ssl-cert lists %d certificates, and AWS's quota of certificates for an NLB is %d; list fewer", count, maxCertificates)
	}
}

// checkBackendProtocol refuses what kubernetes/cloud-provider-aws does: a guess could send decrypted traffic to pods that expect TLS.
func (p *parser) checkBackendProtocol() {
	if p.Kind == model.Classic && p.hasTLSListener() && !slices.Contains(classicBackends, p.backend) {
		p.problem("annotation aws-load-balancer-backend-protocol is %s (accepted where a Classic load balancer terminates TLS: tcp, ssl, http, https)",
			keyword(string(p.backend)))
	}
}

// classicBackends are the backend protocols that mean something to a Classic load balancer. The first is the default.
var classicBackends = []model.Protocol{"", model.TCP, model.SSL, model.HTTP, model.HTTPS}

func (p *parser) hasTLSListener() bool {
	return slices.ContainsFunc(p.Listeners, func(l model.Listener) bool { return len(l.Certificates) > 0 })
}

func (p *parser) hasUDPPort() bool {
	return slices.ContainsFunc(p.Ports, func(port sg.Port) bool { return port.Protocol == sg.UDP })
}

func (p *parser) checkUDP() {
	if p.hasUDPPort() && p.DualStack && (!p.IPv6Targets || !p.WantsSourceNAT()) {
		p.problem("a dual-stack NLB carries UDP only to IPv6 targets, and only with source NAT; set aws-load-balancer-ip-address-type to ipv4, " +
			"or give the Service the IP family IPv6 and set aws-load-balancer-enable-prefix-for-ipv6-source-nat to on")
	}
}
