package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/lint"
)

// runLint gives the program no way to open a cluster.
func runLint(line, stdin string) (result outcome) {
	root := &cobra.Command{Use: "ccm"}
	cli.Program{Exit: func(code int) { result.code = code }}.AddTo(root)
	var text strings.Builder
	root.SetArgs(strings.Fields("lint " + line))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&text)
	root.SetErr(&text)
	if root.Execute() != nil {
		result.code = 1
	}
	result.text = text.String()
	return result
}

func writeLintConfigs(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	for name, line := range map[string]string{"cloud.conf": "AllowPublic = false", "open.conf": "AllowPublic = true", "typo.conf": "LockedAnnotation = intenral=true"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("[Policy \"tenants\"]\nNamespaces = team-*\n"+line), 0o600))
	}
	t.Chdir(folder)
}

func TestLintExitCodes(t *testing.T) {
	writeLintConfigs(t)
	web := manifest("web", "")
	for _, c := range []struct {
		line, stdin string
		code        int
		says        string
	}{
		{"-", web, 0, "Give them with --cloud-config"},
		{"-f -", web, 0, "0 errors and 0 warnings in 1 file, with 1 Service and 1 load balancer."},
		{"--fail-on-warning -", "kind: ConfigMap", 0, "0 Services"},
		{"--cloud-config cloud.conf -", web, 0, "-:3: warning: default/web: the manifest gives no namespace"},
		{"--cloud-config cloud.conf --fail-on-warning -", web, 1, "[NoNamespace]"},
		{"--cloud-config cloud.conf --fail-on-warning -n default -", web, 0, "can override the cloud-config"},
		{"--cloud-config cloud.conf -n team-red -", web, 1, "-:1: error: team-red/web: the Service violates the tenant policy [Policy \"tenants\"]. AllowPublic"},
		{"--config-overlay cloud.conf -n team-red -", web, 1, "The cloud-config file, which the overlay overrides"},
		{"--cloud-config cloud.conf --config-overlay open.conf -n team-red -", web, 0, "0 errors"},
		{"--config-overlay open.conf --disable-config-overlay -", web, 1, "give only one"},
		{"--cloud-config typo.conf -", web, 1, "did you mean internal?"},
		{"--cloud-config missing.conf -", web, 1, "no such file"},
		{"missing.yaml", "", 1, "missing.yaml: error: no such file or directory [Unreadable]"},
		{"-", manifest(`"a\e[2J\nb"`, ""), 1, "error: default/a [2J b: metadata.name"},
		{"", web, 1, "- for standard input"},
		{"-n Team -", web, 1, "lower-case"},
		{"-o yaml -", web, 1, "text and json"},
	} {
		result := runLint(c.line, c.stdin)
		assert.Equal(t, c.code, result.code, "%s:\n%s", c.line, result.text)
		assert.Contains(t, result.text, c.says, c.line)
		assert.NotContains(t, result.text, "\x1b", c.line)
	}
	assert.NotContains(t, runLint("--cloud-config cloud.conf --disable-config-overlay -", web).text, "ConfigMap")
}

func TestLintAsJSON(t *testing.T) {
	writeLintConfigs(t)
	assert.JSONEq(t, `{"formatVersion": 1, "findings": [], "unchecked": [],
		"summary": {"files": 1, "services": 0, "loadBalancers": 0, "errors": 0, "warnings": 0, "notes": 0}}`, runLint("-o json -", "").text)

	var report lint.Report
	require.NoError(t, json.Unmarshal([]byte(runLint("--cloud-config cloud.conf -n team-red -o json -", manifest("web", "")).text), &report))
	findings, err := json.Marshal(report.Findings)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"file": "-", "line": 1, "severity": "error", "code": "PolicyViolation", "service": "team-red/web",
		"policy": {"section": "tenants", "key": "AllowPublic"},
		"message": "the Service violates the tenant policy [Policy \"tenants\"]. AllowPublic: the load balancer is public, and must be internal. Change the Service, or ask the cluster's administrator to change the tenant policy"}]`, string(findings))
}
