package config

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"
)

const tenantsSection = `[Policy "tenants"]
Namespaces = team-*, sandbox
AllowPublic = false
AllowedSourceRanges = 10.0.0.0/8, 198.51.100.0/24
AllowedSecurityGroups = office, vpn
MaxLoadBalancers = 5
DefaultAnnotation = internal=true
DefaultAnnotation = additional-resource-tags=team=red,tier=web
LockedAnnotation = sync-policy=strict
`

func TestAPolicyReadsTheSameHoweverItIsWritten(t *testing.T) {
	want := []Policy{{
		Name: "tenants", Namespaces: []string{"team-*", "sandbox"}, AllowNodePortsOutsideRange: true,
		AllowedSourceRanges:   []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("198.51.100.0/24")},
		AllowedSecurityGroups: []string{"office", "vpn"}, MaxLoadBalancers: ptr.To(5),
		Defaults: []PolicyAnnotation{{Key: "internal", Value: "true"}, {Key: "additional-resource-tags", Value: "team=red,tier=web"}},
		Locks:    []PolicyAnnotation{{Key: "sync-policy", Value: "strict"}},
	}}
	for name, edit := range map[string]*strings.Replacer{
		"cleanly":             strings.NewReplacer(),
		"on Windows":          strings.NewReplacer("\n", "\r\n", "[", "\ufeff["),
		"with comments":       strings.NewReplacer("\n", " # why\n"),
		"in another case":     strings.NewReplacer("Policy", "policy", "AllowPublic = false", "allowpublic = FALSE"),
		"with spaces":         strings.NewReplacer("internal=true", "internal = true", "team-*, sandbox", "team-* sandbox"),
		"with quotes":         strings.NewReplacer("sync-policy=strict", `"sync-policy=strict"`),
		"with a repeated key": strings.NewReplacer("/8, ", "/8\nAllowedSourceRanges = "),
		"over several lines":  strings.NewReplacer("/8, ", "/8,\n  "),
	} {
		assert.Equal(t, want, mustParse(t, edit.Replace(tenantsSection)).meaning().Policies, name)
	}
}

func TestAMistakeInAPolicyIsReportedWithItsLine(t *testing.T) {
	for line, cause := range map[string]string{
		"AllowPubic = false":                   "did you mean AllowPublic?",
		"Colour = red":                         "unknown key Colour",
		"AllowPublic = never":                  "not one of true, false",
		"AllowedSourceRanges =":                "to do without it, remove the line",
		"AllowedSourceRanges = 10.0.0.1":       "not a range such as",
		"AllowedSourceRanges = 10.1.2.3/3":     "is not the start of its range",
		"AllowedSecurityGroups = none, office": "none cannot be combined with a security group; give one or the other",
		"MaxLoadBalancers = -1":                "MaxLoadBalancers",
		"MaxLoadBalancers = five":              "MaxLoadBalancers",
		"Namespaces = Team-Red":                "matches no namespace",
		"Namespaces = team-*; sandbox":         `the semicolon makes "sandbox" a comment`,
		"LockedAnnotation = internal":          "is not name=value",
		"AllowNodePortsOutsideRange = true":    "it is set at cloud.conf, line 3 already",
		`[Policy "tenants"]`:                   "give this one another name",
		`[Policy "other"]`:                     "lacks Namespaces",
		"[Policy]":                             "needs a name",
		`[Polcy "other"]`:                      "did you mean [Policy]?",
	} {
		_, err := Parse("cloud.conf", []byte("[Policy \"tenants\"]\nNamespaces = *\nAllowNodePortsOutsideRange = false\n"+line+"\n"))
		assert.ErrorContains(t, err, cause, line)
		assert.ErrorContains(t, err, "cloud.conf, line 4: ", line)
	}
}

func TestALimitOutsideAPolicyIsAMistake(t *testing.T) {
	_, err := Parse("cloud.conf", []byte("[Global]\nAllowPublic = false\n"))
	require.ErrorContains(t, err, "line 2: AllowPublic has no effect in this section")
}

func TestPoliciesFor(t *testing.T) {
	c := mustParse(t, tenantsSection+"[Policy \"all\"]\nNamespaces = *\n")
	for namespace, want := range map[string][]string{"team-red": {"tenants", "all"}, "sandbox": {"tenants", "all"}, "sandbox-2": {"all"}, "my-team-red": {"all"}} {
		var names []string
		for _, policy := range c.PoliciesFor(namespace) {
			names = append(names, policy.Name)
		}
		assert.Equal(t, want, names, namespace)
	}
}

func TestTheOverlayChangesSingleKeysOfAPolicy(t *testing.T) {
	c, err := Load(t.Context(), Layers{File: writeFile(t, tenantsSection)}, withOverlay(OverlayKey, "[Policy \"tenants\"]\nAllowedSecurityGroups = none"))
	require.NoError(t, err)
	want := mustParse(t, tenantsSection).meaning().Policies
	want[0].AllowedSecurityGroups = []string{}
	require.Equal(t, want, c.meaning().Policies)
}
