package suggest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

func TestNearest(t *testing.T) {
	names := []string{"Zone", "Region", "DefaultSecurityGroups"}
	for _, test := range []struct {
		typed, nearest string
		nearMiss       bool
	}{
		{"ZONE", "Zone", true},
		{"Zoen", "Zone", true},
		{"Zero", "Zone", false},
		{"default_security_groups", "DefaultSecurityGroups", true},
		{"DefualtSecurityGroup", "DefaultSecurityGroups", true},
		{"DefaultSubnetGroups", "DefaultSecurityGroups", false},
	} {
		nearest, nearMiss := suggest.Nearest(test.typed, names)
		assert.Equal(t, test.nearest, nearest, test.typed)
		assert.Equal(t, test.nearMiss, nearMiss, test.typed)
	}

	_, nearMiss := suggest.Nearest("", nil)
	assert.False(t, nearMiss)
}

func TestCompletion(t *testing.T) {
	names := []string{"ssl-cert", "check-healthy-threshold", "check-unhealthy-threshold", "log-bucket-name", "type"}
	for typed, want := range map[string]string{
		"healthy-threshold":   "check-healthy-threshold",
		"Threshold_Unhealthy": "check-unhealthy-threshold",
		"ssl-certificate":     "ssl-cert",
		"cert":                "ssl-cert",
		"check-threshold":     "",
		"name":                "",
		"target-type":         "",
		"":                    "",
	} {
		name, found := suggest.Completion(typed, names)
		assert.Equal(t, want, name, typed)
		assert.Equal(t, want != "", found, typed)
	}
}
