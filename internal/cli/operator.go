package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/image"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// checkOperator checks the settings that say how the controller runs.
func (s *settings) checkOperator() error {
	if s.KubeVersion != "" {
		if err := sandbox.Emulate(s.KubeVersion); err != nil {
			return s.BadValue("kube-version", "kubeVersion", err)
		}
	}
	if s.Image != "" && len(s.Command) > 0 {
		return s.BadValue("image", "image", errors.New("give either an image or a command"))
	}
	if len(s.Build) > 0 && len(s.Command) == 0 && s.Image == "" && s.needsController {
		return s.BadValue("build", "build", errors.New("say what runs the result, with command or image"))
	}
	return nil
}

// load reads the operator's manifests and samples, and does all the checking that needs no install.
func (s *settings) load(ctx context.Context, p *progress) (testrun.Settings, error) {
	s.progress = p
	manifests, err := s.loadInstall(ctx, s.Install)
	if err != nil {
		return testrun.Settings{}, err
	}
	run, err := s.loadWith(ctx, p, manifests)
	if err != nil || len(s.Previous.Install) == 0 {
		return run, err
	}
	previous := s.Previous
	run.Local.Previous = &local.Release{Commands: []local.Command{
		{Words: previous.Command, Image: previous.Image, Dir: s.Dir, Workload: cmp.Or(previous.Workload, s.Workload)},
	}}
	if run.Local.Previous.Manifests, err = s.loadInstall(ctx, previous.Install); err != nil {
		return run, err
	}
	testrun.LearnManifests(run)
	return run, checkImages(run.Local.Isolation, run.Local.Previous.Commands)
}

// loadWith is load for manifests that have been read. It leaves out the previous release.
func (s *settings) loadWith(ctx context.Context, p *progress, manifests []source.Manifest) (run testrun.Settings, err error) {
	if run.Local, err = s.localOptions(p); err != nil {
		return run, err
	}
	run.Local.Release.Manifests = manifests
	e := &run.Engine
	if e.Samples, err = s.loadSamples(ctx, s.Samples); err != nil {
		return run, err
	}
	e.Samples, e.Untested = append(e.Samples, s.madeSamples...), s.untested
	testrun.LearnManifests(run)
	e.Tentative, e.Ready, e.TimeLimit, e.StartTimeout, e.RetryPeriod = s.foundSamples, s.Ready, s.Budget, s.StartTimeout, s.RetryPeriod
	e.Progress.Notice = p.notice
	if len(run.Local.Release.Commands) == 0 {
		return run, nil
	}
	if err := checkImages(run.Local.Isolation, run.Local.Release.Commands); err != nil {
		return run, err
	}
	if run.Local.Isolation == launch.None {
		p.notice("no isolation: the controller gets a KUBECONFIG, but no token files, and it can reach your network")
	}
	return run, run.Local.Isolation.Check()
}

func checkImages(isolation launch.Isolation, commands []local.Command) error {
	switch {
	case !slices.ContainsFunc(commands, func(c local.Command) bool { return len(c.Words) == 0 }):
		return nil
	case runtime.GOOS != "linux":
		return image.ErrNeedsLinux
	case isolation == launch.None:
		return errors.New("running a controller from its image needs --isolation=namespaces; or give its command after --")
	default:
		return nil
	}
}

func (s *settings) localOptions(p *progress) (o local.Options, err error) {
	if s.images == nil {
		s.images = &image.Cache{Step: p.step}
	}
	o = local.Options{
		Jobs: s.Jobs, Images: s.images, Spare: &s.spare, IgnoresRBAC: s.IgnoreRBAC, StartLimit: s.StartTimeout,
		KeepsLogs: s.Logs != "", Secrets: cmdline.Redactor, Step: p.step, Notice: p.notice,
	}
	if o.Isolation, err = launch.ParseIsolation(s.Isolation); err != nil {
		return o, s.BadValue("isolation", "isolation", err)
	}
	if err := s.CheckInProject("writable", "writable", nil, s.Writable...); err != nil {
		return o, err
	}
	if o.Writable, err = existingPaths(s.Writable); err != nil {
		return o, s.BadValue("writable", "writable", err)
	}
	if o.Shown, err = existingPaths(s.Shown); err != nil {
		return o, fmt.Errorf("--show: %w", err)
	}
	if len(s.Command) > 0 || s.Image != "" || s.needsController {
		o.Release.Commands = []local.Command{{Words: s.Command, Image: s.Image, Dir: s.commandDir, Workload: s.Workload}}
		for _, other := range s.Controllers {
			o.Release.Commands = append(o.Release.Commands, local.Command{Words: other.Command, Dir: s.Dir, Workload: other.Workload})
		}
	}
	o.Project, err = filepath.Abs(s.Project())
	return o, err
}

// build must run first, because it may also generate the manifests.
func (s *settings) build(ctx context.Context, p *progress) error {
	if len(s.Build) == 0 {
		return nil
	}
	if s.needsController {
		s.spare.Start(ctx)
	}
	ctx, end := timing.Begin(ctx, "building")
	defer end()
	p.step("building: " + strings.Join(s.Build, " "))
	if err := launch.Build(ctx, s.Build, s.Dir); err != nil {
		return fmt.Errorf("%s: build: %w", cmp.Or(s.File, s.Dir), err)
	}
	return nil
}

func (s *settings) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("the timeout of %s was reached; raise --timeout", s.Timeout))
}

// close stops the sandbox that was started early, if no test has used it.
func (s *settings) close() { s.spare.Close() }

// existingPaths makes paths absolute, since the controller runs in another folder.
func existingPaths(paths []string) (absolute []string, err error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s does not exist", path)
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		absolute = append(absolute, path)
	}
	return absolute, nil
}
