package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

const disableOverlay = "--disable-config-overlay"

func (c *cluster) createOverlay(t *testing.T, setting string) {
	t.Helper()
	overlay := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"cloud.conf": "[Global]\n" + setting}}
	_, err := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(c.ctx, overlay, metav1.CreateOptions{})
	require.NoError(t, err)
}

func TestChartWithTheOverlayDisabled(t *testing.T) {
	c := newCluster(t)
	c.createOverlay(t, "SyncPolicy = invalid, and so fatal if it is read")
	pod := c.install(t, render(t, "disableConfigOverlay=true", "extraArgs={--leader-elect=false}"))

	t.Run("neither the controller nor a command reads it", func(t *testing.T) {
		controller, _ := c.runPod(t, pod, strings.NewReplacer())
		c.addNode(t)
		assert.NotContains(t, controller.Log(), "Forbidden")

		output, err := controller.Command("plan", disableOverlay).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.NotContains(t, string(output), "Forbidden")
	})

	t.Run("RBAC forbids the read, which is a warning without the flag", func(t *testing.T) {
		pod.Containers[0].Args = append(pod.Containers[0].Args, disableOverlay+"=false")
		controller, _ := c.runPod(t, pod, strings.NewReplacer())
		c.addNode(t)
		assert.Regexp(t, `(?m)^W.*ConfigMap kube-system/`+name+`.*Forbidden`, controller.Log())
	})
}

func TestDisablingAnOverlayThatWasInForceOpensNothing(t *testing.T) {
	const restriction = "DefaultSecurityGroups = office-only"
	c := newCluster(t)
	_, err := c.aws.CreateGroup(c.ctx, "office-only", port, officeRange)
	require.NoError(t, err)
	c.createOverlay(t, restriction)
	controller := c.start(t, stack.ControllerOptions{})
	c.addNode(t)
	service := c.expose(t, stack.NewService("web", port, nil))
	c.awaitInSync(t, service, metav1.ConditionTrue)
	controller.Kill()

	newcomer, err := c.CreateService(c.ctx, stack.NewService("newcomer", port, nil))
	require.NoError(t, err)
	both := []*v1.Service{service, newcomer}

	t.Run("Services are held", func(t *testing.T) {
		c.start(t, stack.ControllerOptions{Args: []string{disableOverlay}})
		for _, held := range both {
			_, err := c.AwaitEvent(c.ctx, held, func(event v1.Event) bool { return event.Reason == "ConfigOverlayMissing" })
			require.NoError(t, err)
			assert.Contains(t, c.awaitInSync(t, held, metav1.ConditionFalse), disableOverlay, "the advice covers the flag")
		}
		assert.Len(t, c.local.Sim.Balancers(), 1, "no load balancer is made")
		c.assertAccess(t, service, officeClient)
	})

	t.Run("they follow the file once the tag is removed", func(t *testing.T) {
		c.local.Sim.Untag(stack.BalancerName(service), "aws-ccm/config-overlay")
		c.start(t, stack.ControllerOptions{Args: []string{disableOverlay}, CloudConfig: c.local.CloudConfig(restriction)})
		for _, released := range both {
			c.awaitInSync(t, released, metav1.ConditionTrue)
			c.assertAccess(t, released, officeClient)
		}
	})
}
