// Package cli has the read-only commands: plan, explain, check, audit, lint and iam-policy.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	// exitDifferent is only given under --detailed-exitcode.
	exitDifferent = 2
)

// A Program is what the commands need of the program around them.
type Program struct {
	// Open connects to the cluster and to AWS. The commands supply the informers and the cluster's name.
	Open func(ctx context.Context, kubeconfig string, cloudConfig config.Layers) (Environment, error)
	// Exit ends the process after a report that says why. Other failures are the command's error.
	Exit func(code int)
}

// AddTo makes the commands subcommands of root.
func (p Program) AddTo(root *cobra.Command) {
	root.CompletionOptions.DisableDefaultCmd = true
	root.Long += "\n\nThese commands only read, and each has its own --help:"
	for _, command := range []*cobra.Command{p.planCommand(), p.explainCommand(), p.checkCommand(), p.auditCommand(), p.lintCommand(), iamPolicyCommand()} {
		root.AddCommand(command)
		root.Long += fmt.Sprintf("\n  %-11s %s", command.Name(), command.Short)
	}
}

// A report is a command's result, which also marshals to JSON.
type report interface {
	Render(*output.Page)
}

// An invocation is one run of a command, with the flags of all that read a cluster.
type invocation struct {
	Program
	kubeconfig, clusterName, format string
	cloudConfig                     config.Layers

	stdin    io.Reader
	stderr   io.Writer
	progress *output.Progress
}

type action func(ctx context.Context, run *invocation, args []string) (_ report, exitCode int, _ error)

// complete gives a command the common flags, and its action.
func (p Program) complete(command *cobra.Command, act action) *cobra.Command {
	run := &invocation{Program: p, cloudConfig: config.Layers{ListSettings: true}}
	flags := command.Flags()
	flags.StringVar(&run.kubeconfig, "kubeconfig", "", "The kubeconfig `file`. The default is the one that kubectl uses.")
	flags.StringVar(&run.cloudConfig.File, "cloud-config", "", "The controller's cloud-config `file`.")
	run.cloudConfig.AddOverlayFlag(flags)
	flags.StringVar(&run.clusterName, "cluster-name", "kubernetes", "The cluster's `name`. Give the same value as the controller's --cluster-name, because it is part of the name of an NLB's managed security group.")
	flags.StringVarP(&run.format, "output", "o", "text", "The `format` of the report: text or json.")
	command.RunE = func(command *cobra.Command, args []string) error { return run.execute(command, args, act) }
	return standAlone(command)
}

// standAlone cuts a command off from the root's help, which lists the controller's flags, and from
// the root's hook, which has errors printed as log lines.
func standAlone(command *cobra.Command) *cobra.Command {
	command.SetHelpFunc(func(command *cobra.Command, _ []string) {
		fmt.Fprintf(command.OutOrStdout(), "%s\n\n%s", command.Long, usage(command))
	})
	command.SetUsageFunc(func(command *cobra.Command) error {
		_, err := io.WriteString(command.ErrOrStderr(), usage(command))
		return err
	})
	command.PersistentPreRun = func(*cobra.Command, []string) {}
	command.SilenceUsage = true
	return command
}

func usage(command *cobra.Command) string {
	const width = 110
	return fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n\nFlags:\n%s", command.UseLine(),
		strings.ReplaceAll(command.Example, "$0", command.CommandPath()), command.LocalFlags().FlagUsagesWrapped(width))
}

func (run *invocation) execute(command *cobra.Command, args []string, act action) error {
	if run.format != "text" && run.format != "json" {
		return fmt.Errorf("--output=%s: the formats are text and json", run.format)
	}
	run.stdin, run.stderr, run.progress = command.InOrStdin(), command.ErrOrStderr(), output.NewProgress(command.ErrOrStderr())
	result, code, err := act(klog.NewContext(command.Context(), logr.Discard()), run, args)
	run.progress.Clear()
	if err != nil {
		return errors.New(describe(err))
	}
	// A reader such as head may stop early, which is no failure.
	if err := run.write(command.OutOrStdout(), result); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("writing the report: %w", err)
	}
	if code != exitOK {
		run.Exit(code)
	}
	return nil
}

func (run *invocation) write(w io.Writer, result report) error {
	if run.format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	page := output.NewPage(w)
	result.Render(page)
	_, err := io.WriteString(w, page.String())
	return err
}
