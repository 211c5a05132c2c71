package observe

import (
	"cmp"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Absorb takes over what a worker sandbox has shown since a moment, and what belongs to no case. The report is then the same
// wherever a case has run. Any goroutine may call it.
func (o *Observer) Absorb(worker *Observer, since time.Time) {
	health, panics, rejections := worker.Health(), worker.Normal().Panics, worker.Unattributed()
	_, shared := worker.CreatedSince(since)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, kind := range health.MissingKinds {
		o.log.health.addMissingKind(kind)
	}
	o.log.health.Panic = cmp.Or(o.log.health.Panic, health.Panic)
	o.normal.Panics = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.normal.Panics, panics))))
	for _, rejection := range rejections {
		o.requests.addUnattributed(rejection)
	}
	shared = append(shared, o.requests.sharedElsewhere...)
	slices.SortFunc(shared, evidence.Ref.Compare)
	o.requests.sharedElsewhere = slices.Compact(shared)
}

// SharedElsewhere lists the objects of no instance that Absorb has taken over.
func (o *Observer) SharedElsewhere() []evidence.Ref {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.requests.sharedElsewhere
}
