package engine

import (
	"context"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// earlyWorkers is how many sandboxes can start in the time that the baseline takes.
const earlyWorkers = 2

const startingWorkers = "starting worker sandboxes"

// spares are worker sandboxes that serve no sample. A stopped sandbox does not give all its memory back.
type spares struct {
	mu sync.Mutex
	// clones each deliver one sandbox once it is up, or nil if it has failed to start.
	clones []chan *clone
}

// openEarly starts worker sandboxes while the main sandbox waits for the baseline.
func (r *run) openEarly(ctx context.Context) {
	if len(r.Samples) == 0 || len(r.Scope.Only) == 1 { // a single scenario may never have two batches at once
		return
	}
	for range min(earlyWorkers, r.Env.Limits.Workers) {
		opened := r.spares.add()
		go func() {
			ctx, end := timing.Begin(ctx, startingWorkers)
			defer end()
			c, _ := r.openClone(ctx, r.Env.Clone) // the queue tries again, and tells the user
			opened <- c
		}()
	}
}

func (s *spares) add() chan<- *clone {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clones = append(s.clones, make(chan *clone, 1))
	return s.clones[len(s.clones)-1]
}

// take waits for a sandbox that is starting. It returns nil if there is none.
func (s *spares) take() *clone {
	s.mu.Lock()
	if len(s.clones) == 0 {
		s.mu.Unlock()
		return nil
	}
	next := s.clones[0]
	s.clones = s.clones[1:]
	s.mu.Unlock()
	if c := <-next; c != nil {
		return c
	}
	return s.take()
}

func (s *spares) close() {
	var closing sync.WaitGroup
	for c := s.take(); c != nil; c = s.take() {
		closing.Go(c.close)
	}
	closing.Wait()
}
