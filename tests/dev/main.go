// Command dev runs a local cluster to try the controller on: a real API server and kube-controller-manager,
// with simulated kubelets and a simulated AWS.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

const workers = 2

// A start is the state in which the user finds the cluster.
type start struct {
	prepare func(*cluster, context.Context) error
	// next tells the user what to try.
	next string
}

var starts = map[string]start{
	"": {(*cluster).addOfficeGroup, `It has two Nodes, and the security group office-only. Try:

  kubectl apply -f examples/services
  kubectl get services
  aws-cloud-controller-manager explain default/shop --cloud-config "$CLOUD_CONFIG"
  aws ec2 describe-security-group-rules --output table`},

	"cloud-provider-aws": {(*cluster).inheritFromCloudProviderAWS, `The Services shop and web have the load balancers that kubernetes/cloud-provider-aws would have made.
This controller is stopped. Follow docs/guides/migrating.md, and where it changes the image, run:

  touch "$CLOUD_CONFIG"`},

	"lbc": {(*cluster).inheritFromLBC, `The Service web has the load balancer that the AWS Load Balancer Controller would have made.
Follow docs/guides/replacing-lbc.md.`},
}

func main() {
	binary := flag.String("binary", "bin/aws-cloud-controller-manager", "the controller to run")
	from := flag.String("from", "", "the controller whose load balancers the cluster starts with: cloud-provider-aws or lbc")
	flag.Parse()

	if err := run(*binary, *from); err != nil {
		fmt.Fprintln(os.Stderr, "dev:", err)
		os.Exit(1)
	}
}

// A cluster is a running stack.
type cluster struct {
	*stack.Stack
	controller *stack.Controller
	workers    []awssim.Instance
}

func run(binary, from string) error {
	start, known := starts[from]
	if !known {
		return fmt.Errorf("FROM is %q; choose cloud-provider-aws or lbc, or leave it out", from)
	}
	return stack.Run(binary, func(ctx context.Context, s *stack.Stack) error {
		c := &cluster{Stack: s}
		stopWorkloads, err := c.runWorkloadControllers(ctx)
		if err != nil {
			return err
		}
		defer stopWorkloads()
		if err := c.setUp(ctx); err != nil {
			return err
		}
		if err := start.prepare(c, ctx); err != nil {
			return err
		}
		if err := c.printUsage(binary, start.next); err != nil {
			return err
		}
		return c.restartOnEdit(ctx)
	})
}

// runWorkloadControllers makes Deployments, EndpointSlices and cascading deletion work as in any cluster.
func (c *cluster) runWorkloadControllers(ctx context.Context) (stop func(), err error) {
	binary, err := stack.ControllerManager(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	command := exec.CommandContext(ctx, binary, "--kubeconfig="+c.Kubernetes.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,endpointslice,garbagecollector,namespace")
	return func() {
		cancel()
		_ = command.Wait() // It reports only that it was killed.
	}, command.Start()
}

func (c *cluster) setUp(ctx context.Context) (err error) {
	c.Sim.SetFaults(awssim.Faults{HealthDelays: true})
	c.controller, err = c.StartController(stack.ControllerOptions{CloudConfig: c.CloudConfig("ResyncPeriod = 2s"), Args: []string{"--v=2"}})
	if err != nil {
		return err
	}
	for range workers {
		worker, err := c.AddNode(ctx)
		if err != nil {
			return err
		}
		if _, err := c.AwaitNode(ctx, worker.ID); err != nil {
			return fmt.Errorf("%w\n\nThe controller's log ends:\n%s", err, c.controller.LastLines(20))
		}
		c.workers = append(c.workers, worker)
	}
	go repeat(ctx, "run the pods", c.runPods)
	go repeat(ctx, "give each Service a pod", c.supplyStandIns)
	return nil
}

// addOfficeGroup makes the security group that examples/services and the README name.
func (c *cluster) addOfficeGroup(ctx context.Context) error {
	_, err := c.AWS.CreateGroup(ctx, "office-only", 443, "203.0.113.0/24")
	return err
}

// repeat does a job every second. A race with another writer is not worth a report, since the next round settles it.
func repeat(ctx context.Context, name string, job func(context.Context) error) {
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		if err := job(ctx); err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			fmt.Printf("Could not %s: %v\n", name, err)
		}
	}
}
