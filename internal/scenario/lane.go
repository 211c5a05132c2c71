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
	around interruption

	attempts       []*attempt
	instance, twin *instance
	// failure is why the lane stopped, if it did.
	failure *evidence.NotChecked
	// crash is one that a fresh install brought about.
	crash *crashError
}

type interruption func(ctx context.Context, r *runner, l *lane, update func() error) (circumstance string, err error)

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
		creation := r.creation(ctx, l, purpose)
		if r.placement == byTurn { // the twin has to come first, since the instance must stay
			creations = append(creations, r.twinning(ctx, l))
		}
		creations = append(creations, creation)
		turns = max(turns, len(l.probes))
	}
	if err := r.round(ctx, creations); err != nil {
		return err
	}
	for _, l := range lanes {
		if l.failure == nil && l.instance.model != nil {
			l.crash = r.panicIn(l.instance)
		}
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
			if l.failure == nil && turn == len(l.attempts)-1 && l.twin == nil {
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

func (r *runner) newAttempt(p *probe, op evidence.Op, twins *pair, purpose string) *attempt {
	marks := r.issue(p, op, twins, purpose)
	a := &attempt{probe: p, marks: marks, trial: &evidence.Trial{Op: op, Marks: plain(marks)}}
	if m := marks[0]; m.slot.variation != nil {
		a.trial.Expected = &evidence.Expectation{Episode: evidence.Episode{Before: m.model(oldValue), After: m.model(newValue)}, Noise: r.watcher.noise()}
	}
	return a
}

// companions are those of the other sample, for a lane that goes from one to another.
func (l *lane) companions() []sample {
	if v := l.probes[0].slots[0].variation; v != nil && v.other != nil {
		return v.other.companions
	}
	return nil
}

// shape notes what a variation's instance should look like. It has no token to show that it is probed.
func (l *lane) shape(in *instance, value func(issuedMark) string) {
	if m := l.attempts[0].marks[0]; in != nil && m.slot.variation != nil {
		in.model, in.probed = m.model(value), true
	}
}

func (r *runner) creation(ctx context.Context, l *lane, purpose string) write {
	*l = lane{op: l.op, probes: l.probes, around: l.around}
	twins := &pair{}
	for _, p := range l.probes {
		l.attempts = append(l.attempts, r.newAttempt(p, l.op, twins, purpose))
	}
	return r.laneWrite(ctx, l, write{
		do: func() (err error) {
			l.instance, err = r.create(ctx, r.edit(r.subject.DeepCopy(), l.marks(), oldValue), twins, l.companions()...)
			l.shape(l.instance, oldValue)
			return err
		},
		proven:   len(l.probes) > 1,
		expected: func() time.Duration { return r.installed(l.instance, l.marks(), oldValue) },
	})
}

func (r *runner) twinning(ctx context.Context, l *lane) write {
	return r.laneWrite(ctx, l, write{
		do: func() (err error) {
			if l.instance == nil {
				l.twin, err = r.create(ctx, r.edit(r.subject.DeepCopy(), l.marks(), newValue), l.attempts[0].marks[0].pair, l.companions()...)
			} else {
				l.twin, err = r.createTwin(ctx, l.instance, l.companions())
			}
			l.shape(l.twin, newValue)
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
			a.trial.Circumstance, err = l.around(ctx, r, l, update)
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
		defer func() { a.crash, l.crash = crash, nil }()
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
				l.failure = &evidence.NotChecked{Reason: "the API server refuses an entry here", Quote: err.Error(), Settled: !isUnanswered(err)}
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
			l.crash, l.failure = crash, &evidence.NotChecked{Reason: crash.Error() + " on a fresh install", Quote: crash.log}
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
	if a.trial != nil && a.trial.Expected != nil {
		t := *a.trial
		t.Fresh = t.Expected.After
		return len(t.Differences(s)) == 0
	}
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
