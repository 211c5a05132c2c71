package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// loss is one way in which an instance with a fault ends differently from all its controls.
type loss struct {
	object evidence.Ref
	field  string
	// what says what has gone wrong, and expected what the controls have, both as clauses.
	what, expected string
}

// comparison is an instance with a fault, and the same steps on instances with no fault.
type comparison struct {
	evidence.Episode
	controls []evidence.Episode
}

func (c comparison) inAll(holds func(evidence.Episode) bool) bool {
	return !slices.ContainsFunc(c.controls, func(control evidence.Episode) bool { return !holds(control) })
}

func lossesIn(baseline *evidence.Baseline, h *evidence.History, s *evidence.State) []loss {
	since := h.SinceTrigger()
	if h.Rule != "lost-update" || since == nil {
		return nil
	}
	c := comparison{evidence.Episode{Before: since[0].Before, After: s}, h.Controls}
	if since[0].Has(evidence.Removes) {
		return c.deletionLosses(baseline, since[0].Steps)
	}
	losses := slices.Concat(c.countLosses(), c.fieldLosses())
	if len(losses) == 0 { // otherwise the status only follows from those
		losses = c.resourceLosses()
	}
	return losses
}

func (c comparison) deletionLosses(baseline *evidence.Baseline, steps []evidence.Step) (losses []loss) {
	if resource := c.After.Resource; resource != nil {
		return []loss{{resource.Ref, "metadata.finalizers", resource.Ref.String() + " never goes away", "it goes away"}}
	}
	isGone := func(o *evidence.Object) bool {
		return c.inAll(func(control evidence.Episode) bool {
			return !slices.ContainsFunc(control.After.All(), func(other *evidence.Object) bool { return other.Ref == o.Ref })
		})
	}
	unownedPVCs := slices.DeleteFunc(c.After.PVCs(), func(pvc *evidence.Object) bool { return len(pvc.GetOwnerReferences()) > 0 })
	for _, o := range slices.Concat(leakedIn(baseline, evidence.Observation{Steps: steps, Before: c.Before, After: c.After}), unownedPVCs) {
		if isGone(o) {
			losses = append(losses, loss{o.Ref, "", o.Ref.String() + " stays after the deletion", "it is deleted"})
		}
	}
	return losses
}

// countLosses counts kinds, because a child's name may differ from instance to instance.
func (c comparison) countLosses() (losses []loss) {
	for _, child := range c.controls[0].After.Children {
		hasMore := func(control evidence.Episode) bool { return control.After.Count(child.Ref) > c.After.Count(child.Ref) }
		if c.After.Child(child.Ref) == nil && c.inAll(hasMore) && child.Value("spec", "ttlSecondsAfterFinished") == nil {
			losses = append(losses, loss{child.Ref, "", child.Ref.String() + " is missing", "it exists"})
		}
	}
	for _, child := range c.After.Children {
		lacksIt := func(control evidence.Episode) bool {
			return control.After.Child(child.Ref) == nil && control.After.Count(child.Ref) < c.After.Count(child.Ref)
		}
		switch {
		case !c.inAll(lacksIt) || child.Ref.Kind == "ControllerRevision":
		case c.Before.Child(child.Ref) != nil:
			losses = append(losses, loss{child.Ref, "", child.Ref.String() + " is not deleted", "it is deleted"})
		default:
			ref := child.Ref
			ref.Name, _, _ = strings.Cut(ref.Name, " ") // a snapshot numbers the children that share a pattern
			expected := "there " + map[bool]string{true: "is ", false: "are "}[c.controls[0].After.Count(ref) == 1] +
				finding.Count(c.controls[0].After.Count(ref), ref.Kind)
			losses = append(losses, loss{ref, "", ref.String() + " is created once too often", expected})
		}
	}
	return losses
}

// objectAt also finds a PersistentVolumeClaim that a StatefulSet has created, since a controller may resize it.
func objectAt(s *evidence.State, ref evidence.Ref) *evidence.Object {
	for _, pvc := range s.PVCs() {
		if pvc.Ref == ref {
			return pvc
		}
	}
	return s.Child(ref)
}

func (c comparison) fieldLosses() (losses []loss) {
	first := c.controls[0]
	for _, model := range slices.Concat(first.After.Children, first.After.PVCs()) {
		ref := model.Ref
		if objectAt(c.After, ref) == nil || model.IsOneShot() || ref.IsPattern() {
			continue
		}
		var before []evidence.Leaf
		if old := objectAt(first.Before, ref); old != nil {
			before = old.Leaves()
		}
		changed := evidence.ChangedLeaves(before, model.Leaves())
		if i := slices.IndexFunc(changed, func(leaf evidence.Leaf) bool { return c.hasLost(ref, leaf) }); i >= 0 {
			field := lostField(changed[i].Field)
			losses = append(losses, loss{ref, field, fmt.Sprintf("%s of %s is not updated", field, ref), "the controller updates it"})
		} else if c.hasLostRollout(ref) {
			losses = append(losses, loss{ref, "spec", fmt.Sprintf("the pods of %s are not replaced", ref), "they are replaced"})
		}
	}
	return losses
}

// hasLost reports whether a leaf that every control has changed still has its old value. A value that differs between
// the controls, such as a checksum, counts only in a pod template.
func (c comparison) hasLost(ref evidence.Ref, leaf evidence.Leaf) bool {
	at := func(s *evidence.State) []string { return objectAt(s, ref).ValuesAt(leaf.Path) }
	wanted := at(c.controls[0].After)
	isChanged := c.inAll(func(control evidence.Episode) bool { return !slices.Equal(at(control.Before), at(control.After)) })
	isAgreed := c.inAll(func(control evidence.Episode) bool { return slices.Equal(at(control.After), wanted) })
	isTime := slices.ContainsFunc(wanted, func(value string) bool { return evidence.Leaf{Value: value}.IsTimeStamp() })
	isFlapping := c.After.Masked[evidence.LeafKind{Kind: ref.GroupKind(), Path: leaf.Path}]
	isKubernetes := ref.Kind == "PersistentVolumeClaim" && leaf.Field == "metadata.annotations" ||
		ref.Kind == "Pod" && leaf.Field != "metadata.labels"
	if !isChanged || isFlapping || isKubernetes || (!isAgreed || isTime) && !strings.Contains(leaf.Path, "template.metadata") {
		return false
	}
	isUnfinishedCount := leaf.Path == "spec.replicas" && isAgreed && !slices.Equal(at(c.After), wanted)
	return slices.Equal(at(c.After), at(c.Before)) || isUnfinishedCount
}

func (c comparison) hasLostRollout(ref evidence.Ref) bool {
	isReplaced := func(episode evidence.Episode) bool {
		old := episode.Before.Child(ref)
		return old != nil && len(episode.Before.PodsOf(old)) > 0 && len(episode.KeptPods(old)) == 0
	}
	old := c.Before.Child(ref)
	return c.inAll(isReplaced) && old != nil && len(c.KeptPods(old)) > 0 && len(c.KeptPods(old)) == len(c.Before.PodsOf(old))
}

func (c comparison) resourceLosses() (losses []loss) {
	resource := c.After.Resource
	if resource == nil {
		return nil
	}
	if c.inAll(func(control evidence.Episode) bool {
		return len(control.After.Resource.GetFinalizers()) > len(resource.GetFinalizers())
	}) {
		losses = append(losses,
			loss{resource.Ref, "metadata.finalizers", resource.Ref.String() + " gets no finalizer", "it gets its finalizer"})
	}
	if c.inAll(func(control evidence.Episode) bool {
		return len(c.After.LostReadiness(control.After))+len(c.After.Behind(control.After)) > 0
	}) {
		losses = append(losses,
			loss{resource.Ref, "status", fmt.Sprintf("the status of %s stays behind", resource.Ref), "the status catches up"})
	}
	return losses
}

// lostField names the subjects of a binding, and the rules of a role, as a whole. One changed name makes every leaf of an item differ.
func lostField(leaf string) string {
	if list, _, _ := strings.Cut(leaf, "["); list == "subjects" || list == "rules" {
		return list
	}
	return evidence.OuterField(leaf)
}
