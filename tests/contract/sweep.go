package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// anyRun stands for the ID of every run.
	anyRun = ""
	// sweepTime allows for a deleted balancer's interfaces, which hold its groups and its subnet.
	sweepTime = time.Hour
)

// A sweeper removes what a run made. It goes by tags alone, so it also finds what a lost reply or a killed run left.
type sweeper struct {
	clients
	runID string
	out   io.Writer
}

func newSweeper(sdk aws.Config, runID string, out io.Writer) sweeper {
	return sweeper{newClients(sdk), runID, out}
}

type leftover struct {
	name   string
	remove func() error
}

// sweep ends when nothing is listed and nothing can still be hidden by lag.
func (s sweeper) sweep(ctx context.Context) error {
	start, reported := time.Now(), 0
	for {
		settled := time.Since(start) > maxLag
		found, failures := s.removeListed(ctx)
		switch {
		case settled && len(found) == 0 && len(failures) == 0:
			fmt.Fprintln(s.out, "Nothing is left.")
			return nil
		case settled && slices.ContainsFunc(failures, isDenied), time.Since(start) > sweepTime, ctx.Err() != nil:
			return fmt.Errorf("the clean-up did not finish, and AWS last listed %s; run make contract-clean: %w",
				namesOf(found), errors.Join(append(failures, ctx.Err())...))
		case len(found) != reported:
			reported = len(found)
			fmt.Fprintf(s.out, "  AWS lists %d resources\n", reported)
		}
		_ = sleep(ctx, pause) // the next round reports an interrupt
	}
}

func (s sweeper) removeListed(ctx context.Context) (found []leftover, failures []error) {
	found, err := s.find(ctx)
	if err != nil {
		failures = append(failures, err)
	}
	for _, each := range found {
		if err := each.remove(); err != nil && !isNotFound(err) {
			failures = append(failures, fmt.Errorf("removing %s: %w", each.name, err))
		}
	}
	return found, failures
}

func namesOf(found []leftover) string {
	if len(found) == 0 {
		return "nothing"
	}
	var names []string
	for _, each := range found {
		names = append(names, each.name)
	}
	return strings.Join(names, ", ")
}
