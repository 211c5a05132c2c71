package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// executors is where a queue gets its sandboxes.
type executors interface {
	// main returns the sandbox that has the baseline.
	main() executor
	// open starts a worker sandbox.
	open(ctx context.Context) (executor, error)
	// apart runs each case in a sandbox that has no other instance.
	apart() executor
}

// need says which sandboxes can run a batch.
type need int

const (
	anySandbox need = iota
	mainSandbox
	ownSandboxOnly
)

// urgency orders the batches. The longest waits begin first, so that the other work fits in beside them.
type urgency int

const (
	// bisecting comes first, because its scenario stands still until the crash is found.
	bisecting urgency = iota
	confirming
	// leading is for the screenings that another scenario, or the longest wait, may come after.
	leading
	screening
)

// ticket is a batch that waits for a sandbox.
type ticket struct {
	need    need
	urgency urgency
	// owner is the job that has asked.
	owner any
	// grant must not block. The owner must release the sandbox.
	grant func(executor)
}

// queue hands the sandboxes of one sample to batches. It starts worker sandboxes while batches wait and there are
// processors and memory to spare. With no workers, the batches run one after the other in the order in which they were queued.
type queue struct {
	ctx       context.Context
	stop      context.CancelFunc
	executors executors
	workers   int
	// isLoaded says that another batch would only slow the running batches down.
	isLoaded  func() bool
	hasMemory func() bool
	step      func(string)
	helpers   sync.WaitGroup

	mu         sync.Mutex
	waiting    []ticket
	isMainBusy bool
	idle       []executor
	// running counts the batches, and runningApart the batches in a sandbox of their own.
	running, runningApart int
	// opened counts the attempts to start a worker sandbox, and opening the attempts that have not ended.
	opened, opening int
	// reservedUntil keeps the free sandboxes for the leading batches.
	reservedUntil time.Time
}

func newQueue(ctx context.Context, e executors, limits env.Limits, isLoaded func() bool, step func(string)) *queue {
	q := &queue{executors: e, workers: limits.Workers, isLoaded: isLoaded, step: step}
	q.hasMemory = func() bool { return limits.Memory == 0 || timing.LiveHeap() < limits.Memory }
	q.ctx, q.stop = context.WithCancel(ctx)
	// The load falls with no event to show it.
	q.helpers.Go(func() { wait.Until(func() { q.change(func() {}) }, ticksPerLook*tick, q.ctx.Done()) })
	return q
}

// close waits for the worker sandboxes that are starting.
func (q *queue) close() {
	q.stop()
	q.helpers.Wait()
}

// change edits the queue, and then hands out the sandboxes that are free.
func (q *queue) change(edit func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	edit()
	// Only the main sandbox can take a batch on the baseline, so such a batch goes first.
	isElsewhere := func(t ticket) int { return map[bool]int{true: 1}[t.need != mainSandbox] }
	if q.workers > 0 {
		slices.SortStableFunc(q.waiting, func(a, b ticket) int {
			return cmp.Or(isElsewhere(a)-isElsewhere(b), cmp.Compare(a.urgency, b.urgency))
		})
	}
	unserved, isLoaded := 0, q.isLoaded()
	q.waiting = slices.DeleteFunc(q.waiting, func(t ticket) bool {
		mustYield := t.urgency > leading && (isLoaded && q.running > 1 || time.Now().Before(q.reservedUntil))
		if q.running > q.workers || mustYield {
			return false
		}
		e := q.take(t.need)
		if e != nil {
			q.running++
			t.grant(e)
		} else if t.need == anySandbox && q.running > 0 {
			unserved++
		}
		return e != nil
	})
	// A start is itself a load, so only one worker starts at a time. The first workers are up already.
	hasRoom := q.opened < earlyWorkers || q.opening == 0 && !isLoaded && q.hasMemory()
	if hasRoom && unserved > q.opening && q.opened < q.workers {
		q.openWorker()
	}
}

// take returns nil if no such sandbox is free. It prefers a worker, to keep the main sandbox free for the baseline.
func (q *queue) take(n need) (e executor) {
	switch {
	case n == ownSandboxOnly && q.hasRoomApart():
		q.runningApart++
		return q.executors.apart()
	case n == anySandbox && len(q.idle) > 0:
		e, q.idle = q.idle[0], q.idle[1:]
	case n != ownSandboxOnly && !q.isMainBusy:
		e, q.isMainBusy = q.executors.main(), true
	}
	return e
}

// hasRoomApart is sparing, because a sandbox for one case takes memory on top of the workers.
func (q *queue) hasRoomApart() bool {
	return q.runningApart == 0 || q.runningApart <= q.workers/2 && q.hasMemory()
}

// openWorker does without a sandbox that fails to start, since workers only save time.
func (q *queue) openWorker() {
	if q.ctx.Err() != nil {
		return
	}
	q.opened++
	q.opening++
	q.helpers.Go(func() {
		e, err := q.executors.open(q.ctx)
		if err != nil && q.ctx.Err() == nil {
			q.step("a worker sandbox did not start, so the run takes longer")
		}
		q.change(func() {
			if q.opening--; err == nil {
				q.idle = append(q.idle, e)
			}
		})
	})
}

// ask queues batches. Batches that look for a crash go before all others.
func (q *queue) ask(tickets ...ticket) {
	q.change(func() {
		if len(tickets) > 0 && tickets[0].urgency == bisecting {
			q.waiting = slices.Concat(tickets, q.waiting)
		} else {
			q.waiting = append(q.waiting, tickets...)
		}
	})
}

// withdraw removes the tickets of one owner that still wait, and returns their number.
func (q *queue) withdraw(owner any) (n int) {
	q.change(func() {
		n = len(q.waiting)
		q.waiting = slices.DeleteFunc(q.waiting, func(t ticket) bool { return t.owner == owner })
		n -= len(q.waiting)
	})
	return n
}

// reserve gives a leading scenario a moment to plan its next cases, before a less urgent batch takes its sandbox.
func (q *queue) reserve() {
	const timeToPlan = 100 * time.Millisecond
	if q.workers > 0 {
		q.change(func() { q.reservedUntil = time.Now().Add(timeToPlan) })
	}
}

func (q *queue) release(e executor) {
	q.change(func() {
		q.running--
		switch e {
		case q.executors.main():
			q.isMainBusy = false
		case q.executors.apart():
			q.runningApart--
		default:
			q.idle = append(q.idle, e)
		}
	})
}

// ifMainIsFree keeps batches out of the main sandbox while it does some brief work, and reports whether it has done the work.
func (q *queue) ifMainIsFree(work func()) (isFree bool) {
	q.mu.Lock()
	isFree, q.isMainBusy = !q.isMainBusy, true
	q.mu.Unlock()
	if isFree {
		defer q.change(func() { q.isMainBusy = false })
		work()
	}
	return isFree
}
