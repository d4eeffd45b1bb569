package model_test

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var serviceNames = []string{"web", "api", "dns"}

// anyService returns one that is not deleted.
func (h *history) anyService() (name string, exists bool) {
	if len(h.intents) == 0 {
		return "", false
	}
	return pick(h, "service", slices.Sorted(maps.Keys(h.intents))...), true
}

// anyBalancer returns that of a Service that is not deleted.
func (h *history) anyBalancer() (name string, b awssim.Balancer, exists bool) {
	if name, exists = h.anyService(); exists {
		b, exists = h.w.Sim.Balancer(world.BalancerName(h.w.Service(name)))
	}
	return name, b, exists
}

// inherit has kubernetes/cloud-provider-aws make a Service's load balancer.
func (h *history) inherit(name string) {
	intent := model.Intent{Kind: pick(h, "kind", awssim.Classic, awssim.Network), Certificate: pick(h, "certificate", "", "", model.Certificate)}
	h.changePorts(&intent)
	intent.Ports = slices.DeleteFunc(intent.Ports, func(p model.Port) bool { return p.Protocol == v1.ProtocolUDP })
	old := cloudprovideraws.Controller{T: h.t, Sim: h.w.Sim, Cluster: h.w.Cluster, ManagedNLBGroups: h.oneIn(2, "NLB groups")}
	if (intent.Kind == awssim.Classic || old.ManagedNLBGroups) && h.oneIn(3, "user-owned") {
		intent.Groups = []string{"staff"}
	} else {
		h.changeRanges(&intent)
	}
	h.intents[name] = intent
	h.Inherit(name, intent, func(service *v1.Service) {
		if len(intent.Groups) > 0 { // it takes IDs only
			world.Groups(h.groupID("staff"))(service)
		}
		old.Provision(service)
	})
}

func (h *history) changeService() {
	name := pick(h, "service", serviceNames...)
	intent, exists := h.intents[name]
	switch {
	case !exists && h.w.Service(name) != nil: // it is still terminating
		h.wait()
	case !exists:
		intent = model.Intent{Kind: pick(h, "kind", awssim.Classic, awssim.Network)}
		h.changePorts(&intent)
		h.changeRanges(&intent)
		h.changeIntent(&intent)
		h.intents[name] = intent
		h.Create(name, intent)
	case h.oneIn(9, "delete"):
		delete(h.intents, name)
		if !h.AwaitsAdoption(name) && h.oneIn(3, "by force") {
			h.ForceDelete(name)
		} else {
			h.Delete(name)
		}
	case h.AwaitsAdoption(name): // the manual asks for no other edit during the swap
		intent.Adopt = true
		h.edit(name, intent)
	default:
		h.changeIntent(&intent)
		h.edit(name, intent)
	}
}

func (h *history) edit(name string, intent model.Intent) {
	h.intents[name] = intent
	h.Edit(name, intent)
}

func (h *history) changeIntent(i *model.Intent) {
	if i.ClusterIP { // its node ports were free for others to take
		i.Ports = nil
		h.changePorts(i)
	}
	if h.oneIn(2, "recover") {
		i.Mistake, i.ClusterIP, i.Elsewhere, i.Internal = "", false, false, false
	}
	for range 1 + h.number("more changes", 2) {
		pick(h, "change",
			h.changeRanges, h.changeRanges, h.changeRanges, h.changePorts, h.changePorts, h.changeGroups, h.changeGroups, h.changeGroups,
			h.changeExtraGroups, h.changePolicy, h.changePolicy, h.changeTrafficPolicy, h.changeCertificate, h.changeTags, h.derail, h.derail, h.narrowAndDerail,
		)(i)
	}
	if slices.ContainsFunc(i.Ports, func(p model.Port) bool { return p.Protocol == v1.ProtocolUDP }) {
		i.Certificate = "" // no listener has both TLS and UDP
	}
}

func (h *history) changeRanges(i *model.Intent) {
	i.Ranges = pick(h, "ranges", []string{world.Office}, []string{world.Partner}, []string{world.Office, world.Partner}, []string{"198.51.100.0/25"},
		nil, nil, []string{world.Everyone})
}

func (h *history) changeGroups(i *model.Intent) {
	i.Groups = pick(h, "groups", nil, nil, nil, []string{"vendors"}, []string{"staff"}, []string{"partners", "vendors"}, []string{model.UserPool})
}

func (h *history) changeExtraGroups(i *model.Intent) {
	i.Extra = pick(h, "extra groups", nil, []string{"partners"}, []string{"vendors"})
}

func (h *history) changeCertificate(i *model.Intent) {
	i.Certificate = pick(h, "certificate", "", model.Certificate, model.NextCertificate, model.RefusedCertificate, model.RefusedCertificate)
}

func (h *history) changeTags(i *model.Intent) {
	i.Tags = pick(h, "tags", "", "team=red", "cost=1,tier=web")
}

func (h *history) changeTrafficPolicy(i *model.Intent) { i.Local = !i.Local }

func (h *history) changePolicy(i *model.Intent) {
	i.Policy = pick(h, "policy", "", config.Sync, config.Strict, config.UpsertOnly)
	i.SyncOff = h.oneIn(4, "sync off")
}

// changePorts keeps the node port of most ports that stay.
func (h *history) changePorts(i *model.Intent) {
	var ports []model.Port
	for _, number := range pick(h, "ports", []int32{443}, []int32{443}, []int32{80}, []int32{80, 443}) {
		port := model.TCP(number, 0)
		if was := slices.IndexFunc(i.Ports, func(p model.Port) bool { return p.Number == number }); was >= 0 && !h.oneIn(5, "new node port") {
			port.NodePort = i.Ports[was].NodePort
		} else {
			port.NodePort = h.freeNodePort(slices.Concat(i.Ports, ports))
		}
		ports = append(ports, port)
	}
	if i.Kind == awssim.Network && h.oneIn(5, "UDP too") {
		ports = append(ports, model.Port{Protocol: v1.ProtocolUDP, Number: ports[0].Number, NodePort: ports[0].NodePort})
	}
	i.Ports = ports
}

// freeNodePort often returns one that a Service has just given up.
func (h *history) freeNodePort(taken []model.Port) int32 {
	free := slices.DeleteFunc(slices.Clone(h.nodePorts), func(nodePort int32) bool {
		return h.allocated(nodePort) || slices.ContainsFunc(taken, func(p model.Port) bool { return p.NodePort == nodePort })
	})
	if back := h.number("reuse", 6); back > 0 && back <= min(3, len(free)) {
		return free[len(free)-back]
	}
	h.nodePorts = append(h.nodePorts, int32(31001+len(h.nodePorts)))
	return h.nodePorts[len(h.nodePorts)-1]
}

func (h *history) allocated(nodePort int32) bool {
	return slices.ContainsFunc(serviceNames, func(name string) bool {
		service := h.w.Service(name)
		return service != nil && slices.ContainsFunc(service.Spec.Ports, func(p v1.ServicePort) bool { return p.NodePort == nodePort })
	})
}

// derail has the Service held, or takes its balancer away.
func (h *history) derail(i *model.Intent) {
	pick(h, "derailment",
		h.muddleAccess, h.muddleAccess, h.blunder, h.blunder,
		func(i *model.Intent) { i.ClusterIP = true },
		func(i *model.Intent) { i.ClusterIP = true },
		func(i *model.Intent) { i.Elsewhere = true },
		h.changeKind,
	)(i)
}

// changeKind does nothing while reads may miss a load balancer whose address is not published. A new process would make one of the other kind beside it.
func (h *history) changeKind(i *model.Intent) {
	if !h.MayMissUnpublishedBalancers() {
		i.Kind = map[awssim.Kind]awssim.Kind{awssim.Classic: awssim.Network, awssim.Network: awssim.Classic}[i.Kind]
	}
}

func (h *history) muddleAccess(i *model.Intent) {
	i.Mistake = pick(h, "mistake", model.BadRange, model.BadPolicy, model.Misspelling, model.MissingGroup)
}

// blunder makes a mistake that has nothing to do with who may connect.
func (h *history) blunder(i *model.Intent) {
	if h.oneIn(4, "scheme") {
		i.Internal = !i.Internal
	} else {
		i.Mistake = pick(h, "mistake", model.BadInterval, model.BadType, model.TooManyTags)
	}
}

func (h *history) narrowAndDerail(i *model.Intent) {
	h.changeRanges(i)
	i.Extra, i.Groups = nil, i.Groups[min(len(i.Groups)/2, 1):]
	h.blunder(i)
}
