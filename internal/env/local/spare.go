package local

import (
	"context"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Spare starts a sandbox early: during the build, or to render a chart with the sandbox's APIs. The next Open uses that sandbox.
type Spare struct {
	mu      sync.Mutex
	sandbox *sandbox.Sandbox
	served  *source.Capabilities
}

// Start returns at once. If the sandbox fails to start, Open tries again and reports the cause.
func (s *Spare) Start(ctx context.Context) {
	s.mu.Lock()
	go func() {
		defer s.mu.Unlock()
		_ = s.start(ctx)
	}()
}

func (s *Spare) start(ctx context.Context) (err error) {
	if s.sandbox == nil {
		s.sandbox, err = sandbox.Start(ctx)
	}
	return err
}

// Capabilities returns what an empty sandbox serves.
func (s *Spare) Capabilities(ctx context.Context) (_ *source.Capabilities, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.served != nil {
		return s.served, nil
	}
	if err := s.start(ctx); err != nil {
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
