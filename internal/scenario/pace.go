package scenario

import "time"

const (
	// leastQuiet is several times what a controller needs to answer an event.
	leastQuiet = 250 * time.Millisecond
	mostQuiet  = 2 * time.Second
	// leastShortWait is how long something that is expected gets at first.
	leastShortWait = 1200 * time.Millisecond
	// A period longer than this is a resync, not a retry.
	longestRetryPeriod = time.Minute
)

// pauses are the times that the controller took to make each child of the baseline. There is one at least.
func (r *runner) pauses() []time.Duration {
	if r.OnCluster {
		return r.birthPauses()
	}
	var pauses []time.Duration
	last := r.baseline.began
	for _, request := range r.Requests.Since(r.baseline.since) {
		if request.Created() && !request.Housekeeping() && r.isOfBaseline(request) {
			if created := r.baseline.twins[0].created; created.After(last) && created.Before(request.Time) {
				last = created // the other twin's turn, and the restart after it, are no pause
			}
			pauses, last = append(pauses, request.Time.Sub(last)), request.Time
		}
	}
	return append(pauses, 0)
}

// quietWait is how long nothing must change when nothing more is expected.
func (r *runner) quietWait() time.Duration {
	return min(max(leastQuiet, 2*r.baseline.pause), mostQuiet)
}

// shortWait is how long to wait for what is expected, where giving up too soon
// costs only a second, closer look.
func (r *runner) shortWait() time.Duration {
	return max(leastShortWait, r.baseline.pause*3/2)
}

// longWait is how long to wait before saying that something never happens. It
// outlasts the period at which the controller comes back to an untouched instance.
func (r *runner) longWait() time.Duration {
	var times []time.Time
	for _, request := range r.Requests.Since(r.baseline.since) {
		if !request.Housekeeping() && r.watcher.idOf(request) == r.baseline.twins[0].id {
			times = append(times, request.Time)
		}
	}
	return max(max(r.RetryPeriod, period(times))*11/10, r.shortWait())
}

// period finds a steady interval between bursts of requests, or 0. Intervals that
// keep doubling are a back-off, which a new event cuts short anyway.
func period(times []time.Time) time.Duration {
	var found, previous time.Duration
	for i := 1; i < len(times); i++ {
		gap := times[i].Sub(times[i-1])
		if gap < time.Second {
			continue
		}
		if (gap-previous).Abs() < gap/5 && gap <= longestRetryPeriod {
			found = max(found, gap, previous)
		}
		previous = gap
	}
	return found
}
