package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

func TestChartAllowsTheFrameworksFlags(t *testing.T) {
	const (
		ownAccounts = "--use-service-account-credentials=true"
		migration   = "--enable-leader-migration=true"
	)
	for _, flags := range [][]string{{ownAccounts}, {migration}, {ownAccounts, migration}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			c := newCluster(t)
			pod := c.install(t, render(t, "clusterCIDR=100.96.0.0/11",
				"extraArgs={--node-monitor-period=200ms,--route-reconciliation-period=200ms,"+strings.Join(flags, ",")+"}"))
			controller, _ := c.runPod(t, pod, strings.NewReplacer())

			// Each of the framework's four controllers does its work.
			worker := c.addNode(t)
			c.awaitRoute(t, worker.ID, "100.96.1.0/24")
			service := c.expose(t, stack.NewService("web", port, nil, officeRange))
			c.assertAccess(t, service, officeClient)
			c.remove(t, service)
			c.terminate(t, worker, worker.ID)

			assertNothingForbidden(t, controller)
		})
	}
}

// awaitRoute gives a Node a pod range, and waits until the route controller reports that it is routed.
func (c *cluster) awaitRoute(t *testing.T, node, podRange string) {
	t.Helper()
	nodes := c.Client.CoreV1().Nodes()
	_, err := nodes.Patch(c.ctx, node, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"podCIDR":%q}}`, podRange), metav1.PatchOptions{})
	require.NoError(t, err)
	c.eventually(t, func() error {
		current, err := nodes.Get(c.ctx, node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, condition := range current.Status.Conditions {
			if condition.Type == v1.NodeNetworkUnavailable && condition.Status == v1.ConditionFalse {
				return nil
			}
		}
		return fmt.Errorf("the Node has no route; its conditions are %v", current.Status.Conditions)
	})
}

func TestChartWithoutKubeProxy(t *testing.T) {
	c := newCluster(t)
	apiServer, err := url.Parse(c.local.Kubernetes.Config.Host)
	require.NoError(t, err)
	pod := c.install(t, render(t, "apiServerHost="+apiServer.Hostname(), "apiServerPort="+apiServer.Port()))

	// Without kube-proxy, the address that the kubelet gives every container does not lead to the API server.
	deadEnd := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(deadEnd.Close)
	clusterIP, err := url.Parse(deadEnd.URL)
	require.NoError(t, err)
	fromKubelet := []string{"KUBERNETES_SERVICE_HOST=" + clusterIP.Hostname(), "KUBERNETES_SERVICE_PORT=" + clusterIP.Port()}

	t.Run("the default address stops the start", func(t *testing.T) {
		controller := c.startInPod(t, pod, fromKubelet)
		c.eventually(t, func() error { return hasExited(controller) })
		assert.Contains(t, controller.Log(), clusterIP.Host)
	})

	t.Run("apiServerHost gets around it", func(t *testing.T) {
		controller := c.startInPod(t, pod, append(fromKubelet, environmentOf(pod)...))
		c.addNode(t)
		c.expose(t, stack.NewService("web", port, nil))
		assert.NotContains(t, controller.Log(), clusterIP.Host)
		assertNothingForbidden(t, controller)
	})
}

// startInPod gives the controller no kubeconfig, so that it finds the API server through its environment.
func (c *cluster) startInPod(t *testing.T, spec v1.PodSpec, environment []string) *stack.Controller {
	t.Helper()
	pod, err := c.local.Kubernetes.NewPod(c.ctx, metav1.NamespaceSystem, spec.ServiceAccountName)
	if errors.Is(err, stack.ErrNoPods) {
		t.Skip(err)
	}
	require.NoError(t, err)
	pod.Env = environment

	options, _ := c.optionsOf(t, spec, strings.NewReplacer())
	options.Pod = pod
	return c.start(t, options)
}
