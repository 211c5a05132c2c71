package observe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Snapshot returns an instance's current state. Its children get the same names as the children of any other instance.
func (o *Observer) Snapshot(id string) *evidence.State {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.snapshot(id)
}

func (o *Observer) snapshot(id string) *evidence.State {
	in := o.instances[id]
	if in == nil {
		return &evidence.State{}
	}
	s := &evidence.State{
		Resource: in.resource, Timeline: evidence.Timeline{Writes: in.writes, Revisions: in.revisions},
		Changes: maps.Clone(in.activity.byField), Writes: map[evidence.Ref]map[string]int{},
		Flapping: slices.Clip(in.activity.flapping), Masked: maps.Clone(in.activity.masked), PodsFlap: in.activity.podsFlap,
		Warnings: in.resourceWarnings(), PodFailure: in.podFailure(), Faults: in.faults, Endless: maps.Clone(in.endless),
		StatusChanges: in.status.changes, StatusBurst: in.status.longestBurst, Growth: in.mostGrowth(o.normal.endless),
	}
	s.Children, s.Others = o.contents(in)
	// Of several children that share a pattern, the newest gets the pattern as its name.
	seen := map[evidence.Ref]int{}
	for i, child := range s.Children {
		child = child.Named(o.normal.commonName(child))
		seen[child.Ref]++
		if seen[child.Ref] > 1 {
			child = child.Named(fmt.Sprintf("%s (%d)", child.Ref.Name, seen[child.Ref]))
		}
		s.Children[i] = child
	}
	byRef := func(a, b *evidence.Object) int { return a.Ref.Compare(b.Ref) }
	slices.SortFunc(s.Children, byRef)
	slices.SortFunc(s.Others, byRef)
	for ref, counts := range in.writers {
		s.Writes[ref] = maps.Clone(counts)
	}
	o.addHandling(s, id, in)
	o.addFailures(s, in)
	return s
}

// contents splits an instance's objects into the controller's children and the rest, newest first.
func (o *Observer) contents(in *instance) (children, others []*evidence.Object) {
	for _, key := range slices.Backward(in.order) {
		object := in.objects[key]
		hasGeneratedName := object.GetGenerateName() != "" && !isFromKubernetes(object)
		isCreated := o.index.creators[key] != "" || hasGeneratedName && o.index.creators[Key{key.Resource, key.Namespace, ""}] != ""
		if isCreated && object.GetDeletionTimestamp() == nil {
			children = append(children, object)
		} else {
			others = append(others, object)
		}
	}
	return children, others
}

// Watches lists the watches of the controllers' present processes.
func (o *Observer) Watches() (watches []evidence.Watch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, v := range o.requests.views {
		if !v.Polled {
			watches = append(watches, v.Watch)
		}
	}
	return watches
}

func (o *Observer) addHandling(s *evidence.State, id string, in *instance) {
	var views []view
	for _, v := range o.requests.views {
		if of := o.ids.Find(v.Namespace + v.Labels + v.Fields); of != "" && of != id {
			continue
		}
		coversInstance := v.Namespace == "" || v.Namespace == in.namespace
		v.Namespace, v.Labels, v.Fields = o.shown(v.Namespace), o.shown(v.Labels), o.shown(v.Fields)
		views = append(views, v)
		if coversInstance && !v.Polled {
			s.Watches = append(s.Watches, v.Watch)
		}
	}
	keys := make(map[types.UID]Key, len(in.objects))
	for key, object := range in.objects {
		keys[object.GetUID()] = key
	}
	s.Handling = map[evidence.Ref]evidence.Handling{}
	for _, object := range s.All() {
		key := keys[object.GetUID()]
		seen, creator := in.handling[key], o.index.creators[key]
		if seen == nil {
			continue
		}
		h := evidence.Handling{
			Creator: creator, Writers: slices.Sorted(slices.Values(seen.writers)), ScaledToZero: seen.emptied,
			Conflicts: seen.conflicts, Direct: slices.Contains(seen.direct, creator),
		}
		for _, v := range views {
			if v.user == creator && v.Kind == object.Ref.GroupKind() && (v.Namespace == "" || v.Namespace == object.Ref.Namespace) {
				h.Watches = append(h.Watches, v.Watch)
			}
		}
		s.Handling[object.Ref] = h
	}
}

// addFailures adds the instance's rejected requests, its panic and its logged errors.
func (o *Observer) addFailures(s *evidence.State, in *instance) {
	for _, rejection := range in.rejections {
		for _, child := range s.Children {
			if child.Ref.Kind == rejection.Object.Kind && child.GetName() == rejection.Object.Name {
				rejection.Object = child.Ref
				break
			}
		}
		rejection.Message = o.shown(rejection.Message)
		s.Rejections = append(s.Rejections, rejection)
	}
	slices.SortFunc(s.Rejections, func(a, b evidence.Rejection) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Verb, b.Verb), a.Code-b.Code)
	})
	if in.panic != nil && !slices.Contains(o.normal.Panics, in.panic.Signature) {
		s.Panic = new(*in.panic)
	}
	for _, signature := range slices.Sorted(maps.Keys(in.errors)) {
		if !slices.Contains(o.normal.errors, signature) {
			s.Errors = append(s.Errors, *in.errors[signature])
		}
	}
}

// resourceWarnings leaves out the warnings that any instance may get: lost races and failed connections.
func (in *instance) resourceWarnings() (messages []string) {
	if in.resource == nil {
		return nil
	}
	for w := range in.warnings {
		if w.about == in.resource.GetUID() {
			messages = append(messages, w.message)
		}
	}
	conditions, _ := in.resource.Value("status", "conditions").([]any)
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		if message, _ := fields["message"].(string); fields["status"] == "False" && message != "" {
			messages = append(messages, message)
		}
	}
	slices.Sort(messages)
	return slices.DeleteFunc(messages, func(m string) bool { return networkError.MatchString(m) || harmlessError.MatchString(m) })
}

func (in *instance) podFailure() (message string) {
	for w := range in.warnings {
		if w.reason == "FailedCreate" {
			message = max(message, w.message)
		}
	}
	return message
}
