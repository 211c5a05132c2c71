package scenario

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// A value that changes this often while the owner stands still will not stop.
const (
	restlessAfter        = 4
	restlessReplacements = 100
)

// motion decides which changes mean that the controller is still at work.
// Status does not count, nor does noise.
type motion struct {
	changes int
	last    evidence.Ref

	// masked has the leaves that are noise or restless.
	masked map[evidence.LeafKind]bool
	// restless lists what kept changing; if that rolls pods, they are no sign either.
	restless     []evidence.Noise
	restlessPods bool
}

type churnKey struct {
	objectKey
	path string
}

// note takes in one watch event. One of before and now may be nil.
func (m *motion) note(s *space, key objectKey, before, now *evidence.Object, isChild bool) {
	object := now
	if now == nil {
		object = before
	}
	if object == nil {
		return
	}
	counts := !m.restlessPods
	if isChild || !madeByKubernetes(object) {
		counts = m.counts(s, key, object, before, now)
	}
	if counts {
		m.changes++
		m.last = object.Ref
	}
}

func (m *motion) counts(s *space, key objectKey, object, before, now *evidence.Object) bool {
	switch {
	case before == nil || now == nil:
		// One update may well replace a dozen objects whose names are generated.
		if prefix := object.GetGenerateName(); prefix != "" {
			key.name = prefix
			if s.churn[churnKey{key, "replaced"}]++; s.churn[churnKey{key, "replaced"}] < restlessReplacements {
				return true
			}
		}
		s.changes[fieldKey{key, ""}]++
		return m.stirs(s, key, object, evidence.Leaf{})
	case !maps.Equal(before.Tokens(), now.Tokens()):
		return true
	}
	moved := object.Ref.Kind == "Pod" && before.IsReadyPod() != now.IsReadyPod()
	changed := evidence.ChangedLeaves(before.Leaves(), now.Leaves())
	// Leaves have no order, and a template that is merely shuffled still replaces the pods.
	if len(changed) == 0 && object.IsWorkload() && !reflect.DeepEqual(before.Value("spec", "template"), now.Value("spec", "template")) {
		changed = []evidence.Leaf{{Path: "spec.template.spec", Field: "spec.template.spec"}}
	}
	counted := map[string]bool{}
	for _, leaf := range changed {
		if moved = m.stirs(s, key, object, leaf) || moved; !counted[leaf.Field] {
			counted[leaf.Field] = true
			s.changes[fieldKey{key, leaf.Field}]++
		}
	}
	return moved
}

// stirs counts one change of a leaf, or with an empty leaf of the object's
// existence, and reports whether it is still worth waiting for.
func (m *motion) stirs(s *space, key objectKey, object *evidence.Object, leaf evidence.Leaf) bool {
	churn := churnKey{key, leaf.Path}
	if s.churn[churn]++; s.churn[churn] == restlessAfter {
		m.mask(object, leaf)
		m.restlessPods = m.restlessPods || leaf.Path == "" || strings.Contains(leaf.Path, "template.")
		if noise := noiseOf(object, leaf); !slices.Contains(m.restless, noise) {
			m.restless = append(m.restless, noise)
		}
	}
	return !m.masked[evidence.LeafKind{Kind: object.Ref.GroupKind(), Path: leaf.Path}]
}

func (m *motion) mask(object *evidence.Object, leaf evidence.Leaf) {
	if m.masked == nil {
		m.masked = map[evidence.LeafKind]bool{}
	}
	m.masked[evidence.LeafKind{Kind: object.Ref.GroupKind(), Path: leaf.Path}] = true
}

// noiseOf names a leaf down to its key, but never by a part of a value.
func noiseOf(object *evidence.Object, leaf evidence.Leaf) evidence.Noise {
	if keyed := evidence.JoinPath(leaf.Field, leaf.Key); keyed == leaf.Path && strings.Contains(leaf.Field, "metadata.") {
		return evidence.Noise{Object: object.Ref, Field: keyed}
	}
	return evidence.Noise{Object: object.Ref, Field: leaf.Field}
}

// movement returns a copy of the watcher's motion, to be read only.
func (w *watcher) movement() motion {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.motion
	m.masked, m.restless = nil, slices.Clone(m.restless)
	return m
}

// noise returns a copy of the leaves that are masked.
func (w *watcher) noise() map[evidence.LeafKind]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.motion.masked)
}

func (w *watcher) maskNoise(object *evidence.Object, leaf evidence.Leaf) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.motion.mask(object, leaf)
}

// expectChanges says that an instance's owner is about to be updated.
func (w *watcher) expectChanges(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.spaces[id].churn)
	clear(w.spaces[id].changes)
	clear(w.spaces[id].repeats)
}
