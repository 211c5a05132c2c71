package engine

import (
	"context"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// progress is how far one job has got.
type progress struct {
	job
	queue     *queue
	histories []*evidence.History
	grants    chan grant
	results   chan result
	// smallestHang is the size of the smallest batch in which the controller hung, or 0.
	smallestHang int
}

// grant is a batch with its sandbox.
type grant struct {
	slice
	executor executor
}

type result struct {
	grant
	outcome
}

func newProgress(j job, q *queue) *progress {
	// No case is in two batches at once, so a grant never blocks.
	n := len(j.cases)
	return &progress{job: j, queue: q, histories: make([]*evidence.History, n), grants: make(chan grant, n), results: make(chan result)}
}

// ask queues some batches, and returns their number.
func (p *progress) ask(batches []slice) int {
	var tickets []ticket
	for _, batch := range batches {
		t := ticket{owner: p, urgency: p.urgency, grant: func(e executor) { p.grants <- grant{batch, e} }}
		switch {
		case batch.isRetry:
			t.urgency = bisecting
		case p.cases[batch.indexes[0]].Replaces != nil && p.cases[batch.indexes[0]].Purpose == evidence.Confirms:
			t.urgency = confirming
		}
		for _, i := range batch.indexes {
			if where := p.cases[i].Where; where.IsOwnSandbox() {
				t.need = ownSandboxOnly
			} else if where != scenario.NewInstance {
				t.need = mainSandbox
			}
		}
		tickets = append(tickets, t)
	}
	p.queue.ask(tickets...)
	return len(tickets)
}

func (p *progress) execute(ctx context.Context, g grant) {
	r := result{grant: g}
	defer func() {
		if problem := recover(); problem != nil {
			r.outcome = outcome{err: internalError(problem)}
		}
		p.results <- r
	}()
	defer timing.Span(ctx, timing.Running)()
	var cases []scenario.Case
	for _, i := range g.indexes {
		cases = append(cases, p.cases[i])
	}
	timing.Count(ctx, len(cases))
	r.outcome = g.executor.execute(ctx, p.scenario, cases, g.isRetry)
}

// dropLate ends the cases of a batch that may not begin any more, and reports whether any case is left.
func (p *progress) dropLate(batch *slice) bool {
	var late []int
	batch.indexes = slices.DeleteFunc(slices.Clone(batch.indexes), func(i int) bool {
		isLate := !batch.isRetry && p.isTooLate(p.cases[i])
		if isLate {
			late = append(late, i)
		}
		return isLate
	})
	p.end(late, evidence.Because(evidence.TimeLimit, "%s", p.whyTooLate))
	return len(batch.indexes) > 0
}

// take records the histories of a batch, or returns its halves to be queued again.
// A crash is blamed on a case only if that case ran alone, on a controller that had seen no other case.
func (p *progress) take(r result) (halves []slice) {
	n := len(r.indexes)
	isBlamed := n == 1 && (r.isRetry || p.cases[r.indexes[0]].Where == scenario.PreviousRelease)
	if r.crash != nil && r.crash.Hang && (n > 1 || isBlamed) && (p.smallestHang == 0 || n < p.smallestHang) {
		p.smallestHang = n
	}
	if r.crash != nil && !isBlamed {
		p.crashed(r.crash)
		if !r.isRetry {
			p.queue.step(r.crash.Error() + "; looking for the change that causes that")
		}
		for indexes := range slices.Chunk(r.indexes, (n+1)/2) {
			halves = append(halves, slice{indexes: indexes, isRetry: true})
		}
		return halves
	}
	ended := map[int]*evidence.History{}
	for at, h := range r.histories {
		if r.crash != nil {
			h.Crash, h.NotChecked = r.crash, evidence.Because(evidence.Crashed, "%s", r.crash).Quoting(r.crash.Log)
		}
		ended[r.indexes[at]], p.histories[r.indexes[at]] = h, h
	}
	p.ended(ended)
	return nil
}

func (p *progress) unfinished() (indexes []int) {
	for i, h := range p.histories {
		if h == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// end gives cases that were not run a history that says why.
func (p *progress) end(indexes []int, reason *evidence.NotChecked) {
	ended := map[int]*evidence.History{}
	for _, i := range indexes {
		p.histories[i] = &evidence.History{Plan: p.cases[i].Plan, Scenario: p.scenario, NotChecked: reason}
		ended[i] = p.histories[i]
	}
	if len(ended) > 0 {
		p.ended(ended)
	}
}
