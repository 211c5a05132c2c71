package evidence

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

// UserScenario is a scenario that a user has written.
type UserScenario struct {
	Name string
	At   Location
	// Sample has the kind and the name of the sample to install. It is zero for the first sample.
	Sample Ref
	// Setup is set by the planner, which also completes Sample.
	Setup Setup
	// Steps name objects as the user did: an API version or a namespace may be missing, and a Ref with no kind is the sample.
	Steps []Step
}

// UserStep is what a step has only if a user wrote it.
type UserStep struct {
	Scenario string
	At       Location
	// Number counts the written steps from 1. It is 0 for a step that daytwo has added.
	Number int
	// IsInstall says that the step applies the sample, changed by the step's Patch, and the sample's other objects apart from Without.
	IsInstall bool
	Without   []Ref
	// Refusal, if set, is a phrase of the error with which the API server must refuse the step's write.
	Refusal string
	// Check must hold within the time Within, which is 0 for the default. Length is how long it must then keep holding,
	// or how long a step waits.
	Check          *Check
	Within, Length time.Duration

	// The scenario's planner sets the rest. Changed names the fields of the custom resource, or the object, that the step changes.
	Changed []string
	// Stage is nil if nothing can be judged yet, as while the controller is stopped.
	Stage *Stage
}

// Stage is a step that changes something, with the waits and checks after it. Rules judge the instance at the end of each stage.
type Stage struct {
	// Fresh has up to two fresh installs of the user's objects as they are after the stage.
	Fresh []*State
	// PodsFail says that a step keeps pods failing, and IsOfPrevious that the previous release is running.
	PodsFail, IsOfPrevious bool
	IsLast                 bool
}

// Check is something that a user expects of some objects.
type Check struct {
	// Text says what is expected, as a sentence with no full stop.
	Text string
	// Reads are the objects to read. A Ref with no name stands for all objects of its kind in its namespace.
	Reads []Ref
	// Compare gets a list of objects for each Ref that was read. It returns nil if they are as expected.
	Compare func(reads []Ref, found [][]*Object) *Mismatch
}

// Mismatch says how the result of a user's step differs from what the user expects.
type Mismatch struct {
	// Expected is like a Check's Text, and Found is a sentence. Both may quote secrets, but never a Secret's data.
	Expected, Found string
	// Line is the line of the field that differs, or 0.
	Line int
	// Waited is how long daytwo waited for a check to hold. HadHeld says that the check held first, for that long.
	Waited  time.Duration
	HadHeld bool
}

// IsAction is false of a step that leaves everything as it is.
func (s Step) IsAction() bool {
	return s.Act != Waits && s.Act != Expects && (s.User == nil || s.User.Refusal == "")
}

// IsWrite is true of a step that applies, patches or deletes an object.
func (s Step) IsWrite() bool { return s.Act <= Removes }

// HasMismatch reports whether a user's step has not had the expected result.
func (h *History) HasMismatch() bool {
	return slices.ContainsFunc(h.Observations, func(o Observation) bool { return o.Mismatch != nil })
}

// UserScenario returns the name of the user's scenario that the steps are of, or "".
func (t Timeline) UserScenario() string {
	if len(t.Steps) == 0 || t.Steps[0].User == nil {
		return ""
	}
	return t.Steps[0].User.Scenario
}

// Has reports whether one of the steps is of that kind.
func (t Timeline) Has(act Act) bool { return Observation{Steps: t.Steps}.Has(act) }

// Stage returns the stage that the observation belongs to, or nil.
func (o Observation) Stage() *Stage {
	if n := len(o.Steps); n > 0 && o.Steps[n-1].User != nil {
		return o.Steps[n-1].User.Stage
	}
	return nil
}

// UpToEachStage returns the history of a user's scenario as it was at the end of each stage.
func (h *History) UpToEachStage() (parts []*History) {
	for i, o := range h.Observations {
		if o.Stage() != nil && (i+1 == len(h.Observations) || h.Observations[i+1].Stage() != o.Stage()) {
			part := *h
			part.Observations = h.Observations[:i+1]
			parts = append(parts, &part)
		}
	}
	return parts
}

// Refs lists the objects that a user's step names. A Ref that the step does not have is zero.
func (s Step) Refs() []Ref {
	refs := []Ref{s.Target, s.AfterWrite, s.Fault.Object}
	for _, object := range s.Objects {
		refs = append(refs, object.Ref)
	}
	if s.User.Check != nil {
		refs = append(refs, s.User.Check.Reads...)
	}
	return refs
}

// PatchFields returns the step's patch as a map, or nil.
func (s Step) PatchFields() (fields map[string]any) {
	_ = json.Unmarshal(s.Patch, &fields) // daytwo wrote it, or it is empty
	return fields
}

// DescribeSteps says in one sentence what the steps of a user's scenario have changed.
func DescribeSteps(steps []Step) string {
	var clauses []string
	for _, step := range steps {
		if step.User != nil && step.IsAction() {
			clauses = append(clauses, step.describe())
		}
	}
	return fmt.Sprintf("In the scenario %q: %s.", steps[0].User.Scenario, strings.Join(clauses, "; "))
}

// describe says in the past tense what a user's step did.
func (s Step) describe() (text string) {
	switch {
	case s.User.IsInstall:
		text = "created " + s.Objects[len(s.Objects)-1].Ref.String()
		if s.User.Changed != nil {
			text += " with a change to " + s.changed()
		}
	case s.Act == Applies && len(s.Objects) == 1:
		text = "applied " + s.Objects[0].Ref.String()
	case s.Act == Applies:
		text = fmt.Sprintf("applied %d objects", len(s.Objects))
	case s.Act == Patches && s.User.Changed != nil && s.User.Changed[0] != s.Target.String():
		text = fmt.Sprintf("patched %s of %s", s.changed(), s.Target)
	case s.Act == Injects:
		text = "made sure that " + s.Fault.String()
	default:
		text = strings.TrimSpace(map[Act]string{
			Patches: "patched", Removes: "deleted", Recovers: "let the pods recover", Stops: "stopped the controller",
			Restarts: "started the controller anew", Upgrades: "upgraded the controller", Kills: "killed and started the controller",
		}[s.Act] + " " + s.Target.String())
	}
	if s.AfterWrite.Name != "" {
		text += " just after the controller's write to " + s.AfterWrite.String()
	}
	return text
}

func (s Step) changed() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(s.User.Changed))), ", ")
}

// WithoutStringData returns a Secret, or a part of one, with its stringData in its data, which is how the API server stores it.
// Only then does leaving a key out, or setting it to null, remove the key.
func WithoutStringData(secret map[string]any) map[string]any {
	plain, _ := secret["stringData"].(map[string]any)
	if plain == nil {
		return secret
	}
	data, _ := secret["data"].(map[string]any)
	data, secret = maps.Collect(maps.All(data)), maps.Clone(secret)
	for key, value := range plain {
		if data[key] = nil; value != nil {
			data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
		}
	}
	secret["data"] = data
	delete(secret, "stringData")
	return secret
}
