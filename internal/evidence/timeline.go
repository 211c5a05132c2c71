package evidence

import "time"

// Scenario is the name of a group of cases, as --only takes it.
type Scenario string

// The scenarios that replay and reports treat specially.
const (
	Install   Scenario = "install"
	Updating  Scenario = "updates"
	Upgrading Scenario = "upgrade"
	// UserSteps stands for all the scenarios that a user has written.
	UserSteps Scenario = "steps"
)

// Timeline is how an instance came to be in a state. It has the sample's names, and no scratch names.
type Timeline struct {
	// Scenario is the scenario that created the instance.
	Scenario Scenario
	Steps    []Step
	// Writes and Revisions leave out what keeps repeating between two steps.
	Writes    []Write
	Revisions []Revision
}

// Updated lists, sorted, the fields of the custom resource that the steps have changed.
func (t Timeline) Updated() []string {
	var marks []Mark
	for _, step := range t.Steps {
		if step.Update != nil {
			marks = append(marks, step.Update.Marks...)
		}
	}
	return SourcesOf(marks)
}

// Act is a kind of step.
type Act int

// The acts from Stops on are done to the controller.
const (
	Applies Act = iota
	Patches
	Removes
	// Injects starts a fault, and Recovers ends the faults of the instance. A user's Recovers ends only the faults of pods.
	Injects
	Recovers
	// Only a user's scenario has Waits and Expects.
	Waits
	Expects
	Stops
	Restarts
	Upgrades
	// Kills ends the controller just after a write, and starts it again.
	Kills
)

// Step is one thing that daytwo does. Scenarios plan the steps, the engine runs them, and bug reports print them.
type Step struct {
	Time time.Time
	Act  Act
	// Objects are what is applied, as a user would write them. The custom resource is last. They may be Secrets.
	Objects []*Object
	// KeepsOthers says that a map which the new version leaves out keeps its defaults, and the entries of other writers.
	KeepsOthers bool
	// Target is what is patched or removed, and Patch is a JSON merge patch.
	Target Ref
	Patch  []byte
	// AfterWrite, if set, delays the step until the controller has written to that object. The response to the write is
	// held back during the step.
	// If Awaited is set, the written object must have one of the Awaited values.
	AfterWrite Ref
	Awaited    []string
	// Fault is what is injected.
	Fault Fault
	// IsTrigger marks the step whose effect the case is about.
	IsTrigger bool
	// Update or ExternalChange, if set, says what the step means.
	Update         *Update
	ExternalChange *ExternalChange
	// User is set for a step of a user's scenario. Objects then also has the result of a patch to one of the user's own objects.
	User *UserStep
}

// ChangeKind is a thing that another writer does to a child.
type ChangeKind int

// The things that other writers do.
const (
	AddsMetadata ChangeKind = iota
	Deletes
	EditsSelector
	StripsLabel
)

// ExternalChange describes a step that changes a child as another tool or a person would.
type ExternalChange struct {
	Kind ChangeKind
	// Field is the map that is changed, and Key the entry. Value is what is written there, or "" if the entry is deleted.
	Field, Key, Value string
}

// Write is a controller's request to change an object.
type Write struct {
	Time       time.Time
	User, Verb string
	Object     Ref
	// Subresource is "" for a write to the object itself.
	Subresource string
	Code        int
}

// Revision is two versions of an object, as a watch showed them.
type Revision struct {
	Time          time.Time
	Before, After *Object
}
