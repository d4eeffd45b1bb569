package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// apiServer answers with its ConfigMap or its error.
type apiServer struct {
	v1.ConfigMap
	err error
}

func (s *apiServer) Get(context.Context, string, metav1.GetOptions) (*v1.ConfigMap, error) {
	return &s.ConfigMap, s.err
}

func withOverlay(key, text string) *apiServer {
	return &apiServer{ConfigMap: v1.ConfigMap{Data: map[string]string{key: text}}}
}

func withoutOverlay() *apiServer {
	return &apiServer{err: apierrors.NewNotFound(v1.Resource("configmaps"), OverlayName)}
}

func forbiddingOverlay() *apiServer {
	return &apiServer{err: apierrors.NewForbidden(v1.Resource("configmaps"), OverlayName, errors.New("no role"))}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cloud.conf")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheOverlayWinsKeyByKey(t *testing.T) {
	path := writeFile(t, "[Global]\nVPC = vpc-1\nSyncPolicy = strict\nContinuousSync = no\nDefaultSecurityGroups = a, b\nNodeIPFamilies = ipv6")
	c, err := Load(t.Context(), Layers{File: path}, withOverlay(OverlayKey, "[Global]\nSyncPolicy = upsert-only\nContinuousSync =\nDefaultSecurityGroups = c\nDefaultSecurityGroups = d"))
	require.NoError(t, err)
	assert.Equal(t, "vpc-1", c.VPC)
	assert.Equal(t, UpsertOnly, c.SyncPolicy)
	assert.True(t, c.ContinuousSync)
	assert.Equal(t, []string{"c", "d"}, c.DefaultSecurityGroups)
	assert.Equal(t, []v1.IPFamily{v1.IPv6Protocol}, c.NodeIPFamilies)
}

func TestKeysAreCheckedAgainstEachOtherAfterBothLayers(t *testing.T) {
	path := writeFile(t, "[Global]\nRequireDefaultSecurityGroups = true")
	_, err := Load(t.Context(), Layers{File: path}, withOverlay(OverlayKey, "[Global]\nDefaultSecurityGroups = office"))
	require.NoError(t, err)
	_, err = Load(t.Context(), Layers{File: path}, withoutOverlay())
	assert.ErrorContains(t, err, path+", line 2: RequireDefaultSecurityGroups is on")
}

func TestOverlayState(t *testing.T) {
	binary := v1.ConfigMap{BinaryData: map[string][]byte{OverlayKey: []byte(savedForms(t)["UTF-16 LE"])}}
	for name, test := range map[string]struct {
		server *apiServer
		want   OverlayState
	}{
		"not found":     {withoutOverlay(), OverlayAbsent},
		"forbidden":     {forbiddingOverlay(), OverlayAbsent},
		"no data":       {&apiServer{}, OverlayEmpty},
		"only comments": {withOverlay(OverlayKey, "[Global]\n# SyncPolicy = strict"), OverlayEmpty},
		"one key":       {withOverlay(OverlayKey, "[Global]\nSyncPolicy = sync"), OverlayInForce},
		"binary data":   {&apiServer{ConfigMap: binary}, OverlayInForce},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := Load(t.Context(), Layers{}, test.server)
			require.NoError(t, err)
			assert.Equal(t, test.want, c.Overlay)
		})
	}
}

func TestAForbiddenOverlayIsReportedAndAMissingOneIsNot(t *testing.T) {
	c, err := Load(t.Context(), Layers{}, forbiddingOverlay())
	require.NoError(t, err)
	require.Len(t, c.Ignored, 1)
	assert.Regexp(t, "^"+overlayTitle+": .*Forbidden.*allow get.*--disable-config-overlay", c.Ignored[0])

	c, err = Load(t.Context(), Layers{}, withoutOverlay())
	require.NoError(t, err)
	assert.Empty(t, c.Ignored)
}

func TestADisabledOverlayCountsAsAbsentWhateverItHolds(t *testing.T) {
	layers := Layers{File: writeFile(t, "[Global]\nSyncPolicy = upsert-only"), DisableOverlay: true}
	for name, server := range map[string]*apiServer{
		"a setting":  withOverlay(OverlayKey, "[Global]\nSyncPolicy = strict"),
		"a mistake":  withOverlay(OverlayKey, "[Global]\nRegio = x"),
		"no data":    {},
		"forbidden":  forbiddingOverlay(),
		"unanswered": {err: errors.New("timed out")},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := Load(t.Context(), layers, server)
			require.NoError(t, err)
			assert.Equal(t, UpsertOnly, c.SyncPolicy)
			assert.Equal(t, OverlayAbsent, c.Overlay)
			assert.Empty(t, c.Ignored)
		})
	}
}

func TestWhatStopsTheStart(t *testing.T) {
	huge := writeFile(t, "")
	require.NoError(t, os.Truncate(huge, 64<<20))
	for cause, test := range map[string]struct {
		path   string
		server *apiServer
	}{
		"no such file":      {filepath.Join(t.TempDir(), "missing"), withoutOverlay()},
		"is a directory":    {t.TempDir(), withoutOverlay()},
		"larger than 1 MiB": {huge, withoutOverlay()},
		"may override the cloud-config: timed out":   {"", &apiServer{err: errors.New("timed out")}},
		"has no key cloud.conf, only cloud.config":   {"", withOverlay("cloud.config", "[Global]")},
		overlayTitle + ", line 2: unknown key Regio": {"", withOverlay(OverlayKey, "[Global]\nRegio = x")},
	} {
		_, err := Load(t.Context(), Layers{File: test.path}, test.server)
		assert.ErrorContains(t, err, cause)
	}
}
