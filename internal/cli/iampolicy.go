package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/iampolicy"
)

// policyFlags are those of the iam-policy command.
type policyFlags struct {
	features  []string
	kops      bool
	clusterID string
	part      int
}

func iamPolicyCommand() *cobra.Command {
	var f policyFlags
	command := &cobra.Command{
		Use:   "iam-policy",
		Short: "Print the smallest IAM policy for the features that you use",
		Long:  "Prints the smallest IAM policy that the chosen features need, as JSON.\nIt needs no access to AWS or a cluster.\n\nFeatures:",
		Example: "  $0 --features nodes,load-balancers --cluster-id prod > policy.json\n" +
			"  $0 --kops --cluster-id prod.example.com > additions.json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; name features with commas and no spaces, as in --features nodes,load-balancers", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error { return f.print(command) },
	}
	for _, feature := range iampolicy.Features {
		command.Long += fmt.Sprintf("\n  %-23s For %s", feature.Name, feature.Purpose)
	}
	flags := command.Flags()
	flags.StringSliceVar(&f.features, "features", nil, "The `names` of the features, separated by commas. The default is every feature except replace-lbc. "+
		"With --kops, the default also leaves out tagging. Without --cluster-id, it also leaves out target-groups.")
	flags.BoolVar(&f.kops, "kops", false, "Print only what must be added to the policy that kops gives its cloud controller.")
	flags.StringVar(&f.clusterID, "cluster-id", "", "Limit the policy to the cluster that has this `id` in its tag kubernetes.io/cluster/<id>. Under kops, that is the cluster's name.")
	flags.IntVar(&f.part, "part", 0, "If the policy is too long for one managed policy, print only the part with this `number`. The first is 1.")
	return standAlone(command)
}

func (f *policyFlags) print(command *cobra.Command) error {
	given := command.Flags().Changed
	options, err := f.options(given)
	if err != nil {
		return err
	}
	policy := iampolicy.Build(options)
	switch parts := policy.Parts(); {
	case given("part") && (f.part < 1 || f.part > len(parts)):
		return fmt.Errorf("--part=%d: this policy has only %s", f.part, partFlags(len(parts)))
	case given("part"):
		policy = parts[f.part-1]
	case len(parts) > 1:
		command.PrintErrln(tooLong(policy))
	}
	if _, err := command.OutOrStdout().Write(policy.JSON()); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("writing the policy: %w", err)
	}
	return nil
}

// options tells a flag that is empty from one that is left out, so that an unset shell variable cannot widen a policy.
func (f *policyFlags) options(given func(flag string) bool) (_ iampolicy.Options, err error) {
	options := iampolicy.Options{Features: iampolicy.Defaults(f.kops), Kops: f.kops, ClusterID: f.clusterID}
	if given("features") {
		if options.Features, err = iampolicy.Named(f.features); err != nil {
			return options, fmt.Errorf("--features: %w", err)
		}
	}
	if given("cluster-id") {
		if err := iampolicy.CheckClusterID(f.clusterID); err != nil {
			return options, fmt.Errorf("--cluster-id: %w", err)
		}
		if !given("features") {
			options.Features = append(options.Features, iampolicy.TargetGroups)
		}
	} else if slices.Contains(options.Features, iampolicy.TargetGroups) {
		return options, fmt.Errorf("the feature %s needs --cluster-id: it reaches only target groups that have the tag %s<id>, "+
			"and IAM allows no wildcard in a tag's key", iampolicy.TargetGroups.Name, cluster.AcceptTagPrefix)
	}
	return options, nil
}

func tooLong(policy iampolicy.Policy) string {
	text := fmt.Sprintf("Warning: this policy has %d characters, and a managed policy can have %d.\n"+
		"Choose fewer --features, or attach one managed policy for each of %s.", policy.Size(), iampolicy.ManagedLimit, partFlags(len(policy.Parts())))
	if policy.Size() <= iampolicy.InlineLimit {
		text += fmt.Sprintf("\nIt can also be an inline policy, if those of the role stay within %d characters together.", iampolicy.InlineLimit)
	}
	return text
}

func partFlags(count int) string {
	var flags []string
	for i := range count {
		flags = append(flags, fmt.Sprintf("--part=%d", i+1))
	}
	return strings.Join(flags, " and ")
}
