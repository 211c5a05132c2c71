// Package local provides an Env in an embedded control plane, with the controller as a local process.
package local

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/image"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Options say what to install and run.
type Options struct {
	Release Release
	// Previous is the release to upgrade from. It may be nil.
	Previous *Release
	// Kinds are the samples' kinds. They help to pick the controller among the workloads.
	Kinds []schema.GroupKind

	// IgnoresRBAC makes the controllers administrators.
	IgnoresRBAC bool
	// Images is needed for a Command with no Words.
	Images *image.Cache
	// StartLimit bounds each init container, and in Start the wait for the webhooks.
	StartLimit time.Duration

	// Jobs is how many sandboxes may run cases at once. 0 counts as 1.
	Jobs int

	Isolation launch.Isolation
	// Project, Shown and Writable are the absolute paths that the controller may see, or write to.
	Project         string
	Shown, Writable []string
	// Sandbox, if set, is used in the place of a new sandbox, and is not stopped. Clones always get their own.
	Sandbox *sandbox.Sandbox
	// sibling is set for a clone of the present release.
	sibling *sandbox.Sandbox
	// Spare may be nil.
	Spare *Spare
	// KeepsLogs keeps the whole log, and the logs of clones.
	KeepsLogs bool
	// IsForCases defers Endpoints, and starts even the pods that lack a Secret, a ConfigMap or a PersistentVolumeClaim.
	// A made-up value may name a Secret that does not exist, and the controller that would create one may not be running.
	IsForCases bool

	Secrets *evidence.Secrets
	// Step says what is being done, and Notice says something that should stay on the screen.
	Step, Notice func(string)
}

// Release is an operator's manifests, and the commands to run in its workloads. The first command is the controller under test.
type Release struct {
	Manifests []source.Manifest
	Commands  []Command
}

// Command is a controller to run.
type Command struct {
	// Words is empty for a controller that runs from an image: from Image, or else from its container's image.
	Words []string
	Image string
	Dir   string
	// Workload, as NAME or NAME/CONTAINER, may be "".
	Workload string
}

func (c Command) program() string { return strings.Join(c.Words[:min(1, len(c.Words))], "") }

const (
	// casesPerBatch bounds the memory that a large schema takes.
	casesPerBatch = 18
	// liveHeapPerJob is a little more than a sandbox holds with small CRDs. Large CRDs therefore get fewer sandboxes.
	liveHeapPerJob = 80 << 20
)

// Local is a sandbox with an operator installed, and its controllers ready to start.
type Local struct {
	Env     *env.Env
	Sandbox *sandbox.Sandbox

	options      Options
	installation *install.Installation
	webhooks     *install.Webhooks
	controllers  *controllerGroup
	clones       cloneLogs
	// endStandIns has one function for each release that was installed.
	endStandIns []context.CancelCauseFunc
}

// Open starts a sandbox and installs the operator, or with ofPrevious its previous release.
// The context bounds only the start. The caller must call Close, even after an error.
func Open(ctx context.Context, options Options, ofPrevious bool) (*Local, error) {
	l := &Local{options: options, Sandbox: options.Sandbox, controllers: &controllerGroup{}}
	l.Env = &env.Env{Requests: &evidence.RequestLog{}, LeftOut: l.leftOut, Explain: l.Explain, Close: l.Close}
	if options.KeepsLogs {
		l.controllers.log.KeepMore()
	}
	if err := options.findPrograms(); err != nil {
		return l, err
	}
	if l.Sandbox == nil {
		options.Step("starting the control plane")
		if l.Sandbox = options.Spare.take(); l.Sandbox == nil {
			var err error
			start := sandbox.Start
			if options.sibling != nil {
				start = options.sibling.StartSibling
			}
			if l.Sandbox, err = start(ctx); err != nil {
				return l, err
			}
		}
		l.Sandbox.ReportSecrets(options.Secrets)
	}
	l.connect()
	release := options.Release
	if ofPrevious {
		release, l.Env.Upgrade = *options.Previous, l.upgrade
	}
	if len(release.Manifests)+len(release.Commands) == 0 {
		return l, nil
	}
	options.Step("installing the operator")
	return l, l.install(ctx, release)
}

// findPrograms checks that every command exists, so that a run fails before it starts a sandbox.
func (o Options) findPrograms() error {
	commands := o.Release.Commands
	if o.Previous != nil {
		commands = slices.Concat(commands, o.Previous.Commands)
	}
	for _, c := range commands {
		if len(c.Words) == 0 {
			continue
		}
		if _, err := launch.FindProgram(c.Words[0], c.Dir); err != nil {
			return err
		}
	}
	return nil
}

func (l *Local) connect() {
	e := l.Env
	e.Admin, e.Cleanup, e.Pods, e.Faults = l.Sandbox.DirectConfig(), l.Sandbox.CleanupConfig(), l.Sandbox, l.Sandbox
	e.Purge = l.Sandbox.Purge
	if l.options.IsForCases {
		l.Sandbox.StartPodsWithoutTheirObjects()
		l.Sandbox.DeferEndpoints()
	}
	e.Restart, e.Process, e.Limits.Cases = l.controllers.Restart, l.controllers, casesPerBatch
	e.Clone = func(ctx context.Context) (*env.Env, error) { return l.clone(ctx, false) }
	if l.options.Previous != nil {
		e.ClonePrevious = func(ctx context.Context) (*env.Env, error) { return l.clone(ctx, true) }
	}
	// With no isolation, two controllers would want the same ports.
	if e.Limits.OneController = l.options.Isolation == launch.None; !e.Limits.OneController {
		e.Limits.Workers, e.Limits.Memory = max(0, l.options.Jobs-1), uint64(l.options.Jobs)*liveHeapPerJob
	}
}

func (l *Local) leftOut() []evidence.NotChecked {
	if l.installation == nil {
		return nil
	}
	return l.installation.LeftOut()
}

// HasController reports whether there is a command to run.
func (l *Local) HasController() bool { return len(l.controllers.members) > 0 }

// Close stops the controllers and the sandbox. The log stays.
func (l *Local) Close() {
	l.controllers.close()
	for _, end := range l.endStandIns {
		end(nil)
	}
	if l.Sandbox != nil && l.Sandbox != l.options.Sandbox {
		l.Sandbox.Stop()
	}
}
