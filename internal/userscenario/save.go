package userscenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"go.yaml.in/yaml/v3"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Write returns a file with one scenario, which has the steps of a finding. Secret values get made-up values in their place.
func Write(f finding.Finding, samples []source.Manifest) ([]byte, error) {
	resource := f.Replay.Resource
	i := slices.IndexFunc(samples, func(m source.Manifest) bool { return m.GetKind() == resource.Kind && m.GetName() == resource.Name })
	if i < 0 {
		return nil, errors.New("a scenario needs a sample, and this finding has none")
	}
	w := &writer{samples: samples, sample: samples[i], standIns: exhibit.NewStandIns(f.Snapshots.Secrets)}
	for _, step := range exhibit.StepsOf(f) {
		if err := w.write(step); err != nil {
			return nil, err
		}
	}
	if !w.hasInstall {
		w.steps = slices.Insert(w.steps, 0, entries("install", map[string]any{}))
	}
	redact := f.Snapshots.Secrets.RedactNames
	scenario := entries("name", redact(f.Rule+" of "+f.Object.String()), "sample", shortForm(resource), "steps", w.steps)
	file := entries("version", config.Version, "scenarios", []*yaml.Node{scenario})
	file.HeadComment = fmt.Sprintf("Finding %s: %s.", f.ID, strings.Join(strings.Fields(redact(f.Message)), " "))
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(file)
	return text.Bytes(), err
}

// writer turns steps into their written form.
type writer struct {
	samples  []source.Manifest
	sample   source.Manifest
	standIns *exhibit.StandIns
	steps    []*yaml.Node
	// resource is the custom resource as it was last applied, or nil while there is none.
	resource             map[string]any
	hasInstall, podsFail bool
}

// entries makes a map that keeps the order of its keys.
func entries(keysAndValues ...any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, each := range keysAndValues {
		var part yaml.Node
		_ = part.Encode(each) // it came from JSON
		node.Content = append(node.Content, &part)
	}
	return node
}

func shortForm(ref evidence.Ref) string { return strings.TrimSuffix(ref.Kind+"/"+ref.Name, "/") }

func wordFor(words map[string]evidence.FaultKind, kind evidence.FaultKind) string {
	for word, each := range words {
		if each == kind {
			return word
		}
	}
	return ""
}

func (w *writer) isSample(ref evidence.Ref) bool {
	return ref.Kind == w.sample.GetKind() && ref.Name == w.sample.GetName()
}

func (w *writer) write(step evidence.Step) error {
	add := func(keysAndValues ...any) {
		if step.AfterWrite.Name != "" {
			keysAndValues = append(keysAndValues, "afterWrite", w.standIns.InText(shortForm(step.AfterWrite)))
		}
		w.steps = append(w.steps, entries(keysAndValues...))
	}
	switch fault := step.Fault; step.Act {
	case evidence.Applies:
		w.apply(step.Objects, add)
	case evidence.Patches:
		add("patch", w.named(step.Target, step.PatchFields()))
	case evidence.Removes:
		if w.isSample(step.Target) {
			w.resource = nil
		}
		if step.Target.GroupKind() != "Namespace" { // Kubernetes never deletes the namespace default, and the next steps empty it
			add("delete", w.named(step.Target, map[string]any{}))
		}
	case evidence.Injects:
		if fault.Kind.IsOfPods() {
			w.podsFail = w.podsFail || fault.Kind.IsLasting()
			add("pods", wordFor(podFaults, fault.Kind))
		} else if how := wordFor(writeFaults, fault.Kind); how != "" {
			write := []any{"object", w.standIns.InText(shortForm(fault.Object)), "verb", fault.Verb, "how", how}
			if fault.Subresource != "" {
				write = append(write, "status", true)
			}
			add("failWrite", entries(write...))
		} else {
			return errors.New("this finding needs a watch that lags, and a scenario has no step for that")
		}
	case evidence.Recovers:
		if w.podsFail {
			w.podsFail = false
			add("pods", "ready")
		}
	default:
		add("operator", map[evidence.Act]string{
			evidence.Stops: "stop", evidence.Restarts: "restart", evidence.Kills: "restart", evidence.Upgrades: "upgrade",
		}[step.Act])
	}
	return nil
}

// named puts an object's kind and name into some of its fields.
func (w *writer) named(ref evidence.Ref, fields map[string]any) any {
	object := evidence.NewObject(fields)
	object.SetAPIVersion(ref.APIVersion)
	object.SetKind(ref.Kind)
	object.SetName(ref.Name)
	object.SetNamespace(ref.Namespace)
	return w.standIns.Patch(object.Object)
}

// apply leaves the sample's objects in their files, and writes only how the custom resource differs from the sample.
func (w *writer) apply(objects []*evidence.Object, add func(...any)) {
	last := objects[len(objects)-1]
	isInstall := w.isSample(last.Ref) && w.resource == nil
	isIn := func(m source.Manifest) func(*evidence.Object) bool {
		return func(o *evidence.Object) bool { return o.Ref.Kind == m.GetKind() && o.Ref.Name == m.GetName() }
	}
	for _, object := range objects {
		isOfSample := slices.ContainsFunc(w.samples, func(m source.Manifest) bool { return isIn(m)(object) })
		if !w.isSample(object.Ref) && (!isInstall || !isOfSample) {
			add("apply", w.standIns.Object(object))
		}
	}
	switch {
	case isInstall:
		step := []any{"install", w.patchBetween(w.sample.Object, last.Object)}
		var without []string
		for _, m := range w.samples {
			isOther := m.GetKind() != w.sample.GetKind() && m.GetKind() != "Namespace"
			if isOther && m.File == w.sample.File && !slices.ContainsFunc(objects, isIn(m)) {
				without = append(without, m.GetKind()+"/"+m.GetName())
			}
		}
		if without != nil {
			step = append(step, "without", without)
		}
		add(step...)
		w.resource, w.hasInstall = last.Object, true
	case w.isSample(last.Ref):
		if patch := w.patchBetween(w.resource, last.Object); len(patch) > 0 {
			add("patch", patch)
		}
		w.resource = last.Object
	}
}

func (w *writer) patchBetween(from, to map[string]any) map[string]any {
	var documents [2][]byte
	for i, version := range []map[string]any{from, to} {
		content, object := maps.Clone(version), evidence.NewObject(version)
		metadata := map[string]any{}
		for _, field := range []string{"labels", "annotations"} {
			if value := object.Value("metadata", field); value != nil {
				metadata[field] = value
			}
		}
		content["metadata"] = metadata
		delete(content, "status")
		documents[i], _ = json.Marshal(content) // it came from JSON
	}
	patch, _ := jsonpatch.CreateMergePatch(documents[0], documents[1]) // both are objects
	return w.standIns.Patch(evidence.Step{Patch: patch}.PatchFields())
}
