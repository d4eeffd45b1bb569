package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/prefixlists"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/inspect"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/observer"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
)

// inspectors is enough to use all the reads that AWS allows an account.
const inspectors = 16

type planFlags struct {
	files     []string
	namespace string
	overlay   string
	detailed  bool
}

func (p Program) planCommand() *cobra.Command {
	var f planFlags
	command := &cobra.Command{
		Use:   "plan [namespace/name]",
		Short: "Show what the controller would change",
		Long: "Shows what the controller would change in AWS, and which clients would gain or lose access.\n" +
			"It covers every Service, unless you name one or give manifests. It changes nothing.\n\n" +
			"Run it while kubernetes/cloud-provider-aws or the AWS Load Balancer Controller still runs, to preview\n" +
			"the adoption of their load balancers.",
		Example: "  $0\n  $0 shop/web\n  $0 -f service.yaml --detailed-exitcode\n  $0 -f manifests/\n  $0 --config-overlay overlay.conf",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil,
		"Plan the Services in the manifests at this `path` as if they were applied. Give a file, a folder (its subfolders are read too), or - for standard input. You can repeat the flag.")
	command.Flags().StringVarP(&f.namespace, "namespace", "n", v1.NamespaceDefault, "The `namespace` to use where the Service's name or manifest has none.")
	command.Flags().BoolVar(&f.detailed, "detailed-exitcode", false, "Exit with 0 if nothing would change, 2 if something would, and 1 for an error or a held or paused Service.")
	addOverlayFileFlag(command, &f.overlay)
	return p.complete(command, f.plan)
}

func (f *planFlags) plan(ctx context.Context, run *invocation, args []string) (report, int, error) {
	manifests, err := readManifests(f.files, run.stdin, f.namespace)
	if err != nil {
		return nil, 0, err
	}
	run.cloudConfig.OverlayFile = f.overlay
	s, err := run.connect(ctx)
	if err != nil {
		return nil, 0, err
	}
	run.warnOfIgnored(s)
	if len(args)+len(manifests) == 0 && f.namespace != v1.NamespaceDefault {
		fmt.Fprintln(run.stderr, "Warning: the plan covers every namespace. --namespace applies only to a Service that you name, or give with -f.")
	}
	p := planner{session: s, progress: run.progress, assumptions: s.pretendApplied(manifests)}
	services, err := f.choose(s, manifests, args)
	if err != nil {
		return nil, 0, err
	}
	result, err := p.plan(ctx, services, len(args)+len(manifests) == 0)
	if err != nil {
		return nil, 0, err
	}
	result.Overlay = preview.OverlayOf(s.Config.Settings, f.overlay)
	return result, f.exitCode(result), nil
}

func (f *planFlags) choose(s *session, manifests []*v1.Service, args []string) ([]*v1.Service, error) {
	if len(args) == 0 && len(manifests) == 0 {
		return s.balanced(), nil
	}
	if len(args) == 0 {
		return manifests, nil
	}
	name, err := qualify(args[0], f.namespace)
	if err != nil {
		return nil, err
	}
	service, err := s.find(name)
	if len(manifests) > 0 && !slices.Contains(manifests, service) {
		return nil, fmt.Errorf("the manifests have no Service %s", name)
	}
	return []*v1.Service{service}, err
}

func (f *planFlags) exitCode(result *preview.Report) int {
	switch {
	case result.Summary.Failed > 0 || result.Error != "" || f.detailed && result.Summary.Held > 0:
		return exitFailure
	case f.detailed && result.Summary.Changes() > 0:
		return exitDifferent
	default:
		return exitOK
	}
}

type planner struct {
	*session
	progress    *output.Progress
	assumptions map[string][]string // by namespace/name
}

func (p planner) plan(ctx context.Context, services []*v1.Service, wholeCluster bool) (*preview.Report, error) {
	p.progress.Start("Inspecting Services", len(services))
	o, err := p.observer(ctx)
	if err != nil {
		return nil, err
	}
	planned, uses := make([]preview.Service, len(services)), make([]plan.Uses, len(services))
	lists := prefixlists.NewCatalog(p.AWS.EC2)
	planAt := func(i int) {
		planned[i], uses[i] = p.planOne(ctx, o, lists, services[i])
		planned[i].Assumptions = p.assumptions[nameOf(services[i])]
	}
	var running errgroup.Group
	running.SetLimit(inspectors)
	for i := range services {
		running.Go(func() error {
			defer p.progress.Step()
			planAt(i)
			return ctx.Err()
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	for i, service := range services {
		// Each was planned as if it came first, but together they can exceed MaxLoadBalancers.
		if planned[i].State == preview.Create && !o.Begin(service, snapshot.Cached, snapshot.Cached).Admit() {
			planAt(i)
		}
	}

	header := output.NewHeader(p.Cluster)
	if !wholeCluster {
		return preview.New(header, planned, inspect.Leftovers{}), nil
	}
	p.progress.Start("Looking for leftovers", 0)
	byService := map[types.UID]plan.Uses{}
	for i, service := range services {
		byService[service.UID] = uses[i]
	}
	left, err := p.leftovers(ctx, o, byService)
	result := preview.New(header, planned, left)
	if err != nil {
		result.Error = describe(err)
	} else {
		result.AddRemnants(inspect.LeftByLBC(ctx, o))
	}
	return result, nil
}

func (p planner) planOne(ctx context.Context, o *observer.Observer, lists *prefixlists.Catalog, service *v1.Service) (preview.Service, plan.Uses) {
	if why := p.notOurs(service); why != "" {
		return preview.NotPlanned(nameOf(service), preview.Skipped, why), plan.Uses{}
	}
	found, err := inspect.Service(ctx, o, service, p.Strategy)
	if err != nil {
		return preview.NotPlanned(nameOf(service), preview.Failed, describe(err)), plan.Uses{}
	}
	reach, err := found.Reach(ctx, o, lists)
	if err != nil {
		return preview.NotPlanned(nameOf(service), preview.Failed, describe(err)), plan.Uses{}
	}
	planned := preview.Planned(found, p.remit().Leaving(service))
	planned.AddReach(reach)
	return planned, found.Plan.Uses
}

// leftovers lists the Services again after AWS, so that nobody is told to delete the load balancer of one made meanwhile.
func (p planner) leftovers(ctx context.Context, o *observer.Observer, uses map[types.UID]plan.Uses) (inspect.Leftovers, error) {
	left, err := inspect.FindLeftovers(ctx, o, uses)
	if err != nil || len(left.Orphans)+len(left.Retained) == 0 {
		return left, err
	}
	services, err := p.listServices(ctx)
	if err != nil {
		return inspect.Leftovers{Unused: left.Unused}, err
	}
	left.Spare(o, services)
	return left, nil
}
