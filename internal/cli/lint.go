package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/lint"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

type lintFlags struct {
	files         []string
	namespace     string
	failOnWarning bool
}

func (p Program) lintCommand() *cobra.Command {
	var f lintFlags
	run := &invocation{Program: p}
	command := &cobra.Command{
		Use:   "lint path...",
		Short: "Find mistakes in manifests, without a cluster or AWS",
		Long: "Finds mistakes in the manifests of Services, by reading them as the controller would. Give it files,\n" +
			"folders, or - for standard input. With --cloud-config, it also applies the tenant policies in that file.\n" +
			"It needs no cluster, credentials or network, and exits with 1 if it finds an error.",
		Example: "  $0 service.yaml\n  $0 --cloud-config cloud.conf manifests/\n  helm template shop ./chart | $0 -n shop -",
		RunE:    func(command *cobra.Command, args []string) error { return run.execute(command, args, f.lint) },
	}
	flags := command.Flags()
	flags.StringVar(&run.cloudConfig.File, "cloud-config", "", "The controller's cloud-config `file`.")
	run.cloudConfig.AddOverlayFlag(flags)
	addOverlayFileFlag(command, &run.cloudConfig.OverlayFile)
	flags.StringVarP(&run.format, "output", "o", "text", "The `format` of the report: text or json.")
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "A `path` to check, which you can also give as an argument. You can repeat the flag.")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "The `namespace` to use where a manifest has none. It decides which tenant policies apply. The default is \"default\".")
	flags.BoolVar(&f.failOnWarning, "fail-on-warning", false, "Exit with 1 for a warning too. A note never fails a run.")
	return standAlone(command)
}

func (f *lintFlags) lint(ctx context.Context, run *invocation, args []string) (report, int, error) {
	paths := slices.Concat(f.files, args)
	if len(paths) == 0 {
		return nil, 0, errors.New("lint takes files or folders, or - for standard input")
	}
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return nil, 0, fmt.Errorf("--namespace=%q: a namespace has up to 63 lower-case letters, digits and inner hyphens", f.namespace)
	}
	cfg, err := run.loadConfigOffline(ctx)
	if err != nil {
		return nil, 0, err
	}

	result := lint.Run(paths, lint.Options{Config: cfg, Namespace: f.namespace, Stdin: run.stdin})
	if result.Summary.LoadBalancers > 0 {
		result.Unchecked = append(result.Unchecked, unreadSettings(run.cloudConfig)...)
	}
	if result.Summary.Errors > 0 || f.failOnWarning && result.Summary.Warnings > 0 {
		return result, exitFailure, nil
	}
	return result, exitOK, nil
}

func (run *invocation) loadConfigOffline(ctx context.Context) (config.Config, error) {
	layers := run.cloudConfig
	if layers.OverlayFile == "" {
		layers.DisableOverlay = true // there is no cluster to ask
	}
	cfg, err := config.Load(ctx, layers, nil)
	if err != nil {
		return cfg, err
	}
	for _, ignored := range cfg.Ignored {
		fmt.Fprintln(run.stderr, "Warning: ignoring part of the cloud-config:", ignored)
	}
	return cfg, spec.CheckPolicies(cfg)
}

func unreadSettings(layers config.Layers) []string {
	switch {
	case layers.File == "" && layers.OverlayFile != "":
		return []string{"The cloud-config file, which the overlay overrides. Give it with --cloud-config."}
	case layers.File == "":
		return []string{"The controller's settings and tenant policies. Give them with --cloud-config."}
	case layers.DisableOverlay, layers.OverlayFile != "":
		return nil
	default:
		return []string{"The ConfigMap " + config.OverlayNamespace + "/" + config.OverlayName + ", which can override the cloud-config. " +
			"Give its text with --config-overlay."}
	}
}
