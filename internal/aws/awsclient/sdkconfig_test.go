package awsclient_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/smithy-go/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awsclient"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

func TestTheSDKPrintsNothingAmidAReport(t *testing.T) {
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_PROFILE", "")
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	original := os.Stderr
	os.Stderr = stderr
	t.Cleanup(func() {
		os.Stderr = original
		assert.NoError(t, stderr.Close())
	})

	sdk, err := awsclient.LoadConfig(t.Context(), config.Config{}, awssim.Region)
	require.NoError(t, err)
	sdk.Logger.Logf(logging.Warn, "failed to discard remaining HTTP response body")

	printed, err := os.ReadFile(stderr.Name())
	require.NoError(t, err)
	assert.Empty(t, string(printed))
}
