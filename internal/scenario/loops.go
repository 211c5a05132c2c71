package scenario

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

type fieldKey struct {
	objectKey
	field string
}

// findLoops watches what has kept changing in the baseline, to tell a loop from
// work that comes in many steps and ends.
func (r *runner) findLoops(ctx context.Context) error {
	// One writer must be quick about it. Two may be held back by the slower one's timer.
	const changesOfOne, changesOfTwo = 5, 3
	twin := r.baseline.twins[0]
	before := r.watcher.changesIn(twin.id)
	// Where one controller has changed what another wrote, the other's timer may be still to come.
	maps.DeleteFunc(before, func(key fieldKey, n int) bool {
		return n < restlessAfter && (key.field == "" || time.Since(twin.created) > 4*r.longWait() || len(r.writersOf(key.objectKey, r.baseline.since)) < 2)
	})
	r.experiment.Loops, r.experiment.Watched = nil, true
	if len(before) == 0 {
		return nil
	}
	r.Progress("watching what keeps changing")
	return r.wave(ctx, func() error {
		since := r.Requests.Len()
		loops := map[fieldKey]evidence.Loop{}
		for waited := time.Duration(0); waited < 2*r.longWait() && len(loops) < len(before); waited += tick {
			if err := r.despitePanics(func() error { return r.step(ctx) }); err != nil {
				return err
			}
			for key, n := range r.watcher.changesIn(twin.id) {
				if before[key] == 0 || n < before[key]+changesOfTwo {
					continue
				}
				writers := r.writersOf(key.objectKey, since)
				// One writer that counts replicas up is scaling, however long it takes.
				if len(writers) > 1 || len(writers) == 1 && n >= max(before[key], restlessAfter)+changesOfOne && key.field != "spec.replicas" {
					loops[key] = evidence.Loop{Object: r.refOf(key.objectKey), Field: key.field, Writers: writers}
				}
			}
		}
		r.experiment.Loops = slices.SortedFunc(maps.Values(loops), func(a, b evidence.Loop) int {
			return cmp.Or(a.Object.Compare(b.Object), strings.Compare(a.Field, b.Field))
		})
		return nil
	})
}

func (r *runner) writersOf(key objectKey, since int) []string {
	var writers []string
	for _, q := range r.Requests.Since(since) {
		if q.Writes() && q.Code < 300 && q.Subresource != "status" && keyOf(q) == key {
			writers = append(writers, q.User)
		}
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}

// refOf names an object as snapshots do. It may be between a deletion and a creation.
func (r *runner) refOf(key objectKey) evidence.Ref {
	version, _ := r.cluster.mapper.ResourceFor(key.resource.WithVersion("")) // it has been watched
	return r.target(evidence.Request{Resource: version, Namespace: key.namespace, Name: key.name})
}

// changesIn counts, by field, the changes since an instance's owner was last written.
func (w *watcher) changesIn(id string) map[fieldKey]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.spaces[id].changes)
}
