// Package engine runs the cases that scenarios plan. It installs the baseline, schedules cases, takes their steps,
// waits, and cleans up. Every planned case ends as judged, or as not checked with a reason code.
//
// docs/method.md explains why each wait is as long as it is.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/observe"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// Options are what a run needs.
type Options struct {
	Env     *env.Env
	Samples []source.Manifest
	// Tentative says that daytwo found the samples itself, so some samples may be of no use.
	Tentative bool
	// Untested lists the kinds for which daytwo found no sample that works.
	Untested []evidence.NotChecked
	// Resource, if set, is the only sample to test.
	Resource  evidence.Ref
	Scenarios []*scenario.Scenario
	Scope     scenario.Scope
	// Ready is the type of the condition that the custom resource has when the controller is done with it. It may be "".
	Ready string
	// Symptoms is the rules' own test for what is suspect.
	Symptoms func(*evidence.Baseline, *evidence.History) []evidence.Symptom

	// TimeLimit, if set, is the time after which only essential cases and confirmations begin.
	TimeLimit time.Duration
	// FieldTime, if set, is the same for the open-ended scenario alone, counted from its beginning.
	FieldTime time.Duration
	// StartTimeout bounds the wait for the controller's watch, and for its first child.
	StartTimeout time.Duration
	// RetryPeriod is the least time to wait before saying that something never happens.
	RetryPeriod time.Duration
	Clock       clock.Clock

	// Secrets learns the value of every Secret in the cluster.
	Secrets  *evidence.Secrets
	Progress Progress
}

// Progress is told how a run goes. Step must be set.
type Progress struct {
	// Step says what the engine is doing. Several goroutines call it.
	Step func(activity string)
	// Notice says something that should stay on the screen.
	Notice func(string)
	// Cases counts the cases that have ended, and all that have been planned so far.
	Cases func(done, planned int)
	// Confirmed gets the records so far, whenever a batch of confirmations has ended.
	Confirmed func([]*evidence.Record)
}

// Run makes one record for each sample, or with no sample one record of the controller's own workload.
// An error means that the run was cut off, and the records hold what was seen until then. The error can quote secrets.
func Run(ctx context.Context, options Options) (records []*evidence.Record, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &run{Options: options, cutOff: cancel, began: options.Clock.Now()}
	go r.load.follow(ctx)
	defer func() {
		cancel(nil) // which ends the start of a spare sandbox
		r.spares.close()
	}()
	defer func() {
		if problem := recover(); problem != nil {
			err = internalError(problem)
		}
		records = r.records(err != nil)
	}()
	return nil, r.testSamples(ctx)
}

// internalError keeps a bug in daytwo from losing the findings so far.
func internalError(problem any) error {
	return fmt.Errorf("daytwo has a bug, please report it: %v\n%s", problem, debug.Stack())
}

// cutOffOnPanic must be deferred.
func (r *run) cutOffOnPanic() {
	if problem := recover(); problem != nil {
		r.cutOff(internalError(problem))
	}
}

// run is the state of one call of Run.
type run struct {
	Options
	ids    *observe.IDs
	cutOff context.CancelCauseFunc
	began  time.Time
	// sessions are the samples that have a baseline, and skipped says why the other samples were not tested.
	sessions []*session
	skipped  []evidence.NotChecked
	// samples is the number of samples to test.
	samples int
	spares  spares
	load    load
	// mu guards the ledgers, and done and planned, which count cases.
	mu            sync.Mutex
	done, planned int
	// isBlocked says that the present sample's instances have turned out to keep each other from being served.
	isBlocked atomic.Bool
	// isTrial says that no case follows a baseline.
	isTrial bool
}

// idleError says that the controller does nothing with a sample, which may be there only because another sample refers to it.
type idleError struct{ error }

func (r *run) testSamples(ctx context.Context) error {
	main, samples, err := r.openMain(ctx)
	if err != nil {
		return err
	}
	r.samples = len(samples)
	r.openEarly(ctx)
	var idle []error
	var slowest time.Duration
	for _, s := range samples {
		skip := func(code evidence.Reason, reason, quote string) {
			r.skipped = append(r.skipped, evidence.NotChecked{
				Code: code, Object: s.ref, Reason: s.ref.String() + " was not tested" + reason, Quote: quote,
			})
		}
		if ctx.Err() != nil {
			skip(evidence.CutOff, ": "+cutOffReason, "")
			continue
		}
		if r.isOverTime() && len(r.sessions) > 0 {
			skip(evidence.TimeLimit, ": "+timeLimitReason, "")
			continue
		}
		firstChildLimit := r.StartTimeout
		if r.Tentative && slowest > 0 { // many projects have a dozen kinds that get no child
			firstChildLimit = min(r.StartTimeout, 2*(slowest+leastShortWait))
		}
		if len(idle) > 0 && len(r.sessions) == 0 && main.controller.denial() != nil { // the other samples will hardly fare better
			firstChildLimit = r.StartTimeout / 3
		}
		installing, end := timing.Begin(ctx, "installing the baseline")
		b, err := installUndisturbed(installing, main, s, firstChildLimit)
		end()
		if _, isIdle := errors.AsType[idleError](err); isIdle && ctx.Err() == nil {
			idle = append(idle, err)
			skip(evidence.NotServed, "", err.Error())
		} else if err != nil {
			r.cutOff(err)
			skip(evidence.CutOff, ": "+cutOffReason, "")
		} else {
			slowest = max(slowest, b.firstChild)
			b = r.testSample(ctx, b)
		}
		if ctx.Err() == nil && s != samples[len(samples)-1] {
			if err := b.remove(ctx); err != nil {
				r.cutOff(err)
			}
		}
	}
	if len(r.sessions) == 0 {
		return cmp.Or(context.Cause(ctx), errors.Join(idle...))
	}
	return context.Cause(ctx)
}

// testSample starts over with one instance at a time if the instances block the controller. It returns the baseline to remove.
func (r *run) testSample(ctx context.Context, b *baseline) *baseline {
	r.sessions = append(r.sessions, newSession(ctx, r, b))
	latest := &r.sessions[len(r.sessions)-1]
	(*latest).runScenarios(ctx)
	if !r.isBlocked.Swap(false) || ctx.Err() != nil {
		return b
	}
	w := b.worker
	w.sample.needsOwnSandbox = true
	err := b.switchToOneAtATime(ctx, "the installed instances keep the controller from serving a new instance")
	if err == nil {
		b, err = installUndisturbed(ctx, w, w.sample, r.StartTimeout)
	}
	if err != nil {
		r.cutOff(err)
		return b
	}
	*latest = newSession(ctx, r, b)
	(*latest).runScenarios(ctx)
	return b
}

// openMain connects to the Env, and reads the samples that are to be tested.
func (r *run) openMain(ctx context.Context) (*worker, []*sample, error) {
	prefix := env.NewPrefix()
	if r.Env.Scratch != nil {
		prefix = r.Env.Scratch.Prefix()
	}
	r.ids = observe.NewIDs(prefix)
	main, samples, err := openWorker(ctx, r, r.Env)
	if err != nil || r.Resource.Name == "" || len(r.Samples) == 0 {
		return main, samples, err
	}
	if samples = slices.DeleteFunc(samples, func(s *sample) bool { return !s.is(r.Resource) }); len(samples) == 0 {
		return nil, nil, fmt.Errorf("%s is not among the samples", r.Resource)
	}
	return main, samples, nil
}

func (r *run) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

func (r *run) count(done, planned int) {
	r.done += done
	r.planned += planned
	if r.Progress.Cases != nil {
		r.Progress.Cases(r.done, r.planned)
	}
}

func (r *run) isOverTime() bool { return r.TimeLimit > 0 && r.Clock.Since(r.began) > r.TimeLimit }

// records returns at least one record. The first record also lists the unchecked things that belong to no sample.
func (r *run) records(isCutOff bool) (records []*evidence.Record) {
	for _, s := range r.sessions {
		records = append(records, s.record())
	}
	if records == nil {
		records = []*evidence.Record{{Setup: r.setup(), Secrets: r.Secrets, CutOff: isCutOff}}
	}
	records[0].NotChecked = slices.Concat(records[0].NotChecked, r.skipped, r.Untested, r.Env.LeftOut())
	return records
}

func (r *run) setup() evidence.Setup {
	e := r.Env
	return evidence.Setup{
		Controller: e.Controller, RealRBAC: e.RealRBAC, HasOtherControllers: e.HasOtherControllers, RealPods: e.RealPods,
		SeesRequests: e.Requests != nil, CanRestart: e.Restart != nil, SomeFields: r.Scope.Fields != nil && r.Scope.Controls == nil,
	}
}

// Replay takes the steps of a finding again, under the sample's own names, and leaves everything as it then is.
// A crash of the controller ends the steps early.
func Replay(ctx context.Context, options Options, resource evidence.Ref, snapshots evidence.Snapshots) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Resource = evidence.Ref{}
	r := &run{Options: options}
	w, samples, err := r.openMain(ctx)
	if err != nil {
		return err
	}
	s := samples[max(0, slices.IndexFunc(samples, func(s *sample) bool { return s.is(resource) }))]
	s.ref = resource
	w.useSample(s, evidence.OneAtATime)
	w.observer.Assume(observe.Normal{})
	w.norms = func() norms { return norms{pace: r.pace(speed{})} }
	b := newBatch(w, evidence.Install, []scenario.Case{scenario.Replay(snapshots, options.Ready)})
	b.keepsPodsPending = true
	err = b.run(ctx)
	if _, crashed := errors.AsType[*evidence.Crash](err); crashed {
		return nil
	}
	if failure := b.cases[0].history.NotChecked; err == nil && failure != nil {
		return fmt.Errorf("the steps could not be taken again: %s", strings.TrimSuffix(failure.Reason+": "+failure.Quote, ": "))
	}
	return err
}
