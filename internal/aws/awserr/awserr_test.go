package awserr_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
)

// reply wraps an AWS error as the SDK and then a caller do.
func reply(service string, status int, code string) error {
	return fmt.Errorf("tagging web: %w", &smithy.OperationError{
		ServiceID: service, OperationName: "AddTags",
		Err: &awshttp.ResponseError{RequestID: "request-1", ResponseError: &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}},
			Err:      &smithy.GenericAPIError{Code: code, Message: "no"},
		}},
	})
}

func TestCodesAreClassified(t *testing.T) {
	type class struct{ notFound, quota, denied bool }
	for code, want := range map[string]class{
		"InvalidGroup.NotFound":              {notFound: true},
		"LoadBalancerNotFound":               {notFound: true},
		"TooManyLoadBalancers":               {quota: true},
		"RulesPerSecurityGroupLimitExceeded": {quota: true},
		"UnauthorizedOperation":              {denied: true},
		"AccessDenied":                       {denied: true},
		"RequestLimitExceeded":               {},
		"TooManyRequestsException":           {},
	} {
		err := reply("EC2", http.StatusBadRequest, code)
		assert.Equal(t, want, class{awserr.IsNotFound(err), awserr.IsQuota(err), awserr.IsDenied(err)}, code)
		assert.True(t, awserr.Is(err, "Other", code))
		assert.False(t, awserr.Is(err, "Other"))
	}
}

func TestTextIsNoCode(t *testing.T) {
	for _, err := range []error{nil, errors.New("InvalidGroup.NotFound")} {
		assert.Empty(t, awserr.Code(err))
		assert.False(t, awserr.IsNotFound(err))
		assert.False(t, awserr.IsRefusal(err))
	}
}

func TestAServerFaultMayHaveHadAnEffect(t *testing.T) {
	assert.True(t, awserr.IsRefusal(reply("EC2", http.StatusBadRequest, "InvalidParameterValue")))
	assert.False(t, awserr.IsRefusal(reply("EC2", http.StatusInternalServerError, "InternalError")))
}

func TestDeniedActionIsSpeltAsInAPolicy(t *testing.T) {
	for service, want := range map[string]string{
		"EC2":                       "ec2:AddTags",
		"Elastic Load Balancing":    "elasticloadbalancing:AddTags",
		"Elastic Load Balancing v2": "elasticloadbalancing:AddTags",
	} {
		action, denied := awserr.DeniedAction(reply(service, http.StatusForbidden, "AccessDenied"))
		assert.True(t, denied)
		assert.Equal(t, want, action)
	}
	_, denied := awserr.DeniedAction(reply("EC2", http.StatusBadRequest, "InvalidGroup.NotFound"))
	assert.False(t, denied)
}

func TestDescribeKeepsTheContextAndDropsTheRequestID(t *testing.T) {
	assert.Equal(t, "tagging web: AddTags: TooManyTags: no", awserr.Describe(reply("EC2", http.StatusBadRequest, "TooManyTags")))
	assert.Equal(t, "tagging web: IAM does not allow ec2:AddTags; add it to the controller's IAM policy",
		awserr.Describe(reply("EC2", http.StatusForbidden, "UnauthorizedOperation")))
	assert.Equal(t, "connection refused", awserr.Describe(errors.New("connection refused")))
}
