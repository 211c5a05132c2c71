package owned

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// FightError says that another writer has taken a field three times running. The field is left
// to that writer until the operator's BackOff has passed. The child's other fields are still kept.
type FightError struct {
	// Manager is the other's field manager. It is "" if it removes the field, which leaves no trace.
	Manager string
	Field   string
	Until   time.Time
}

func (e *FightError) Error() string {
	who := fmt.Sprintf("the field manager %q keeps taking %s back", e.Manager, e.Field)
	if e.Manager == "" {
		who = "another writer keeps removing " + e.Field
	}
	return fmt.Sprintf("%s; it is left alone until %s", who, e.Until.Format(time.RFC3339))
}

const takingsInAFight = 3

// fights remembers the recent writes to each child.
type fights struct {
	backOff time.Duration

	mu       sync.Mutex
	children map[types.UID]*record
	swept    time.Time
}

type record struct {
	stamp   string
	written time.Time
	repairs map[string]repairs
}

// repairs counts those of one field in a row.
type repairs struct {
	times int
	last  time.Time
}

// round is one pass over one child.
type round struct {
	needsWrite bool
	fight      *FightError

	child     types.UID
	stamp     string
	repairing []string
}

// begin takes the fields that are fought over out of what is wanted.
func (f *fights) begin(p *plan, lost []lostField) round {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, past := round{child: p.live.GetUID(), stamp: stampOf(p.wanted)}, f.recordOf(p.live.GetUID())
	// With a change of the operator's own, a field that it does not manage may simply be new.
	isSame := stampOf(p.live) == r.stamp || stampOf(p.live) == "" && past.stamp == r.stamp
	r.needsWrite = !isSame
	for _, field := range lost {
		before := past.repairs[field.path]
		if until := before.last.Add(f.backOff); before.times >= takingsInAFight-1 && time.Now().Before(until) {
			field.yield()
			r.fight = &FightError{Manager: field.manager, Field: field.path, Until: until}
		} else if r.needsWrite = true; isSame {
			r.repairing = append(r.repairing, field.path)
		}
	}
	return r
}

// end counts the repairs, now that they are made.
func (f *fights) end(r round) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, past := time.Now(), f.recordOf(r.child)
	past.stamp, past.written = r.stamp, now
	maps.DeleteFunc(past.repairs, func(_ string, old repairs) bool { return now.Sub(old.last) > f.backOff })
	for _, path := range r.repairing {
		past.repairs[path] = repairs{past.repairs[path].times + 1, now}
	}
}

func (f *fights) recordOf(child types.UID) *record {
	if time.Since(f.swept) > f.backOff {
		f.swept = time.Now()
		maps.DeleteFunc(f.children, func(_ types.UID, old *record) bool { return time.Since(old.written) > f.backOff })
	}
	if f.children == nil {
		f.children = map[types.UID]*record{}
	}
	if f.children[child] == nil {
		f.children[child] = &record{repairs: map[string]repairs{}}
	}
	return f.children[child]
}
