package sdkcalls

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func program(body string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(`package main
		import ("github.com/aws/aws-sdk-go-v2/service/ec2"; lb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2")
		` + body)}
}

func TestTheProductsCallsAreFoundByInputOrPaginator(t *testing.T) {
	elsewhere := program(`var _ = ec2.DeleteSubnetInput{}`)
	calls, err := Find(fstest.MapFS{
		"cmd/main_test.go": elsewhere, "tests/suite.go": elsewhere,
		"cmd/main.go": program(`type api interface{ DeleteVpc(ctx, *ec2.DeleteVpcInput) }
		func main() {
			client.RunInstances(ctx, &ec2.RunInstancesInput{ImageId: id, DryRun: dry})
			client.CreateTags(ctx, new(ec2.CreateTagsInput))
			lb.NewDescribeRulesPaginator(client, nil)
			stscreds.NewAssumeRoleProvider(client, role)
		}`),
	})
	require.NoError(t, err)
	assert.Equal(t, []Call{
		{"ec2", "RunInstances", []string{"ImageId", "DryRun"}, "cmd/main.go", 5},
		{"ec2", "CreateTags", nil, "cmd/main.go", 6},
		{"elasticloadbalancingv2", "DescribeRules", nil, "cmd/main.go", 7},
		{"sts", "AssumeRole", nil, "cmd/main.go", 8},
	}, calls)
}

func TestCallsThatTheSearchCannotFollowAreRefused(t *testing.T) {
	for body, complaint := range map[string]string{
		`func main() { client.DescribeVpcs(ctx, nil) }`:        "give DescribeVpcs an empty input",
		`func main() { ec2.NewInstanceRunningWaiter(client) }`: "hides its calls",
	} {
		_, err := Find(fstest.MapFS{"internal/a/a.go": program(body)})
		assert.ErrorContains(t, err, complaint)
	}
}
