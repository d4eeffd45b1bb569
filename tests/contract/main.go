// Command contract tries, on an AWS account, what the controller believes about AWS and no document settles.
// It uses only the AWS SDK. Its tests run the same beliefs against the simulator. See docs/testing.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/config"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "contract:", err)
		os.Exit(1)
	}
}

func run() error {
	s := suite{beliefs: allBeliefs, in: os.Stdin, out: os.Stdout}
	flag.StringVar(&s.accountID, "account", "", "the ID of the AWS account, which the credentials must belong to")
	flag.StringVar(&s.region, "region", "", "the region to work in")
	flag.StringVar(&s.certificate, "certificate", "", "the ARN of a certificate in that region, for the beliefs about TLS")
	clean := flag.Bool("clean", false, "try nothing, and remove what earlier runs left")
	flag.Parse()
	if s.accountID == "" || s.region == "" || flag.NArg() > 0 {
		return errors.New("name the account and the region, as in: make contract ACCOUNT=123456789012 REGION=us-east-1")
	}

	// The first interrupt starts the clean-up, and a second one ends the program.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	signal.Ignore(syscall.SIGPIPE) // an interrupt also ends a tee that the output goes to

	var err error
	if s.sdk, err = config.LoadDefaultConfig(ctx, config.WithRegion(s.region)); err != nil {
		return fmt.Errorf("reading the AWS SDK's environment: %w", err)
	}
	if *clean {
		return s.clean(ctx)
	}
	return s.run(ctx)
}
