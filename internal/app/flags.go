package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	framework "k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/names"
	"k8s.io/cloud-provider/options"
	controllermanager "k8s.io/controller-manager/app"
	netutils "k8s.io/utils/net"
)

// Workers mostly wait for AWS and share their reads, so many of them cost little.
// The API server protects itself by priority and fairness, so the client's limit only stops a runaway.
const (
	serviceWorkers = 64
	nodeWorkers    = 32
	kubeQPS        = 200
	kubeBurst      = 400
)

// clusterGroupLease keeps that controller, when it runs alone, from contending with the cluster's real controller manager.
const clusterGroupLease = "aws-cluster-security-group"

const (
	routesFlag = "configure-cloud-routes"
	leaseFlag  = "leader-elect-resource-name"
)

func setDefaults(opts *options.CloudControllerManagerOptions) {
	opts.KubeCloudShared.CloudProvider.Name = ProviderName
	opts.ServiceController.ConcurrentServiceSyncs = serviceWorkers
	opts.NodeController.ConcurrentNodeSyncs = nodeWorkers
	opts.NodeLifecycleController.ConcurrentNodeLifecycleSyncs = nodeWorkers
	opts.Generic.ClientConnection.QPS = kubeQPS
	opts.Generic.ClientConnection.Burst = kubeBurst
}

// describeFlags corrects the framework's help where this command behaves differently.
func describeFlags(flags *pflag.FlagSet) {
	flags.Lookup("help").Usage = "Show this help."
	flags.Lookup("version").Usage = "Print the version and quit."
	flags.Lookup("cloud-provider").Usage = "The cloud provider. Only " + ProviderName + " is built in, and any other value is an error."
	flags.Lookup("cloud-config").Usage = "The path of the cloud-config file. Without it, the controller uses its defaults and the overlay."
	flags.Lookup("cluster-name").Usage = "The cluster's name. It is part of the name of an NLB's managed security group."
	flags.Lookup("cluster-cidr").Usage = "The address range of the cluster's pods, or one for each IP family. The controller needs it to make routes."
	flags.Lookup(routesFlag).Usage = "Keep a route to each Node's pods in the cluster's route tables. " +
		"This needs --cluster-cidr. Without that flag, routes are off, and setting this one to true is an error."
	flags.Lookup("concurrent-service-syncs").Usage = "The number of Services that the controller works on at the same time."
	flags.Lookup("concurrent-node-syncs").Usage = "The number of Nodes that the controller initialises at the same time."
	flags.Lookup("concurrent-node-lifecycle-syncs").Usage = "The number of Nodes that the controller checks at the same time for a stopped or terminated instance."
	flags.Lookup("kube-api-qps").Usage = "The most requests a second that each controller's client sends to the API server."
	flags.Lookup("kube-api-burst").Usage = "The number of requests that a client may send in a burst before --kube-api-qps applies."
	flags.Lookup(leaseFlag).Usage = "The name of the Lease that is used for leader election. " +
		"If --controllers turns on only " + ClusterGroupController + ", the default is " + clusterGroupLease + "."
}

// complete checks the flags against each other, and sets the defaults that depend on other flags.
func complete(opts *options.CloudControllerManagerOptions, flags *pflag.FlagSet, enabled []string) error {
	if name := opts.KubeCloudShared.CloudProvider.Name; name != ProviderName {
		return fmt.Errorf("--cloud-provider=%s: only %s is built in, and the flag may be left out", name, ProviderName)
	}
	if !flags.Changed(leaseFlag) && slices.Equal(enabled, []string{ClusterGroupController}) {
		opts.Generic.LeaderElection.ResourceName = clusterGroupLease
	}
	return completeRoutes(opts.KubeCloudShared, flags.Changed(routesFlag))
}

func completeRoutes(shared *options.KubeCloudSharedOptions, explicit bool) error {
	ranges := strings.TrimSpace(shared.ClusterCIDR)
	switch {
	case !shared.ConfigureCloudRoutes:
	case ranges != "":
		if _, err := netutils.ParseCIDRs(strings.Split(ranges, ",")); err != nil {
			return fmt.Errorf("--cluster-cidr=%s: give a range such as 100.96.0.0/11, or two with a comma and no space: %w", ranges, err)
		}
	case explicit:
		return errors.New("--configure-cloud-routes=true needs --cluster-cidr, the address range of the cluster's pods")
	default:
		shared.ConfigureCloudRoutes = false
	}
	return nil
}

// enabled returns the controllers that the value of --controllers turns on.
func enabled(controllers, selection []string) []string {
	aliases := names.CCMControllerAliases()
	canonical := make([]string, len(selection))
	for i, item := range selection {
		canonical[i] = item
		if alias := strings.TrimPrefix(item, "-"); aliases[alias] != "" {
			canonical[i] = strings.TrimSuffix(item, alias) + aliases[alias]
		}
	}
	return slices.DeleteFunc(slices.Clone(controllers), func(name string) bool {
		return !controllermanager.IsControllerEnabled(name, framework.ControllersDisabledByDefault, canonical)
	})
}
