package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// AWS's bounds on a health check's timeout, in seconds.
const (
	minTimeout        = 2
	maxClassicTimeout = 60
	maxNetworkTimeout = 120
)

func (p *parser) setHealthPort(text string) error {
	if keyword(text) == "traffic-port" {
		p.healthOnTrafficPort = true
		return nil
	}
	if port, named := portNamed(p.Service, text); named && p.Kind == model.Network {
		return p.setHealthPortOf(port)
	}
	return number(1, 65535, func(p *parser, port int32) { p.health.Port = port }).set(p, text)
}

func portNamed(service *v1.Service, name string) (_ v1.ServicePort, found bool) {
	for _, port := range service.Spec.Ports {
		if port.Name == name && !portNumber(name) {
			return port, true
		}
	}
	return v1.ServicePort{}, false
}

func (p *parser) setHealthPortOf(port v1.ServicePort) error {
	p.health.Port = port.NodePort
	if p.Pods {
		p.health.Port = PodPort(port)
	}
	sameOnPods := func(other v1.ServicePort) bool { return other.TargetPort == port.TargetPort }
	switch all := p.Service.Spec.Ports; {
	case p.health.Port != 0:
		return nil
	case !p.Pods:
		return fmt.Errorf("port %s has no node port", port.Name)
	case len(model.Where(all, sameOnPods)) == len(all):
		p.healthOnTrafficPort = true
		return nil
	default:
		return fmt.Errorf("the targetPort of port %s is a name, and AWS needs one number for all pods", port.Name)
	}
}

var codeOrRange = regexp.MustCompile(`^([2-5]\d\d)(?:\s*-\s*([2-5]\d\d))?$`)

func (p *parser) setSuccessCodes(text string) error {
	codes := items(text)
	for i, item := range codes {
		bounds := codeOrRange.FindStringSubmatch(item)
		if bounds == nil || bounds[2] != "" && bounds[2] < bounds[1] {
			return errNotAccepted
		}
		codes[i] = strings.Join(strings.Fields(item), "")
	}
	p.health.SuccessCodes = strings.Join(codes, ",")
	return nil
}

// setHealthTimeout takes any number, since its bounds depend on the kind and the interval.
func (p *parser) setHealthTimeout(text string) error {
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return errNotAccepted
	}
	p.health.Timeout = int32(seconds)
	return nil
}

func (p *parser) buildHealthCheck() {
	h, fixedTarget := p.defaultHealthCheck()
	asked := p.health
	if !fixedTarget {
		h.Protocol, h.Port, h.Path = cmp.Or(asked.Protocol, h.Protocol), cmp.Or(asked.Port, h.Port), cmp.Or(asked.Path, h.Path)
		h.SuccessCodes, p.HealthPortAnnotated = asked.SuccessCodes, asked.Port != 0
		if p.healthOnTrafficPort {
			h.Port = 0
		}
	}
	p.reportUnusedHealthSettings(h, fixedTarget)
	if !h.Protocol.IsHTTP() {
		h.Path, h.SuccessCodes = "", ""
	}
	if h.Port == 0 && p.Kind == model.Classic && len(p.Listeners) > 0 {
		h.Port = p.Listeners[0].NodePort
	}
	h.Interval, h.Healthy, h.Unhealthy = cmp.Or(asked.Interval, h.Interval), cmp.Or(asked.Healthy, h.Healthy), cmp.Or(asked.Unhealthy, h.Unhealthy)
	h.Timeout, p.HealthTimeoutAnnotated = p.healthTimeout(h)
	if p.Kind == model.Network && h.Protocol == model.SSL {
		p.problem("annotation aws-load-balancer-healthcheck-protocol is ssl (accepted on an NLB: tcp, http, https)")
	}
	p.Health = h
}

// probesLocalNodes reports whether the health check has to find the nodes that have a pod.
func (p *parser) probesLocalNodes() bool {
	service := p.Service.Spec
	return !p.Pods && service.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal && service.HealthCheckNodePort != 0
}

// defaultHealthCheck also says whether annotations lose against its protocol, port and path.
func (p *parser) defaultHealthCheck() (h model.HealthCheck, fixedTarget bool) {
	h = model.HealthCheck{Protocol: model.TCP, Path: "/", Interval: 10, Healthy: 2, Unhealthy: 6}
	service, local := p.Service.Spec, p.probesLocalNodes()
	switch {
	case p.AsLBC || p.Pods: // a rollout waits for the checks of each pod, so those are as quick as LBC's
		return p.defaultHealthCheckAsLBC(local), false
	case p.Kind == model.Network && local:
		h.Unhealthy = 2
	case p.Kind == model.Network:
		h.Interval, h.Healthy, h.Unhealthy = 30, 3, 3
	case p.backend == model.HTTPS || p.backend == model.SSL:
		h.Protocol = model.SSL
	}
	switch {
	case local:
		h.Protocol, h.Port, h.Path = model.HTTP, service.HealthCheckNodePort, "/healthz"
	case p.Config.SharedHealthProbe:
		h.Protocol, h.Port, h.Path = model.HTTP, p.Config.SharedHealthProbePort, p.Config.SharedHealthProbePath
		fixedTarget = p.Kind == model.Network
	}
	return h, fixedTarget
}

func (p *parser) healthTimeout(h model.HealthCheck) (seconds int32, annotated bool) {
	usual, longest := h.DefaultNetworkTimeout(), min(h.Interval, maxNetworkTimeout)
	if p.Kind == model.Classic {
		usual, longest = 5, min(h.Interval-1, maxClassicTimeout)
	}
	if p.AsLBC { // which goes by the traffic policy, and not by the protocol
		usual = 10
		if p.probesLocalNodes() {
			usual = 6
		}
	}
	usual = min(usual, longest)
	switch asked := p.health.Timeout; {
	case minTimeout <= asked && asked <= longest:
		return asked, true
	case !p.annotated("healthcheck-timeout"):
	case p.Kind == model.Network: // kubernetes/cloud-provider-aws never sends it, and so serves any number
		p.warn("Annotation aws-load-balancer-healthcheck-timeout is %d, so the default of %d applies; with an interval of %d, AWS accepts %d-%d. Choose a timeout in that range",
			asked, usual, h.Interval, minTimeout, longest)
	default:
		p.problem("annotation aws-load-balancer-healthcheck-timeout is %d (accepted with an interval of %d: %d-%d)", asked, h.Interval, minTimeout, longest)
	}
	return usual, false
}
