package evidence

import "time"

// Scenario is a group of things that a test tries.
type Scenario string

// The scenarios. Every run begins with Install.
const (
	Install    Scenario = "install"
	Updating   Scenario = "updates"
	Restarting Scenario = "restarts"
	Neighbours Scenario = "neighbours"
	Upgrading  Scenario = "upgrade"
)

// Scenarios lists them.
var Scenarios = []Scenario{Install, Updating, Restarting, Neighbours, Upgrading}

// Timeline is how an instance came to be in a state. It has the sample's names, and no scratch ones.
type Timeline struct {
	// Scenario is the one that made the instance, and Probed the owner's fields that it wrote to.
	Scenario Scenario
	Probed   []string
	Steps    []Step
	// Writes and Revisions leave out what only repeats itself between two steps.
	Writes    []Write
	Revisions []Revision
}

// Act is a kind of step.
type Act int

// The acts. The first three are done to objects, and the rest to the controller.
const (
	Applies Act = iota
	Patches
	Removes
	Stops
	Restarts
	Upgrades
	// Kills ends the controller just after it has written the step before to Target, and starts it again.
	Kills
)

// Step is one thing that daytwo did.
type Step struct {
	Time time.Time
	Act  Act
	// Objects are what is applied, as a user would write them. They may be Secrets.
	Objects []*Object
	// Target is what is patched or removed, and Patch a JSON merge patch.
	Target Ref
	Patch  []byte
	// Confined says that the step bears on no object but Target.
	Confined bool
	// Awaited are the values by which Kills knows the write.
	Awaited []string
}

// Write is a controller's request to change an object.
type Write struct {
	Time       time.Time
	User, Verb string
	Object     Ref
	Code       int
}

// Revision is two versions of an object, as a watch showed them.
type Revision struct {
	Time          time.Time
	Before, After *Object
}

// Snapshots is the instance in which a finding was seen.
type Snapshots struct {
	// At shows the fault. Before is the same instance earlier, and Fresh its twin; both may be nil.
	Before, At, Fresh *State
	// Passing says that new pods had not started yet, and that the fault ends when they do.
	Passing bool

	// Controller is the workload that the steps stop and start. It is zero if there is none.
	Controller Ref
	Secrets    *Secrets
	// Object is the finding's, with the name that it had before the report was redacted.
	Object Ref
}

// SnapshotsOf is that of a fault which one state shows.
func SnapshotsOf(s *State) Snapshots { return Snapshots{At: s} }

// Snapshots is that of a fault which the update shows.
func (t *Trial) Snapshots() Snapshots {
	return Snapshots{Before: t.Before, At: t.After, Fresh: t.Fresh}
}

// Snapshots is that of a fault which the episode shows.
func (e Episode) Snapshots() Snapshots { return Snapshots{Before: e.Before, At: e.After} }

// Midway is the same, in a state on the way.
func (s Snapshots) Midway(passing *State) Snapshots {
	s.At, s.Passing = passing, true
	return s
}
