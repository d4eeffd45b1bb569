package config

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Helm refuses a key that the chart's schema lacks.
func TestChartAcceptsEveryKey(t *testing.T) {
	type schema struct {
		Properties map[string]schema
		Items      *schema
	}
	text, err := os.ReadFile("../../deploy/chart/values.schema.json")
	require.NoError(t, err)
	var chart schema
	require.NoError(t, json.Unmarshal(text, &chart))

	assert.ElementsMatch(t, globalNames, slices.Collect(maps.Keys(chart.Properties["cloudConfig"].Properties)))
	for _, k := range policyKeys {
		assert.Contains(t, chart.Properties["policies"].Items.Properties, k.name)
	}
}
