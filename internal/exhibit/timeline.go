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

// Event is a step that daytwo took, or a write by a controller.
type Event struct {
	// After is the time since the first event.
	After     time.Duration
	Who, What string
	// Times counts how often the same write was made.
	Times int
	// IsStep marks a step of daytwo, IsRejected a write that failed, and IsAccused a write to the finding's object.
	IsStep, IsRejected, IsAccused bool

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
		case w.Subresource == "status" && w.Code < http.StatusBadRequest:
			continue
		case w.Code == http.StatusCreated: // an apply can also create an object
			what = "create " + w.Object.String()
		case w.Code >= http.StatusBadRequest:
			what += fmt.Sprintf(": %d %s", w.Code, http.StatusText(w.Code))
		case len(changed[i]) > 0:
			what += ": " + strings.Join(changed[i], ", ")
		}
		events = append(events, Event{
			at: w.Time, Who: w.User[strings.LastIndex(w.User, ":")+1:], What: what, Times: 1,
			IsRejected: w.Code >= http.StatusBadRequest, IsAccused: w.Object.Kind == f.Object.Kind && w.Object.Name == f.Object.Name,
		})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.at.Compare(b.at) })
	return withoutRepeats(events)
}

// changedFields attributes each change to the write that is nearest in time, because audit events have no request bodies.
func changedFields(history evidence.Timeline) map[int][]string {
	fields := map[int][]string{}
	for _, c := range history.Revisions {
		nearest, distance := -1, time.Second
		for i, w := range history.Writes {
			isSame := w.Object.Kind == c.After.Ref.Kind && w.Object.Name == c.After.Ref.Name &&
				w.Code != http.StatusCreated && w.Code < http.StatusBadRequest
			isSame = isSame && w.Subresource != "status"
			if d := c.Time.Sub(w.Time).Abs(); isSame && d < distance {
				nearest, distance = i, d
			}
		}
		// Do not attribute a change to a controller if daytwo made the change while acting as another writer.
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

// withoutRepeats merges identical writes between two steps into one event, and counts them.
func withoutRepeats(events []Event) (kept []Event) {
	sinceStep := 0
	for _, e := range events {
		e.After = e.at.Sub(events[0].at)
		i := slices.IndexFunc(kept[sinceStep:], func(old Event) bool { return old.Who == e.Who && old.What == e.What })
		if i >= 0 && !e.IsStep {
			kept[sinceStep+i].Times++
			continue
		}
		kept = append(kept, e)
		if e.IsStep {
			sinceStep = len(kept)
		}
	}
	return kept
}
