package scenario

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file prepares a user's scenario for one sample, and works out what a fresh install after each stage consists of.

// userPlan is a user's scenario whose steps name their objects in full.
type userPlan struct {
	*evidence.UserScenario
	steps []evidence.Step
	// versions has the user's objects after each stage. A stage that cannot be compared with a fresh install has none.
	versions map[*evidence.Stage]version
}

// version is what a user has put into the cluster.
type version struct {
	// objects are the user's own objects, with the custom resource last.
	objects []*evidence.Object
	// others are the writes to objects that may have been there before the install, such as the operator's configuration.
	others []evidence.Step
}

// key is the same for two versions that give the same fresh install.
func (v version) key() string {
	var parts []any
	for _, object := range v.objects {
		parts = append(parts, object.Object)
	}
	for _, step := range v.others {
		parts = append(parts, step.Target, step.Patch)
	}
	text, _ := json.Marshal(parts) // it came from JSON
	return string(text)
}

func (v version) find(ref evidence.Ref) *evidence.Object {
	if i := slices.IndexFunc(v.objects, func(o *evidence.Object) bool { return o.Ref.IsSame(ref) }); i >= 0 {
		return v.objects[i]
	}
	return nil
}

// with replaces an object, or with nil removes the object.
func (v version) with(ref evidence.Ref, object *evidence.Object, resource evidence.Ref) version {
	v.objects = slices.DeleteFunc(slices.Clone(v.objects), func(o *evidence.Object) bool { return o.Ref.IsSame(ref) })
	at := len(v.objects)
	if v.find(resource) != nil {
		at--
	}
	if object != nil {
		v.objects = slices.Insert(v.objects, at, object)
	}
	return v
}

// prepare returns the reason if the scenario cannot run here.
func (p *Planner) prepare(u *evidence.UserScenario) (*userPlan, *evidence.NotChecked) {
	plan := &userPlan{UserScenario: new(*u), versions: map[*evidence.Stage]version{}}
	plan.Sample, plan.Setup = p.Sample.Resource.Ref, p.Setup
	var now version
	var stage *evidence.Stage
	isStopped, podsFail, isInstalled := false, false, false
	isOfPrevious := slices.ContainsFunc(u.Steps, func(s evidence.Step) bool { return s.Act == evidence.Upgrades })
	for i, written := range u.Steps {
		step, obstacle := p.resolve(written)
		if obstacle != nil {
			obstacle.Reason += " (" + written.User.At.String() + ")"
			return nil, obstacle
		}
		if step.IsAction() {
			now = p.afterStep(now, &step)
			isStopped = step.Act == evidence.Stops || isStopped && step.Act < evidence.Stops
			podsFail = step.Act != evidence.Recovers && (podsFail || step.Act == evidence.Injects && step.Fault.Kind.IsLasting())
			isOfPrevious = isOfPrevious && step.Act != evidence.Upgrades
			hasResource := now.find(p.Sample.Resource.Ref) != nil
			isInstalled = isInstalled || hasResource
			stage = &evidence.Stage{PodsFail: podsFail, IsOfPrevious: isOfPrevious}
			// A write that is made to fail is judged with the step that brings the write about.
			awaitsWrite := step.Act == evidence.Injects && !step.Fault.Kind.IsOfPods() &&
				slices.ContainsFunc(u.Steps[i+1:], evidence.Step.IsAction)
			if isStopped || !isInstalled || awaitsWrite {
				stage = nil
			} else if hasResource && !podsFail && !isOfPrevious {
				plan.versions[stage] = now
			}
		}
		step.User.Stage = stage
		plan.steps = append(plan.steps, step)
	}
	if stage != nil {
		stage.IsLast = true
	}
	return plan, nil
}

// resolve returns a copy of a step in which every object has its API version, and its namespace if it needs one.
func (p *Planner) resolve(step evidence.Step) (_ evidence.Step, obstacle *evidence.NotChecked) {
	if missing := p.Lacks(needsOf(step)...); missing != "" {
		return step, evidence.Because(evidence.Unsupported, "%s", missing)
	}
	resource := p.Sample.Resource
	full := func(ref evidence.Ref, isWritten bool) evidence.Ref {
		if ref.Kind == "" {
			return resource.Ref
		}
		ref, problem := p.Resolve(ref, isWritten)
		if problem != nil {
			obstacle = problem
		}
		return ref
	}
	step.User, step.Objects = new(*step.User), slices.Clone(step.Objects)
	for i, object := range step.Objects {
		ref, content := full(object.Ref, true), object.DeepCopy()
		content.SetAPIVersion(ref.APIVersion)
		content.SetNamespace(ref.Namespace)
		step.Objects[i] = evidence.NewObject(content.Object)
	}
	for _, ref := range []*evidence.Ref{&step.AfterWrite, &step.Fault.Object} {
		if ref.Kind != "" {
			*ref = full(*ref, false)
		}
	}
	switch {
	case step.User.IsInstall:
		step.Objects = slices.DeleteFunc(p.Sample.creation(patched(resource, step.Patch).Object).Objects, func(o *evidence.Object) bool {
			return slices.Contains(step.User.Without, evidence.Ref{Kind: o.Ref.Kind, Name: o.Ref.Name}) && !o.Ref.IsSame(resource.Ref)
		})
	case step.Act == evidence.Patches || step.Act == evidence.Removes:
		step.Target = full(step.Target, true)
	case step.Act == evidence.Expects:
		check := *step.User.Check
		check.Reads, step.User.Check = slices.Clone(check.Reads), &check
		for i, ref := range check.Reads {
			check.Reads[i] = full(ref, false)
		}
	}
	if step.Objects = asStored(step.Objects); step.Act == evidence.Patches && step.Target.GroupKind() == "Secret" {
		step.Patch, _ = json.Marshal(evidence.WithoutStringData(step.PatchFields())) // it came from JSON
	}
	return step, obstacle
}

func asStored(objects []*evidence.Object) []*evidence.Object {
	objects = slices.Clone(objects)
	for i, object := range objects {
		if object.Ref.GroupKind() == "Secret" {
			objects[i] = evidence.NewObject(evidence.WithoutStringData(object.Object))
		}
	}
	return objects
}

func needsOf(step evidence.Step) (needs []Capability) {
	switch {
	case step.Act == evidence.Injects && !step.Fault.Kind.IsOfPods():
		needs = append(needs, CanFailWrites)
	case step.Act == evidence.Injects:
		needs = append(needs, CanFailPods)
	case step.Act == evidence.Stops:
		needs = append(needs, CanStop)
	case step.Act == evidence.Restarts:
		needs = append(needs, CanRestart)
	case step.Act == evidence.Upgrades:
		needs = append(needs, HasPrevious)
	}
	if step.AfterWrite.Name != "" {
		needs = append(needs, HasRequests)
	}
	return needs
}

func patched(object *evidence.Object, patch []byte) *evidence.Object {
	if patch == nil {
		return object
	}
	var content map[string]any
	text, _ := json.Marshal(object.Object) // both documents came from JSON
	text, _ = jsonpatch.MergePatch(text, patch)
	_ = kjson.Unmarshal(text, &content)
	return evidence.NewObject(content)
}

// fillDefaults gives a user's map the defaults of the blocks that a patch merges into, because the stored object keeps those.
func fillDefaults(written, patch, stored any) {
	own, isMap := written.(map[string]any)
	changes, _ := patch.(map[string]any)
	defaults, _ := stored.(map[string]any)
	for key, change := range changes {
		if _, merges := change.(map[string]any); !isMap || !merges || defaults[key] == nil {
			continue
		}
		if own[key] == nil {
			own[key] = runtime.DeepCopyJSONValue(defaults[key])
		} else {
			fillDefaults(own[key], change, defaults[key])
		}
	}
}

// afterStep also notes in the step what it changes.
func (p *Planner) afterStep(v version, step *evidence.Step) version {
	resource := p.Sample.Resource
	put := func(object *evidence.Object) {
		old := v.find(object.Ref)
		if old == nil && object.Ref.IsSame(resource.Ref) {
			old = resource
		}
		if object.Ref.IsSame(resource.Ref) {
			step.User.Changed = append(step.User.Changed, changedFields(old, object)...)
		} else if !step.User.IsInstall {
			step.User.Changed = append(step.User.Changed, object.Ref.String())
		}
		v = v.with(object.Ref, object, resource.Ref)
	}
	switch own := v.find(step.Target); {
	case step.Act == evidence.Applies:
		for _, object := range step.Objects {
			if !slices.Contains(p.Sample.Shared, object) {
				put(object)
			}
		}
	case step.Act == evidence.Patches && own != nil:
		if stored := p.Baseline().Last[0].Resource; stored != nil && stored.Ref == own.Ref {
			own = evidence.NewObject(own.DeepCopy().Object)
			fillDefaults(own.Value("spec"), step.PatchFields()["spec"], stored.Value("spec"))
			v = v.with(own.Ref, own, resource.Ref)
		}
		step.Objects = []*evidence.Object{patched(own, step.Patch)}
		put(step.Objects[0])
	case step.Act == evidence.Removes && own != nil:
		step.User.Changed, v = []string{own.Ref.String()}, v.with(own.Ref, nil, resource.Ref)
	case step.IsWrite():
		isOfInstance := slices.ContainsFunc(p.Baseline().Last[0].All(), func(o *evidence.Object) bool { return o.Ref.IsSame(step.Target) })
		if step.User.Changed = []string{step.Target.String()}; !isOfInstance {
			v.others = append(slices.Clip(v.others), *step)
		}
	}
	return v
}

func changedFields(old, now *evidence.Object) (fields []string) {
	for _, leaf := range evidence.ChangedLeaves(old.Leaves(), now.Leaves()) {
		field, _, _ := strings.Cut(evidence.OuterField(leaf.Field), `["`) // the map, and not its key
		fields = append(fields, field)
	}
	for _, version := range []*evidence.Object{old, now} { // an empty block has no leaf
		spec, _ := version.Value("spec").(map[string]any)
		for key := range spec {
			field := evidence.JoinPath("spec", key)
			isListed := slices.ContainsFunc(fields, func(other string) bool { return evidence.Within(other, field) })
			if !isListed && !reflect.DeepEqual(old.Value("spec", key), now.Value("spec", key)) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}
