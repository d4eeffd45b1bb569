package iam

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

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
