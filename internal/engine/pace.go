package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const (
	// leastQuiet is several times what a controller needs to answer an event.
	leastQuiet = 250 * time.Millisecond
	mostQuiet  = 2 * time.Second
	// leastShortWait is the shortest first wait for an expected change.
	leastShortWait = 1200 * time.Millisecond
	// A controller whose worker is blocked for this long is better tested with one instance at a time.
	leastBlock = 5 * time.Second
	// A controller that also keeps retrying after an error blocks its worker again and again, for every instance.
	leastRepeatedBlock = time.Second

	// rolloutLimit is how long real pods may take with nothing changing.
	rolloutLimit = 3 * time.Minute
	// leaseLimit is how long a new process on a cluster may have to wait for the old process's Lease.
	leaseLimit = 90 * time.Second
)

// speed is what the baseline shows of the controller's speed.
type speed struct {
	// pause is the longest that the controller took to create its next child.
	pause time.Duration
	// block is how long one instance keeps the controller from serving another, or 0.
	block time.Duration
	// period is the interval at which the controller returns to an instance that nobody touches, or 0.
	period time.Duration
}

func (o Options) pace(t speed) evidence.Pace {
	p := evidence.Pace{
		Quiet: min(max(leastQuiet, 2*t.pause), mostQuiet),
		Short: max(leastShortWait, t.pause*3/2) + t.block*11/10,
		Start: o.StartTimeout,
	}
	p.Long = max(max(o.RetryPeriod, t.period)*11/10, p.Short)
	p.Longest = p.Long + 5*o.RetryPeriod
	if o.Env.RealPods {
		p.Longest = max(p.Longest, rolloutLimit)
	}
	return p
}

// settleLimit is how long an instance may keep changing.
func (o Options) settleLimit() time.Duration {
	if o.Env.RealPods {
		return 10 * rolloutLimit
	}
	return max(12*o.RetryPeriod, 30*time.Second)
}

// pauses lists the times from a beginning to the first of some moments, and from each moment to the next.
func pauses(began time.Time, moments []time.Time) (all []time.Duration) {
	for _, moment := range slices.SortedFunc(slices.Values(moments), time.Time.Compare) {
		all, began = append(all, moment.Sub(began)), moment
	}
	return all
}

// blockBetween recognises a controller with one worker that blocks, as when it dials a database. Such a controller
// creates one instance's children at once, and starts on the other instance only after a long gap. It returns that gap, or 0.
func blockBetween(began time.Time, first, second []time.Time, least time.Duration) time.Duration {
	if len(first) == 0 || len(second) == 0 {
		return 0
	}
	if second[0].Before(first[0]) {
		first, second = second, first
	}
	earlier := slices.DeleteFunc(slices.Clone(first), func(moment time.Time) bool { return moment.After(second[0]) })
	if gap := second[0].Sub(earlier[len(earlier)-1]); gap >= least && first[0].Sub(began) < gap/2 {
		return gap
	}
	return 0
}

// isHopeless is true of a pod that a made-up node selector keeps pending, or that keeps failing.
func isHopeless(o *evidence.Object) bool {
	if strings.Contains(fmt.Sprint(o.Value("status", "containerStatuses"), o.Value("status", "initContainerStatuses")), "BackOff") {
		return true
	}
	placement := fmt.Sprint(o.Value("spec", "nodeSelector"), o.Value("spec", "affinity"))
	return o.Ref.Kind == "Pod" && o.Text("spec", "nodeName") == "" && len(evidence.FindTokens(placement)) > 0
}

// rolloutWait is how long Kubernetes gets to finish its work on an instance.
func rolloutWait(s *evidence.State, pace evidence.Pace, realPods, isHeld bool) time.Duration {
	switch {
	case s.PodsFlap || isHeld && s.HasPendingPod() || !s.IsRollingOut(realPods):
		return 0
	case realPods && !slices.ContainsFunc(s.All(), isHopeless):
		return rolloutLimit
	case slices.ContainsFunc(s.All(), (*evidence.Object).AwaitsFirstPod): // Kubernetes' controllers have a long queue
		return pace.Longest
	default:
		return pace.Short
	}
}
