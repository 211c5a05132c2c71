package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// baseline is the sample, installed twice and then left alone. It shows what a
// whole install looks like, what is noise, and how fast the controller is.
type baseline struct {
	twins []*instance
	// began is when the twins were created, and since how many requests came before.
	began time.Time
	since int
	// learned is when the first probe was made.
	learned time.Time
	// pause is the longest that the controller took to make its next child.
	pause time.Duration
	// firstChild is how long it took from the start of the controller to the first of all.
	firstChild time.Duration
	// states are the twins as first installed.
	states []*evidence.State

	steadyNames map[evidence.Ref]bool
	patterns    []namePattern
}

// learning reports whether no probe has been made yet, so that none can be to blame.
func (b *baseline) learning() bool { return b.learned.IsZero() }

func (b *baseline) has(id string) bool {
	return slices.ContainsFunc(b.twins, func(in *instance) bool { return in.id == id })
}

func (r *runner) isOfBaseline(request evidence.Request) bool {
	return r.baseline.has(r.watcher.idOf(request))
}

func (r *runner) installBaseline(ctx context.Context) error {
	if !r.OnCluster {
		r.Progress("starting the controller")
	}
	start, started := r.Requests.Len(), time.Now()
	if err := r.restart(ctx); errors.Is(err, errNoWatch) {
		return idleError{err}
	} else if err != nil {
		return err
	}
	startUp := time.Since(started)
	if err := r.watchSubject(ctx); err != nil {
		return err
	}
	if err := r.choosePlacement(ctx, start); err != nil {
		return err
	}

	r.baseline.since = start
	err := r.installTwins(ctx)
	var clash error
	if err == nil && r.placement != byTurn {
		clash = r.clash()
	} else if isRejection(err) && !isUnanswered(err) && r.placement != byTurn {
		clash = errors.New("the API server refuses a copy of the sample")
	}
	if clash != nil {
		if err = r.takeTurns(ctx, clash); err == nil {
			err = r.installTwins(ctx)
		}
	}
	if crash, crashed := errors.AsType[*crashError](err); crashed {
		return fmt.Errorf("%w once %s was created%s", crash, r.subject.ref, r.explainRefusals(start))
	}
	if err = cmp.Or(err, r.checkTwins(start)); err != nil {
		return err
	}
	r.baseline.firstChild = startUp + r.pauses()[0]
	r.podsFail, r.baseline.learned = r.OnCluster && r.rollingOut(), time.Now()
	r.learnBaseline()
	return nil
}

func (r *runner) installTwins(ctx context.Context) error {
	r.Progress(fmt.Sprintf("installing %s twice", r.subject.ref))
	r.baseline.began = time.Now()
	for range 2 {
		in, err := r.create(ctx, r.subject.Unstructured, nil)
		if err != nil {
			return fmt.Errorf("%s: the API server refuses it: %w", r.subject.Where(), err)
		}
		// The first is the one that stays, and the baseline belongs to no wave.
		r.baseline.twins, r.live = slices.Insert(r.baseline.twins, 0, in), nil
		if r.placement == byTurn || len(r.baseline.twins) == 2 {
			if err := r.settle(ctx, r.twinsInstalled); err != nil || len(r.snapshot(in).Children) == 0 {
				return err
			}
		}
	}
	return nil
}

func (r *runner) twinsInstalled() time.Duration {
	first, second := r.baseline.twins[0], r.baseline.twins[len(r.baseline.twins)-1]
	switch a, b := r.snapshot(first), r.snapshot(second); {
	case len(a.Children) == 0 || len(b.Children) == 0:
		return r.firstChildLimit
	case a.Lacks(b) != nil || b.Lacks(a) != nil:
		return r.RetryPeriod
	case !r.isReady(first) || !r.isReady(second):
		return readyLimit
	default:
		return r.shortWait() // nothing says yet what a whole install looks like
	}
}

// checkTwins says why the baseline is of no use, or is nil.
func (r *runner) checkTwins(since int) error {
	served := slices.DeleteFunc(slices.Clone(r.baseline.twins), func(in *instance) bool { return len(r.snapshot(in).Children) == 0 })
	switch {
	case len(served) == 0:
		return idleError{fmt.Errorf("the controller made nothing for %s within %s, so there is nothing to check%s", r.subject.ref, r.firstChildLimit.Round(time.Second), r.explainIdleness(since))}
	case len(served) == 1:
		return idleError{fmt.Errorf("the controller made nothing for a second %s, and every comparison needs two%s", r.subject.ref, r.explainIdleness(since))}
	case !r.isReady(served[0]):
		return idleError{fmt.Errorf("%s did not get the condition %s within %s of its last change%s", r.subject.ref, r.Ready, readyLimit, r.explainRefusals(since))}
	default:
		return nil
	}
}

func (r *runner) learnBaseline() {
	first, _ := r.watcher.contents(r.baseline.twins[0].id)
	second, _ := r.watcher.contents(r.baseline.twins[1].id)
	r.baseline.learnNames(first, second)
	r.baseline.pause = slices.Max(r.pauses())

	e := r.experiment
	e.Noise, r.plainInstalls = nil, map[string]*plainInstall{}
	e.Baseline = r.snapshot(r.baseline.twins[0])
	other := r.snapshot(r.baseline.twins[1])
	r.baseline.states = []*evidence.State{e.Baseline, other}
	for _, child := range e.Baseline.Children {
		twin := other.Child(child.Ref)
		if twin == nil {
			continue
		}
		if twin.GetName() != child.GetName() {
			e.Noise = append(e.Noise, evidence.Noise{Object: child.Ref, Field: "metadata.name"})
		}
		for _, leaf := range evidence.ChangedLeaves(child.Leaves(), twin.Leaves()) {
			r.watcher.maskNoise(child, leaf)
			if noise := noiseOf(child, leaf); !slices.Contains(e.Noise, noise) {
				e.Noise = append(e.Noise, noise)
			}
		}
	}
}

// outwaitBaseline gives the plain install as long as an update gets: a child may
// be still to come, or the pods that a selector has missed so far.
func (r *runner) outwaitBaseline(ctx context.Context) error {
	deadline := r.baseline.twins[0].created.Add(r.longWait())
	return r.wave(ctx, func() error {
		for time.Now().Before(deadline) {
			if err := r.despitePanics(func() error { return r.step(ctx) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *runner) lackingIn(in *instance, s *evidence.State) *evidence.Object {
	if in.model != nil {
		return s.Lacks(in.model)
	}
	return r.lacking(s)
}

// lacking returns a child that both baseline twins have and the state does not.
func (r *runner) lacking(s *evidence.State) *evidence.Object {
	if s.Lacks(r.snapshot(r.baseline.twins[1])) == nil {
		return nil
	}
	return s.Lacks(r.snapshot(r.baseline.twins[0]))
}
