// Package app assembles the command: its flags and their defaults, and the set-up before any controller starts.
package app

import (
	"errors"
	"fmt"
	"maps"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	cloudprovider "k8s.io/cloud-provider"
	framework "k8s.io/cloud-provider/app"
	frameworkconfig "k8s.io/cloud-provider/app/config"
	"k8s.io/cloud-provider/names"
	"k8s.io/cloud-provider/options"
	cliflag "k8s.io/component-base/cli/flag"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client, work queue and leader election metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/version"
	"github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

//go:generate go test . -run TestReferenceIsCurrent -update

// Names that users see.
const (
	Name         = "aws-cloud-controller-manager"
	ProviderName = "aws"

	ClusterGroupController = "cluster-security-group"
	TaggingController      = "tagging"
)

// A Provider is what the command runs.
type Provider struct {
	// NewCloud is called on every replica, before leader election.
	NewCloud func(*Environment, *frameworkconfig.CompletedConfig) cloudprovider.Interface
	// Controllers add to, or replace, the framework's.
	Controllers map[string]framework.ControllerInitFuncConstructor
	Flags       cliflag.NamedFlagSets
	// Validate checks Flags, given the controllers that are on. A standby replica then fails at once, not when it becomes the leader.
	Validate func(enabled []string) error
	// Strategy is the controller's own chooser, if it has one, so that the subcommands plan as it does.
	Strategy securitygroups.Chooser
}

// NewCommand returns the root command.
func NewCommand(provider Provider) *cobra.Command {
	controllers := maps.Clone(framework.DefaultInitFuncConstructors)
	maps.Copy(controllers, provider.Controllers)
	framework.ControllersDisabledByDefault.Insert(TaggingController)

	opts, err := options.NewCloudControllerManagerOptions()
	utilruntime.Must(err) // It only converts the framework's own defaults.
	setDefaults(opts)

	var layers config.Layers
	layers.AddOverlayFlag(provider.Flags.FlagSet("cloud-config"))

	var command *cobra.Command
	initialize := func(manager *frameworkconfig.CompletedConfig) cloudprovider.Interface {
		layers.File = opts.KubeCloudShared.CloudProvider.CloudConfigFile
		env, err := Connect(command.Context(), manager.Kubeconfig, manager.Client, layers)
		if err != nil {
			klog.Exitf("Cannot start: %v", err) // The framework takes no error here.
		}
		logStart(env)
		go watchConfig(command.Context(), env.Config, layers, env.Kube.CoreV1().ConfigMaps(config.OverlayNamespace))
		manager.SharedInformers = NewInformers(manager.VersionedClient, manager.ComponentConfig.Generic.MinResyncPeriod.Duration)
		return provider.NewCloud(env, manager)
	}
	// A signal simply ends the process: all state is in Kubernetes and AWS, so there is nothing to finish.
	command = framework.NewCloudControllerManagerCommand(opts, initialize, controllers, names.CCMControllerAliases(), provider.Flags, wait.NeverStop)
	command.Use = Name
	command.Long = "Runs the controller that connects a Kubernetes cluster to AWS. It manages the load balancers of Services\n" +
		"and their security groups, initialises Nodes, and can maintain routes and instance tags."
	describeFlags(command.Flags())
	addSubcommands(command, provider.Strategy)

	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if wantsVersion(command.Flags()) {
			_, err := fmt.Fprintf(command.OutOrStdout(), "%s %s (%s, %s/%s)\n", Name, version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}
		on := enabled(framework.ControllerNames(controllers), opts.Generic.Controllers)
		if err := errors.Join(complete(opts, command.Flags(), on), provider.Validate(on)); err != nil {
			return err
		}
		return run(command, args)
	}
	return command
}

// wantsVersion gets in ahead of the framework, which would print a version of Kubernetes.
func wantsVersion(flags *pflag.FlagSet) bool {
	value := flags.Lookup("version").Value.String()
	return value == "true" || value == "raw"
}

func logStart(env *Environment) {
	for _, ignored := range env.Config.Ignored {
		klog.Warningf("Ignoring part of the cloud-config: %s", ignored)
	}
	klog.InfoS("Starting "+Name, "version", version.String(), "clusterID", env.Cluster.ID, "region", env.Cluster.Region,
		"vpc", env.Cluster.VPC, "configMapOverlay", env.Config.Overlay == config.OverlayInForce)
}
