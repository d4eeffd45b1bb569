// Command demo runs the real controller against a real API server and a simulated AWS, and shows what
// it does. All that it prints is read back from those two, and it fails if a claim turns out false.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

func main() {
	binary := flag.String("binary", "bin/aws-cloud-controller-manager", "the controller to run")
	flag.Parse()

	if err := stack.Run(*binary, show); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// A demo is a running stack, and the groups that its operator made before the controller started.
type demo struct {
	*stack.Stack
	controller *stack.Controller

	office, clusterGroup string
	worker               awssim.Instance
}

func show(ctx context.Context, s *stack.Stack) error {
	d := &demo{Stack: s}
	err := d.setUp(ctx)
	if err == nil {
		err = d.tour(ctx)
	}
	if err != nil && d.controller != nil {
		return fmt.Errorf("%w\n\nThe controller's log ends:\n%s", err, d.controller.LastLines(20))
	}
	return err
}

func (d *demo) setUp(ctx context.Context) (err error) {
	if d.office, err = d.AWS.CreateGroup(ctx, "office-only", port, office.network); err != nil {
		return err
	}
	d.clusterGroup = d.Sim.AddGroup(awssim.Group{Name: "cluster-shared", Tags: d.Cluster.Tags()})

	d.controller, err = d.StartController(stack.ControllerOptions{
		CloudConfig: d.CloudConfig("ResyncPeriod = 2s", "ClusterSecurityGroup = cluster-shared", tenantPolicy),
		Args:        []string{"--v=2"},
	})
	if err != nil {
		return err
	}
	if d.worker, err = d.AddNode(ctx); err != nil {
		return err
	}
	_, err = d.AwaitNode(ctx, d.worker.ID)
	return err
}
