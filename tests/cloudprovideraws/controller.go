// Package cloudprovideraws leaves in the AWS simulator what kubernetes/cloud-provider-aws v1.37 makes for a Service.
// It is the starting point of adoption tests and the end of rollback tests, and shares no code with the controller.
//
//	old := cloudprovideraws.Controller{T: t, Sim: sim, Cluster: cluster}
//	old.Provision(service)
//
// In a world that has not been started:
//
//	w.Create("web", world.NLB)
//	w.Edit("web", old.Provision)
//	w.Edit("web", world.Ports(80), old.Reconcile)
//
// It acts as the operator, so its calls are not logged and meet no faults. It reads annotations as that project does,
// mistakes included. The layout comes from reading that project's source, not from running it.
package cloudprovideraws

import (
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

const finalizer = "service.kubernetes.io/load-balancer-cleanup"

// A Controller is kubernetes/cloud-provider-aws in one cluster. T, Sim and Cluster are required.
type Controller struct {
	T       require.TestingT
	Sim     *awssim.Sim
	Cluster *awssim.Cluster

	// ClusterName is --cluster-name. The default is the cluster's ID, as under kops.
	ClusterName string
	// ElbSecurityGroup and DisableSecurityGroupIngress are the cloud-config keys.
	ElbSecurityGroup            string
	DisableSecurityGroupIngress bool
	// ManagedNLBGroups is NLBSecurityGroupMode = Managed.
	ManagedNLBGroups bool
	// SharedProbe is ClusterServiceLoadBalancerHealthProbeMode = Shared, on the default port and path.
	SharedProbe bool
}

// Provision makes the load balancer of a new Service, which must have its UID and node ports, and sets its status and
// finalizer. The targets are the cluster's running instances, but for the control plane.
func (c Controller) Provision(object *v1.Service) {
	s := service{object, c.T}
	provision := c.classic
	if s.text("type") == "nlb" {
		provision = c.network
	}
	object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: provision(s)}}
	object.Finalizers = append(object.Finalizers, finalizer)
}

func (c Controller) workers() []awssim.Instance {
	return slices.DeleteFunc(c.Sim.Instances(), func(i awssim.Instance) bool {
		return i.ID == c.Cluster.ControlPlane.ID || i.State != awssim.Running || !c.clusterTagged(i.Tags)
	})
}

func (c Controller) clusterTagged(tags awssim.Tags) bool {
	_, tagged := tags["kubernetes.io/cluster/"+c.Cluster.ID]
	return tagged || tags["KubernetesCluster"] == c.Cluster.ID
}

// subnets returns those that the Service names by ID, or else what discovery finds in a new cluster.
func (c Controller) subnets(s service) []string {
	switch {
	case s.text("subnets") != "":
		return slices.Sorted(slices.Values(s.list("subnets")))
	case s.internal():
		return c.Cluster.PrivateSubnets
	default:
		return c.Cluster.PublicSubnets
	}
}

func (c Controller) groupTags(s service) awssim.Tags {
	tags := s.pairs("additional-resource-tags")
	maps.Copy(tags, c.Cluster.Tags())
	return tags
}

func (c Controller) balancerTags(s service) awssim.Tags {
	tags := c.groupTags(s)
	tags["kubernetes.io/service-name"] = s.Namespace + "/" + s.Name
	return tags
}

var notAlphanumeric = regexp.MustCompile("[^a-zA-Z0-9]")

func hashedName(s service, digest hash.Hash, parts ...string) string {
	digest.Write([]byte(strings.Join(parts, "")))
	return fmt.Sprintf("k8s-%.8s-%.8s-%.10s",
		notAlphanumeric.ReplaceAllString(s.Namespace, ""), notAlphanumeric.ReplaceAllString(s.Name, ""), hex.EncodeToString(digest.Sum(nil)))
}
