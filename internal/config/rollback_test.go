package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrepareRollbackInTheOverlay(t *testing.T) {
	for rest, want := range map[string]struct {
		state OverlayState
		lost  []string
	}{
		"":                                       {OverlayEmpty, nil},
		"ResyncPeriod = 1m":                      {OverlayInForce, nil},
		"ElbSecurityGroup = sg-1\nVPC = vpc-0a1": {OverlayInForce, []string{"VPC", "ElbSecurityGroup"}},
		"[ServiceOverride \"1\"]\nService = EC2\nRegion = us-east-1\nURL = http://127.0.0.1:1\nSigningRegion = us-east-1": {OverlayInForce, []string{"ServiceOverride"}},
	} {
		file := Layers{File: writeFile(t, "[Global]\nNLBSecurityGroupMode = Managed\n")}
		c, err := Load(t.Context(), file, withOverlay(OverlayKey, "[Global]\nPrepareRollback = true\n"+rest))
		require.NoError(t, err)
		assert.True(t, c.PrepareRollback)
		assert.Equal(t, want.state, c.Overlay, rest)
		assert.Equal(t, want.lost, c.LostWithOverlay, rest)
	}
	assert.Subset(t, globalNames, inheritedKeys)
}
