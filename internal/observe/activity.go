package observe

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// One update may well replace dozens of objects whose names are generated.
const mostReplacements = 100

// activity decides which changes of one instance mean that the controller is still working on that instance.
// Status does not count, and neither does noise or a field that flaps.
type activity struct {
	total   int
	byLeaf  map[leafKey]int
	byField map[evidence.Noise]int
	// masked has the leaves that flap in this instance.
	masked   map[evidence.LeafKind]bool
	flapping []evidence.Noise
	podsFlap bool
}

type leafKey struct {
	object evidence.Ref
	path   string
}

func newActivity() activity {
	return activity{byLeaf: map[leafKey]int{}, byField: map[evidence.Noise]int{}, masked: map[evidence.LeafKind]bool{}}
}

// note takes in one watch event, and reports whether the event counts. One of before and now may be nil.
func (a *activity) note(before, now *evidence.Object, isChild bool, noise map[evidence.LeafKind]bool) bool {
	counts := !a.podsFlap
	if object := cmp.Or(now, before); isChild || !isFromKubernetes(object) {
		if before == nil || now == nil {
			counts = a.noteExistence(object)
		} else {
			counts = a.noteChange(before, now, noise)
		}
	}
	if counts {
		a.total++
	}
	return counts
}

func (a *activity) noteExistence(object *evidence.Object) bool {
	if prefix := object.GetGenerateName(); prefix != "" {
		object = object.Named(prefix)
		replaced := leafKey{object.Ref, "replaced"}
		a.byLeaf[replaced]++
		if a.byLeaf[replaced] < mostReplacements {
			return true
		}
	}
	a.byField[evidence.Noise{Object: object.Ref}]++
	return a.noteLeaf(object, evidence.Leaf{})
}

func (a *activity) noteChange(before, now *evidence.Object, noise map[evidence.LeafKind]bool) bool {
	if !maps.Equal(before.Tokens(), now.Tokens()) {
		return true
	}
	counts := now.Ref.Kind == "Pod" && before.IsReadyPod() != now.IsReadyPod()
	changed := evidence.ChangedLeaves(before.Leaves(), now.Leaves())
	// Leaves have no order, and a template that is merely shuffled still replaces the pods.
	if len(changed) == 0 && now.IsWorkload() && !reflect.DeepEqual(before.Value("spec", "template"), now.Value("spec", "template")) {
		changed = []evidence.Leaf{{Path: "spec.template.spec", Field: "spec.template.spec"}}
	}
	fields := map[string]bool{}
	for _, leaf := range changed {
		fields[leaf.Field] = true
		if a.noteLeaf(now, leaf) && !noise[kindOfLeaf(now, leaf)] {
			counts = true
		}
	}
	for field := range fields {
		a.byField[evidence.Noise{Object: now.Ref, Field: field}]++
	}
	return counts
}

// noteLeaf counts one change of a leaf, and reports whether the leaf is still worth waiting for.
// An empty leaf stands for the object's existence.
func (a *activity) noteLeaf(object *evidence.Object, leaf evidence.Leaf) bool {
	key := leafKey{object.Ref, leaf.Path}
	a.byLeaf[key]++
	if a.byLeaf[key] == evidence.FlappingAfter {
		a.masked[kindOfLeaf(object, leaf)] = true
		replacesPods := leaf.Path == "" && (object.IsWorkload() || object.Ref.Kind == "Pod" || object.IsOneShot())
		a.podsFlap = a.podsFlap || replacesPods || strings.Contains(leaf.Path, "template.")
		if field := noiseOf(object, leaf); !slices.Contains(a.flapping, field) {
			a.flapping = append(a.flapping, field)
		}
	}
	return !a.masked[kindOfLeaf(object, leaf)]
}

func kindOfLeaf(object *evidence.Object, leaf evidence.Leaf) evidence.LeafKind {
	return evidence.LeafKind{Kind: object.Ref.GroupKind(), Path: leaf.Path}
}

// noiseOf names a leaf down to its key, but never by a part of a value.
func noiseOf(object *evidence.Object, leaf evidence.Leaf) evidence.Noise {
	if keyed := evidence.JoinPath(leaf.Field, leaf.Key); keyed == leaf.Path && strings.Contains(leaf.Field, "metadata.") {
		return evidence.Noise{Object: object.Ref, Field: keyed}
	}
	return evidence.Noise{Object: object.Ref, Field: leaf.Field}
}

// burstPause is the longest pause within a burst of status changes. A heartbeat is slower.
const burstPause = 500 * time.Millisecond

// statusActivity counts the changes of a custom resource's status.
type statusActivity struct {
	changes, burst, longestBurst int
	last                         time.Time
}

func (s *statusActivity) note(before, now *evidence.Object) {
	if before == nil || now == nil || reflect.DeepEqual(before.Value("status"), now.Value("status")) {
		return
	}
	if time.Since(s.last) > burstPause {
		s.burst = 0
	}
	s.changes++
	s.burst++
	s.longestBurst, s.last = max(s.longestBurst, s.burst), time.Now()
}
