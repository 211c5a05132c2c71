package evidence

import (
	"slices"
	"strings"
	"unicode"
)

// Effect is a change to a child. Its Path is "" if the child was created, deleted or replaced.
type Effect struct {
	Child       Ref
	Path, Field string
}

// Episode is the observation's instance before and after its steps.
func (o Observation) Episode() Episode { return Episode{Before: o.Before, After: o.After} }

// Effects lists what has changed in the children. It leaves out times, flapping fields, and values that were only shuffled.
func (e Episode) Effects() (effects []Effect) {
	for _, before := range e.Before.Children {
		if e.After.Child(before.Ref) == nil && !before.IsOneShot() {
			effects = append(effects, Effect{Child: before.Ref})
		}
	}
	for _, after := range e.After.Children {
		before := e.Before.Child(after.Ref)
		if before == nil || before.GetUID() != after.GetUID() {
			effects = append(effects, Effect{Child: after.Ref})
			continue
		}
		for _, leaf := range ChangedLeaves(before.Leaves(), after.Leaves()) {
			old, now := before.ValuesAt(leaf.Path), after.ValuesAt(leaf.Path)
			isTime := slices.ContainsFunc(now, timeStamp.MatchString) && !strings.Contains(leaf.Path, "template.")
			if !isTime && !e.After.Masked[LeafKind{after.Ref.GroupKind(), leaf.Path}] && !isShuffled(old, now) {
				effects = append(effects, Effect{after.Ref, leaf.Path, leaf.Field})
			}
		}
	}
	return effects
}

func isShuffled(old, now []string) bool {
	words := func(values []string) []string {
		return slices.Sorted(strings.FieldsFuncSeq(strings.Join(values, " "), func(r rune) bool { return unicode.IsSpace(r) || r == ',' }))
	}
	a, b := strings.Join(old, ""), strings.Join(now, "")
	return len(a) == len(b) && slices.Equal(words(old), words(now))
}

// Retemplated lists the workloads whose pod template has changed, as they are afterwards.
func (e Episode) Retemplated() []*Object {
	return slices.DeleteFunc(slices.Clone(e.After.Children), func(after *Object) bool {
		before := e.Before.Child(after.Ref)
		return !after.IsWorkload() || before == nil || before.HasSameTemplate(after)
	})
}

// KeptPods lists the ready pods of a workload, or the child pod itself, that are still running afterwards.
func (e Episode) KeptPods(workload *Object) []*Object {
	return slices.DeleteFunc(e.Before.PodsOf(workload), func(pod *Object) bool {
		now := e.After.WithUID(pod)
		return !pod.IsReadyPod() || now == nil || now.GetDeletionTimestamp() != nil
	})
}

// ValuesAt lists, sorted, the values of a leaf. The object may be nil. The values may be secret.
func (o *Object) ValuesAt(path string) []string { return valuesAt(o, path) }
