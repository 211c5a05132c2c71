package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// confirm gives each suspect a pair of twins to itself, the full wait, and a
// restart of the controller. The suspects wait side by side.
func (r *runner) confirm(ctx context.Context, suspects []suspect) error {
	// A finding is told from its first trial, and daytwo's own key is the plainest.
	var all []*lane
	for _, borrowed := range []bool{false, true} {
		for _, s := range suspects {
			if s.probe.borrowed() == borrowed {
				all = append(all, &lane{op: s.op, probes: []*probe{s.probe}})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	r.Progress("confirming " + finding.Count(len(all), "suspect update") + " alone")
	err := inWaves(ctx, r, all, r.width(), func(ctx context.Context, in *runner, lanes []*lane) error {
		return in.confirmLanes(ctx, lanes, "confirm")
	})
	if err != nil {
		return err
	}
	for _, l := range all {
		r.recordConfirmed(l, l.attempts[0])
	}
	return nil
}

func (r *runner) confirmLanes(ctx context.Context, lanes []*lane, purpose string) error {
	if err := r.drive(ctx, lanes, purpose); err != nil {
		return err
	}
	running := slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return l.failure != nil || l.attempts[0].rejection != nil })
	patience := r.longWait()
	if slices.ContainsFunc(running, r.isBehind) {
		r.Progress(fmt.Sprintf("waiting %s, in case the controller tries again", patience.Round(time.Second)))
		if err := r.despitePanics(func() error { return r.await(ctx, r.catchingUp(running, patience)) }); err != nil {
			return err
		}
	}
	r.compareWithTwins(running)
	for _, l := range running {
		r.observe(l, l.attempts[0])
		t := l.attempts[0].trial
		if t.Alone, t.Waited = true, patience; t.Expected != nil && l.failure == nil {
			if err := r.hearObjection(ctx, l); err != nil {
				return err
			}
		}
	}

	behind := slices.DeleteFunc(running, func(l *lane) bool { return l.failure != nil || !r.isBehind(l) })
	if len(behind) == 0 || !r.mayRestart() {
		return nil
	}
	r.Progress("restarting the controller, in case that helps")
	for _, l := range behind {
		l.instance.note(evidence.Step{Act: evidence.Restarts})
	}
	if err := r.restart(ctx); err != nil {
		return err
	}
	// Once a new instance is served, the controller has its lock and its caches.
	served, err := r.servesNewInstance(ctx, r.catchingUp(behind, 2*r.shortWait())...)
	if err != nil || !served {
		r.abandon("after a restart the controller did not serve a new instance, so what a restart mends could not be told", "")
		return err
	}
	for _, l := range behind {
		l.attempts[0].trial.Restarted = r.snapshot(l.instance)
	}
	return nil
}

// catchingUp waits for lanes to become like their twins.
func (r *runner) catchingUp(lanes []*lane, patience time.Duration) []write {
	var waits []write
	for _, l := range lanes {
		waits = append(waits, write{
			expected: func() time.Duration {
				if r.isBehind(l) {
					return patience
				}
				return 0
			},
			resting: func() bool { return r.passOn(l.instance, l.attempts[0].trial) },
		})
	}
	return waits
}

// isBehind reports whether more time could still change the verdict on a lane.
func (r *runner) isBehind(l *lane) bool {
	now := *l.attempts[0].trial
	now.After, now.Fresh = r.snapshot(l.instance), r.snapshot(l.twin)
	return len(now.Differences(now.After))+len(now.Captures()) > 0 || len(selector.Broken(&now, now.After)) > 0 || len(selector.Broken(&now, now.Fresh)) > 0
}

func (r *runner) recordConfirmed(l *lane, a *attempt) {
	if a.crash != nil {
		a.trial.Crash = r.recordCrash(l.op, a.marks, a.crash, l.instance)
	}
	if l.crash != nil && a.trial.Expected != nil && l.op == evidence.Remove {
		r.recordCrash(evidence.Create, []issuedMark{{Mark: a.probe.slots[0].variation.mark(r.subject.Object, evidence.Add)}}, l.crash, l.instance)
		l.failure = &evidence.NotChecked{Reason: l.crash.Error() + " on a fresh install"}
	}
	gap := l.failure
	switch {
	case a.crash != nil && gap != nil:
		gap = &evidence.NotChecked{Reason: "after it " + a.crash.Error()}
	case a.rejection != nil:
		// The operator has said that the field is fixed, which is its right.
		gap = &evidence.NotChecked{Reason: "the API server refuses the update", Quote: a.rejection.Error(), Settled: !isUnanswered(a.rejection)}
	case gap == nil:
		r.experiment.Trials = append(r.experiment.Trials, a.trial)
		return
	}
	for _, s := range a.probe.slots {
		r.leaveSlot(s, evidence.NotChecked{Reason: fmt.Sprintf("%s was not tried: %s", l.op, gap.Reason), Quote: gap.Quote, Settled: gap.Settled})
	}
}
