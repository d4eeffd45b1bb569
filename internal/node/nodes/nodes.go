// Package nodes tells the node controllers about each Node's machine: its addresses, labels and state.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	cloudprovider "k8s.io/cloud-provider"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/instances"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

// Reasons of the Warnings on a Node.
const (
	reasonNotFound      = "InstanceNotFound"
	reasonTerminated    = "InstanceTerminated"
	reasonAddressHidden = "NodeAddressHidden"
	reasonLookupDenied  = "InstanceLookupDenied"
	reasonLabelsDelayed = "TopologyLabelsDelayed"
)

const (
	// initAge is the oldest listing that initialises a Node. A provider ID is for ever, so the
	// listing must be too young for an address to have passed to a new instance that has booted.
	initAge = 30 * time.Second
	// statusAge lets one listing serve a whole status pass, and no two passes.
	statusAge = 3 * time.Minute
)

// EC2 is the part of the EC2 API that this package uses beside the shared view.
type EC2 interface {
	DescribeAvailabilityZones(context.Context, *ec2.DescribeAvailabilityZonesInput, ...func(*ec2.Options)) (*ec2.DescribeAvailabilityZonesOutput, error)
	ec2.DescribeInstanceTopologyAPIClient
	ec2.DescribeNetworkInterfacesAPIClient
}

// Dependencies are what Nodes needs. All are required.
type Dependencies struct {
	Config    config.Config
	Cluster   cluster.Identity
	EC2       EC2
	Instances *instances.View
	Kube      kubernetes.Interface // patches in the labels that were not to be had at initialisation
	Events    record.EventRecorder
}

// Nodes implements cloudprovider.InstancesV2.
type Nodes struct {
	cluster  cluster.Identity
	families []v1.IPFamily
	view     *instances.View
	pods     *instances.Pods
	labeller *labeller
	events   record.EventRecorder
}

var _ cloudprovider.InstancesV2 = (*Nodes)(nil)

// New returns a Nodes. It makes no call.
func New(deps Dependencies) *Nodes {
	return &Nodes{
		cluster:  deps.Cluster,
		families: deps.Config.NodeIPFamilies,
		view:     deps.Instances,
		pods:     instances.NewPods(deps.EC2, deps.Cluster.VPC),
		labeller: newLabeller(deps),
		events:   deps.Events,
	}
}

// InstanceMetadata describes a Node's machine, both to initialise the Node and to keep its addresses current.
func (n *Nodes) InstanceMetadata(ctx context.Context, node *v1.Node) (*cloudprovider.InstanceMetadata, error) {
	describe := n.describeInstance
	switch n.referenceOf(node).Kind {
	case instances.KindForeign:
		return n.describeForeign(node), nil
	case instances.KindFargate:
		describe = n.describePod
	case instances.KindEC2:
	}

	metadata, err := describe(ctx, node)
	switch {
	case errors.Is(err, instances.ErrNotFound):
		advice := n.advice(node)
		n.events.Event(node, v1.EventTypeWarning, reasonNotFound, advice)
		return nil, fmt.Errorf("%w: %s", cloudprovider.InstanceNotFound, advice)
	case awserr.IsDenied(err) && initialising(node):
		n.events.Event(node, v1.EventTypeWarning, reasonLookupDenied, "The Node cannot be initialised: "+awserr.Describe(err))
	}
	return metadata, err
}

// describeForeign returns the metadata that makes the framework leave a Node alone.
func (n *Nodes) describeForeign(node *v1.Node) *cloudprovider.InstanceMetadata {
	if !initialising(node) {
		return &cloudprovider.InstanceMetadata{} // the status pass would crash on nil
	}
	if strings.HasPrefix(node.Spec.ProviderID, "aws:") { // so no other provider is likely to initialise it
		n.events.Event(node, v1.EventTypeWarning, reasonNotFound, n.advice(node))
	}
	return nil
}

func (n *Nodes) describeInstance(ctx context.Context, node *v1.Node) (*cloudprovider.InstanceMetadata, error) {
	maxAge := statusAge
	if initialising(node) {
		maxAge = initAge
	}
	instance, err := n.view.ForNode(ctx, node, n.view.Within(maxAge))
	if err != nil {
		return nil, err
	}
	if instance.Terminated {
		n.reportTerminated(node, instance.ID)
		return nil, fmt.Errorf("%w: %s is terminated", cloudprovider.InstanceNotFound, instance.ID)
	}
	n.reportHiddenFamilies(node, slices.Concat(instance.PrivateIPs, instance.IPv6s))
	metadata := &cloudprovider.InstanceMetadata{
		ProviderID:    providerID(node, instance.Zone, instance.ID),
		InstanceType:  instance.Type,
		NodeAddresses: instanceAddresses(instance, n.families),
		Zone:          instance.Zone,
		Region:        n.cluster.Region,
	}
	metadata.AdditionalLabels = n.labeller.labels(ctx, node, instance)
	return metadata, nil
}

func (n *Nodes) describePod(ctx context.Context, node *v1.Node) (*cloudprovider.InstanceMetadata, error) {
	address := instances.ReferenceOf(node).IP
	if !address.IsValid() {
		return nil, instances.ErrNotFound
	}
	find, maxAge := n.pods.Find, statusAge
	if initialising(node) {
		find, maxAge = n.pods.FindNew, initAge
	}
	pod, err := find(ctx, address, maxAge)
	if err != nil {
		return nil, err
	}
	n.reportHiddenFamilies(node, []netip.Addr{pod.IPv4, pod.IPv6})
	return &cloudprovider.InstanceMetadata{
		ProviderID:       providerID(node, pod.Zone, "fargate-"+address.String()),
		NodeAddresses:    podAddresses(pod, n.families),
		Zone:             pod.Zone,
		Region:           n.cluster.Region,
		AdditionalLabels: n.labeller.labels(ctx, node, &instances.Instance{Zone: pod.Zone}),
	}, nil
}

// advice says why a Node matches nothing, and what to do about it.
func (n *Nodes) advice(node *v1.Node) string {
	const rename = "Name the Node after its instance ID or private DNS name, " +
		"or start the kubelet with --provider-id=aws:///<zone>/<instance ID>."
	const register = "delete the Node and start the kubelet with --provider-id=aws:///<zone>/<instance ID>."
	switch ref := instances.ReferenceOf(node); {
	case instances.Outside(n.cluster.Region, node):
		return fmt.Sprintf("The provider ID %s is outside %s, the region of this controller. If that is a mistake, %s",
			node.Spec.ProviderID, n.cluster.Region, register)
	case ref.Kind == instances.KindForeign:
		return fmt.Sprintf("The provider ID %s names no instance. To fix this, %s", node.Spec.ProviderID, register)
	case ref.Kind == instances.KindFargate && ref.IP.IsValid():
		return fmt.Sprintf("No attached network interface in %s has the address %s of this Fargate Node. "+
			"Check that its pod still runs, and that the controller uses the right VPC.", n.cluster.VPC, ref.IP)
	case ref.Kind == instances.KindFargate:
		return "The name of this Fargate Node holds no address. It should look like fargate-ip-10-0-1-5."
	case ref.ID != "":
		return fmt.Sprintf("EC2 shows no instance %s in %s. A new one can take a few minutes to appear. "+
			"Otherwise check the Node's provider ID, and the controller's account and region.", ref.ID, n.cluster.Region)
	case ref.IP.IsValid():
		return fmt.Sprintf("No instance of this cluster has the primary address %s. If the instance exists, tag it %s%s. %s",
			ref.IP, cluster.TagPrefix, n.cluster.ID, rename)
	}
	return "The Node has no provider ID, and its name is neither like ip-10-0-1-5 nor an instance ID. " + rename
}

func providerID(node *v1.Node, zone, id string) string {
	if node.Spec.ProviderID != "" {
		return node.Spec.ProviderID
	}
	return "aws:///" + zone + "/" + id
}

func initialising(node *v1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool {
		return taint.Key == cloudproviderapi.TaintExternalCloudProvider
	})
}
