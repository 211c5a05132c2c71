package scenario

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Case is one instance of the sample, and what is done to it. Its functions may be called from any goroutine.
type Case struct {
	evidence.Plan
	Phases []Phase
	Where  Where
	// Fresh, if set, is the fresh install to compare the instance with.
	Fresh *Fresh
	// Exclusive says that no other case may run in the same sandbox meanwhile.
	Exclusive bool
}

// Where says which instance a case works on.
type Where int

// The instances that a case can have.
const (
	// NewInstance is created by the case's first step that applies the custom resource.
	NewInstance Where = iota
	// FirstBaseline and SecondBaseline must not be changed. Where instances run one at a time, the engine installs the sample anew.
	FirstBaseline
	SecondBaseline
	// PreviousRelease is a new instance in a sandbox of its own, where the previous release runs.
	PreviousRelease
	// OwnSandbox is a new instance in a sandbox of its own, under the sample's own names.
	OwnSandbox
)

// IsOwnSandbox reports whether the case has a sandbox to itself.
func (w Where) IsOwnSandbox() bool { return w == PreviousRelease || w == OwnSandbox }

// Phase is some steps, and the wait after them. The cases of a batch go through their phases
// together, and share each wait. Every phase adds one observation to the case's history.
type Phase struct {
	// If, when set, says whether the phase is needed.
	If    func(*evidence.History) bool
	Steps []evidence.Step
	// HoldsPods keeps new pods pending until the controller has settled.
	HoldsPods bool
	// InstallsFresh creates the case's fresh install after the steps, from the stored spec.
	InstallsFresh bool
	// MayBlock says that the case is still judged if the controller then serves no other instance.
	MayBlock bool
	// Wait returns how long to keep waiting, while nothing changes, for what the case still expects. It returns 0 once
	// everything expected has happened. It only ends a wait early, and is never a verdict.
	Wait func(*evidence.History) time.Duration
	// Until, if it does not hold before the steps, ends the wait as soon as it holds.
	Until *evidence.Check
	// Check, when set, can end the case as not checked.
	Check func(*evidence.History) *evidence.NotChecked
}

// Fresh is a fresh install of the final version of a case's custom resource.
type Fresh struct {
	// Step creates the fresh install. It is used unchanged when the fresh install has to come before the case's instance.
	Step evidence.Step
	Wait func(evidence.Pace, *evidence.State) time.Duration
}

var restart = evidence.Step{Act: evidence.Restarts}

// creation is the step that creates a version of the custom resource, with the objects that it needs.
func (s *Sample) creation(resource map[string]any, more ...*evidence.Object) evidence.Step {
	objects := slices.Concat(s.Shared, s.Companions, more, []*evidence.Object{evidence.NewObject(resource)})
	return evidence.Step{Act: evidence.Applies, Objects: objects}
}

// applying is the step that applies one object.
func applying(resource map[string]any) evidence.Step {
	return evidence.Step{Act: evidence.Applies, Objects: []*evidence.Object{evidence.NewObject(resource)}}
}

// patching is the step that sets one entry of a map, or with nil deletes the entry.
func patching(target evidence.Ref, field, key string, value any) evidence.Step {
	patch := map[string]any{key: value}
	for _, name := range slices.Backward(strings.Split(field, ".")) {
		patch = map[string]any{name: patch}
	}
	text, _ := json.Marshal(patch) // strings always encode
	return evidence.Step{Act: evidence.Patches, Target: target, Patch: text}
}

// symptomsOf asks the rules about histories, against the baseline as it is now.
type symptomsOf func(*evidence.History) []evidence.Symptom

func (p *Planner) symptoms() symptomsOf {
	baseline := p.Baseline()
	return func(h *evidence.History) []evidence.Symptom { return p.Symptoms(baseline, h) }
}

// arePending reports whether more time could still change the verdict on a case.
func (of symptomsOf) arePending(h *evidence.History) bool {
	return slices.ContainsFunc(of(h), func(s evidence.Symptom) bool { return s.Pending })
}

// whilePending waits as long as more time could change the verdict.
func (of symptomsOf) whilePending(length func(evidence.Pace) time.Duration) func(*evidence.History) time.Duration {
	return func(h *evidence.History) time.Duration {
		if of.arePending(h) {
			return length(h.Pace)
		}
		return 0
	}
}

func short(pace evidence.Pace) time.Duration      { return pace.Short }
func long(pace evidence.Pace) time.Duration       { return pace.Long }
func twiceShort(pace evidence.Pace) time.Duration { return 2 * pace.Short }

// always waits that long for a change, when nothing says which change to expect.
func always(length func(evidence.Pace) time.Duration) func(*evidence.History) time.Duration {
	return func(h *evidence.History) time.Duration { return length(h.Pace) }
}
