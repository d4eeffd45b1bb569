package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// ErrNoPods is returned on a machine that does not give its users mount namespaces.
var ErrNoPods = errors.New("this machine cannot mount a pod's files")

// A Pod is what a kubelet gives a container to reach the API server with.
type Pod struct {
	// Env has NAME=value items, of which the last for a name counts.
	Env []string

	secrets string
}

// NewPod returns a Pod that has a ServiceAccount's credentials, and no environment yet.
func (k *Kubernetes) NewPod(ctx context.Context, namespace, serviceAccount string) (*Pod, error) {
	token, err := k.Token(ctx, namespace, serviceAccount)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(k.Dir, "pod-")
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"token": []byte(token), "ca.crt": k.Config.CAData, "namespace": []byte(namespace)} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	pod := &Pod{secrets: dir}
	if output, err := pod.enclose(exec.Command("true")).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %w: %s", ErrNoPods, err, output)
	}
	return pod, nil
}

// enclose runs a command in a mount namespace of its own, because client-go reads a pod's credentials from a fixed path.
func (p *Pod) enclose(command *exec.Cmd) *exec.Cmd {
	const script = `set -e
		secrets=/var/run/secrets/kubernetes.io/serviceaccount
		mount -t tmpfs tmpfs /var/run
		mkdir -p $secrets
		cp "$0"/* $secrets
		exec "$@"`
	enclosed := exec.Command("unshare", slices.Concat([]string{"--map-root-user", "--mount", "/bin/sh", "-c", script, p.secrets}, command.Args)...)
	enclosed.Env = slices.Concat(command.Env, p.Env, []string{"PATH=" + os.Getenv("PATH")})
	return enclosed
}
