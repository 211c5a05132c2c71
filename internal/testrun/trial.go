package testrun

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
)

// Trial is a sandbox in which samples are tried, to find a set-up that works.
type Trial struct {
	*engine.Trial
	// Explain adds the controller's log to an error.
	Explain func(error) error
	Close   func()
}

// StartTrial installs the operator and starts its controller. kinds are the kinds of the samples that may be tried.
// The caller must close the trial, unless there is an error.
func StartTrial(ctx context.Context, s Settings, kinds []schema.GroupKind) (*Trial, engine.Answer, error) {
	s.Local.Kinds, s.Local.Previous, s.Local.IsForCases, s.Confirmed = kinds, nil, true, nil
	running, stop := context.WithCancel(ctx)
	place, err := local.Open(running, s.Local, false)
	t, answer := &Trial{Explain: place.Explain}, engine.Broken
	t.Close = func() {
		stop()
		place.Close()
	}
	if err == nil {
		options := s.engineOptions()
		options.Env = place.Env
		t.Trial, answer, err = engine.StartTrial(running, options)
	}
	if err != nil {
		defer t.Close()
		return nil, answer, Explain(ctx, err, place.Explain)
	}
	return t, answer, nil
}
