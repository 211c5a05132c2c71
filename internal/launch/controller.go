// Package launch runs a local command as if it were the controller's pod, and
// keeps it from reaching anything but the sandbox.
//
// The command runs under a supervisor, which is this same program started again.
// A program that uses the package must therefore call RunSupervisorIfAsked first
// thing in main, and a test binary in TestMain.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Options say what to run and in whose place.
type Options struct {
	// Command is the program and its arguments. With no arguments, the container's are used.
	Command []string
	// Dir is the folder that the command runs in.
	Dir       string
	Isolation Isolation
	// Projects are shown to the command even in a home folder, as Dir is, but without their .git.
	// Shown are further paths that it may see, and Writable those in which its writes reach the host. All are absolute.
	Projects, Shown, Writable []string
	// NoOverlays mounts the host's files read-only, as on a kernel that has no overlays for us.
	NoOverlays bool

	// Cluster is an administrator's access, which the command never gets.
	Cluster   *rest.Config
	Pod       *corev1.Pod
	Container *corev1.Container
	// Requests show which locks the pod holds, under the name User.
	User     string
	Requests *evidence.RequestLog
	// Secrets learns the token and every Secret that the command is given.
	Secrets *evidence.Secrets
	// Log, if set, takes the command's output. Several commands may share one.
	Log *Log
}

// Controller is a command in the place of a pod. It is not safe for concurrent use.
type Controller struct {
	options Options
	client  kubernetes.Interface
	program string
	server  string
	scratch string

	log     *Log
	process *process
	starts  int
	porter  atomic.Pointer[porter]
	// stopRefresh, if set, ends the updates of the volumes.
	stopRefresh func()
}

// New prepares the command without starting it. The caller must call Close.
func New(options Options) (*Controller, error) {
	var err error
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	program, err := FindProgram(options.Command[0], options.Dir)
	if err != nil {
		return nil, err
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
	return &Controller{options: options, client: client, program: program, server: server.Host, scratch: scratch, log: cmp.Or(options.Log, &Log{})}, nil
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
		return "", fmt.Errorf("cannot start %s: %w", name, rootCause(err))
	}
	return found, nil
}

// Restart starts the command, in a new pod's clean surroundings. It stops it first.
func (c *Controller) Restart(ctx context.Context) error {
	if err := c.Stop(ctx); err != nil {
		return err
	}
	c.starts++
	spec, err := c.podSpec(ctx, filepath.Join(c.scratch, fmt.Sprint(c.starts)))
	if err != nil {
		return fmt.Errorf("preparing pod %s: %w", c.options.Pod.Name, err)
	}
	if c.process, err = startProcess(spec, c.server, c.log); err == nil {
		c.porter.Store(c.process.porter)
	}
	return err
}

func (c *Controller) kill() {
	if c.process != nil {
		c.process.stop()
	}
	if c.stopRefresh != nil {
		c.stopRefresh()
	}
}

// Stop kills the command, if it has been started, and gives its leader locks up for it.
func (c *Controller) Stop(ctx context.Context) error {
	if c.kill(); c.process == nil {
		return nil
	}
	if err := c.releaseLocks(ctx); err != nil {
		return fmt.Errorf("releasing the controller's leader lock: %w", err)
	}
	return nil
}

// Exited says how the command ended, or is "" while it runs.
func (c *Controller) Exited() string {
	if c.process == nil {
		return "not started"
	}
	select {
	case <-c.process.done:
		return c.process.exit
	default:
		return ""
	}
}

// LogSince returns the command's output from line n on, over all its starts, and
// the number of the next line. The oldest lines of a long log are gone.
func (c *Controller) LogSince(n int) (lines []string, next int) { return c.log.Since(n) }

// Close kills the command and all that it started, and removes its files.
func (c *Controller) Close() {
	c.kill()
	removeScratch(c.scratch)
}
