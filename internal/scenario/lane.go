package scenario

import (
	"context"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// lane is one instance that takes one operation for each of several probes, an
// update at a time, and the fresh twin of what it ends as. In one update, a probe
// that the controller does act on could carry along one that it would not.
type lane struct {
	op     evidence.Op
	probes []*probe
	// around, if set, makes the update, and says what else it had befall the controller.
	around func(l *lane, update func() error) (circumstance string, err error)

	attempts       []*attempt
	instance, twin *instance
	// failure is why the lane stopped, if it did.
	failure *evidence.Gap
}

// attempt is one probe's turn in a lane.
type attempt struct {
	probe *probe
	marks []issuedMark
	trial *evidence.Trial

	crash *crashError
	// rejection is the API server's refusal of the update to the owner.
	rejection error
}

// drive runs lanes side by side, up to the moment that all has come to rest after
// the last update. Each trial then has its states, but for Fresh.
func (r *runner) drive(ctx context.Context, lanes []*lane, purpose string) error {
	var creations []write
	turns := 0
	for _, l := range lanes {
		creations = append(creations, r.creation(ctx, l, purpose))
		turns = max(turns, len(l.probes))
	}
	if err := r.round(ctx, creations); err != nil {
		return err
	}
	for _, l := range lanes {
		if l.failure == nil {
			l.failure = r.breakage(l.instance)
		}
	}

	for turn := range turns {
		var updates, twins []write
		for _, l := range lanes {
			if l.failure == nil && turn < len(l.attempts) {
				updates = append(updates, r.updating(ctx, l, l.attempts[turn]))
			}
			// A twin that is made after the update, and is served, shows that the
			// controller is alive and has come past the update in its queue.
			if l.failure == nil && turn == len(l.attempts)-1 {
				twins = append(twins, r.twinning(ctx, l))
			}
		}
		if err := r.round(ctx, append(updates, twins...)); err != nil {
			return err
		}
		for _, l := range lanes {
			if l.failure == nil && turn < len(l.attempts) {
				r.observe(l, l.attempts[turn])
			}
		}
	}
	return nil
}

// observe takes down what the update has led to so far.
func (r *runner) observe(l *lane, a *attempt) {
	a.trial.After, a.trial.Refusals, a.crash = r.snapshot(l.instance), r.refusals(l.instance), r.panicIn(l.instance)
}

func (r *runner) creation(ctx context.Context, l *lane, purpose string) write {
	*l = lane{op: l.op, probes: l.probes, around: l.around}
	twins := &pair{}
	for _, p := range l.probes {
		marks := r.issue(p, l.op, twins, purpose)
		l.attempts = append(l.attempts, &attempt{probe: p, marks: marks, trial: &evidence.Trial{Op: l.op, Marks: plain(marks)}})
	}
	return r.laneWrite(ctx, l, write{
		do: func() (err error) {
			l.instance, err = r.create(ctx, r.edit(r.subject.DeepCopy(), l.marks(), oldValue), twins)
			return err
		},
		proven:   len(l.probes) > 1,
		expected: func() time.Duration { return r.installed(l.instance, l.marks(), oldValue) },
	})
}

func (r *runner) twinning(ctx context.Context, l *lane) write {
	return r.laneWrite(ctx, l, write{
		do: func() (err error) {
			l.twin, err = r.createTwin(ctx, l.instance)
			return err
		},
		proven:   len(l.probes) > 1,
		expected: func() time.Duration { return r.installed(l.twin, l.marks(), newValue) },
	})
}

func (r *runner) updating(ctx context.Context, l *lane, a *attempt) write {
	w := r.laneWrite(ctx, l, write{
		do: func() error {
			l.instance.releasePods()
			a.trial.Before = r.snapshot(l.instance)
			update := func() error {
				err := r.update(ctx, l.instance, a.marks)
				if isRejection(err) {
					a.rejection = err
					return nil
				}
				return err
			}
			if l.around == nil {
				return update()
			}
			var err error
			a.trial.Circumstance, err = l.around(l, update)
			return err
		},
		expected: func() time.Duration {
			if !r.isReady(l.instance) {
				return readyLimit
			}
			if a.rejection == nil && !a.landed(r.snapshot(l.instance)) {
				return r.shortWait()
			}
			return 0
		},
		resting: func() bool { return r.passOn(l.instance, a.trial) },
	})
	stopLane := w.crashed
	w.crashed = func(crash *crashError) error {
		a.crash = crash
		return stopLane(crash)
	}
	return w
}

// passOn records the state in which the controller waits for new pods, if there
// are any, and then lets them start.
func (r *runner) passOn(in *instance, trial *evidence.Trial) bool {
	state := r.snapshot(in)
	if in.release == nil || !hasWaitingPod(state) {
		return false
	}
	trial.Passing = append(trial.Passing, state)
	in.releasePods()
	return true
}

// laneWrite makes a write stop its lane when it fails, and do nothing in a lane
// that has stopped.
func (r *runner) laneWrite(ctx context.Context, l *lane, w write) write {
	return write{
		do: func() error {
			if l.failure != nil {
				return nil
			}
			err := w.do()
			if isRejection(err) {
				l.failure = &evidence.Gap{Reason: "the API server refuses an entry here", Quote: err.Error()}
				return nil
			}
			return err
		},
		expected: func() time.Duration {
			if l.failure != nil {
				return 0
			}
			return w.expected()
		},
		proven: w.proven, resting: w.resting,
		crashed: func(crash *crashError) error {
			l.failure = &evidence.Gap{Reason: crash.Error() + " on a fresh install", Quote: crash.log}
			return r.discard(ctx, l.instance, l.twin)
		},
	}
}

// marks lists those of the attempts that were not rejected.
func (l *lane) marks() []issuedMark {
	var marks []issuedMark
	for _, a := range l.attempts {
		if a.rejection == nil {
			marks = append(marks, a.marks...)
		}
	}
	return marks
}

// landed reports whether the update has arrived wherever a fresh install takes it.
func (a *attempt) landed(s *evidence.State) bool {
	for _, m := range a.marks {
		if !arrived(s, m, m.New) {
			return false
		}
	}
	return true
}

// compareWithTwins gives each trial its Fresh state, unless the twin is not whole.
func (r *runner) compareWithTwins(lanes []*lane) {
	for _, l := range lanes {
		if l.failure == nil {
			l.failure = r.breakage(l.twin)
		}
		if l.failure == nil {
			fresh := r.snapshot(l.twin)
			for _, a := range l.attempts {
				a.trial.Fresh = fresh
			}
		}
	}
}
