// Package launch runs a local command or an image as if it were the controller's pod, and
// keeps it from reaching anything but the sandbox.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// Options say which command to run, and which pod's container the command replaces.
type Options struct {
	// Command is the program and its arguments. With no arguments, the container's are used.
	Command []string
	// Image, if set, runs instead of Command. It needs Namespaces, and sees none of the host's files.
	Image *Image
	// InitContainers each get InitLimit to end.
	InitContainers []InitContainer
	InitLimit      time.Duration
	// Dir is the folder that the command runs in.
	Dir       string
	Isolation Isolation
	// Projects are folders that the command can see even inside a home folder, like Dir. Their .git stays hidden.
	// Shown are further paths that the command can see. Writable are the paths where its writes reach the host.
	// All paths are absolute.
	Projects, Shown, Writable []string
	// NoOverlays mounts the host's files read-only, as happens on a kernel that does not allow unprivileged overlays.
	NoOverlays bool

	// Cluster is an administrator's access, which the command never gets.
	Cluster   *rest.Config
	Pod       *corev1.Pod
	Container *corev1.Container
	// ServiceVariables is the kubelet's function that turns Services into environment variables.
	ServiceVariables func([]*corev1.Service) []corev1.EnvVar
	// Requests is searched for the leader locks that the pod has written. User is the pod's user name in that log.
	User     string
	Requests *evidence.RequestLog
	// Secrets records, for redaction, the token and every Secret that the command is given.
	Secrets *evidence.Secrets
	// Log, if set, receives the command's output. Several commands may share a Log.
	Log *Log
}

// Controller is a local command that runs in place of a pod. It is not safe for concurrent use.
type Controller struct {
	options Options
	client  kubernetes.Interface
	program string
	server  string
	scratch string

	log *Log
	// process is atomic for Dial.
	process atomic.Pointer[supervisor.Process]
	starts  int
	// stopRefresh, if set, ends the updates of the volumes.
	stopRefresh func()
}

// New prepares the command without starting it. The caller must call Close.
func New(options Options) (*Controller, error) {
	var err error
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	var program string
	if options.Image == nil {
		if program, err = FindProgram(options.Command[0], options.Dir); err != nil {
			return nil, err
		}
	}
	client, err := kubernetes.NewForConfig(options.Cluster)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(options.Cluster.Host)
	if err != nil {
		return nil, err
	}
	scratch, err := makeScratch()
	if err != nil {
		return nil, err
	}
	return &Controller{
		options: options, client: client, program: program, server: server.Host, scratch: scratch, log: cmp.Or(options.Log, &Log{}),
	}, nil
}

// FindProgram resolves a command's first word as a shell in dir would.
func FindProgram(name, dir string) (string, error) {
	path := name
	if strings.ContainsRune(name, os.PathSeparator) && !filepath.IsAbs(name) {
		absolute, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		path = absolute
	}
	found, err := exec.LookPath(path)
	if err != nil {
		return "", fmt.Errorf("cannot start %s: %w", name, supervisor.RootCause(err))
	}
	return found, nil
}

// Restart stops the command if it is running, and starts it with fresh files, as in a new pod.
func (c *Controller) Restart(ctx context.Context) error {
	if err := c.Stop(ctx); err != nil {
		return err
	}
	c.starts++
	spec, err := c.preparePod(ctx, filepath.Join(c.scratch, fmt.Sprint(c.starts)))
	if err != nil {
		return fmt.Errorf("preparing pod %s: %w", c.options.Pod.Name, err)
	}
	process, err := supervisor.Start(spec, c.server, c.log)
	c.process.Store(process)
	return err
}

func (c *Controller) kill() {
	if p := c.process.Load(); p != nil {
		p.Stop()
	}
	if c.stopRefresh != nil {
		c.stopRefresh()
	}
}

// Stop kills the command, if it has been started, and releases the leader locks that the command held.
func (c *Controller) Stop(ctx context.Context) error {
	c.kill()
	if c.process.Load() == nil {
		return nil
	}
	if err := c.releaseLocks(ctx); err != nil {
		return fmt.Errorf("releasing the controller's leader lock: %w", err)
	}
	return nil
}

// Exited says how the command ended, or is "" while it runs.
func (c *Controller) Exited() string {
	p := c.process.Load()
	if p == nil {
		return "not started"
	}
	select {
	case <-p.Done():
		return p.Exit()
	default:
		return ""
	}
}

// LogSince returns the command's output from line n on, across restarts, and the number of the next line. The oldest
// lines of a long log are dropped.
func (c *Controller) LogSince(n int) (lines []string, next int) { return c.log.Since(n) }

// Close kills the command and every process that it started, and removes its files.
func (c *Controller) Close() {
	c.kill()
	removeScratch(c.scratch)
}

// Dial connects to a port of the command, at its pod's address. Unlike the other
// methods, it may be called from any goroutine.
func (c *Controller) Dial(port int) (net.Conn, error) {
	if p := c.process.Load(); p != nil {
		return p.Dial(port)
	}
	return nil, errors.New("the controller is not running")
}
