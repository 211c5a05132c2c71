package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// annexes has the traces of a stage's further sandboxes, for --logs.
type annexes struct {
	mu       sync.Mutex
	closed   int
	log      []string
	requests []evidence.Request
}

// explainedError already has the log of the controller that it is about.
type explainedError struct{ error }

// openAnnex opens another stage like this one.
func (st *stage) openAnnex(ctx context.Context, o scenario.Options) (*scenario.Annex, error) {
	annex := &stage{
		settings: st.settings, progress: &progress{muted: true}, isolation: st.isolation, shown: st.shown, writable: st.writable, requests: &evidence.RequestLog{},
		manifests: copied(st.manifests), samples: copied(st.samples), previous: copied(st.previous),
	}
	if err := annex.open(ctx); err != nil {
		annex.close()
		return nil, err
	}
	return &scenario.Annex{
		Options: annex.wire(o),
		Explain: func(err error) error { return explainedError{annex.explain(ctx, err)} },
		Close: func() {
			defer annex.close()
			if st.settings.logs != "" {
				st.annexes.keep(annex.traces())
			}
		},
	}, nil
}

func copied(manifests []source.Manifest) []source.Manifest {
	copies := slices.Clone(manifests)
	for i := range copies {
		copies[i].Unstructured = copies[i].DeepCopy()
	}
	return copies
}

func (a *annexes) keep(log []string, requests []evidence.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed++
	a.log = slices.Concat(a.log, []string{fmt.Sprintf("(the log of the controller in sandbox %d follows)", a.closed+1)}, log)
	a.requests = append(a.requests, requests...)
}
