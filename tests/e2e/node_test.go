package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

func TestNodeLife(t *testing.T) {
	c := newCluster(t)
	c.start(t, stack.ControllerOptions{Args: []string{"--node-monitor-period=200ms"}})

	instance := c.local.Cluster.AddNode()
	hostName, _, _ := strings.Cut(instance.PrivateDNS, ".")
	require.NoError(t, c.RegisterNode(c.ctx, hostName))
	node, err := c.AwaitNode(c.ctx, hostName)
	require.NoError(t, err)
	assert.Equal(t, "aws:///"+instance.Zone+"/"+instance.ID, node.Spec.ProviderID)
	assert.Equal(t, v1.NodeAddress{Type: v1.NodeInternalIP, Address: instance.PrivateIP}, node.Status.Addresses[0])
	assert.Subset(t, node.Labels, map[string]string{
		v1.LabelTopologyRegion:     awssim.Region,
		v1.LabelTopologyZone:       instance.Zone,
		v1.LabelInstanceTypeStable: instance.Type,
	})

	c.terminate(t, instance, hostName)
}

// terminate ends an instance, and returns once the controller has deleted its Node.
func (c *cluster) terminate(t *testing.T, instance awssim.Instance, node string) {
	t.Helper()
	c.local.Sim.Terminate(instance.ID)
	_, err := c.Client.CoreV1().Nodes().Patch(c.ctx, node, types.StrategicMergePatchType,
		[]byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	c.eventually(t, func() error {
		if _, err := c.Client.CoreV1().Nodes().Get(c.ctx, node, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the terminated instance's Node is still there"), err)
		}
		return nil
	})
}
