package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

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

func TestTheKopsExampleAddsThePermissionsThatKopsLacks(t *testing.T) {
	var example struct {
		Spec struct{ AdditionalPolicies map[string]string }
	}
	var policy struct{ Statement json.RawMessage }
	for path, into := range map[string]any{"examples/kops/cluster.yaml": &example, "deploy/iam/kops-additions.json": &policy} {
		text, err := os.ReadFile("../../" + path)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(text, into))
	}
	assert.Len(t, example.Spec.AdditionalPolicies, 1, "kops takes master and control-plane for one key, and keeps either")
	assert.JSONEq(t, string(policy.Statement), example.Spec.AdditionalPolicies["master"], "run 'make generate'")
}
