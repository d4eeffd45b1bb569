package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the top of the checkout that the working directory is in.
func Root(ctx context.Context) (string, error) {
	goMod, err := output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	return filepath.Dir(goMod), err
}

// Build compiles the controller into dir and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "aws-cloud-controller-manager")
	_, err := output(exec.CommandContext(ctx, "go", "build", "-o", binary,
		"github.com/aws-ccm/aws-cloud-controller-manager/cmd/aws-cloud-controller-manager"))
	return binary, err
}

// Assets returns the directory that holds kube-apiserver and etcd. The first call on a machine
// fetches or builds them, and shows its progress on standard error.
func Assets(ctx context.Context) (string, error) { return hack(ctx, "control-plane.sh") }

// ControllerManager returns the path of kube-controller-manager. The first call on a machine fetches or builds it.
func ControllerManager(ctx context.Context) (string, error) {
	dir, err := hack(ctx, "controller-manager.sh")
	return filepath.Join(dir, "kube-controller-manager"), err
}

// Helm returns the path of the pinned helm. The first call on a machine builds it.
func Helm(ctx context.Context) (string, error) { return hack(ctx, "tool.sh", "helm") }

// Promtool returns the path of promtool. The first call on a machine may fetch it.
func Promtool(ctx context.Context) (string, error) { return hack(ctx, "promtool.sh") }

func hack(ctx context.Context, name string, args ...string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	script := exec.CommandContext(ctx, filepath.Join(root, "hack", name), args...)
	script.Cancel = func() error { return script.Process.Signal(os.Interrupt) } // It cleans up after itself.
	return output(script)
}

func output(command *exec.Cmd) (string, error) {
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("running %s: %w", command, err)
	}
	return strings.TrimSpace(string(text)), nil
}
