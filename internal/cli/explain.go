package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/elb"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/explain"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/inspect"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

type explainFlags struct {
	namespace string
	from      clientFlag
	port      portFlag
	detailed  bool
}

// A clientFlag tells an empty value, such as an unset shell variable leaves, from no flag at all.
type clientFlag struct{ client *sg.Source }

func (f *clientFlag) String() string { return "" }
func (f *clientFlag) Type() string   { return "address" }

func (f *clientFlag) Set(text string) error {
	client, err := explain.ParseClient(text)
	f.client = &client
	return err
}

// A portFlag does the same for a port.
type portFlag struct{ text *string }

func (f *portFlag) String() string { return "" }
func (f *portFlag) Type() string   { return "port" }

func (f *portFlag) Set(text string) error {
	f.text = &text
	return nil
}

func (f *portFlag) of(service *v1.Service) ([]v1.ServicePort, error) {
	if f.text == nil {
		return nil, nil
	}
	return explain.ChoosePorts(service, *f.text)
}

func (p Program) explainCommand() *cobra.Command {
	var f explainFlags
	command := &cobra.Command{
		Use:   "explain namespace/name",
		Short: "Show who can connect to a Service, and why",
		Long: "Draws the path of a Service's traffic, as it is in AWS now. The path leads from the clients through\n" +
			"network ACLs, security groups and listeners to the Nodes or pods. The drawing shows each rule's ID and\n" +
			"owner, the health of the targets, and the Service's endpoints. It changes nothing.",
		Example: "  $0 shop/web\n  $0 shop/web --from 203.0.113.7\n  $0 shop/web --from 203.0.113.7 --port https",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one Service, as namespace/name")
			}
			return nil
		},
	}
	command.Flags().Var(&f.from, "from", "Say whether this client can connect to each port. Give an IP `address`, a range, or the ID of a prefix list or security group.")
	command.Flags().Var(&f.port, "port", "Cover only this `port` of the Service. Give its number or its name.")
	command.Flags().StringVarP(&f.namespace, "namespace", "n", v1.NamespaceDefault, "The `namespace` to use if the Service's name has none.")
	command.Flags().BoolVar(&f.detailed, "detailed-exitcode", false, "With --from, exit with 0 if the client can connect to every port, 2 if the answer for any port is not yes, and 1 for an error.")
	return p.complete(command, f.explain)
}

func (f *explainFlags) explain(ctx context.Context, run *invocation, args []string) (report, int, error) {
	if f.detailed && f.from.client == nil {
		return nil, 0, errors.New("--detailed-exitcode needs --from")
	}
	name, err := qualify(args[0], f.namespace)
	if err != nil {
		return nil, 0, err
	}
	s, err := run.connect(ctx)
	if err != nil {
		return nil, 0, err
	}
	run.warnOfIgnored(s)
	run.progress.Start("Tracing "+name, 0)
	result, err := s.explain(ctx, name, f)
	if err == nil && f.detailed && !result.Connects() {
		return result, exitDifferent, nil
	}
	return result, exitOK, err
}

func (s *session) explain(ctx context.Context, name string, f *explainFlags) (*explain.Report, error) {
	service, err := s.find(name)
	if err == nil && s.notOurs(service) != "" {
		err = fmt.Errorf("cannot explain %s: %s", name, s.notOurs(service))
	}
	if err != nil {
		return nil, cmp.Or(s.onlyRetained(ctx, name), err)
	}
	only, err := f.port.of(service)
	if err != nil {
		return nil, err
	}
	o, err := s.observer(ctx)
	if err != nil {
		return nil, err
	}
	found, err := inspect.Service(ctx, o, service, s.Strategy)
	if err != nil {
		return nil, err
	}
	others, err := found.Paths(ctx, o)
	if err != nil {
		return nil, err
	}
	return explain.Explain(ctx, explain.Question{
		Inspection: found, Others: others, From: f.from.client, Only: only, AWS: s.AWS, Instances: s.Instances, Nodes: s.nodes,
		Slices: func(ctx context.Context) ([]*discoveryv1.EndpointSlice, error) { return s.slicesOf(ctx, service) },
	})
}

// slicesOf asks only in the Service's namespace, where more users have the right.
func (s *session) slicesOf(ctx context.Context, service *v1.Service) ([]*discoveryv1.EndpointSlice, error) {
	labelled := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	found, err := s.Kube.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, labelled)
	if apierrors.IsForbidden(err) {
		return nil, inspect.NoRight("list endpointslices in "+service.Namespace, "the Service's endpoints")
	} else if err != nil {
		return nil, fmt.Errorf("listing EndpointSlices: %w", err)
	}
	all := make([]*discoveryv1.EndpointSlice, len(found.Items))
	for i := range found.Items {
		all[i] = &found.Items[i]
	}
	return all, nil
}

// onlyRetained says why the address of a Service that is gone leads nowhere. It is nil if nothing is known to be retained for the name.
func (s *session) onlyRetained(ctx context.Context, name string) error {
	inventory := elb.NewInventory(s.AWS.ELB, s.AWS.ELBv2, s.Cluster.VPC)
	_ = inventory.Refresh(ctx, snapshot.Cached) // the caller has an error that matters more
	for _, b := range inventory.Balancers() {
		if s.Cluster.Owns(b.Tags) && b.Tags[cluster.ServiceNameTag] == name && record.IsVacant(b) {
			return fmt.Errorf("nothing gets through load balancer %s: it is retained with no targets, "+
				"until a Service %s of type LoadBalancer with the deletion policy retain gets it back", output.AddressOf(b), name)
		}
	}
	return nil
}
