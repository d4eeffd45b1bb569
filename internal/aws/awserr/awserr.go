// Package awserr classifies the errors of AWS calls.
package awserr

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Code returns the AWS error code in err's chain, or "" if AWS gave none.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Is reports whether err has one of the codes.
func Is(err error, codes ...string) bool {
	return slices.Contains(codes, Code(err))
}

// IsNotFound reports whether a resource that the call named does not exist, or is not visible yet.
func IsNotFound(err error) bool {
	return strings.HasSuffix(Code(err), "NotFound")
}

// IsQuota reports whether the call would have passed an account quota.
func IsQuota(err error) bool {
	code := Code(err)
	return strings.HasPrefix(code, "TooMany") && code != "TooManyRequestsException" ||
		strings.HasSuffix(code, "LimitExceeded") && code != "RequestLimitExceeded"
}

// IsRefusal reports whether AWS turned the call down, so that it certainly had no effect.
func IsRefusal(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return answered && response.HTTPStatusCode()/100 == 4
}

// IsThrottling reports whether AWS turned the call down for its rate limits.
func IsThrottling(err error) bool {
	_, known := retry.DefaultThrottleErrorCodes[Code(err)]
	return known || Is(err, "DependencyThrottle")
}

// IsDenied reports whether IAM refused the call.
func IsDenied(err error) bool {
	return Is(err, "UnauthorizedOperation", "AccessDenied", "AccessDeniedException")
}

var refusedAction = regexp.MustCompile(`not authorized to perform:? ([a-z0-9]+:[A-Za-z]+)`)

// DeniedAction returns the IAM action that was refused, such as "ec2:CreateTags".
func DeniedAction(err error) (string, bool) {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok || !IsDenied(err) {
		return "", false
	}
	if action, denied := DeniedAction(operation.Err); denied {
		return action, true // the call's credentials come from another call, which was refused
	}
	if named := refusedAction.FindStringSubmatch(operation.Err.Error()); named != nil {
		return named[1], true // a call that sets tags needs a second action
	}
	service := strings.ToLower(operation.ServiceID)
	if strings.HasPrefix(service, "elastic load balancing") {
		service = "elasticloadbalancing"
	}
	return service + ":" + operation.OperationName, true
}

// Describe words an error without its request ID, so that one fault reads the same each time.
func Describe(err error) string {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	api, answered := errors.AsType[smithy.APIError](err)
	if !ok || !answered {
		return err.Error()
	}
	cause := operation.OperationName + ": " + api.ErrorCode() + ": " + api.ErrorMessage()
	if action, denied := DeniedAction(err); denied {
		cause = "IAM does not allow " + action + "; add it to the controller's IAM policy"
	}
	return strings.Replace(err.Error(), operation.Error(), cause, 1)
}
