package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Loops watches what keeps changing in the baseline, to tell a loop from work that comes in many steps and ends.
// It goes late, because a slow loop takes time to show, and a fast loop needs a machine that is not busy.
var Loops = &Scenario{
	Name: evidence.Install, Title: "watching an instance that nobody touches", Needs: []Capability{HasRequests},
	InEveryShard: true, Essential: true, GoesLate: true, Plan: planLoops,
}

// leastStatusWatch is how long a status needs to show a loop if a busy machine allows only two writes a second.
// A short retry period must not cut the watch below that.
const leastStatusWatch = evidence.LoopingStatusAfter * time.Second / 2

func planLoops(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	baseline := p.AgeBaseline()
	// A loop that comes from a random order can end by chance, so both instances are watched.
	instances := []Where{FirstBaseline, SecondBaseline}
	if baseline.Placement == evidence.OneAtATime {
		instances = instances[:1]
	}
	var cases []Case
	symptoms := p.symptoms()
	for i, where := range instances {
		c := Case{Where: where, Plan: evidence.Plan{
			ID: fmt.Sprint("watch baseline ", where), Purpose: evidence.Confirms, Title: "watching an instance that nobody touches",
			IsIdle: true,
		}}
		// If one controller has changed what another wrote, the other controller may still undo that when its timer fires.
		flapping, shared := baseline.Last[i].Contested()
		isRestless := baseline.Last[i].StatusBurst >= evidence.LoopingStatusAfter || len(baseline.Last[i].Endless) > 0
		// While the cases kept the controller busy, a loop in the status may have been too slow to show.
		mayBeRestless := !isRestless && baseline.Last[i].StatusChanges >= evidence.LoopingStatusAfter/2
		if isRestless || mayBeRestless || flapping != nil || shared != nil && baseline.Age < 4*baseline.Pace.Long {
			var least time.Duration
			if baseline.Last[i].StatusChanges >= evidence.LoopingStatusAfter/2 {
				least = leastStatusWatch
			}
			watching := symptoms.whilePending(func(pace evidence.Pace) time.Duration { return max(2*pace.Long, least) })
			c.Phases = []Phase{{Wait: watching, MayBlock: true}}
		}
		if c.Phases != nil && baseline.Placement == evidence.OneAtATime { // the new instance needs time to start its loop
			c.Phases = slices.Insert(c.Phases, 0, Phase{Wait: func(h *evidence.History) time.Duration { return h.Pace.Long }})
		} else if mayBeRestless {
			alone := func(h *evidence.History) time.Duration { return 3 * h.Pace.Short }
			c.Phases = slices.Insert(c.Phases, 0, Phase{Wait: alone, MayBlock: true})
		}
		cases = append(cases, c)
	}
	p.Run("watching for fields that keep changing", cases)
}
