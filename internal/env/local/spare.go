package local

import (
	"context"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Spare starts a sandbox early, so that a chart can be rendered with the sandbox's APIs. The next Open uses that sandbox.
type Spare struct {
	mu      sync.Mutex
	sandbox *sandbox.Sandbox
	served  *source.Capabilities
}

// Capabilities returns what an empty sandbox serves.
func (s *Spare) Capabilities(ctx context.Context) (_ *source.Capabilities, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.served != nil {
		return s.served, nil
	}
	if s.sandbox, err = sandbox.Start(ctx); err != nil {
		return nil, err
	}
	s.served, err = source.CapabilitiesOf(ctx, s.sandbox.Config())
	return s.served, err
}

// take returns nil if there is no sandbox. s may be nil.
func (s *Spare) take() *sandbox.Sandbox {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.sandbox
	s.sandbox = nil
	return taken
}

// Close stops the sandbox, unless an Open has taken it.
func (s *Spare) Close() {
	if unused := s.take(); unused != nil {
		unused.Stop()
	}
}
