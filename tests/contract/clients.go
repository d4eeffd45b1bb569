package main

import (
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"
)

const (
	// maxLag is how long AWS says that a read may trail a write.
	maxLag = 5 * time.Minute
	// pause is the time between two tries or two looks.
	pause = 10 * time.Second
)

type clients struct {
	ec2     *ec2.Client
	classic *elb.Client
	network *elbv2.Client
}

func newClients(sdk aws.Config) clients {
	return clients{ec2.NewFromConfig(sdk), elb.NewFromConfig(sdk), elbv2.NewFromConfig(sdk)}
}

// newPatientClients returns clients that believe "not found" only once it has outlasted the lag.
func newPatientClients(sdk aws.Config) clients {
	sdk.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = int(maxLag/pause) + 1
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return pause, nil })
			o.RateLimiter = ratelimit.None
			o.Retryables = append(o.Retryables, retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
				return aws.BoolTernary(isNotFound(err) || codeOf(err) == "InvalidSecurityGroup")
			}))
		})
	}
	return newClients(sdk)
}

// codeOf returns AWS's error code, or "" if it gave none.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func isNotFound(err error) bool { return strings.HasSuffix(codeOf(err), "NotFound") }

func isDenied(err error) bool {
	return codeOf(err) == "UnauthorizedOperation" || codeOf(err) == "AccessDenied"
}

// isAnswer reports whether an error is about the request, and not about the caller or the state of AWS.
func isAnswer(err error) bool {
	passing := retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
	return codeOf(err) != "" && !passing && !isDenied(err)
}

func errorOf[Reply any](_ Reply, err error) error { return err }
