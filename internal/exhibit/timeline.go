package exhibit

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Event is a step of daytwo's, or a controller's write.
type Event struct {
	// After is the time since the first.
	After     time.Duration
	Who, What string
	// Times counts the same write, made again and again.
	Times int
	// IsStep is true of daytwo's own, IsRefused of a write that failed, and IsAccused of one to the finding's object.
	IsStep, IsRefused, IsAccused bool

	at time.Time
}

// TimelineOf lists what was done to the instance, up to the state that shows the finding.
func TimelineOf(f finding.Finding) []Event {
	if f.Snapshots.At == nil || len(f.Snapshots.At.Timeline.Steps) == 0 || f.Snapshots.At.Timeline.Steps[0].Time.IsZero() {
		return nil
	}
	f = unredacted(f)
	history := f.Snapshots.At.Timeline
	var events []Event
	for i, step := range history.Steps {
		events = append(events, Event{at: step.Time, Who: "daytwo", What: describe(history.Steps, i), IsStep: true, Times: 1})
	}
	changed := changedFields(history)
	for i, w := range history.Writes {
		what := w.Verb + " " + w.Object.String()
		switch {
		case w.Code == http.StatusCreated: // an apply can, too
			what = "create " + w.Object.String()
		case w.Code >= http.StatusBadRequest:
			what += fmt.Sprintf(": %d %s", w.Code, http.StatusText(w.Code))
		case len(changed[i]) > 0:
			what += ": " + strings.Join(changed[i], ", ")
		}
		events = append(events, Event{
			at: w.Time, Who: w.User[strings.LastIndex(w.User, ":")+1:], What: what, Times: 1,
			IsRefused: w.Code >= http.StatusBadRequest, IsAccused: w.Object.Kind == f.Object.Kind && w.Object.Name == f.Object.Name,
		})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.at.Compare(b.at) })
	return withoutRepeats(events)
}

// changedFields gives each change to the write that is nearest in time. The audit stream has no bodies.
func changedFields(history evidence.Timeline) map[int][]string {
	fields := map[int][]string{}
	for _, c := range history.Revisions {
		nearest, distance := -1, time.Second
		for i, w := range history.Writes {
			isSame := w.Object.Kind == c.After.Ref.Kind && w.Object.Name == c.After.Ref.Name && w.Code != http.StatusCreated && w.Code < http.StatusBadRequest
			if d := c.Time.Sub(w.Time).Abs(); isSame && d < distance {
				nearest, distance = i, d
			}
		}
		// A neighbour's change is no controller's.
		if nearest < 0 || slices.ContainsFunc(history.Steps, func(s evidence.Step) bool {
			return s.Target == c.After.Ref && s.Act == evidence.Patches && c.Time.Sub(s.Time).Abs() < distance
		}) {
			continue
		}
		for _, leaf := range evidence.ChangedLeaves(c.Before.Leaves(), c.After.Leaves()) {
			if !slices.Contains(fields[nearest], leaf.Field) {
				fields[nearest] = append(fields[nearest], leaf.Field)
			}
		}
	}
	return fields
}

// withoutRepeats counts, between two steps, the writes that read alike.
func withoutRepeats(events []Event) (kept []Event) {
	sinceStep := 0
	for _, e := range events {
		e.After = e.at.Sub(events[0].at)
		if i := slices.IndexFunc(kept[sinceStep:], func(old Event) bool { return old.Who == e.Who && old.What == e.What }); i >= 0 && !e.IsStep {
			kept[sinceStep+i].Times++
			continue
		}
		if kept = append(kept, e); e.IsStep {
			sinceStep = len(kept)
		}
	}
	return kept
}
