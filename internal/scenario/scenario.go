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
	// Exited says how the program ended, or is "" while it runs.
	Exited() string
	// LogSince returns its output from line n on, and the next line's number.
	LogSince(n int) (lines []string, next int)
}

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

	Samples []source.Manifest
	// StartTimeout bounds the wait for the controller's watch, and for its first child.
	StartTimeout time.Duration
	// RetryPeriod is the least time to wait before saying that something never happens.
	RetryPeriod time.Duration

	// Secrets learns the value of every Secret in the cluster.
	Secrets *evidence.Secrets
	// Progress is told of each step.
	Progress func(step string)
}

// Run makes one experiment for each custom resource among the samples. An error
// means that nothing may be concluded; it can quote secrets.
func Run(ctx context.Context, options Options) ([]*evidence.Experiment, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	cluster, err := connect(options.Cluster, "daytwo-"+utilrand.String(4)+"-")
	if err != nil {
		return nil, err
	}
	subjects, err := findSubjects(ctx, cluster, options.Samples)
	if err != nil {
		return nil, err
	}
	watcher, err := startWatcher(ctx, cluster, options.Requests, options.Secrets)
	if err != nil {
		return nil, err
	}

	var experiments []*evidence.Experiment
	var idle []error
	var gaps []evidence.Gap
	for _, subject := range subjects {
		watcher.newSubject(subject.ref.Namespace)
		r := &runner{
			Options: options, cluster: cluster, watcher: watcher, subject: subject,
			experiment: &evidence.Experiment{Owner: subject.ref, RealRBAC: options.RealRBAC, Secrets: options.Secrets},
			marks:      map[string]issuedMark{},
		}
		err := r.run(ctx)
		if _, passive := errors.AsType[idleError](err); passive {
			idle, gaps = append(idle, err), append(gaps, evidence.Gap{Object: subject.ref, Reason: subject.ref.String() + " was not probed", Quote: err.Error()})
			err = r.discard(ctx, r.baseline.twins...)
		} else {
			experiments = append(experiments, r.experiment)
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
	careful bool
}

func (r *runner) run(ctx context.Context) error {
	if err := r.installBaseline(ctx); err != nil {
		return err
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
	planned, schemaless := planProbes(r.subject)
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
	return r.outwaitBaseline(ctx)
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
