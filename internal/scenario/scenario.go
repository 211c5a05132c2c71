// Package scenario gathers the evidence for `daytwo test`. It installs samples,
// updates them, builds fresh twins, waits, and confirms what looks wrong.
//
// docs/method.md explains the steps and why each wait is as long as it is.
package scenario

import (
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

// Options are what a run needs.
type Options struct {
	// Janitor is Cluster for cleaning up. No webhook is called for it.
	Cluster, Janitor *rest.Config
	Controller       Controller
	// OnCluster says that the cluster is someone's, and has the controller installed. Then Requests
	// stays empty, and Controller is never stopped, and restarted only if CanRestart.
	OnCluster, CanRestart bool
	// Webhooks may be nil.
	Webhooks Webhooks
	// Requests are the controller's, as they happen.
	Requests *evidence.RequestLog
	// HoldPods keeps new pods with a text in their "namespace/name" from starting, until it is released.
	HoldPods func(text string) (release func())
	// RealRBAC says that the controller has the permissions that it ships with.
	RealRBAC bool
	// Workload is the controller's own, if it has one. Several says that Controller stands for more than one.
	Workload evidence.Ref
	Several  bool
	// Upgrade, if set, says that Controller is the previous release until this has been
	// called. It installs the present one, and returns its Workload and RealRBAC.
	Upgrade func(ctx context.Context) (evidence.Ref, bool, error)
	// OpenAnnex, if set, gives more sandboxes to instances that cannot share one. Several goroutines call it.
	OpenAnnex func(ctx context.Context) (*Annex, error)

	Samples []source.Manifest
	// Ready is the type of a condition that the owner has when the controller is done with it.
	Ready string
	// Tentative says that the samples were found and not named, so that some may be of no use.
	Tentative bool
	// Only, if set, picks among the scenarios, and Fields among the owner's fields.
	Only   []evidence.Scenario
	Fields []string
	// Owner, if set, is the only sample to probe.
	Owner evidence.Ref
	Shard Shard
	// AllFields adds the rest of the schema to the maps. A Seed other than 0 varies its order and values.
	AllFields bool
	Seed      uint64
	// Budget, if set, is the time after which nothing new is begun.
	Budget time.Duration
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
// Only a *LeftoversError can come together with experiments.
func Run(ctx context.Context, options Options) (experiments []*evidence.Experiment, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	newRunner, cluster, err := prepare(ctx, &options)
	if err != nil {
		return nil, err
	}
	if options.OnCluster {
		defer func() { err = errors.Join(err, cluster.cleanUp(ctx, options.Progress)) }()
	}
	legacyOf := func(*subject) *legacy { return nil }
	if options.Upgrade != nil {
		if legacyOf, err = installPrevious(ctx, newRunner, cluster, options); err != nil {
			return nil, err
		}
	}
	if err := installPresent(ctx, cluster, &options); err != nil {
		return nil, err
	}
	if len(options.Samples) == 0 {
		r := newRunner(&subject{ref: options.Workload})
		return []*evidence.Experiment{r.experiment}, r.runAlone(ctx)
	}
	subjects, err := findSubjects(ctx, cluster, options.Samples)
	if err != nil {
		return nil, err
	}
	if options.Owner.Name != "" {
		if subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return !s.is(options.Owner) }); len(subjects) == 0 {
			return nil, fmt.Errorf("%s is not among the samples", options.Owner)
		}
	}
	return runEach(ctx, subjects, newRunner, legacyOf)
}

// prepare connects to the cluster and watches it, until the context ends.
func prepare(ctx context.Context, options *Options) (func(*subject) *runner, *cluster, error) {
	cluster, err := connect(options.Cluster, options.Janitor, "daytwo-"+utilrand.String(4)+"-")
	if err != nil {
		return nil, nil, err
	}
	cluster.isShared = options.OnCluster
	watcher, err := startWatcher(ctx, cluster, options.Requests, options.Secrets)
	began := time.Now()
	return func(subject *subject) *runner {
		watcher.newSubject(subject.ref, subject.ref.Namespace)
		return &runner{
			Options: *options, cluster: cluster, watcher: watcher, subject: subject, began: began, firstChildLimit: options.StartTimeout,
			experiment: &evidence.Experiment{Owner: subject.ref, Controller: options.Workload, RealRBAC: options.RealRBAC, Secrets: options.Secrets},
			marks:      map[string]issuedMark{}, scenario: evidence.Install,
		}
	}, cluster, err
}

// installPresent gets the release under test ready to start.
func installPresent(ctx context.Context, cluster *cluster, options *Options) (err error) {
	if options.Upgrade != nil {
		if options.Workload, options.RealRBAC, err = options.Upgrade(ctx); err != nil {
			return err
		}
		cluster.mapper.Reset()
	}
	if options.Workload.Name != "" {
		if _, err := labelOwnWorkload(ctx, cluster, options.Workload, ownMark.Old); err != nil {
			return fmt.Errorf("labelling %s: %w", options.Workload, err)
		}
	}
	return nil
}

func runEach(ctx context.Context, subjects []*subject, newRunner func(*subject) *runner, legacyOf func(*subject) *legacy) ([]*evidence.Experiment, error) {
	var experiments []*evidence.Experiment
	var idle []error
	var gaps []evidence.NotChecked
	var slowest time.Duration
	for _, subject := range subjects {
		r := newRunner(subject)
		if r.isOverBudget() && len(experiments) > 0 {
			gaps = append(gaps, evidence.NotChecked{Object: subject.ref, Reason: subject.ref.String() + " was not probed: the budget was spent"})
			continue
		}
		if r.Tentative && slowest > 0 { // many a project has a dozen kinds that get no child
			r.firstChildLimit = min(r.StartTimeout, 2*(slowest+leastShortWait))
		}
		err := r.run(ctx, legacyOf(subject))
		slowest = max(slowest, r.baseline.firstChild)
		if _, passive := errors.AsType[idleError](err); passive {
			idle, gaps = append(idle, err), append(gaps, evidence.NotChecked{Object: subject.ref, Reason: subject.ref.String() + " was not probed", Quote: err.Error()})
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
	experiments[0].NotChecked = append(experiments[0].NotChecked, gaps...)
	return experiments, nil
}

// idleError says that the controller does nothing with a subject, which may be
// there only because another sample refers to it.
type idleError struct{ error }
