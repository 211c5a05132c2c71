package evidence

import (
	"slices"
	"time"
)

// Record is what a test saw of one sample: its baseline, and the history of every planned case.
type Record struct {
	// Resource is the sample's custom resource. For a controller that has no sample, it is the controller's workload.
	Resource Ref
	// Locate finds a field in the sample. It is nil if there is no sample.
	Locate func(path ...string) Location
	Setup  Setup
	// Baseline is nil if the run ended before the sample was installed.
	Baseline *Baseline
	Cases    []*History
	// NotChecked lists the cases that were not judged, and anything for which no case could be planned.
	NotChecked []NotChecked
	// Crashes are all the exits and panics that were seen, whether or not a case could be blamed.
	Crashes []*Crash
	// Fields are the custom resource's fields. OfferedFields are the fields that --fields all was to try in this shard.
	Fields, OfferedFields []string
	// CutOff says that the run has not reached its end.
	CutOff  bool
	Secrets *Secrets
}

// Setup is how the controller was run.
type Setup struct {
	// Controller is the workload of the controller under test. It is zero if there is none.
	Controller Ref
	// RealRBAC says that the controller had the permissions that it ships with.
	RealRBAC bool
	// HasOtherControllers says that other controllers ran too.
	HasOtherControllers bool
	// RealPods says that containers ran, and SeesRequests that the controller's requests and log were seen.
	RealPods, SeesRequests bool
	CanRestart             bool
	// SomeFields says that --only named fields, so nothing is known of how the other fields are updated.
	SomeFields bool
}

// Placement is how the instances of a sample are kept apart.
type Placement int

// The placements.
const (
	// ByNamespace gives each instance a namespace of its own.
	ByNamespace Placement = iota
	// ByName gives each instance a name of its own: for a cluster-scoped kind, or a controller that watches one namespace.
	ByName
	// OneAtATime gives each instance a sandbox to itself, under the sample's own names.
	OneAtATime
)

// Pace is how long waits are for this controller. Each wait starts again when an object changes.
type Pace struct {
	// Quiet is how long nothing must change when nothing more is expected.
	Quiet time.Duration
	// Short is the wait for an expected change. If it ends too soon, the only cost is a confirming case.
	Short time.Duration
	// Long is longer than the controller's retry period. daytwo waits this long before it says that something never happens.
	Long time.Duration
	// Longest is for work that may rightly take a while, such as a finalizer's, or that may wait for a timer.
	Longest time.Duration
	// Start is how long a controller may take to create its first child.
	Start time.Duration
}

// Baseline is the sample, installed twice and then left alone.
type Baseline struct {
	// First has the two instances as they were installed, and Last as they were last seen.
	First, Last [2]*State
	Placement   Placement
	// Noise lists the values that differ between the two instances, and Masked has their leaves by kind.
	Noise  []Noise
	Masked map[LeafKind]bool
	Pace   Pace
	// Age is the time since the install. Aged says that the instances have had the long wait.
	Age  time.Duration
	Aged bool
	// InstallIncomplete says that the controller hit an error, so objects or labels of a real install may be missing.
	InstallIncomplete bool
	// Unreachable says that the controller tries to connect to its application, which does not run.
	Unreachable bool
	// PodsFail says why the pods were not created or did not become ready, or is "".
	PodsFail string
	// Panics are the signatures of the panics that happen even with the unchanged sample.
	Panics []string
	// NameClashes are the children that both instances need one each of, and that exist only once.
	NameClashes []*Object
	// Denied are the requests that RBAC has denied, and that were about no single instance.
	Denied []Rejection
}

// MissingFrom returns a child that both baseline instances have and the state lacks, or nil.
func (b *Baseline) MissingFrom(s *State) *Object {
	if s.MissingChild(b.Last[1]) == nil {
		return nil
	}
	return s.MissingChild(b.Last[0])
}

// Unusual leaves out the rejected requests that the baseline has too.
func (b *Baseline) Unusual(rejections []Rejection) []Rejection {
	return slices.DeleteFunc(slices.Clone(rejections), func(r Rejection) bool {
		return slices.ContainsFunc(b.Last[0].Rejections, func(usual Rejection) bool {
			return usual.Verb == r.Verb && usual.Resource == r.Resource && usual.Code == r.Code
		})
	})
}

// Noise is a field whose value differs, or changes, with no cause in the custom resource.
type Noise struct {
	Object Ref    `json:"object"`
	Field  string `json:"field"`
}

// String names the field and its object.
func (n Noise) String() string {
	if n.Field == "" {
		return n.Object.String()
	}
	return n.Field + " of " + n.Object.String()
}
