package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/check"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/inspect"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

func (p Program) checkCommand() *cobra.Command {
	var overlay string
	command := &cobra.Command{
		Use:   "check",
		Short: "Check that the cluster and the account are ready",
		Long: "Checks the cloud-config, the cluster's tags, subnets, security groups, target groups, pods, quotas, RBAC\n" +
			"and IAM, and says how to fix each problem. The report starts with the value of every cloud-config key,\n" +
			"and where that value comes from. It changes nothing, and exits with 1 if a check fails.\n\n" +
			"If ReplaceLoadBalancerController is set, it names the AWS Load Balancer Controller's webhooks\n" +
			"that would block changes to Services once that controller has stopped.\n" +
			"If PrepareRollback is set, it says whether it is safe to roll back to kubernetes/cloud-provider-aws.",
		Example: "  $0 --cloud-config cloud.conf",
		Args:    cobra.NoArgs,
	}
	addOverlayFileFlag(command, &overlay)
	return p.complete(command, func(ctx context.Context, run *invocation, _ []string) (report, int, error) {
		run.cloudConfig.OverlayFile = overlay
		return runCheck(ctx, run)
	})
}

func runCheck(ctx context.Context, run *invocation) (report, int, error) {
	s, err := run.connect(ctx)
	if err != nil {
		return check.NotStarted(describe(err)), exitFailure, nil
	}
	machines, err := s.Instances.ForNodes(ctx, s.nodes, snapshot.Cached)
	if err != nil {
		return check.NotStarted(describe(err)), exitFailure, nil
	}
	o, err := s.observer(ctx)
	if err != nil {
		return check.NotStarted(describe(err)), exitFailure, nil
	}
	forLBC := model.Where(slices.Sorted(maps.Keys(s.services)), func(name string) bool { return s.leftToLBC(s.services[name]) })
	result := check.Run(ctx, check.Subject{
		Config: s.Config, Cluster: s.Cluster, AWS: s.AWS, Kube: s.Kube, Nodes: s.nodes, Instances: machines, ForLBC: forLBC,
		OverlayFile: run.cloudConfig.OverlayFile,
		Services:    slices.DeleteFunc(s.balanced(), func(service *v1.Service) bool { return s.notOurs(service) != "" || s.remit().Leaving(service) }),
		Pods: func(ctx context.Context, service *v1.Service) (inspect.Pods, error) {
			return inspect.PodsOf(ctx, o, service)
		},
		Inspect: func(ctx context.Context, service *v1.Service) (inspect.Inspection, error) {
			return inspect.Service(ctx, o, service, s.Strategy)
		},
		Plan: func(ctx context.Context) (*preview.Report, error) {
			return planner{session: s, progress: run.progress}.plan(ctx, s.balanced(), true)
		},
	}, run.progress)
	if result.Summary.Failed > 0 {
		return result, exitFailure, nil
	}
	return result, exitOK, nil
}
