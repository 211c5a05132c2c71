package observe

import (
	"slices"
	"time"
)

// A period longer than this is a resync, not a retry.
const longestRetryPeriod = time.Minute

// period finds a steady interval between bursts of requests. Intervals that
// keep doubling are a back-off, which a new event cuts short anyway.
type period struct {
	last            time.Time
	previous, found time.Duration
}

func (p *period) add(moment time.Time) {
	gap, isFirst := moment.Sub(p.last), p.last.IsZero()
	p.last = moment
	if isFirst || gap < time.Second {
		return
	}
	if (gap-p.previous).Abs() < gap/5 && gap <= longestRetryPeriod {
		p.found = max(p.found, gap, p.previous)
	}
	p.previous = gap
}

// Timing returns when the controller created each child of an instance, and the period at which it returns to the instance, or 0.
func (o *Observer) Timing(id string) (created []time.Time, period time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	in := o.instances[id]
	if in == nil {
		return nil, 0
	}
	if o.creations != nil {
		return o.creations.timesIn(id, o.index.creators), 0
	}
	return slices.Clone(in.created), in.period.found
}
