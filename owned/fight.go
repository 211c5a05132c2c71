package owned

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// FightError says that another writer has overwritten a field three times in a row. The Keeper leaves the field to that
// writer until the operator's BackOff has passed, and still maintains the child's other fields.
type FightError struct {
	// Manager is the other writer's field manager. It is "" if the writer removes the field, because a removal leaves
	// no entry in managedFields.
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

const overwritesInAFight = 3

// fights remembers the recent writes to each child.
type fights struct {
	backOff time.Duration

	mu          sync.Mutex
	children    map[types.UID]*record
	lastCleanup time.Time
}

type record struct {
	stamp   string
	written time.Time
	repairs map[string]repairs
}

// repairs counts the consecutive repairs of one field.
type repairs struct {
	times int
	last  time.Time
}

// attempt is the state of one child during one reconcile.
type attempt struct {
	needsWrite bool
	fight      *FightError

	child     types.UID
	stamp     string
	repairing []string
}

// begin removes the contested fields from the wanted object, and decides whether the child needs a write.
func (f *fights) begin(p *plan, lost []lostField) attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := attempt{child: p.live.GetUID(), stamp: stampOf(p.wanted)}
	past := f.recordOf(p.live.GetUID())
	// If the operator has changed the wanted object, a field that the operator does not manage may be new and not lost.
	isSame := stampOf(p.live) == r.stamp || stampOf(p.live) == "" && past.stamp == r.stamp
	r.needsWrite = !isSame
	for _, field := range lost {
		before := past.repairs[field.path]
		if until := before.last.Add(f.backOff); before.times >= overwritesInAFight-1 && time.Now().Before(until) {
			field.yield()
			r.fight = &FightError{Manager: field.manager, Field: field.path, Until: until}
			continue
		}
		r.needsWrite = true
		if isSame {
			r.repairing = append(r.repairing, field.path)
		}
	}
	return r
}

// end records the repairs after the write has succeeded.
func (f *fights) end(r attempt) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	past := f.recordOf(r.child)
	past.stamp, past.written = r.stamp, now
	maps.DeleteFunc(past.repairs, func(_ string, old repairs) bool { return now.Sub(old.last) > f.backOff })
	for _, path := range r.repairing {
		past.repairs[path] = repairs{past.repairs[path].times + 1, now}
	}
}

func (f *fights) recordOf(child types.UID) *record {
	if time.Since(f.lastCleanup) > f.backOff {
		f.lastCleanup = time.Now()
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
