// Package scenario plans what `daytwo test` tries. A scenario turns a sample, and the histories of the
// cases that it has run so far, into more cases. The engine runs the cases, and only rules judge them.
//
// docs/method.md explains the scenarios, and docs/development.md shows how to add one.
package scenario

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/probe"
)

// Scenario is one kind of thing that a test tries.
type Scenario struct {
	// Name is what --only, shards and replay call the scenario. Related scenarios share a name.
	Name evidence.Scenario
	// Title names the scenario in a sentence, such as "updating during a restart".
	Title string
	// Requires are the scenarios whose results this scenario, or its rules, need. They run even if they were not asked for.
	Requires []*Scenario
	// After are the scenarios whose Results this scenario plans with. Any other scenario may run at the same time.
	After []*Scenario
	// Needs are what the Env must be able to do. Otherwise the engine lists the scenario as not checked.
	Needs []Capability
	// InEveryShard says that the scenario divides its cases among the shards itself, or is too small to divide.
	InEveryShard bool
	// Essential says that the scenario runs even after the time limit.
	Essential bool
	// GoesEarly is for a scenario that others come after, or that has few cases and confirms with the longest wait.
	GoesEarly bool
	// GoesLate makes the scenario come after all the scenarios that All lists before it.
	GoesLate bool
	// IsOpenEnded says that the number of cases grows with the schema, so that a default time limit applies.
	IsOpenEnded bool
	Plan        func(*Planner)
}

// All lists the scenarios in the order of a report, and of a run with one sandbox.
var All = []*Scenario{
	MapUpdates, MapConfirmations, InterruptedUpdates, RestartRollouts, RestartCredentials, ExternalChanges, Release, SecondInstance,
	Deletion, AfterDeletion, References, Scaling, SpecUpdates, Status, Faults, Naming, Loops, OwnWorkload, FieldUpdates, Upgrade, UserSteps,
}

// Names lists what --only accepts, in the order of a run.
func Names() []evidence.Scenario {
	names := []evidence.Scenario{evidence.Install}
	for _, s := range All {
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Capability is something that not every Env can do. Its text says what is missing.
type Capability string

// The capabilities.
const (
	CanRestart    Capability = "daytwo may not restart the controller; see --restart-controller"
	CanStop       Capability = "daytwo cannot stop a controller that runs on a cluster"
	HasRequests   Capability = "daytwo cannot see the requests of a controller that runs on a cluster"
	CanFailPods   Capability = "daytwo cannot make the pods of a cluster fail"
	CanFailWrites Capability = "daytwo cannot make writes fail on a cluster"
	HasPrevious   Capability = "it needs a sandbox, and the key previous in daytwo.yaml"
)

// Engine is what a scenario may ask of the engine.
type Engine interface {
	// Run returns one history for each case. A case that could not be run has a history that says why.
	// activity tells the user what the cases are for.
	Run(activity string, cases []Case) []*evidence.History
	// DryRun returns the API server's reason for rejecting a version of the custom resource, or nil.
	DryRun(resource map[string]any) *evidence.NotChecked
	// Baseline returns the baseline as it is now. AgeBaseline first gives it the long wait.
	Baseline() *evidence.Baseline
	AgeBaseline() *evidence.Baseline
	// Resolve completes a Ref that a user has written, or says why a step cannot use that object.
	Resolve(ref evidence.Ref, isWritten bool) (evidence.Ref, *evidence.NotChecked)
	// Lacks returns one of the capabilities that the Env does not have, or "".
	Lacks(...Capability) Capability
	// AddNotChecked lists something for which no case can be planned.
	AddNotChecked(evidence.NotChecked)
	// Offer names the fields whose coverage the report is to count.
	Offer(fields []string)
}

// Planner is what a scenario plans with. Each scenario has its own.
type Planner struct {
	Engine
	*Results
	Sample *Sample
	Scope  Scope
	Setup  evidence.Setup
	// CanStop says that the controller can be stopped, and its requests held.
	CanStop bool
	// Ready is the type of the condition that the custom resource has when the controller is done with it. It may be "".
	Ready string
	// Symptoms is the rules' own test for what is suspect.
	Symptoms func(*evidence.Baseline, *evidence.History) []evidence.Symptom
	// IsAsked says that the user asked for the present scenario, and IsRequired that another scenario needs it.
	IsAsked, IsRequired bool
}

// Results are what the scenarios of one sample leave for each other. Only a scenario that comes after the writer may read a result.
type Results struct {
	// workingChange is a change that the controller was seen to apply. It may be nil. MapUpdates sets it.
	workingChange *probe.Probe
	// suspects are the updates that looked wrong. MapUpdates sets them.
	suspects []suspect
	// workingUpdates are the changes to the spec that the controller was seen to apply. SpecUpdates sets them.
	workingUpdates []specUpdate
}

// Sample is the object to test, under the names that reports show.
type Sample struct {
	// Resource is nil for a controller that has no sample.
	Resource *evidence.Object
	// Schema is nil for a kind that is built in.
	Schema *apiextensionsv1.JSONSchemaProps
	// Shared are the cluster-wide objects that all instances need. Companions are created with each instance.
	Shared, Companions []*evidence.Object
	// Alternatives are the later samples of the same kind.
	Alternatives []*Sample
	File         string
	// IsFirst is true of the first sample of a run.
	IsFirst bool
}

// workloads lists the workloads among the companions.
func (s *Sample) workloads() []*evidence.Object {
	return slices.DeleteFunc(slices.Clone(s.Companions), func(o *evidence.Object) bool { return !o.IsWorkload() })
}

// ownsPods is false if the instance's pods and volumes belong to another object of the sample, as a database's do beside a user.
func (p *Planner) ownsPods() bool {
	installed := p.Baseline().Last[0]
	mayHavePods := func(o *evidence.Object) bool { return o.IsWorkload() || o.IsCustomResource() }
	if !slices.ContainsFunc(p.Sample.Companions, mayHavePods) {
		return true
	}
	return slices.ContainsFunc(installed.Children, func(child *evidence.Object) bool {
		return len(installed.PodsOf(child)) > 0 && slices.ContainsFunc(child.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return owner.Kind == p.Sample.Resource.Ref.Kind
		})
	})
}

// Fields lists, sorted, the fields that a test could change.
func (s *Sample) Fields() []string {
	if s.Resource == nil {
		return nil
	}
	fields := probe.FieldNames(s.Schema)
	maps, _ := probe.Maps(s.Resource.Object, s.Schema, probe.MapOptions{})
	for _, each := range maps {
		for _, slot := range each.Slots {
			fields = append(fields, slot.Source())
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// skip lists something for which no case can be planned.
func (p *Planner) skip(code evidence.Reason, format string, args ...any) {
	p.AddNotChecked(*evidence.Because(code, format, args...))
}
