package cloudprovideraws_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
)

const (
	name   = "a0f8c1c1e5b7a4c539d0e2a6b7c8d9e0"
	office = "198.51.100.0/24"
)

func provision(t *testing.T, kind string) (*awssim.Sim, *awssim.Cluster, awssim.Balancer) {
	sim := awssim.ForTest(t)
	cluster := sim.AddCluster("prod")
	cluster.AddNode()
	service := &v1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "kube-system", Name: "ingress-nginx", UID: "0f8c1c1e-5b7a-4c53-9d0e-2a6b7c8d9e0f",
			Annotations: map[string]string{"service.beta.kubernetes.io/aws-load-balancer-type": kind},
		},
		Spec: v1.ServiceSpec{Ports: []v1.ServicePort{{Protocol: v1.ProtocolTCP, Port: 443, NodePort: 31443}}, LoadBalancerSourceRanges: []string{office}},
	}
	cloudprovideraws.Controller{T: t, Sim: sim, Cluster: cluster, ClusterName: "kubernetes", ManagedNLBGroups: true}.Provision(service)

	balancer, _ := sim.Balancer(name)
	require.Equal(t, balancer.DNSName, service.Status.LoadBalancer.Ingress[0].Hostname)
	require.Equal(t, awssim.Tags{"kubernetes.io/cluster/prod": "owned", "kubernetes.io/service-name": "kube-system/ingress-nginx"}, balancer.Tags)
	require.NoError(t, sim.HealthChecks(name).Err())
	require.NoError(t, sim.Reaches(name, awssim.Flow{From: "198.51.100.7", Port: 443}).Err())
	require.False(t, sim.ReachesAny(name, awssim.Flow{From: "203.0.113.9", Port: 443}).OK())
	require.Empty(t, sim.Calls())
	return sim, cluster, balancer
}

func TestClassicOpensTheNodesWhollyToItsGroup(t *testing.T) {
	sim, cluster, balancer := provision(t, "")
	group, _ := sim.Group("k8s-elb-" + name)
	require.Equal(t, []string{group.ID}, balancer.Groups)
	require.Equal(t, "all "+group.ID, sim.Rules(cluster.NodeSecurityGroup)[1].String())
}

func TestNLBHasTheHashedNamesAndRulesByAddress(t *testing.T) {
	sim, cluster, balancer := provision(t, "nlb")
	group, _ := sim.Group(balancer.Groups[0])
	require.Equal(t, "k8s-kubesyst-ingressn-0161c0a5a7", group.Name)
	require.Equal(t, "k8s-kubesyst-ingressn-2d65c893fa", sim.TargetGroups()[0].Name)

	described := map[string]int{}
	for _, rule := range sim.Rules(cluster.NodeSecurityGroup)[1:] {
		described[rule.Description]++
	}
	require.Equal(t, map[string]int{
		"kubernetes.io/rule/nlb/client=" + name: 1, "kubernetes.io/rule/nlb/health=" + name: 3, "kubernetes.io/rule/nlb/mtu": 1,
	}, described)
}
