package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

func TestKubeadmAcceptsTheExamples(t *testing.T) {
	if onRealCluster() {
		t.Skip("needs no cluster")
	}
	assets, err := stack.Assets(suite)
	require.NoError(t, err)
	kubeadm, err := exec.LookPath(filepath.Join(assets, "kubeadm"))
	if err != nil {
		t.Skip("kubeadm comes only with the control plane from conda-forge")
	}
	for _, example := range []string{"init.yaml", "join.yaml"} {
		output, err := exec.Command(kubeadm, "config", "validate", "--config", "../../examples/kubeadm/"+example).CombinedOutput()
		assert.NoError(t, err, "%s: %s", example, output)
	}
}
