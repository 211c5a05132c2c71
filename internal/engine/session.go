package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// A controller that creates its children in stages, on a timer, can look finished when it is not.
// If the baseline gains a child, the scenarios start over, this many times in all.
const mostAttempts = 3

// session runs the scenarios on one sample.
type session struct {
	run       *run
	baseline  *baseline
	pool      *workerPool
	scheduler *scheduler
	// late is a child that the baseline has gained.
	late atomic.Pointer[evidence.Object]

	// ledgers has one ledger for each scenario, so that the record has the same order on any schedule. run.mu guards them.
	ledgers []*ledger
	// earlierCrashes happened in an attempt that was thrown away.
	earlierCrashes []*evidence.Crash
	// final is the record, once the scenarios have ended.
	final *evidence.Record
}

func newSession(ctx context.Context, r *run, b *baseline) *session {
	s := &session{run: r, baseline: b}
	s.pool = &workerPool{run: r, baseline: b}
	s.pool.own = &ownSandboxes{pool: s.pool}
	limits, width := r.Env.Limits, r.Env.Limits.Cases
	if b.worker.instances.placement == evidence.OneAtATime {
		width = 1
	}
	s.scheduler = newScheduler(newQueue(ctx, s.pool, limits, r.load.isHigh.Load, r.Progress.Step), width, r.Env.Scratch == nil)
	return s
}

func (s *session) runScenarios(ctx context.Context) {
	defer s.pool.close()
	defer s.scheduler.close()
	for attempt := 1; ; attempt++ {
		mayStartOver := func() bool { return attempt < mostAttempts && !s.run.isOverTime() && ctx.Err() == nil }
		// Looking after each scenario saves the work that starting over would throw away.
		s.planAll(ctx, func() {
			if b := s.baseline.facts(); b.Aged && mayStartOver() {
				s.late.CompareAndSwap(nil, lateChild(b))
			}
		})
		if s.run.isBlocked.Load() {
			// The cases so far may have waited behind each other, so they are not judged even if the run ends here.
			s.ledgers = nil
			s.final = s.snapshot(true)
			return
		}
		late := s.late.Swap(nil)
		if late == nil {
			aging, end := timing.Begin(ctx, "watching the baseline")
			s.ageBaseline(aging)
			end()
			if late = lateChild(s.baseline.facts()); late == nil || ctx.Err() != nil {
				break
			}
			if !mayStartOver() {
				const reason = "the controller created %s too late for it to be tested"
				entry := evidence.Because(evidence.NeverSettled, reason, late.Ref)
				s.ledgers = append(s.ledgers, &ledger{left: []evidence.NotChecked{*entry}})
				break
			}
		}
		s.run.Progress.Step(fmt.Sprintf("the controller created %s late, so the scenarios start over", late.Ref))
		// The cases so far were judged against a baseline that lacked a child.
		s.earlierCrashes, s.ledgers = slices.Concat(s.earlierCrashes, joined(s.ledgers).crashes), nil
		s.baseline.learn()
	}
	s.final = s.snapshot(ctx.Err() != nil)
}

// isAbandoned says that the scenarios are about to start over.
func (s *session) isAbandoned() bool { return s.late.Load() != nil || s.run.isBlocked.Load() }

func lateChild(b *evidence.Baseline) *evidence.Object { return b.First[0].MissingChild(b.Last[0]) }

// planAll runs every scenario, and calls ended after each. With worker sandboxes a scenario begins as soon as the scenarios
// that it comes after have ended. Otherwise the scenarios run in turn.
func (s *session) planAll(ctx context.Context, ended func()) {
	r, results := s.run, &scenario.Results{}
	done := map[*scenario.Scenario]chan struct{}{}
	for _, each := range r.Scenarios {
		s.ledgers, done[each] = append(s.ledgers, &ledger{}), make(chan struct{})
	}
	if r.Env.Limits.Workers > 0 {
		defer s.followBaseline(ctx)()
	}
	var planning sync.WaitGroup
	for i, each := range r.Scenarios {
		planning.Go(func() {
			defer close(done[each])
			defer r.cutOffOnPanic()
			for j, other := range r.Scenarios {
				if slices.Contains(each.After, other) || each.GoesLate && j < i {
					<-done[other]
				}
			}
			if !s.isAbandoned() {
				(&scenarioRun{session: s, ctx: timing.In(ctx, each.Title), current: each, ledger: s.ledgers[i]}).plan(results)
				ended()
			}
		})
		if r.Env.Limits.Workers == 0 {
			planning.Wait()
		}
	}
	planning.Wait()
}

// followBaseline keeps the baseline's facts up to date while the batches run in other sandboxes.
func (s *session) followBaseline(ctx context.Context) (stop func()) {
	var following sync.WaitGroup
	stopped := make(chan struct{})
	look := func() {
		defer s.run.cutOffOnPanic()
		s.lookAtBaseline(ctx)
	}
	following.Go(func() { wait.Until(look, ticksPerLook*tick, stopped) })
	return func() {
		close(stopped)
		following.Wait()
	}
}

// lookAtBaseline does nothing while a batch has the main sandbox, since that batch keeps the observer up to date.
func (s *session) lookAtBaseline(ctx context.Context) {
	s.scheduler.ifMainIsFree(func() {
		if err := s.baseline.look(ctx); err != nil {
			s.run.cutOff(err)
		}
	})
}

// ageBaseline gives the baseline the same long wait as an update. A child may still appear, or the pods for a selector
// that matches nothing yet.
func (s *session) ageBaseline(ctx context.Context) {
	for ctx.Err() == nil {
		if s.lookAtBaseline(ctx); s.baseline.hasAged() || s.baseline.worker.waiter.pause(ctx) != nil {
			return
		}
	}
}

func (s *session) record() *evidence.Record {
	if s.final == nil {
		return s.snapshot(true)
	}
	record := *s.final
	return &record
}

func (s *session) snapshot(isCutOff bool) *evidence.Record {
	b, sample, all := s.baseline, s.baseline.worker.sample, joined(s.ledgers)
	record := &evidence.Record{
		Resource: sample.ref, Setup: s.run.setup(), Baseline: b.facts(), Cases: all.cases(),
		Crashes: slices.Concat(b.crashesSoFar(), s.earlierCrashes, all.crashes), Fields: sample.fields(), OfferedFields: all.offered,
		CutOff: isCutOff, Secrets: s.run.Secrets,
	}
	if sample.Unstructured != nil {
		record.Locate = sample.Locate
	}
	record.NotChecked = slices.Concat(all.notChecked(), b.notChecked(record))
	if fields := s.run.Scope.Fields; fields != nil {
		record.NotChecked = append(record.NotChecked,
			*evidence.Because(evidence.NotAsked, "only these fields were asked for: %s", strings.Join(fields, ", ")))
	}
	for i := range record.NotChecked {
		record.NotChecked[i].Object = sample.ref
	}
	return record
}
