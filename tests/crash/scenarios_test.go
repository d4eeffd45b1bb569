package crash_test

import (
	"cmp"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// A scenario takes the Service "web" from one intent to another. Nil stands for no Service.
type scenario struct {
	name      string
	from, to  *model.Intent
	groupless bool
	// inherited has kubernetes/cloud-provider-aws make the load balancer.
	inherited bool
}

func scenarios() []scenario {
	var all []scenario
	for _, kind := range []struct {
		name      string
		kind      awssim.Kind
		groupless bool
	}{{"classic", awssim.Classic, false}, {"nlb", awssim.Network, false}, {"groupless nlb", awssim.Network, true}} {
		for _, s := range scenariosOf(kind.kind) {
			if !kind.groupless || !s.namesGroups() {
				s.name, s.groupless = kind.name+"/"+s.name, kind.groupless
				all = append(all, s)
			}
		}
	}
	return all
}

// scenariosOf has the office as a client of port 443 in every intent, so its traffic must never stop.
func scenariosOf(kind awssim.Kind) []scenario {
	ports := []model.Port{model.TCP(80, 31080), model.TCP(443, 31443)}
	managed := &model.Intent{Kind: kind, Ports: ports, Ranges: []string{world.Office, world.Partner}}
	userOwned := &model.Intent{Kind: kind, Ports: ports, Groups: []string{"staff"}}
	edited := &model.Intent{Kind: kind, Ports: []model.Port{ports[1], model.TCP(8443, 31843)}, Ranges: []string{"198.51.100.0/25"}, Local: true}
	extra := &model.Intent{Kind: kind, Ports: ports, Ranges: []string{world.Partner}, Extra: []string{"staff"}}
	return []scenario{
		{name: "create", to: managed},
		{name: "create user-owned", to: userOwned},
		{name: "edit", from: managed, to: edited},
		{name: "switch to user-owned", from: managed, to: userOwned},
		{name: "switch to managed", from: userOwned, to: managed},
		{name: "narrow beside a new extra group", from: managed, to: extra},
		{name: "adopt", from: managed, to: managed, inherited: true},
		{name: "adopt user-owned", from: userOwned, to: userOwned, inherited: true},
		{name: "delete", from: managed},
		{name: "delete user-owned", from: userOwned},
		{name: "delete before adoption", from: managed, inherited: true},
	}
}

func (s scenario) namesGroups() bool {
	return s.from != nil && len(s.from.Groups) > 0 || s.to != nil && len(s.to.Groups)+len(s.to.Extra) > 0
}

// A trial is one run of a scenario.
type trial struct {
	*model.Oracle
	scenario
	w *world.World
}

// run runs a test in a world that has a Node and no Service, and prints the journal if it fails.
func (s scenario) run(t *testing.T, test func(trial)) {
	t.Helper()
	world.Run(t, func(w *world.World) {
		model.AddUserGroups(w.Sim)
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(22, world.Office).Tagged(w.Cluster.Tags()))
		if s.groupless {
			w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
		}
		r := trial{model.Watch(w), s, w}
		defer func() {
			if inner := w.T.(*testing.T); inner.Failed() {
				inner.Log("\n" + r.Journal())
			}
		}()
		r.AddNode()
		test(r)
	})
}

// addBystander adds a Service that shares all it can with the one in the scenario.
func (r trial) addBystander() {
	intent := *cmp.Or(r.from, r.to)
	intent.Ports = []model.Port{model.TCP(443, 32443)}
	r.make("bystander", intent)
}

func (r trial) make(name string, intent model.Intent) {
	if !r.inherited {
		r.Create(name, intent)
		return
	}
	old := cloudprovideraws.Controller{T: r.w.T, Sim: r.w.Sim, Cluster: r.w.Cluster, ManagedNLBGroups: !r.groupless}
	r.Inherit(name, intent, func(service *v1.Service) {
		if len(intent.Groups) > 0 { // it takes IDs only
			group, _ := r.w.Sim.Group(intent.Groups[0])
			world.Groups(group.ID)(service)
		}
		old.Provision(service)
	})
}

// prepare brings about the state that the scenario starts from.
func (r trial) prepare() {
	if r.from != nil {
		r.make("web", *r.from)
	}
	if !r.inherited {
		r.Start()
		r.RequireConverges()
		r.Pass(model.Silence)
	}
}

// change sets off the writes that the scenario is about.
func (r trial) change() {
	switch {
	case r.from == nil:
		r.Create("web", *r.to)
	case r.to == nil:
		r.Delete("web")
	case r.to != r.from:
		r.Edit("web", *r.to)
	}
	if r.inherited {
		r.Start()
	}
	r.Pass(model.Silence)
}
