package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// load reads the operator's manifests and samples, and does all the checking that needs no sandbox.
func (s *settings) load(ctx context.Context, p *progress) (run testrun.Settings, err error) {
	if run.Local, err = s.localOptions(p); err != nil {
		return run, err
	}
	if run.Local.Release.Manifests, err = s.loadInstall(ctx, s.Install); err != nil {
		return run, err
	}
	if run.Engine.Samples, err = s.loadSamples(ctx); err != nil {
		return run, err
	}
	if len(s.Previous.Install) > 0 {
		command := local.Command{Words: s.Previous.Command, Dir: s.Dir, Workload: cmp.Or(s.Previous.Workload, s.Workload)}
		run.Local.Previous = &local.Release{Commands: []local.Command{command}}
		if run.Local.Previous.Manifests, err = s.loadInstall(ctx, s.Previous.Install); err != nil {
			return run, err
		}
	}
	testrun.LearnManifests(run)
	e := &run.Engine
	e.Tentative, e.Ready, e.TimeLimit, e.StartTimeout, e.RetryPeriod = s.foundSamples, s.Ready, s.Budget, s.StartTimeout, s.RetryPeriod
	if len(s.Command) == 0 {
		return run, nil
	}
	if run.Local.Isolation == launch.None {
		p.notice("no isolation: the controller gets a KUBECONFIG, but no token files, and it can reach your network")
	}
	return run, run.Local.Isolation.Check()
}

func (s *settings) localOptions(p *progress) (o local.Options, err error) {
	o = local.Options{KeepsLogs: s.logs != "", Secrets: redactor, Step: p.step, Notice: p.notice}
	if o.Isolation, err = launch.ParseIsolation(s.Isolation); err != nil {
		return o, s.badValue("isolation", "isolation", err)
	}
	if err := s.checkInProject("writable", "writable", nil, s.Writable...); err != nil {
		return o, err
	}
	if o.Writable, err = existingPaths(s.Writable); err != nil {
		return o, s.badValue("writable", "writable", err)
	}
	if o.Shown, err = existingPaths(s.shown); err != nil {
		return o, fmt.Errorf("--show: %w", err)
	}
	if len(s.Command) > 0 {
		o.Release.Commands = []local.Command{{Words: s.Command, Dir: s.commandDir, Workload: s.Workload}}
		for _, other := range s.Controllers {
			o.Release.Commands = append(o.Release.Commands, local.Command{Words: other.Command, Dir: s.Dir, Workload: other.Workload})
		}
	}
	o.Project, err = filepath.Abs(s.project())
	return o, err
}

// build must run first, because it may also generate the manifests.
func (s *settings) build(ctx context.Context, p *progress) error {
	if len(s.Build) == 0 {
		return nil
	}
	p.step("building: " + strings.Join(s.Build, " "))
	if err := launch.Build(ctx, s.Build, s.Dir); err != nil {
		return fmt.Errorf("%s: build: %w", cmp.Or(s.File, s.Dir), err)
	}
	return nil
}

func (s *settings) loadSamples(ctx context.Context) ([]source.Manifest, error) {
	loader := s.installLoader(s.Samples)
	defer loader.Close()
	return interruptibly(ctx, func() ([]source.Manifest, error) { return loader.Load(ctx, s.Samples...) })
}

func (s *settings) loadInstall(ctx context.Context, paths []string) ([]source.Manifest, error) {
	loader := s.installLoader(paths)
	defer loader.Close()
	return interruptibly(ctx, func() ([]source.Manifest, error) {
		values, err := source.ReadValues(s.Helm.Values, s.Helm.Set, nil)
		if err != nil {
			return nil, err
		}
		release := source.Release{Name: s.Helm.Release, Namespace: cmp.Or(s.Helm.Namespace, metav1.NamespaceDefault)}
		manifests, charts, err := loader.LoadInstall(ctx, release, values, paths...)
		if err == nil && charts == 0 && slices.Equal(paths, s.Install) && (s.flags.Changed("values") || s.flags.Changed("set")) {
			return nil, errors.New("--values and --set are for a chart, and --install names none")
		}
		return manifests, err
	})
}
