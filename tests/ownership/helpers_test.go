package ownership

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const (
	clusterTag  = "kubernetes.io/cluster/" + world.ClusterID
	certificate = "arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"
)

// boot starts the controller on a cluster with one Node, and returns all that AWS had before.
func boot(w *world.World) (before []string) {
	w.AddNode()
	before = w.Sim.Inventory()
	w.Start()
	return before
}

func taggedGroup(w *world.World, name string) string {
	return w.Sim.AddGroup(awssim.Group{Name: name, Tags: w.Cluster.Tags()})
}

func plainGroup(w *world.World, name string) string { return w.Sim.AddGroup(awssim.Group{Name: name}) }

// ownedRules describes the rules of a group that have the owner tag.
func ownedRules(w *world.World, group string) []string {
	var rules []string
	for _, rule := range w.Sim.Rules(group) {
		if rule.Tags[world.OwnerTag] == world.ClusterID {
			rules = append(rules, rule.String())
		}
	}
	return rules
}

func ownedGroups(w *world.World) []awssim.Group {
	return slices.DeleteFunc(w.Sim.Groups(), func(g awssim.Group) bool { return g.Tags[world.OwnerTag] == "" })
}

func backendGroup(w *world.World) string {
	w.T.Helper()
	group, exists := w.Sim.Group("k8s-backend-" + world.ClusterID)
	require.True(w.T, exists, "there is no backend group")
	return group.ID
}

func nodePortsFrom(group string) string { return "tcp 30000-32767 " + group }

func nodePort(w *world.World, name string) int32 { return w.Service(name).Spec.Ports[0].NodePort }

// requireNoGap fails if, after any write, the office cannot reach port 443 of a Service, or a stranger can.
func requireNoGap(w *world.World, name string, during func()) {
	w.T.Helper()
	balancer := w.Balancer(name).Name
	defer w.Sim.After(func(call awssim.Call) {
		if call.Write {
			assert.NoError(w.T, w.Sim.Reaches(balancer, awssim.Flow{From: world.InOffice, Port: 443}).Err(), "after %s", call)
			assert.NoError(w.T, w.Sim.HealthChecks(balancer).Err(), "health checks after %s", call)
			assert.False(w.T, w.Sim.ReachesAny(balancer, awssim.Flow{From: world.Stranger, Port: 443}).OK(), "open after %s", call)
		}
	})()
	during()
}

// requireHeld is RequireHeld, for one reason.
func requireHeld(w *world.World, name, reason string, words ...string) {
	w.T.Helper()
	require.Equal(w.T, reason, w.Condition(name).Reason, w.Condition(name).Message)
	w.RequireHeld(name, words...)
}
