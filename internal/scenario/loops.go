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

// findLoops watches what has kept changing in the baseline, to tell a loop from work that comes
// in many steps and ends. It watches both twins, since a loop of random orders ends by chance.
func (r *runner) findLoops(ctx context.Context) error {
	// One writer must be quick about it. Two may be held back by the slower one's timer.
	const changesOfOne, changesOfTwo = 5, 3
	before := r.baselineChanges()
	// Where one controller has changed what another wrote, the other's timer may be still to come.
	isYoung := time.Since(r.baseline.twins[0].created) < 4*r.longWait()
	maps.DeleteFunc(before, func(key fieldKey, n int) bool {
		return n < restlessAfter && (key.field == "" || !isYoung || len(r.writersOf(key.objectKey, r.baseline.since)) < 2)
	})
	r.experiment.Loops, r.experiment.Watched = nil, true
	if len(before) == 0 {
		return nil
	}
	r.Progress("watching what keeps changing")
	placeOf := func(key fieldKey) evidence.Noise {
		return evidence.Noise{Object: r.refOf(key.objectKey), Field: key.field}
	}
	return r.wave(ctx, func() error {
		since, patience := r.Requests.Len(), r.longWait()
		suspects, loops, last := maps.Clone(before), map[evidence.Noise]evidence.Loop{}, before
		var still time.Duration
		for waited := time.Duration(0); waited < 2*patience && len(suspects) > 0; waited += tick {
			if err := r.despitePanics(func() error { return r.step(ctx) }); err != nil {
				return err
			}
			now := r.baselineChanges()
			if still += tick; !maps.Equal(now, last) {
				still, last = 0, now
			}
			for key := range suspects {
				if now[key] < before[key]+changesOfTwo {
					continue
				}
				// One writer that counts replicas up is scaling, however long it takes.
				if writers := r.writersOf(key.objectKey, since); len(writers) > 1 || len(writers) == 1 && now[key] >= max(before[key], restlessAfter)+changesOfOne && key.field != "spec.replicas" {
					at := placeOf(key)
					loops[at] = evidence.Loop{Object: at.Object, Field: at.Field, Writers: writers}
					maps.DeleteFunc(suspects, func(other fieldKey, _ int) bool { return placeOf(other) == at })
				}
			}
		}
		r.experiment.Loops = slices.SortedFunc(maps.Values(loops), func(a, b evidence.Loop) int {
			return cmp.Or(a.Object.Compare(b.Object), strings.Compare(a.Field, b.Field))
		})
		// Restarts could tell nothing while the pods were being replaced anyway.
		if len(loops) == 0 && still >= patience && r.watcher.movement().restlessPods && r.placement != byTurn {
			r.experiment.Restarted = true
			return r.restartBeside(ctx, r.baseline.twins)
		}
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

// baselineChanges counts, by field, the changes to the twins.
func (r *runner) baselineChanges() map[fieldKey]int {
	r.watcher.mu.Lock()
	defer r.watcher.mu.Unlock()
	changes := map[fieldKey]int{}
	for _, twin := range slices.Backward(r.baseline.twins) { // by turns they have the same keys, and the first is the live one
		maps.Copy(changes, r.watcher.spaces[twin.id].changes)
	}
	return changes
}
