package evidence

import (
	"slices"
	"time"
)

// Experiment is all that was seen of one custom resource of a sample.
type Experiment struct {
	Owner Ref
	// Locate finds a field in the sample. It is nil if there is none.
	Locate func(path ...string) Location
	// Controller is the workload of the one under test. It is zero if there is none.
	Controller Ref

	// Baseline is the sample as first installed, and LastBaseline the same
	// instance, never touched, at the end of the run.
	Baseline, LastBaseline *State
	// BaselineRefusals are the requests that failed with no probe involved.
	BaselineRefusals []Refusal
	// InstallIncomplete says that the controller could not finish the baseline, so that
	// objects or labels which a real cluster would have may be missing.
	InstallIncomplete bool
	// Unreachable says that it tries to reach its application, which does not run.
	Unreachable bool
	// Noise lists the values that differ between two installs of the sample.
	Noise []Noise

	// Reach lists where the probes arrive on a fresh install.
	Reach []Route
	// Trials are the updates that were seen to their end.
	Trials []*Trial
	// Unjudged are updates that were made only to learn from, as of another shard's fields.
	Unjudged   []*Trial
	Crashes    []*Crash
	Leaks      []Leak
	NotChecked []NotChecked
	// Coverage is there if all fields were asked for.
	Coverage []Coverage
	// SkipsUpdates says that only other scenarios were asked for.
	SkipsUpdates bool
	// Apart says that no two instances were there at one time.
	Apart bool

	Overwrites []Overwrite
	// OwnProbed says that the controller's own workload had a label for a watch to take up.
	OwnProbed  bool
	OwnCapture *Capture
	OwnState   *State
	// Restarted says that the controller came through several restarts. Rollout is one that replaced pods.
	Restarted bool
	Rollout   *Episode
	Meddlings []Meddling
	// Watched says that the baseline was left alone for long enough to see Loops.
	Watched bool
	Loops   []Loop
	// Pair is an instance that got a second one beside it, and Release one whose sample's workloads got a new version.
	Pair, Release *Episode
	Upgrade       *Upgrade
	// Several says that more than one controller ran.
	Several bool

	// OnCluster says that the controller was already installed, so that its requests and its log were not seen.
	OnCluster bool
	// NoRestarts says that it was not to be restarted either.
	NoRestarts bool
	// PodsFail says that there the pods of a plain install did not become ready.
	PodsFail bool

	// RealRBAC says that the controller had the permissions that it ships with.
	RealRBAC bool
	Secrets  *Secrets
}

// Trial is one "create A, update to B" beside its twin, "create B".
type Trial struct {
	Op    Op
	Marks []Mark
	// Circumstance, if set, is what else befell the controller, as in "while the controller was down".
	Circumstance string

	// Expected is set for a Value, and Objection if the controller has told the user why it does not take it.
	Expected  *Expectation
	Objection string

	// Before and After surround the update, and Fresh is the twin.
	Before, After, Fresh *State
	// Passing are the states at rest on the way, while new pods were starting.
	Passing []*State
	// Restarted is the updated instance after a restart of the controller. It is
	// nil when there was nothing left for a restart to mend.
	Restarted *State

	// Refusals are the instance's failed requests since the update.
	Refusals []Refusal
	// Crash is a panic that the update caused and the controller survived.
	Crash *Crash

	// Alone says that the trial had its instances to itself and was given the
	// full wait. Only such a trial can show that something never happens.
	Alone bool
	// Waited is how long nothing had changed when After was taken.
	Waited time.Duration
}

// Final is the last state seen of the updated instance.
func (t *Trial) Final() *State {
	if t.Restarted != nil {
		return t.Restarted
	}
	return t.After
}

// Reached reports whether the update changed any of its tokens in the child.
func (t *Trial) Reached(child Ref) bool {
	before, after := t.Before.Child(child), t.Final().Child(child)
	if t.Expected != nil && before != nil && after != nil {
		return slices.ContainsFunc(t.footprint(child), func(trace trace) bool { return !slices.Equal(trace.before, valuesAt(after, trace.Path)) })
	}
	return before != nil && after != nil && slices.ContainsFunc(t.Marks, func(m Mark) bool {
		return slices.ContainsFunc(m.Tokens(), func(token string) bool { return before.Count(token) != after.Count(token) })
	})
}

// Refusal is a failed request with the object that it was for.
type Refusal struct {
	Request
	Object Ref
}

// Crash is an exit or a panic of the controller that one write brought about.
type Crash struct {
	Op    Op
	Marks []Mark
	// Exit describes how the process ended, or is "" for a panic that it survived.
	Exit string
	// Log is the line of the log that best explains it. It may quote secrets.
	Log string
	// State is the instance that was written to. It may have its history only.
	State *State
}

// Route is a way from a map of the owner to a field of a child.
type Route struct {
	Source string
	Child  Ref
	Field  string
}

// Leak is a token seen in a child of an instance that never had it.
type Leak struct {
	Mark  Mark
	Child Ref
	Field string
	// State has the steps of both instances.
	State *State
}

// Noise is a value that is masked because it differs with no cause in the owner.
type Noise struct {
	Object Ref    `json:"object"`
	Field  string `json:"field"`
}

// NotChecked is something that could not be looked at.
type NotChecked struct {
	Object Ref
	// Source is the map of the owner that went unprobed, or "" for a limit that
	// bears on every rule.
	Source string
	Reason string
	// Quote is what the server or the controller said. It may hold secrets.
	Quote string
	// Settled says that the field can do no harm: it reaches nothing, or the API server refuses it.
	Settled bool
	// Abandoned says that a step of a scenario could not be judged.
	Abandoned bool
}
