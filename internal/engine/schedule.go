package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// Worker sandboxes take seconds to start, which pays off only when a crash has to be found among this many cases.
const leastCasesForWorkers = 4

// executor runs batches of cases in one sandbox.
type executor interface {
	// execute runs cases side by side. With isRetry, the controller must not have seen another case since it started.
	execute(ctx context.Context, name evidence.Scenario, cases []scenario.Case, isRetry bool) outcome
}

// outcome is the result of a batch.
type outcome struct {
	// histories has one history for each case, unless the batch could not be finished.
	histories []*evidence.History
	// crash means that the histories end early, and that any of the cases may be to blame.
	crash *evidence.Crash
	// err ends the run.
	err error
}

// executors is where a scheduler gets its sandboxes.
type executors interface {
	// main returns the sandbox that has the baseline.
	main() executor
	// open starts a worker sandbox, which lasts until stop is called.
	open(ctx context.Context) (e executor, stop func(), err error)
	// apart runs each case in a sandbox that has no other instance.
	apart() executor
}

// scheduler puts cases into batches, and batches into sandboxes. It bisects a batch in which the controller crashes.
type scheduler struct {
	ctx       context.Context
	stop      context.CancelFunc
	executors executors
	// width is the number of cases in a batch.
	width, workers int
	oneAtATime     bool

	isMainBusy bool
	idle       []executor
	// opened delivers each worker sandbox once it is up. It is nil until workers are needed.
	opened  chan executor
	running sync.WaitGroup
}

// job is one call of Run by a scenario.
type job struct {
	scenario evidence.Scenario
	cases    []scenario.Case
	// isTooLate says that a case may not begin any more.
	isTooLate func(scenario.Case) bool
	// whyTooLate names the time limit.
	whyTooLate string
	step       func(string)
	crashed    func(*evidence.Crash)
	// ended is called once for each case, by its index.
	ended func(map[int]*evidence.History)
}

// slice is the indexes of the cases of one batch.
type slice struct {
	indexes []int
	isRetry bool
}

func newScheduler(ctx context.Context, e executors, limits env.Limits, oneAtATime bool) *scheduler {
	s := &scheduler{executors: e, width: limits.Cases, workers: limits.Workers, oneAtATime: oneAtATime}
	if oneAtATime {
		s.width = 1
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	return s
}

func (s *scheduler) close() {
	s.stop()
	s.running.Wait()
}

// batches keeps cases apart unless they restart the controller in the same phases. A
// restart reconciles every instance, so in another case's wait it would hide a late update.
func (s *scheduler) batches(cases []scenario.Case) (queue []slice) {
	var keys []string
	groups := map[string][]int{}
	for i, c := range cases {
		key := restartPhases(c)
		if c.Exclusive || c.Where.IsOwnSandbox() {
			key = fmt.Sprint("alone ", i)
		}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], i)
	}
	for _, key := range keys {
		for indexes := range slices.Chunk(groups[key], s.width) {
			// A batch's waits cost the same however few cases share them, so a small remainder joins the previous batch.
			if last := len(queue) - 1; indexes[0] != groups[key][0] && s.width >= 2*len(indexes) && s.workers > 0 {
				queue[last].indexes = slices.Concat(queue[last].indexes, indexes)
			} else {
				queue = append(queue, slice{indexes: indexes})
			}
		}
	}
	return queue
}

func restartPhases(c scenario.Case) (key string) {
	for i, phase := range c.Phases {
		if slices.ContainsFunc(phase.Steps, func(step evidence.Step) bool { return step.Act >= evidence.Stops }) {
			key += fmt.Sprint(i, " ")
		}
	}
	return key
}

// run returns a history for every case, whatever happens. An error means that the run cannot go on.
func (s *scheduler) run(j job) ([]*evidence.History, error) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	p := &progress{job: j, histories: make([]*evidence.History, len(j.cases)), queue: s.batches(j.cases)}
	results := make(chan result)
	var failure error
	for running := 0; running > 0 || len(p.queue) > 0 && ctx.Err() == nil; {
		if ctx.Err() == nil && len(p.queue) > 0 {
			if p.dropLate() {
				continue
			}
			if e := s.acquire(p, running); e != nil {
				running++
				go p.execute(ctx, e, p.queue[0], results)
				p.queue = p.queue[1:]
				continue
			}
		}
		var ended <-chan struct{}
		if running == 0 { // otherwise the batches end with the context, and their results must be read
			ended = ctx.Done()
		}
		select {
		case <-ended:
		case e := <-s.opened:
			s.idle = append(s.idle, e)
		case r := <-results:
			running--
			s.release(r.executor)
			p.take(r)
			if r.err != nil && ctx.Err() == nil {
				failure = r.err
				cancel()
			}
		}
	}
	// A controller that hangs on many cases, and on no single case, is merely too slow for that many.
	if p.smallestHang > 1 {
		s.width = max(1, min(s.width, p.smallestHang/2))
	}
	p.end(p.unfinished(), evidence.Because(evidence.CutOff, cutOffReason))
	return p.histories, failure
}

// acquire returns a sandbox for the first batch of the queue, or nil if none is free.
func (s *scheduler) acquire(p *progress, running int) executor {
	next := p.queue[0]
	where := p.cases[next.indexes[0]].Where
	if where.IsOwnSandbox() {
		if running > min(s.workers, 1) { // two such sandboxes keep two cores busy
			return nil
		}
		return s.executors.apart()
	}
	isBisecting := next.isRetry && where == scenario.NewInstance
	if s.oneAtATime && len(p.queue) > 1 || isBisecting && 2*len(next.indexes) >= leastCasesForWorkers {
		s.openWorkers(p.step)
	}
	if !s.isMainBusy {
		s.isMainBusy = true
		return s.executors.main()
	}
	if len(s.idle) == 0 || !s.oneAtATime && !isBisecting {
		return nil
	}
	e := s.idle[0]
	s.idle = s.idle[1:]
	return e
}

func (s *scheduler) release(e executor) {
	switch e {
	case s.executors.main():
		s.isMainBusy = false
	case s.executors.apart():
	default:
		s.idle = append(s.idle, e)
	}
}

// openWorkers does not wait for the sandboxes, and does without a sandbox that fails: workers only save time.
func (s *scheduler) openWorkers(step func(string)) {
	if s.opened != nil {
		return
	}
	s.opened = make(chan executor, s.workers)
	for range s.workers {
		s.running.Go(func() {
			e, closeIt, err := s.executors.open(s.ctx)
			if err != nil {
				if s.ctx.Err() == nil {
					step("a worker sandbox did not start, so the run takes longer")
				}
				return
			}
			defer closeIt()
			s.opened <- e
			<-s.ctx.Done()
		})
	}
}
