package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/lint"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// service has its annotations from line 7 on. After them come spec, type, ports and one port, and then the fields.
func service(annotations []string, fields ...string) string {
	text := "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  namespace: team-red\n  annotations:\n"
	for _, annotation := range annotations {
		text += "    " + spec.Prefix + annotation + "\n"
	}
	text += "spec:\n  type: LoadBalancer\n  ports:\n  - port: 443\n"
	for _, field := range fields {
		text += "  " + field + "\n"
	}
	return text
}

func annotated(annotations ...string) string { return service(annotations) }

func withFields(fields ...string) string { return service(nil, fields...) }

func edited(text string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func configOf(t *testing.T, text string) config.Config {
	t.Helper()
	cfg, err := config.Load(t.Context(), config.Layers{File: write(t, filepath.Join(t.TempDir(), "cloud.conf"), text), DisableOverlay: true}, nil)
	require.NoError(t, err)
	require.NoError(t, spec.CheckPolicies(cfg))
	return cfg
}

// A sample expects its findings as "line severity code", joined by commas, and says in one of their messages.
type sample struct{ name, text, findings, says string }

func check(t *testing.T, cfg config.Config, samples []sample) {
	t.Helper()
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			var findings, messages []string
			for _, f := range lint.Run([]string{"-"}, lint.Options{Config: cfg, Stdin: strings.NewReader(s.text)}).Findings {
				findings, messages = append(findings, fmt.Sprintf("%d %s %s", f.Line, f.Severity, f.Code)), append(messages, f.Message)
			}
			assert.Equal(t, s.findings, strings.Join(findings, ", "), messages)
			assert.Contains(t, strings.Join(messages, "\n"), s.says)
		})
	}
}

func TestEveryFormOfInputIsReadWithItsLines(t *testing.T) {
	const item = `{"metadata": {"name": "web"},` + "\n" + `"spec": {"type": "LoadBalancer", "ports": [{"port": 80}],` + "\n" + `"loadBalancerIP": "10.0.0.1"}}`
	typed := `{"apiVersion": "v1", "kind": "Service", ` + item[1:]
	bad := annotated("type: nbl")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(bad)
	require.NoError(t, err)
	check(t, config.Default(), []sample{
		{"nothing", "", "", ""},
		{"Helm output with no Service", "---\n# Source: a.yaml\n---\nkind: ConfigMap\n---\n", "", ""},
		{"after empty documents", "---\n---\n# a\n--- # b\n\n---\n" + bad, "13 error InvalidService", "nlb"},
		{"BOM and CRLF", "\ufeff---\r\nkind: Pod\r\n---\r\n" + edited(bad, "\n", "\r\n"), "10 error InvalidService", ""},
		{"UTF-16, as PowerShell redirects", wide, "7 error InvalidService", ""},
		{"JSON with tabs", edited(typed, "\n", "\n\t"), "3 error InvalidService", "loadBalancerIP"},
		{"List", `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod"},` + "\n" + typed + "]}", "4 error InvalidService", ""},
		{"ServiceList, whose items have no kind", `{"apiVersion": "v1", "kind": "ServiceList", "items": [` + item + "]}", "3 error InvalidService", ""},
		{"bare list", "[" + typed + "]", "1 error InvalidField", "items of a List"},
		{"JSON objects in a row", `{"kind": "Pod"}` + "\n" + typed, "1 error InvalidSyntax", "---"},
		{"broken document before another", "kind: Pod\n---\na: b\nc: d: e\n---\n" + bad, "4 error InvalidSyntax, 12 error InvalidService", ""},
		{"text after a separator", "kind: Pod\n--- kind: Service\n", "1 error InvalidSyntax", "line of its own"},
		{"forgotten separator", annotated() + "kind: Pod\n", "11 error DuplicateKey", "---"},
		{"template", edited(bad, "web", "{{ .Release.Name }}"), "4 error NotRendered", "helm template"},
		{"words", "just words", "1 error NotAnObject", ""},
		{"binary", "\x00\x01\xff", "1 error InvalidSyntax", ""},
		{"Knative's Service", "apiVersion: serving.knative.dev/v1\nkind: Service\nspec: {template: {}}", "", ""},
	})
}

func TestWhatTheAPIServerWouldRefuse(t *testing.T) {
	plain := annotated()
	check(t, config.Default(), []sample{
		{"unquoted values", annotated("internal: true", "healthcheck-port: 80", "enable-prefix-for-ipv6-source-nat: on"),
			"7 error InvalidField, 8 error InvalidField, 9 error InvalidField", "aws-load-balancer-internal is not a string; put it in quotes"},
		{"duplicate key", annotated("scheme: internal", "scheme: internet-facing"), "8 error DuplicateKey", "line 7"},
		{"misspelt field", withFields("loadBalancerSourceRange:", "- 10.0.0.0/8"), "11 error UnknownField", "spec.loadBalancerSourceRange"},
		{"misspelt field of a port", withFields("  targetport: 80"), "11 error UnknownField", ""},
		{"text for a list", withFields("loadBalancerSourceRanges: 10.0.0.0/8"), "11 error InvalidField", "wrong type"},
		{"quoted port", edited(plain, "443", `"443"`), "9 error InvalidField", "spec.ports.port"},
		{"port out of range", edited(plain, "443", "70000"), "10 error InvalidField", "65535"},
		{"kind in lower case", edited(plain, "kind: Service", "kind: service"), "2 error InvalidField", "must be Service"},
		{"short kind", edited(plain, "kind: Service", "kind: svc"), "2 error InvalidField", "must be Service"},
		{"number for apiVersion", edited(plain, "v1", "1"), "1 error InvalidField", "wrong type"},
		{"no kind", edited(plain, "kind: Service", ""), "1 error InvalidField", "must be Service"},
		{"wrong apiVersion", edited(plain, "v1", "apps/v1"), "1 error InvalidField", "must be v1"},
		{"no apiVersion", edited(plain, "apiVersion: v1\n", ""), "1 error InvalidField", "must be v1"},
		{"misspelt type", edited(plain, "LoadBalancer", "Loadbalancer"), "8 error InvalidField", "must be one of"},
		{"control character in the name", edited(plain, "web", `"w\eb"`), "4 error InvalidField", "metadata.name"},
		{"space in a key", annotated("type : nlb", "sch eme: internal"), "8 error InvalidField", ""},
		{"no port", edited(plain, "  - port: 443\n", ""), "9 error InvalidField", "needs a port"},
		{"unnamed and repeated ports", withFields("- {port: 443, name: b}"), "10 error InvalidField, 11 error InvalidField", "443/TCP"},
		{"protocol in lower case", withFields("  protocol: tcp"), "11 error InvalidField", "TCP"},
		{"family in lower case", withFields("ipFamilies: [ipv6]"), "11 error InvalidField", "IPv6"},
		{"source ranges without the type", edited(withFields("loadBalancerSourceRanges: [10.0.0.0/8]"), "type: LoadBalancer", ""), "11 error InvalidField", "ClusterIP"},
	})
}

func TestWhatTheControllerWouldSay(t *testing.T) {
	const nlb, office = "type: nlb", "loadBalancerSourceRanges: [10.0.0.0/8]"
	check(t, config.Default(), []sample{
		{"no defaults of the API server", service([]string{nlb}, "  name: a", "- {name: b, port: 443, protocol: UDP}", "externalTrafficPolicy: Local"), "", ""},
		{"each problem at its line", annotated("healthcheck-interval: soon", "scheme: inside"), "7 error InvalidService, 8 error InvalidService", "soon"},
		{"misspelt restriction", annotated(nlb, "security-group: office"), "8 error InvalidService", "misspelling"},
		{"misspelt long key", annotated(nlb, `cross-zone-load-balancing-enabledddd: "true"`), "8 warning IgnoredSetting", "nearest"},
		{"UDP on a Classic one", withFields("  name: a", "- {name: b, port: 53, protocol: UDP}"), "12 error InvalidService", "UDP"},
		{"bad range", withFields("loadBalancerSourceRanges:", "- 10.0.0.1"), "11 error InvalidService", "CIDR"},
		{"empty restriction", annotated("security-groups:"), "7 warning EmptyAnnotation", ""},
		{"garbled labels", annotated("target-node-labels: a==b"), "7 warning IgnoredSetting, 7 warning IgnoredSetting", "key=value"},
		{"paused", annotated(`paused: "true"`), "7 note Paused", ""},
		{"sources beside groups", service([]string{"security-groups: office"}, office), "1 warning SourceRangesSkipped", ""},
		{"too many groups", annotated("security-groups: a,b,c,d,e,f"), "1 error QuotaExceeded", "6 security groups"},
		{"too few addresses", annotated(nlb, "subnets: a,b", "eip-allocations: one"), "9 error InvalidSubnets", "for 2 subnets"},
		{"source groups without groups", annotated(nlb, `disable-nlb-sg: "true"`, "source-security-groups: a"), "1 error InvalidService", "by their security group"},
		{"hidden clients", service([]string{nlb, `disable-nlb-sg: "true"`, "target-group-attributes: preserve_client_ip.enabled=false"}, office),
			"1 error InvalidService", "could not be enforced"},
		{"restricted pods behind a new NLB without groups", service([]string{nlb, `disable-nlb-sg: "true"`, "nlb-target-type: ip"}, office),
			"8 error InvalidService", "give the NLB security groups"},
		{"no node ports", withFields("allocateLoadBalancerNodePorts: false"), "10 warning IgnoredSetting, 11 error InvalidService", "set spec.allocateLoadBalancerNodePorts to true"},
		{"both families required", service([]string{nlb, "ip-address-type: dualstack", `enable-prefix-for-ipv6-source-nat: "on"`},
			"  protocol: UDP", "ipFamilyPolicy: RequireDualStack", "externalTrafficPolicy: Local"), "", ""},
		{"annotations on a ClusterIP", edited(annotated(nlb), "type: LoadBalancer", ""), "7 warning NoLoadBalancer", "ClusterIP"},
		{"plain ClusterIP", edited(annotated(), "type: LoadBalancer", ""), "", ""},
		{"another class", service([]string{"type: nbl"}, "loadBalancerClass: example.com/vip"), "12 note OtherController", "example.com/vip"},
		{"misspelt class", withFields("loadBalancerClass: aws-ccm/nbl"), "11 warning OtherController", "did you mean aws-ccm/nlb"},
		{"another controller's type", annotated("type: external"), "7 note OtherController", ""},
		{"given twice", annotated() + "---\n" + annotated(), "15 warning DuplicateService", "-:1"},
	})
	check(t, configOf(t, "[Global]\nDefaultSecurityGroups = office\nRequireDefaultSecurityGroups = true\n"), []sample{
		{"a required group", annotated("security-groups: office"), "", ""},
		{"another group", annotated("security-groups: database"), "1 error InvalidSecurityGroup", "database"},
		{"an ID that may be the required group's", annotated("security-groups: sg-0123456789abcdef0"), "", ""},
		{"a managed group", annotated(`managed-security-group: "true"`), "7 error InvalidSecurityGroup", ""},
	})
}

func TestPolicies(t *testing.T) {
	const section, office = "[Policy \"tenants\"]\nNamespaces = team-*\n", "loadBalancerSourceRanges: [10.0.0.0/8]"
	check(t, configOf(t, section+"AllowPublic = false\nAllowedSourceRanges = 10.0.0.0/8\nAllowedSecurityGroups = office\n"+
		"DefaultAnnotation = internal=true\nLockedAnnotation = sync-policy=strict\n"), []sample{
		{"within the limits by a default", withFields(office), "", ""},
		{"public", service([]string{"type: nlb", `internal: "false"`}, office), "8 error PolicyViolation", `[Policy "tenants"]. AllowPublic`},
		{"no sources", annotated(), "1 error PolicyViolation", "everyone"},
		{"wide sources", withFields("loadBalancerSourceRanges: [8.0.0.0/6]"), "11 error PolicyViolation", "8.0.0.0/6"},
		{"another's group", service([]string{"source-security-groups: office", "extra-security-groups: database"}, office),
			"8 error PolicyViolation, 8 note PolicyUnchecked", "AllowedSecurityGroups"},
		{"a lock", service([]string{"sync-policy: sync"}, office), "7 error PolicyViolation", "locked"},
		{"a prefix list", annotated("security-group-prefix-lists: pl-0123abcd"), "7 note PolicyUnchecked", "pl-0123abcd"},
		{"own target groups", annotated("target-groups: 443=web"), "7 note PolicyUnchecked", "behind the target groups"},
		{"another namespace", edited(annotated(), "team-red", "shop"), "", ""},
		{"no namespace", edited(annotated(), "namespace: team-red", ""), "3 warning NoNamespace", "--namespace"},
	})

	named := func(name string) string { return edited(annotated(), "web", name) + "---\n" }
	check(t, configOf(t, section+"MaxLoadBalancers = 2\n"), []sample{
		{"one too many", named("a") + named("b") + named("c"), "1 note PolicyUnchecked, 23 error PolicyViolation", "may have 2"},
		{"a repeat counts once", named("a") + named("b") + named("b"), "1 note PolicyUnchecked, 26 warning DuplicateService", ""},
		{"each namespace counts alone", named("a") + named("b") + edited(named("c"), "red", "blue"), "1 note PolicyUnchecked, 23 note PolicyUnchecked", ""},
	})
}

func TestFolders(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"a/broken.yaml":            "a: b: c",
		"a/deep/web.YML":           annotated("type: nbl"),
		"chart/templates/web.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n",
		"chart/values.yaml":        "service: {type: LoadBalancer}\nitems: 3",
		"kustomization.yaml":       "resources: [a]",
		"patch.json":               `[{"op": "remove", "path": "/spec"}]`,
		".git/config.yaml":         "a: b: c",
		"text/README.md":           "a: b: c",
	} {
		write(t, filepath.Join(root, name), text)
	}
	t.Chdir(root)
	report := lint.Run([]string{".", "./a/broken.yaml", "missing.yaml", "text"}, lint.Options{Config: config.Default()})
	var findings []string
	for _, f := range report.Findings {
		findings = append(findings, fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Severity, f.Code))
	}
	assert.Equal(t, []string{
		"a/broken.yaml:1 error InvalidSyntax", "a/deep/web.YML:7 error InvalidService", "chart/templates/web.yaml:1 warning NotRendered",
		"kustomization.yaml:0 warning NotRendered", "missing.yaml:0 error Unreadable", "text:0 error Unreadable",
	}, findings)
	assert.Equal(t, lint.Summary{Files: 6, Services: 1, LoadBalancers: 1, Errors: 4, Warnings: 2}, report.Summary)
}

func TestInputPastTheLimitIsRefused(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "huge.yaml"), "")
	require.NoError(t, os.Truncate(path, 64<<20+1))
	findings := lint.Run([]string{path}, lint.Options{Config: config.Default()}).Findings
	assert.Equal(t, []lint.Finding{{File: path, Severity: lint.Error, Code: lint.Unreadable, Message: "the file is larger than 64 MiB; split it"}}, findings)
}

func TestTheExamplesPass(t *testing.T) {
	report := lint.Run([]string{"../../../examples"}, lint.Options{Config: config.Default()})
	assert.Empty(t, report.Findings)
	assert.GreaterOrEqual(t, report.Summary.LoadBalancers, 4)
}
