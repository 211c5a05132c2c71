package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// mostAnnexes bounds the memory. An instance that has a sandbox to itself mostly waits, so cores are not the limit.
const mostAnnexes = 3

// Annex is one more sandbox, installed as the first one was, with a controller of its own.
type Annex struct {
	Options
	// Explain adds what this sandbox knows to an error that arose in it.
	Explain func(error) error
	Close   func()
}

// annexRunner works on the same subject as the runner that has opened it.
type annexRunner struct {
	*runner
	annex *Annex
}

// openAnnex has yet to start the controller. With ofPrevious that is the previous release. The caller must call closeIt.
func (r *runner) openAnnex(ctx context.Context, ofPrevious bool) (a annexRunner, closeIt func(), err error) {
	if a.annex, err = r.OpenAnnex(ctx); err != nil {
		return a, func() {}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	closeIt = func() { cancel(); a.annex.Close() }
	options := a.annex.Options
	options.OpenAnnex, options.Progress = nil, func(string) {}
	newRunner, cluster, err := prepare(ctx, &options)
	if err == nil && !ofPrevious {
		err = installPresent(ctx, cluster, &options)
	}
	var subjects []*subject
	if err == nil {
		subjects, err = findSubjects(ctx, cluster, options.Samples)
	}
	if err != nil {
		return a, closeIt, err
	}
	a.runner = newRunner(subjects[r.subject.number])
	a.isAnnex = true
	return a, closeIt, nil
}

// annexes are those that share a runner's waves. Each joins in once it has a baseline of its own.
type annexes struct {
	lifetime context.Context
	end      context.CancelFunc
	opened   bool
	idle     chan annexRunner
	running  sync.WaitGroup
}

func newAnnexes(ctx context.Context) *annexes {
	a := &annexes{idle: make(chan annexRunner, mostAnnexes)}
	a.lifetime, a.end = context.WithCancel(ctx)
	return a
}

func (a *annexes) close() {
	a.end()
	a.running.Wait()
}

// openAnnexes does not wait for them, and does without one that fails: they only save time.
func (r *runner) openAnnexes() {
	pool, ctx := r.annexes, r.annexes.lifetime
	if pool.opened || r.OpenAnnex == nil {
		return
	}
	pool.opened = true
	for range mostAnnexes {
		pool.running.Go(func() {
			a, closeIt, err := r.openAnnex(ctx, false)
			defer closeIt()
			if err == nil {
				err = a.installBaseline(ctx)
			}
			if err == nil {
				err = a.outwaitBaseline(ctx)
			}
			if err == nil {
				a.learnBaseline()
				pool.idle <- a
				<-ctx.Done()
			} else if ctx.Err() == nil {
				r.Progress("another sandbox did not come up, so the run takes longer")
			}
		})
	}
}

// spread runs waves that each need a sandbox to themselves, in whichever is free. What they
// record is taken down in their order, so the outcome does not depend on where each ran.
func (r *runner) spread(ctx context.Context, n int, wave func(ctx context.Context, in *runner, i int) error) error {
	if n > 1 {
		r.openAnnexes()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	home := make(chan annexRunner, 1)
	home <- annexRunner{runner: r}
	records, helpers := make([]*evidence.Experiment, n), map[*runner]bool{}
	var running sync.WaitGroup
	for i := 0; i < n && ctx.Err() == nil; i++ {
		var free annexRunner
		back := home
		select {
		case free = <-home:
		case free = <-r.annexes.idle:
			back, free.scenario, helpers[free.runner] = r.annexes.idle, r.scenario, true
		}
		running.Go(func() {
			var err error
			if records[i], err = free.recording(func() error { return wave(ctx, free.runner, i) }); err != nil && ctx.Err() == nil {
				fail(free.explain(err))
			}
			back <- free
		})
	}
	if running.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, record := range records {
		r.takeOver(record)
	}
	for helper := range helpers {
		r.learnFrom(helper)
	}
	return nil
}

func (a annexRunner) explain(err error) error {
	if a.annex == nil || err == nil {
		return err
	}
	return a.annex.Explain(fmt.Errorf("in another sandbox: %w", err))
}

// recording returns what a wave adds to the experiment, and leaves that as it was.
func (r *runner) recording(wave func() error) (*evidence.Experiment, error) {
	whole := r.experiment
	defer func() { r.experiment = whole }()
	record := &evidence.Experiment{Baseline: whole.Baseline}
	r.experiment = record
	clear(r.marks) // so its tokens do not depend on the waves before it
	return record, wave()
}

// takeOver leaves out leaks, which take two instances at one time.
func (r *runner) takeOver(record *evidence.Experiment) {
	e := r.experiment
	e.Overwrites = append(e.Overwrites, record.Overwrites...)
	for _, gap := range record.NotChecked {
		r.leave(gap.Source, gap)
	}
}

// learnFrom takes over what only another sandbox's log and requests have shown.
func (r *runner) learnFrom(helper *runner) {
	h, theirs := &r.health, &helper.health
	h.firstCrash, h.plainPanic = cmp.Or(h.firstCrash, theirs.firstCrash), cmp.Or(h.plainPanic, theirs.plainPanic)
	if h.tolerated == nil {
		h.tolerated = maps.Clone(theirs.tolerated)
	}
	maps.Copy(h.tolerated, theirs.tolerated)
	h.missingKinds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.missingKinds, helper.unservedKinds(helper.baseline.since)))))
}
