package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/explain"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func onNodePort(protocol v1.Protocol, port int32) world.Option {
	return world.With(world.Ports(), world.AddPort(protocol, port, 31443))
}

// orphanBeside leaves a balancer for the partner on port 80, and gives its node port to web, which is for the office.
func orphanBeside(w *world.World, kind world.Option, web ...world.Option) awssim.Balancer {
	serveApp(w, world.Ranges(world.Office))
	w.Start()
	w.Create("old", kind, world.Ranges(world.Partner), onNodePort(v1.ProtocolTCP, 80))
	w.Stop()
	orphan := w.Balancer("old")
	w.Edit("old", func(s *v1.Service) { s.Finalizers = nil })
	w.Delete("old")
	w.Edit("web", web...)
	return orphan
}

func TestExplainSeesAPathFromAnOrphan(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		orphan := orphanBeside(w, kind, onNodePort(v1.ProtocolTCP, 443))
		require.NoError(w.T, w.Sim.Reaches(orphan.Name, awssim.Flow{From: world.InPartner, Port: 80}).Err())

		in(w).expect("explain web", 0, "Another path leads into this Service, from load balancer "+orphan.Name, "an orphan",
			"tcp 80 from 192.0.2.0/24", "listener TCP 80 to TCP 31443")
		in(w).expect("explain web --detailed-exitcode --from "+world.InPartner, 0, "TCP 443 yes through port 80 of the other load balancer "+orphan.Name)
		in(w).expect("explain web --detailed-exitcode --from "+world.Stranger, 2, "TCP 443 no")
		in(w).expect("explain web --port 443 --from "+world.InPartner, 0, "TCP 443 yes through port 80")

		report := decode[explain.Report](w, "explain web --from "+world.InPartner)
		require.Len(w.T, report.OtherPaths, 1)
		assert.True(w.T, report.OtherPaths[0].Orphan)
		assert.Equal(w.T, explain.Yes, report.OtherPaths[0].Ports[0].Verdict.Answer)
		assert.Equal(w.T, &explain.Via{Balancer: orphan.Name, Port: 80}, report.Ports[0].Via)
		assert.Nil(w.T, decode[explain.Report](w, "explain web --from "+world.InOffice).Ports[0].Via)
	})
}

func TestExplainSeesAPathIntoAServiceWithNoBalancer(t *testing.T) {
	world.Run(t, func(w *world.World) {
		orphanBeside(w, world.NLB)
		w.AddPod("new", "new-0", world.On(w.AddNode()))
		w.Create("new", onNodePort(v1.ProtocolTCP, 443))
		in(w).expect("explain new --from "+world.InPartner, 0, "load balancer none", "TCP 443 yes through port 80")
	})
}

func TestExplainSeesAHandMadeListenerOnAnotherServicesBalancer(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		nodes := serveApp(w, world.Ranges(world.Office), onNodePort(v1.ProtocolTCP, 443))
		w.Start()
		w.Create("other", kind)
		w.ByHand("other").AddListener(8443, 31443, nodes[0].ID, nodes[1].ID)
		in(w).expect("explain web --from "+world.Stranger, 0, "made for Service default/other", "TCP 443 no")
		w.Sim.AddRule(w.OwnGroup("other").ID, awssim.TCP(8443, world.Everyone))
		in(w).expect("explain web --from "+world.Stranger, 0, "TCP 443 yes through port 8443")
	})
}

func TestExplainPassesOverWhatOnlySharesTheNumberOfANodePort(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		orphanBeside(w, kind, onNodePort(v1.ProtocolUDP, 443))
		assert.Empty(w.T, decode[explain.Report](w, "explain web").OtherPaths, "another protocol")
	})
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		serveApp(w, onNodePort(v1.ProtocolTCP, 443))
		neighbour := *w.Service("web")
		neighbour.UID = "ffffffff-5b7a-4c53-9d0e-2a6b7c8d9e0f"
		kind(&neighbour)
		theirs := &awssim.Cluster{ID: "neighbour", VPC: w.Cluster.VPC, PublicSubnets: w.Cluster.PublicSubnets}
		w.Sim.AddInstance(awssim.InstanceSpec{Subnet: w.Cluster.PrivateSubnets[0], Tags: awssim.Tags{"kubernetes.io/cluster/neighbour": "owned"}})
		cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: theirs, DisableSecurityGroupIngress: true}.Provision(&neighbour)
		require.Len(w.T, w.Sim.Balancers(), 2)
		assert.Empty(w.T, decode[explain.Report](w, "explain web").OtherPaths, "another cluster's nodes")
	})
}
