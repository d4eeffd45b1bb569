package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/stack"
)

// printUsage gives the lines that point a shell at the cluster, and then what to try.
func (c *cluster) printUsage(binary, next string) error {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	fmt.Print("\nThe cluster is up. Paste this into another shell:\n\n  unset AWS_PROFILE AWS_SESSION_TOKEN\n")
	settings := append(stack.AWSEnvironment(c.Endpoint, awssim.OperatorAccessKey),
		"AWS_REGION="+awssim.Region, "AWS_DEFAULT_REGION="+awssim.Region, "KUBECONFIG="+c.Kubernetes.Kubeconfig,
		"VPC="+c.Cluster.VPC, "CLOUD_CONFIG="+c.controller.ConfigFile, fmt.Sprintf(`PATH="%s:$PATH"`, filepath.Dir(binary)))
	for _, setting := range settings {
		fmt.Println("  export", setting)
	}
	fmt.Printf(`
%s

The cluster ID is %s. To restart the controller, edit or touch the file $CLOUD_CONFIG.
The controller's log is %s
docs/guides/trying-it-locally.md says how this differs from a real cluster.

Press Ctrl-C to stop.
`, next, stack.ClusterID, c.controller.LogFile)
	return nil
}

// restartOnEdit outlives a controller that refuses its cloud-config, so that the user can correct the file.
func (c *cluster) restartOnEdit(ctx context.Context) error {
	started, exited := modified(c.controller.ConfigFile), c.controller.Exited()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-exited:
			exited = nil
			// Ctrl-C reaches the controller too, and may end it first.
			if c.controller.State().Exited() {
				fmt.Printf("\nThe controller stopped. Its log ends:\n%s\n", c.controller.LastLines(3))
			}
		case <-time.After(500 * time.Millisecond):
		}
		if edited := modified(c.controller.ConfigFile); edited.After(started) {
			fmt.Println("\nThe cloud-config changed. Restarting the controller.")
			if err := c.controller.Restart(); err != nil {
				return err
			}
			started, exited = edited, c.controller.Exited()
		}
	}
}

// modified returns the zero time for a missing file, since some editors remove a file to save it.
func modified(file string) time.Time {
	info, err := os.Stat(file)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
