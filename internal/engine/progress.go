package engine

import (
	"context"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// progress is how far one job has got.
type progress struct {
	job
	histories []*evidence.History
	queue     []slice
	// smallestHang is the size of the smallest batch in which the controller hung, or 0.
	smallestHang int
}

type result struct {
	slice
	outcome
	executor executor
}

func (p *progress) execute(ctx context.Context, e executor, batch slice, results chan<- result) {
	r := result{slice: batch, executor: e}
	defer func() {
		if problem := recover(); problem != nil {
			r.outcome = outcome{err: internalError(problem)}
		}
		results <- r
	}()
	var cases []scenario.Case
	for _, i := range batch.indexes {
		cases = append(cases, p.cases[i])
	}
	r.outcome = e.execute(ctx, p.scenario, cases, batch.isRetry)
}

// dropLate ends the cases of the next batch that may not begin any more, and reports whether the batch is now empty.
func (p *progress) dropLate() bool {
	var late []int
	next := &p.queue[0]
	next.indexes = slices.DeleteFunc(slices.Clone(next.indexes), func(i int) bool {
		isLate := !next.isRetry && p.isTooLate(p.cases[i])
		if isLate {
			late = append(late, i)
		}
		return isLate
	})
	p.end(late, evidence.Because(evidence.TimeLimit, "%s", p.whyTooLate))
	if len(next.indexes) > 0 {
		return false
	}
	p.queue = p.queue[1:]
	return true
}

// take records the histories of a batch, or queues its cases again.
// A crash is blamed on a case only if that case ran alone, on a controller that had seen no other case.
func (p *progress) take(r result) {
	n := len(r.indexes)
	isBlamed := n == 1 && (r.isRetry || p.cases[r.indexes[0]].Where == scenario.PreviousRelease)
	if r.crash != nil && r.crash.Hang && (n > 1 || isBlamed) && (p.smallestHang == 0 || n < p.smallestHang) {
		p.smallestHang = n
	}
	if r.crash != nil && !isBlamed {
		p.crashed(r.crash)
		if !r.isRetry {
			p.step(r.crash.Error() + "; looking for the change that causes that")
		}
		var halves []slice
		for indexes := range slices.Chunk(r.indexes, (n+1)/2) {
			halves = append(halves, slice{indexes: indexes, isRetry: true})
		}
		p.queue = slices.Concat(halves, p.queue)
		return
	}
	ended := map[int]*evidence.History{}
	for at, h := range r.histories {
		if r.crash != nil {
			h.Crash, h.NotChecked = r.crash, evidence.Because(evidence.Crashed, "%s", r.crash).Quoting(r.crash.Log)
		}
		ended[r.indexes[at]], p.histories[r.indexes[at]] = h, h
	}
	p.ended(ended)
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
