package scenario

import (
	"context"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// meddled is an instance to whose children one kind of thing is done.
type meddled struct {
	meddle evidence.Meddle
	// only, if set, is the one child that it is done to.
	only     evidence.Ref
	instance *instance
	marks    []issuedMark
	acts     []evidence.Meddling
	before   *evidence.State
	// failure is why nothing can be concluded, if that is so.
	failure *evidence.NotChecked
}

// tryNeighbours does to the children what other tools and people do, and then updates the owner.
func (r *runner) tryNeighbours(ctx context.Context, change *probe) error {
	r.Progress("meddling with the children, as neighbours do")
	// An annotation wakes most controllers, and a change that lands makes them write.
	touch := &probe{slots: []*slot{{path: path{{name: "metadata"}, {name: "annotations"}}, kind: evidence.Annotations}}}
	if change != nil && slices.ContainsFunc(change.slots, func(s *slot) bool { return s.source() == touch.slots[0].source() }) {
		touch = change
	} else if change != nil {
		touch.slots = append(touch.slots, change.slots...)
	}
	meddles := slices.DeleteFunc([]evidence.Meddle{evidence.AddsMetadata, evidence.Deletes, evidence.EditsSelector, evidence.StripsLabel}, func(meddle evidence.Meddle) bool {
		return len(r.planMeddling(meddle, r.snapshot(r.baseline.twins[0]))) == 0
	})
	var all, suspects []*meddled
	for _, meddle := range meddles {
		all = append(all, &meddled{meddle: meddle})
	}
	seen, err := r.meddleInWaves(ctx, all, touch)
	// Damage to one child can hold a pass up before it comes to another, and so can damage in mid-pass.
	for _, act := range seen {
		if act.AsItShould || act.Meddle == evidence.AddsMetadata {
			r.experiment.Meddlings = append(r.experiment.Meddlings, act)
		} else {
			suspects = append(suspects, &meddled{meddle: act.Meddle, only: act.Child})
		}
	}
	if err != nil || len(suspects) == 0 {
		return err
	}
	r.Progress("confirming " + finding.Count(len(suspects), "unrepaired change") + " alone")
	seen, err = r.meddleInWaves(ctx, suspects, touch)
	r.experiment.Meddlings = append(r.experiment.Meddlings, seen...)
	return err
}

func (m *meddled) isAlone() bool { return m.only.Name != "" }

// meddleInWaves returns what came of each act.
func (r *runner) meddleInWaves(ctx context.Context, all []*meddled, touch *probe) (seen []evidence.Meddling, err error) {
	err = inWaves(ctx, r, all, r.width(), func(ctx context.Context, in *runner, together []*meddled) error {
		return in.meddle(ctx, together, touch)
	})
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		if m.failure != nil {
			r.abandon("what the controller does about a neighbour's change was not seen, because "+m.failure.Reason, m.failure.Quote)
		} else {
			seen = append(seen, m.acts...)
		}
	}
	return seen, nil
}

func (r *runner) meddle(ctx context.Context, all []*meddled, touch *probe) error {
	for _, m := range all {
		*m = meddled{meddle: m.meddle, only: m.only}
	}
	for _, step := range []func(*meddled) write{
		func(m *meddled) write { return r.meddledCreation(ctx, m, touch) },
		func(m *meddled) write {
			return write{do: func() error { return r.meddleWith(ctx, m) }, expected: func() time.Duration { return 0 }}
		},
		func(m *meddled) write { return r.meddledUpdate(ctx, m) },
	} {
		var writes []write
		for _, m := range all {
			if m.failure == nil {
				writes = append(writes, r.meddledWrite(ctx, m, step(m)))
			}
		}
		if err := r.round(ctx, writes); err != nil {
			return err
		}
	}
	for _, m := range all {
		if m.failure == nil {
			m.acts = r.outcomes(m)
		}
	}
	return nil
}

// meddledWrite gives an instance up if its write is refused or brings the controller down.
func (r *runner) meddledWrite(ctx context.Context, m *meddled, w write) write {
	do := w.do
	w.do = func() error {
		err := do()
		if isRejection(err) {
			m.failure, err = &evidence.NotChecked{Reason: "the API server refuses the update", Quote: err.Error()}, nil
		}
		return err
	}
	w.crashed = func(crash *crashError) error {
		m.failure = &evidence.NotChecked{Reason: crash.Error(), Quote: crash.log}
		return r.discard(ctx, m.instance)
	}
	return w.unless(func() bool { return m.failure != nil })
}

func (r *runner) meddledCreation(ctx context.Context, m *meddled, touch *probe) write {
	twins := &pair{}
	m.marks = r.issue(touch, evidence.Change, twins, "neighbours")
	return write{
		do: func() (err error) {
			m.instance, err = r.create(ctx, r.edit(r.subject.DeepCopy(), m.marks, oldValue), twins)
			return err
		},
		expected: func() time.Duration {
			patience := r.installed(m.instance, m.marks, oldValue)
			if m.isAlone() { // a pass that polls its cache for ready pods makes no request
				return max(patience, r.shortWait())
			}
			return patience
		},
	}
}

func (r *runner) meddledUpdate(ctx context.Context, m *meddled) write {
	return write{
		do: func() error {
			defer m.instance.releasePods()
			return r.update(ctx, m.instance, m.marks)
		},
		expected: func() time.Duration {
			state := r.snapshot(m.instance)
			switch {
			case m.isDecided(state):
				return 0
			case m.meddle == evidence.AddsMetadata || m.isAlone():
				return r.longWait()
			default: // it is yet to be confirmed alone
				return r.shortWait()
			}
		},
	}
}

// isDecided says that more waiting would show nothing new.
func (m *meddled) isDecided(state *evidence.State) bool {
	if m.meddle == evidence.AddsMetadata {
		// Only an update that shows in a child proves that the controller has made a pass since.
		return (&attempt{marks: m.marks}).landed(state) && slices.ContainsFunc(m.marks, func(mark issuedMark) bool { return len(mark.slot.reach) > 0 })
	}
	return !slices.ContainsFunc(m.acts, func(act evidence.Meddling) bool { return !isAsItShould(act, m.before, state) })
}
