package stack

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// ControllerOptions says how to run a controller.
type ControllerOptions struct {
	Binary string
	// Endpoint is the URL of every AWS service, and of instance metadata.
	Endpoint string
	// AccessKey is optional, and tells replicas apart in the simulator's log.
	AccessKey  string
	Kubeconfig string
	// Pod, if set, takes the place of Kubeconfig: the controller finds the cluster as it does in a pod.
	Pod *Pod
	// CloudConfig is the text of the cloud-config file.
	CloudConfig string
	// Args follow, and so override, the presets: no leader election, no routes and no HTTPS port.
	Args []string
	// NoPresets leaves those out, to run the arguments of a manifest as they are.
	NoPresets bool
}

func (o ControllerOptions) args(cloudConfig string) []string {
	var presets []string
	if !o.NoPresets {
		presets = []string{"--cloud-provider=aws", "--configure-cloud-routes=false", "--leader-elect=false", "--secure-port=0"}
	}
	args := slices.Concat(presets, o.Args, []string{"--bind-address=127.0.0.1", "--cloud-config=" + cloudConfig})
	if o.Pod != nil {
		return args
	}
	// In a pod, the ServiceAccount's token serves for all three.
	return append(args, "--kubeconfig="+o.Kubeconfig, "--authentication-kubeconfig="+o.Kubeconfig, "--authorization-kubeconfig="+o.Kubeconfig)
}

// Controller is a running controller binary. Its methods are for one goroutine at a time.
type Controller struct {
	// LogFile collects the output of every run.
	LogFile string
	// ConfigFile is the cloud-config.
	ConfigFile string

	options ControllerOptions
	dir     string
	command *exec.Cmd
	exited  chan struct{}
}

// AWSEnvironment returns the variables that send an AWS SDK or CLI to endpoint and nowhere else.
func AWSEnvironment(endpoint, accessKey string) []string {
	return append(awssim.Env(endpoint, accessKey), "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// StartController runs a controller, with its files in a new directory under parent. It inherits no
// environment variable, so it cannot find the caller's AWS account or cluster.
func StartController(parent string, options ControllerOptions) (*Controller, error) {
	if options.Endpoint == "" || options.Kubeconfig == "" {
		return nil, errors.New("a controller needs an AWS endpoint and a kubeconfig")
	}
	dir, err := os.MkdirTemp(parent, "controller-")
	if err != nil {
		return nil, err
	}
	c := &Controller{LogFile: filepath.Join(dir, "log"), ConfigFile: filepath.Join(dir, "cloud.conf"), options: options, dir: dir}
	if err := os.WriteFile(c.ConfigFile, []byte(options.CloudConfig), 0o600); err != nil {
		return nil, err
	}
	if err := c.start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", options.Binary, err)
	}
	return c, nil
}

func (c *Controller) start() error {
	logFile, err := os.OpenFile(c.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()

	command := exec.Command(c.options.Binary, c.options.args(c.ConfigFile)...)
	command.Env = append(AWSEnvironment(c.options.Endpoint, cmp.Or(c.options.AccessKey, awssim.ControllerAccessKey)), "HOME="+c.dir)
	if c.options.Pod != nil {
		command = c.options.Pod.enclose(command)
	}
	command.Stdout, command.Stderr = logFile, logFile
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // State reports how it ended.
		close(exited)
	}()
	c.command, c.exited = command, exited
	return nil
}

// Command returns one of the binary's commands, with the controller's settings and as isolated as it is.
func (c *Controller) Command(args ...string) *exec.Cmd {
	command := exec.Command(c.options.Binary, append(args, "--cloud-config="+c.ConfigFile, "--kubeconfig="+c.options.Kubeconfig)...)
	command.Env = c.command.Env
	return command
}

// Kill ends the process with no chance to clean up, and waits until it is gone.
func (c *Controller) Kill() {
	_ = c.command.Process.Signal(syscall.SIGKILL) // Fails only if it has already ended.
	<-c.exited
}

// Restart kills the process if it still runs, and starts another with the same options and ConfigFile.
func (c *Controller) Restart() error {
	c.Kill()
	return c.start()
}

// Exited is closed when the current process has ended.
func (c *Controller) Exited() <-chan struct{} { return c.exited }

// State waits for the current process to end, and returns its exit code and resource usage.
func (c *Controller) State() *os.ProcessState {
	<-c.exited
	return c.command.ProcessState
}

// PID identifies the current process.
func (c *Controller) PID() int { return c.command.Process.Pid }

// Log returns all that the controller has printed.
func (c *Controller) Log() string {
	text, err := os.ReadFile(c.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// LastLines returns the end of the log.
func (c *Controller) LastLines(n int) string {
	lines := strings.Split(strings.TrimSpace(c.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
