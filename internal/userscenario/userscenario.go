// Package userscenario turns the scenarios that users write into steps, and a finding's steps into such a scenario.
//
// docs/scenarios.md describes the format.
package userscenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Scenario is a user's scenario, with what Validate needs.
type Scenario struct {
	*evidence.UserScenario
	// patterns are the parts of objects that the steps expect.
	patterns []*pattern
}

// Loader reads the file that a step applies.
type Loader func(path string) ([]source.Manifest, error)

// Read does all the checking that needs neither the samples nor the operator's manifests. Its errors name the file and the line.
func Read(written []config.Scenario, load Loader) (scenarios []*Scenario, err error) {
	for _, each := range written {
		s := &Scenario{UserScenario: &evidence.UserScenario{Name: each.Name, At: evidence.Location{File: each.File, Line: each.Line}}}
		if i := slices.IndexFunc(scenarios, func(other *Scenario) bool { return other.Name == s.Name }); i >= 0 {
			return nil, errorAt(s.At, fmt.Errorf("the scenario at %s has the same name", scenarios[i].At))
		}
		if err := s.read(each, load); err != nil {
			return nil, err
		}
		scenarios = append(scenarios, s)
	}
	return scenarios, nil
}

func errorAt(at evidence.Location, err error) error {
	return fmt.Errorf("%s: line %d: %w", at.File, at.Line, err)
}

func (s *Scenario) read(written config.Scenario, load Loader) (err error) {
	if written.Sample != "" {
		if s.Sample, err = parseRef(written.Sample, true); err != nil {
			return errorAt(s.At, fmt.Errorf("sample: %w", err))
		}
	}
	if !installsItself(written.Steps) {
		s.add(evidence.Step{Act: evidence.Applies}).IsInstall = true
	}
	var order sequence
	for i, each := range written.Steps {
		step := evidence.Step{User: &evidence.UserStep{
			Scenario: s.Name, At: evidence.Location{File: written.File, Line: each.Line}, Number: i + 1,
			Refusal: each.ExpectRefusal, Within: each.Within, Length: each.Wait + each.For,
		}}
		err := s.translate(&step, each, load)
		if err == nil {
			err = order.admit(s.Steps, step)
		}
		if err != nil {
			return errorAt(step.User.At, err)
		}
		s.Steps = append(s.Steps, step)
	}
	// The end can be compared with a fresh install only with a running operator and working pods.
	if order.isStopped {
		s.add(evidence.Step{Act: evidence.Restarts})
	}
	if order.podsFail {
		s.add(evidence.Step{Act: evidence.Recovers})
	}
	return nil
}

// installsItself is false of a scenario whose install creates the sample again, after steps that needed the sample.
func installsItself(steps []config.Step) bool {
	first := slices.IndexFunc(steps, func(step config.Step) bool {
		return step.Install != nil || step.Delete != nil || step.Patch != nil && step.Patch.Object["kind"] == nil
	})
	return first >= 0 && steps[first].Install != nil
}

// add appends a step that the user has not written.
func (s *Scenario) add(step evidence.Step) *evidence.UserStep {
	step.User = &evidence.UserStep{Scenario: s.Name, At: s.At}
	s.Steps = append(s.Steps, step)
	return step.User
}

// The words of the format.
var (
	operatorActs = map[string]evidence.Act{
		"stop": evidence.Stops, "start": evidence.Restarts, "restart": evidence.Restarts, "upgrade": evidence.Upgrades,
	}
	podFaults = map[string]evidence.FaultKind{
		"unready": evidence.UnreadyPods, "crashing": evidence.CrashingPods, "pending": evidence.PendingPods,
		"unpullable": evidence.UnpullablePods, "evicted": evidence.EvictsPod,
	}
	writeFaults = map[string]evidence.FaultKind{
		"error": evidence.FailsBefore, "lost-response": evidence.FailsAfter, "conflict": evidence.Conflicts,
	}
)

func (s *Scenario) translate(step *evidence.Step, written config.Step, load Loader) (err error) {
	switch {
	case written.Install != nil:
		err = installing(step, written)
	case written.Apply != nil:
		step.Objects, err = objectsOf(written.Apply, filepath.Dir(s.At.File), load)
	case written.Patch != nil:
		err = patching(step, written.Patch)
	case written.Delete != nil:
		err = deleting(step, written.Delete)
	case written.Operator != "":
		step.Act = operatorActs[written.Operator]
	case written.FailWrite != nil:
		err = failingWrite(step, written.FailWrite)
	case written.Pods == "ready" && written.Named != "":
		err = errors.New("pods: ready is for all pods, so it takes no named")
	case written.Pods == "ready":
		step.Act = evidence.Recovers
	case written.Pods != "":
		step.Act, step.Fault = evidence.Injects, evidence.Fault{Kind: podFaults[written.Pods], Object: evidence.Ref{Name: written.Named}}
	case written.Wait > 0:
		step.Act = evidence.Waits
	default:
		step.Act = evidence.Expects
		step.User.Check, err = s.checkOf(written)
	}
	if err != nil || written.AfterWrite == "" {
		return err
	}
	if step.Act == evidence.Restarts {
		step.Act = evidence.Kills
	}
	step.AfterWrite, err = parseRef(written.AfterWrite, true)
	return err
}

var errStatus = errors.New("a step cannot write a status")

func installing(step *evidence.Step, written config.Step) error {
	target, patch, err := splitObject(written.Install.Object)
	if err != nil || target != (evidence.Ref{}) {
		return errors.New("install takes a patch for the sample, with no kind, name or namespace; apply creates any other object")
	}
	if patch["status"] != nil {
		return errStatus
	}
	step.User.IsInstall = true
	if len(patch) > 0 {
		step.Patch, _ = json.Marshal(patch) // it came from JSON
	}
	for _, text := range written.Without {
		ref, err := parseRef(text, true)
		if err != nil {
			return fmt.Errorf("without: %w", err)
		}
		step.User.Without = append(step.User.Without, ref)
	}
	return nil
}

func objectsOf(content *config.Content, dir string, load Loader) (objects []*evidence.Object, err error) {
	if content.Object != nil {
		if content.Object["status"] != nil {
			return nil, errStatus
		}
		objects = append(objects, evidence.NewObject(source.AsWritten(content.Object)))
	} else {
		path := content.Text
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		manifests, err := load(path)
		if err != nil {
			return nil, err
		}
		for _, m := range manifests {
			objects = append(objects, evidence.NewObject(source.AsWritten(m.Object)))
		}
	}
	if len(objects) == 0 || slices.ContainsFunc(objects, func(o *evidence.Object) bool { return o.Ref.Kind == "" || o.Ref.Name == "" }) {
		return nil, errors.New("apply needs whole objects, each with its kind and metadata.name")
	}
	return objects, nil
}

func patching(step *evidence.Step, content *config.Content) error {
	target, patch, err := splitObject(content.Object)
	switch {
	case err != nil:
		return err
	case target.Kind != "" && target.Name == "":
		return errors.New("a patch that has a kind needs metadata.name")
	case len(patch) == 0:
		return errors.New("this patch changes nothing")
	case patch["status"] != nil:
		return errStatus
	}
	step.Act, step.Target = evidence.Patches, target
	step.Patch, _ = json.Marshal(patch) // it came from JSON
	return nil
}

func deleting(step *evidence.Step, content *config.Content) (err error) {
	var rest map[string]any
	if step.Act = evidence.Removes; content.Object == nil {
		step.Target, err = parseRef(content.Text, true)
	} else if step.Target, rest, err = splitObject(content.Object); err == nil && (step.Target.Name == "" || len(rest) > 0) {
		err = errors.New("delete takes a kind, a name and a namespace, and nothing else")
	}
	return err
}

func failingWrite(step *evidence.Step, write *config.FailWrite) (err error) {
	step.Act, step.Fault = evidence.Injects, evidence.Fault{Kind: writeFaults[cmp.Or(write.How, "error")], Verb: write.Verb}
	if write.Status {
		step.Fault.Subresource = "status"
	}
	if step.Fault.Kind == evidence.Conflicts {
		step.Fault.Verb = "update"
	}
	step.Fault.Object, err = parseRef(write.Object, false)
	return err
}

func (s *Scenario) checkOf(written config.Step) (*evidence.Check, error) {
	if written.Expect != nil && written.Expect.Object == nil {
		return compile(written.Expect.Text)
	}
	p, err := newPattern(cmp.Or(written.Expect, written.ExpectAbsent), written.ExpectAbsent != nil)
	if err != nil {
		return nil, err
	}
	s.patterns = append(s.patterns, p)
	return p.check(), nil
}
