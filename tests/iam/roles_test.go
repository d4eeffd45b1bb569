package iam

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// The policies that clusters have before they switch.
var (
	kops133          = awssim.KopsPolicy{Cluster: world.ClusterID, Kubenet: true, Version133: true}.Document()
	kops136          = awssim.KopsPolicy{Cluster: world.ClusterID, Kubenet: true}.Document()
	cloudprovideraws = awssim.CloudProviderAWSPolicy()
)

func parse(t *testing.T, text []byte) awssim.IAMPolicy {
	t.Helper()
	policy, err := awssim.ParsePolicy(text)
	require.NoError(t, err)
	return policy
}

func file(t *testing.T, name string) awssim.IAMPolicy {
	t.Helper()
	text, err := os.ReadFile("../../deploy/iam/" + name)
	require.NoError(t, err)
	return parse(t, text)
}

// built returns a policy in its parts, as it would be attached.
func built(t *testing.T, options iampolicy.Options) (role awssim.Role) {
	t.Helper()
	for _, part := range iampolicy.Build(options).Parts() {
		role = append(role, parse(t, part.JSON()))
	}
	return role
}

// bound returns the whole policy of the world's cluster for some features.
func bound(t *testing.T, features ...*iampolicy.Feature) awssim.Role {
	t.Helper()
	return built(t, iampolicy.Options{Features: features, ClusterID: world.ClusterID})
}

const (
	whole, wholeBound               = "policy.json", "the bound policy"
	onKops133, onKops136            = "kops 1.33 with the additions", "kops 1.36 with the additions"
	onKopsBound, onCloudProviderAWS = "kops 1.33 with the bound additions", "cloud-provider-aws's policy with the additions"
)

// roles returns, by name, every way to give the controller its rights.
func roles(t *testing.T) map[string]awssim.Role {
	t.Helper()
	additions := file(t, "kops-additions.json")
	return map[string]awssim.Role{
		whole:              {file(t, "policy.json")},
		wholeBound:         bound(t, iampolicy.Features...),
		onKops133:          {kops133, additions},
		onKops136:          {kops136, additions},
		onKopsBound:        append(built(t, iampolicy.Options{Features: append(iampolicy.Defaults(true), iampolicy.TargetGroups), Kops: true, ClusterID: world.ClusterID}), kops133),
		onCloudProviderAWS: {cloudprovideraws, additions},
	}
}
