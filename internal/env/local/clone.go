package local

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// cloneLogs has the logs and requests of the clones that have been closed.
type cloneLogs struct {
	mu       sync.Mutex
	count    int
	lines    []string
	requests []evidence.Request
}

func (l *Local) clone(ctx context.Context, ofPrevious bool) (*env.Env, error) {
	options, silent := l.options, func(string) {}
	options.Sandbox, options.Step, options.Notice = nil, silent, silent
	if !ofPrevious {
		options.sibling = l.Sandbox
	}
	clone, err := Open(ctx, options, ofPrevious)
	if err != nil {
		clone.Close()
		return nil, err
	}
	if !ofPrevious && clone.webhooks != nil {
		clone.webhooks.Follow(l.webhooks)
	}
	if options.KeepsLogs {
		clone.Env.Close = func() {
			l.clones.add(clone.Logs())
			clone.Close()
		}
	}
	return clone.Env, nil
}

func (c *cloneLogs) add(lines []string, requests []evidence.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	c.lines = slices.Concat(c.lines, []string{fmt.Sprintf("(the log of the controller in sandbox %d follows)", c.count+1)}, lines)
	c.requests = append(c.requests, requests...)
}

// Logs returns the controllers' log and requests, including the log and requests of the clones that have been closed.
func (l *Local) Logs() (lines []string, requests []evidence.Request) {
	lines, total := l.controllers.LogSince(0)
	if total > len(lines) {
		lines = slices.Insert(lines, 0, fmt.Sprintf("(daytwo has left out the first %d lines)", total-len(lines)))
	}
	l.clones.mu.Lock()
	defer l.clones.mu.Unlock()
	requests = slices.Concat(l.Env.Requests.Since(0), l.clones.requests)
	slices.SortStableFunc(requests, func(a, b evidence.Request) int { return a.Time.Compare(b.Time) })
	return slices.Concat(lines, l.clones.lines), requests
}
