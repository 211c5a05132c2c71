// Package scenario gathers the evidence for `daytwo test`. It installs samples,
// updates them, builds fresh twins, waits, and confirms what looks wrong.
//
// docs/method.md explains the steps and why each wait is as long as it is.
package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Controller is the program under test.
type Controller interface {
	// Restart starts the program, after stopping it if it runs.
	Restart(ctx context.Context) error
	// Stop kills it.
	Stop(ctx context.Context) error
	// Exited says how the program ended, or is "" while it runs.
	Exited() string
	// LogSince returns its output from line n on, and the next line's number.
	LogSince(n int) (lines []string, next int)
}

// Scenario is a group of things to try.
type Scenario string

// The scenarios. Updates are always tried, since the others build on them.
const (
	Updates    Scenario = "updates"
	Restarts   Scenario = "restarts"
	Neighbours Scenario = "neighbours"
)

// Options are what a run needs.
type Options struct {
	Cluster    *rest.Config
	Controller Controller
	// Requests are the controller's, as they happen.
	Requests *evidence.RequestLog
	// HoldPods keeps new pods in a namespace from starting until it is released.
	HoldPods func(namespace string) (release func())
	// RealRBAC says that the controller has the permissions that it ships with.
	RealRBAC bool
	// Workload is the controller's own, if it has one. Several says that Controller stands for more than one.
	Workload evidence.Ref
	Several  bool
	// Upgrade, if set, says that Controller is the previous release until this has been
	// called. It installs the present one, and returns its Workload and RealRBAC.
	Upgrade func(ctx context.Context) (evidence.Ref, bool, error)

	Samples []source.Manifest
	// Ready is the type of a condition that the owner has when the controller is done with it.
	Ready string
	// Only, if set, picks among the scenarios that follow the updates.
	Only []Scenario
	// StartTimeout bounds the wait for the controller's watch, and for its first child.
	StartTimeout time.Duration
	// RetryPeriod is the least time to wait before saying that something never happens.
	RetryPeriod time.Duration

	// Secrets learns the value of every Secret in the cluster.
	Secrets *evidence.Secrets
	// Progress is told of each step.
	Progress func(step string)
}

// Run makes one experiment for each subject among the samples, or with no samples one
// on the controller's own workload. An error means that nothing may be concluded; it can quote secrets.
func Run(ctx context.Context, options Options) ([]*evidence.Experiment, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	cluster, err := connect(options.Cluster, "daytwo-"+utilrand.String(4)+"-")
	if err != nil {
		return nil, err
	}
	watcher, err := startWatcher(ctx, cluster, options.Requests, options.Secrets)
	if err != nil {
		return nil, err
	}
	newRunner := func(subject *subject) *runner {
		watcher.newSubject(subject.ref.Namespace)
		return &runner{
			Options: options, cluster: cluster, watcher: watcher, subject: subject,
			experiment: &evidence.Experiment{Owner: subject.ref, RealRBAC: options.RealRBAC, Secrets: options.Secrets},
			marks:      map[string]issuedMark{},
		}
	}

	legacyOf := func(evidence.Ref) *legacy { return nil }
	if options.Upgrade != nil {
		if legacyOf, err = installPrevious(ctx, newRunner, cluster, options); err != nil {
			return nil, err
		}
		if options.Workload, options.RealRBAC, err = options.Upgrade(ctx); err != nil {
			return nil, err
		}
		cluster.mapper.Reset()
	}
	if options.Workload.Name != "" {
		if _, err := labelOwnWorkload(ctx, cluster, options.Workload, ownMark.Old); err != nil {
			return nil, fmt.Errorf("labelling %s: %w", options.Workload, err)
		}
	}
	if len(options.Samples) == 0 {
		r := newRunner(&subject{ref: options.Workload})
		return []*evidence.Experiment{r.experiment}, r.runAlone(ctx)
	}
	subjects, err := findSubjects(ctx, cluster, options.Samples)
	if err != nil {
		return nil, err
	}
	return runEach(ctx, subjects, newRunner, legacyOf)
}

func runEach(ctx context.Context, subjects []*subject, newRunner func(*subject) *runner, legacyOf func(evidence.Ref) *legacy) ([]*evidence.Experiment, error) {
	var experiments []*evidence.Experiment
	var idle []error
	var gaps []evidence.Gap
	for _, subject := range subjects {
		r := newRunner(subject)
		err := r.run(ctx, legacyOf(subject.ref))
		if _, passive := errors.AsType[idleError](err); passive {
			idle, gaps = append(idle, err), append(gaps, evidence.Gap{Object: subject.ref, Reason: subject.ref.String() + " was not probed", Quote: err.Error()})
			err = r.discard(ctx, r.baseline.twins...)
		} else if experiments = append(experiments, r.experiment); err == nil && len(experiments) == 1 {
			err = r.probeOwnWorkload(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(experiments) == 0 {
		return nil, errors.Join(idle...)
	}
	experiments[0].Gaps = append(experiments[0].Gaps, gaps...)
	return experiments, nil
}

// idleError says that the controller does nothing with a subject, which may be
// there only because another sample refers to it.
type idleError struct{ error }

// runner carries out the experiment on one subject.
type runner struct {
	Options
	cluster    *cluster
	watcher    *watcher
	subject    *subject
	experiment *evidence.Experiment

	health   health
	baseline baseline
	// live are the instances of the current wave.
	live []*instance
	// marks finds the mark that a token belongs to.
	marks map[string]issuedMark
	// careful says that the controller has crashed in this wave, so writes go one at a time.
	careful  bool
	restarts int
	upgrade  *evidence.Upgrade
	// restless is what kept changing before any neighbour had a hand in it.
	restless []evidence.Noise
}

func (r *runner) run(ctx context.Context, previous *legacy) error {
	if err := r.installBaseline(ctx); err != nil {
		return err
	}
	if previous != nil {
		if err := r.judgeUpgrade(ctx, previous); err != nil {
			return err
		}
	}
	// A controller that makes its children in stages, on a timer, can look finished
	// when it is not. If the baseline has grown since, the probes have missed some.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		if err := r.probe(ctx); err != nil {
			return err
		}
		late := r.experiment.Baseline.Lacks(r.snapshot(r.baseline.twins[0]))
		if late == nil {
			break
		}
		if attempt == attempts {
			r.limit(fmt.Sprintf("%s was made too late to be probed", late.Ref), "")
			break
		}
		r.Progress(fmt.Sprintf("%s came late; starting over", late.Ref))
		*r.experiment = evidence.Experiment{Owner: r.subject.ref, RealRBAC: r.RealRBAC, Secrets: r.Secrets}
		r.learnBaseline()
	}
	r.recordLimits()
	return r.discard(ctx, r.baseline.twins...)
}

func (r *runner) probe(ctx context.Context) error {
	var cacheKeys []string
	for _, child := range r.experiment.Baseline.Children {
		cacheKeys = append(cacheKeys, r.cacheKeys(r.experiment.Baseline, child)...)
	}
	planned, schemaless := planProbes(r.subject, cacheKeys)
	for _, at := range schemaless {
		r.skip(cmp.Or(at.String(), "spec"), "this has no schema, so only the maps that the sample sets in it were probed", "")
	}
	probes, err := r.findReach(ctx, planned)
	if err != nil {
		return err
	}
	suspects, err := r.sweep(ctx, probes)
	if err != nil {
		return err
	}
	if err := r.confirm(ctx, suspects); err != nil {
		return err
	}
	r.restless = r.watcher.movement().restless
	change := soundChange(probes, suspects)
	for _, step := range []struct {
		scenario Scenario
		try      func() error
	}{
		{Restarts, func() error { return r.tryRestarts(ctx, change) }},
		{Neighbours, func() error { return r.tryNeighbours(ctx, change) }},
		{Neighbours, func() error { return r.tryRelease(ctx) }},
		{Neighbours, func() error { return r.tryPair(ctx) }},
		{Updates, func() error { return r.outwaitBaseline(ctx) }},
		{Neighbours, func() error { return r.findLoops(ctx) }},
	} {
		if r.Only == nil || step.scenario == Updates || slices.Contains(r.Only, step.scenario) {
			if err := step.try(); err != nil {
				return err
			}
		}
	}
	return nil
}

// limit records something that bears on every rule.
func (r *runner) limit(reason, quote string) { r.skip("", reason, quote) }

// skip records that a map of the owner went unprobed.
func (r *runner) skip(source, reason, quote string) {
	for _, gap := range r.experiment.Gaps {
		if gap.Source == source && gap.Reason == reason {
			return
		}
	}
	quote = r.cluster.unscratch(quote, r.subject.ref.Namespace)
	r.experiment.Gaps = append(r.experiment.Gaps, evidence.Gap{Object: r.subject.ref, Source: source, Reason: reason, Quote: quote})
}
