package awsclient

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdkconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/version"
)

const (
	product     = "aws-cloud-controller-manager"
	httpTimeout = 30 * time.Second

	// idleConnections lets every worker keep its connection; the SDK's default of 10 would cost most calls a TLS handshake.
	idleConnections = 128
)

// LoadConfig reads the SDK's environment and applies the cloud-config to it. It makes no call.
// An empty region leaves the environment's, if there is one.
func LoadConfig(ctx context.Context, settings config.Config, region string) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTimeout(httpTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.MaxIdleConns = idleConnections, 2*idleConnections
	})
	metadata, _ := overrideFor(config.ServiceMetadata, region, settings.ServiceOverrides)
	base, err := sdkconfig.LoadDefaultConfig(ctx,
		sdkconfig.WithRegion(region),
		sdkconfig.WithHTTPClient(client),
		sdkconfig.WithLogger(logging.LoggerFunc(logRemark)),
		sdkconfig.WithEC2IMDSEndpoint(metadata.URL),
		sdkconfig.WithAPIOptions([]func(*middleware.Stack) error{awsmiddleware.AddUserAgentKeyValue(product, version.String())}),
	)
	if err != nil {
		return aws.Config{}, fmt.Errorf("reading the AWS SDK's environment: %w", err)
	}
	if settings.RoleARN != "" {
		if base.Credentials, err = assumeRole(base, settings); err != nil {
			return aws.Config{}, err
		}
	}
	return base, nil
}

// assumeRole names the source in its STS requests, so that the role's trust policy can guard against a confused deputy.
func assumeRole(base aws.Config, settings config.Config) (aws.CredentialsProvider, error) {
	role, err := arn.Parse(settings.RoleARN)
	if err != nil {
		return nil, fmt.Errorf("reading RoleARN: %w", err)
	}
	options := []func(*sts.Options){sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-amz-source-account", role.AccountID))}
	if settings.SourceARN != "" {
		options = append(options, sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-amz-source-arn", settings.SourceARN)))
	}
	if o, ok := overrideFor(config.ServiceSTS, base.Region, settings.ServiceOverrides); ok {
		options = append(options, func(c *sts.Options) { c.BaseEndpoint = &o.URL },
			sts.WithSigV4SigningRegion(o.SigningRegion), sts.WithSigV4SigningName(o.SigningName))
	}
	provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base, options...), settings.RoleARN)
	// Renewing early keeps a call from being signed just before its credentials expire.
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }), nil
}

// logRemark takes what the SDK would print to standard error, such as that a connection cannot be reused.
// No call has failed by it, so it belongs in the controller's verbose log and not amid a command's report.
func logRemark(_ logging.Classification, format string, args ...any) {
	klog.V(2).InfoS("The AWS SDK remarks", "message", fmt.Sprintf(format, args...))
}
