// Package stack runs a controller binary as an operator would: against a real kube-apiserver and etcd,
// and against the AWS simulator, all on loopback. The demo, make dev, the benchmark and the end-to-end tests use it.
//
//	s, err := stack.Start(ctx, binary)
//	defer s.Stop()
//	controller, err := s.StartController(stack.ControllerOptions{CloudConfig: s.CloudConfig("ResyncPeriod = 1s")})
//	worker, err := s.AddNode(ctx)
//	service, err := s.CreateService(ctx, stack.NewService("web", 443, stack.Annotations{"type": "nlb"}))
//	address, err := s.AwaitAddress(ctx, service)
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// ClusterID is the ID that the cluster's AWS resources are tagged with.
const ClusterID = "demo"

// Stack is a cluster with no Nodes and no controller yet.
type Stack struct {
	Objects
	Kubernetes *Kubernetes

	Sim     *awssim.Sim
	Cluster *awssim.Cluster
	// AWS acts as the operator, whose calls the simulator does not log.
	AWS Account
	// Endpoint is the simulator's URL.
	Endpoint string

	binary      string
	server      *httptest.Server
	controllers []*Controller
}

// Start brings up a stack in which StartController will run binary.
func Start(ctx context.Context, binary string, apiServerFlags ...string) (*Stack, error) {
	kubernetes, err := StartKubernetes(ctx, apiServerFlags...)
	if err != nil {
		return nil, err
	}
	sim := awssim.New()
	cluster := sim.AddKopsCluster(ClusterID)
	server := httptest.NewServer(sim)
	return &Stack{
		Objects:    Objects{Client: kubernetes.Client},
		Kubernetes: kubernetes,
		Sim:        sim,
		Cluster:    cluster,
		AWS:        NewAccount(sim.OperatorConfig(), cluster.VPC),
		Endpoint:   server.URL,
		binary:     binary,
		server:     server,
	}, nil
}

// Run is the body of a command: it runs script on a new stack, and stops the stack when script returns or is interrupted.
func Run(binary string, script func(context.Context, *Stack) error) error {
	// The API server and etcd outlive this process unless it gets to stop them.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	fmt.Println("Starting kube-apiserver, etcd, a simulated AWS and the controller...")
	s, err := Start(ctx, binary)
	if err != nil {
		return err
	}
	if err = script(ctx, s); ctx.Err() != nil {
		fmt.Println("\nStopping.")
		err = nil
	}
	return errors.Join(err, s.Stop())
}

// Stop ends every process of the stack and removes its files. It also reports any request that the
// simulator could not serve, since that voids whatever the run seemed to show.
func (s *Stack) Stop() error {
	for _, controller := range s.controllers {
		controller.Kill()
	}
	s.server.Close()
	err := s.Kubernetes.Stop()
	if missing := s.Sim.Unsupported(); len(missing) > 0 {
		err = errors.Join(err, fmt.Errorf("the simulator lacks %q", missing))
	}
	return err
}

// CloudConfig returns a cloud-config that needs no instance metadata, with more lines for [Global].
func (s *Stack) CloudConfig(lines ...string) string {
	return fmt.Sprintf("[Global]\nRegion = %s\nVPC = %s\nKubernetesClusterID = %s\n%s\n",
		awssim.Region, s.Cluster.VPC, ClusterID, strings.Join(lines, "\n"))
}

// StartController runs a controller until it is killed or the stack stops. Options left empty give
// the stack's binary and simulator, the administrator's kubeconfig, and CloudConfig().
func (s *Stack) StartController(options ControllerOptions) (*Controller, error) {
	options.Binary = cmp.Or(options.Binary, s.binary)
	options.Endpoint = cmp.Or(options.Endpoint, s.Endpoint)
	options.Kubeconfig = cmp.Or(options.Kubeconfig, s.Kubernetes.Kubeconfig)
	options.CloudConfig = cmp.Or(options.CloudConfig, s.CloudConfig())
	controller, err := StartController(s.Kubernetes.Dir, options)
	if err != nil {
		return nil, err
	}
	s.controllers = append(s.controllers, controller)
	return controller, nil
}

// AddNode launches a worker in the given groups, or in the cluster's node security group, and registers a Node
// named after its instance ID. AwaitNode waits for a controller to initialise it.
func (s *Stack) AddNode(ctx context.Context, groups ...string) (awssim.Instance, error) {
	instance := s.Cluster.AddNode(groups...)
	return instance, s.RegisterNode(ctx, instance.ID)
}

// WritesTo returns the controller's attempts to change a security group, its rules or their tags.
func (s *Stack) WritesTo(group string) []awssim.Call {
	ids := []string{group}
	for _, rule := range s.Sim.Rules(group) {
		ids = append(ids, rule.ID)
	}
	return slices.DeleteFunc(s.Sim.Writes(), func(call awssim.Call) bool {
		tags := call.API == awssim.EC2 && strings.HasSuffix(call.Action, "Tags") && slices.ContainsFunc(ids, call.Mentions)
		return !tags && call.Params.Get("GroupId") != group
	})
}
