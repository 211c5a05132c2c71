package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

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

// scheduler puts cases into batches, and queues the batches for a sandbox. It bisects a batch in which the controller crashes.
// Several scenarios may use it at once, and no batch has cases of two scenarios.
type scheduler struct {
	*queue
	// width is the number of cases in a batch.
	width atomic.Int64
	// mayWiden lets a batch have half as many cases more.
	mayWiden bool
}

// job is one call of Run by a scenario.
type job struct {
	scenario evidence.Scenario
	cases    []scenario.Case
	// urgency is that of the cases that confirm nothing.
	urgency urgency
	// queued is told how long the job has had no sandbox at all, when it gets a sandbox.
	queued func(time.Duration)
	// isAbandoned says that no further batch may begin, not even to find a crash.
	isAbandoned func() bool
	// isTooLate says that a case may not begin any more.
	isTooLate func(scenario.Case) bool
	// whyTooLate names the time limit.
	whyTooLate string
	crashed    func(*evidence.Crash)
	// ended is called once for each case, by its index.
	ended func(map[int]*evidence.History)
}

// slice is the indexes of the cases of one batch.
type slice struct {
	indexes []int
	isRetry bool
}

func newScheduler(q *queue, width int, mayWiden bool) *scheduler {
	s := &scheduler{queue: q, mayWiden: mayWiden}
	s.width.Store(int64(width))
	return s
}

// batches keeps cases apart unless they restart the controller in the same phases. A
// restart reconciles every instance, so in another case's wait it would hide a late update.
func (s *scheduler) batches(cases []scenario.Case) (queue []slice) {
	var keys []string
	groups, width := map[string][]int{}, int(s.width.Load())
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
		for indexes := range slices.Chunk(groups[key], width) {
			// A batch's waits cost the same however few cases share them, so a small remainder joins the previous batch.
			if last := len(queue) - 1; indexes[0] != groups[key][0] && width >= 2*len(indexes) && s.mayWiden {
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
func (s *scheduler) run(ctx context.Context, j job) ([]*evidence.History, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newProgress(j, s.queue)
	waiting, running := p.ask(s.batches(j.cases)), 0
	var failure error
	for ended := ctx.Done(); waiting+running > 0; {
		since := time.Now()
		select {
		case <-ended: // the running batches end with the context, and their results must still be read
			ended = nil
			waiting -= s.withdraw(p)
		case g := <-p.grants:
			if waiting--; running == 0 {
				j.queued(time.Since(since))
			}
			if ctx.Err() == nil && !j.isAbandoned() && p.dropLate(&g.slice) {
				running++
				go p.execute(ctx, g)
			} else {
				s.release(g.executor)
			}
		case r := <-p.results:
			running--
			if r.err != nil && ctx.Err() == nil {
				failure = r.err
				cancel()
			}
			if halves := p.take(r); ctx.Err() == nil {
				waiting += p.ask(halves)
			}
			if waiting+running == 0 && j.urgency == leading {
				s.reserve()
			}
			s.release(r.executor)
		}
	}
	// A controller that hangs on many cases, and on no single case, is merely too slow for that many.
	if p.smallestHang > 1 {
		s.width.Store(max(1, min(s.width.Load(), int64(p.smallestHang/2))))
	}
	p.end(p.unfinished(), evidence.Because(evidence.CutOff, cutOffReason))
	return p.histories, failure
}
