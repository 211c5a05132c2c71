package evidence

import "slices"

// DifferenceKind says how an updated instance differs from the fresh install.
type DifferenceKind int

// The kinds of difference.
const (
	Stale    DifferenceKind = iota // the fresh install has a new value that the updated child lacks
	Sticky                         // the updated child keeps an old value that the fresh install lacks
	Missing                        // only the fresh install has the child
	LeftOver                       // only the updated instance has the child
)

// Difference is one way in which an updated instance differs from the fresh install.
type Difference struct {
	Kind  DifferenceKind
	Child Ref
	Field string // "" when the whole child is concerned
	Mark  Mark
	// Path is a leaf that shows the difference. It is set only for a Value.
	Path string
}

// Differences compares a state of the updated instance with the fresh install. Only the trial's own tokens, or the
// effect of its value, count. So noise and other probes cannot cause a difference.
func (t *Trial) Differences(updated *State) []Difference {
	var found []Difference
	for _, fresh := range t.Fresh.Children {
		child := updated.Child(fresh.Ref)
		if child == nil {
			if t.isMissing(fresh, updated) {
				found = append(found, Difference{Kind: Missing, Child: fresh.Ref, Mark: t.markIn(fresh)})
			}
			continue
		}
		if t.Expected != nil {
			found = append(found, t.compareValue(child)...)
		}
		for _, mark := range t.Marks {
			found = append(found, t.compareChild(mark, fresh, child)...)
		}
	}
	for _, child := range updated.Children {
		if t.isLeftOver(child, updated) {
			found = append(found, Difference{Kind: LeftOver, Child: child.Ref, Mark: t.markIn(child)})
		}
	}
	return found
}

// Persistent lists the differences that remained after both the wait and the restart.
func (t *Trial) Persistent() []Difference {
	final := t.Differences(t.Final())
	return slices.DeleteFunc(t.Differences(t.After), func(d Difference) bool { return !slices.ContainsFunc(final, d.isLike) })
}

// FixedByRestart lists the differences that remained after the wait, and that the restart fixed.
func (t *Trial) FixedByRestart() []Difference {
	final := t.Differences(t.Final())
	return slices.DeleteFunc(t.Differences(t.After), func(d Difference) bool { return slices.ContainsFunc(final, d.isLike) })
}

func (d Difference) isLike(other Difference) bool {
	d.Path = other.Path
	return d == other
}

func (t *Trial) compareChild(mark Mark, fresh, updated *Object) []Difference {
	var found []Difference
	stale := surplus(fresh, updated, mark.Arriving())
	for _, field := range stale {
		found = append(found, Difference{Kind: Stale, Child: fresh.Ref, Field: field, Mark: mark})
	}
	before := t.Before.Child(fresh.Ref)
	for _, field := range surplus(updated, fresh, mark.Leaving()) {
		// An old value in a new place is a record of the past, kept on purpose.
		stayed := before != nil && slices.Contains(mark.FieldsIn(before), field) && !isRecord(mark, updated, field)
		if stayed && !slices.Contains(stale, field) {
			found = append(found, Difference{Kind: Sticky, Child: fresh.Ref, Field: field, Mark: mark})
		}
	}
	return found
}

// isRecord reports whether every annotation that has the old value also has the new value, as a history of changes does.
func isRecord(mark Mark, o *Object, field string) bool {
	if mark.New == "" || field != "metadata.annotations" {
		return false
	}
	return !slices.ContainsFunc(o.Leaves(), func(leaf Leaf) bool {
		tokens := FindTokens(leaf.Value)
		return leaf.Field == field && slices.Contains(tokens, mark.Old) && !slices.Contains(tokens, mark.New)
	})
}

// surplus lists the fields where a has a token more often than b. A token that has only moved to another key does not
// count, because keys may be named by a hash.
func surplus(a, b *Object, tokens []string) []string {
	var fields []string
	for place, n := range a.Tokens() {
		if slices.Contains(tokens, place.Token) && n > b.Tokens()[place] && a.Count(place.Token) > b.Count(place.Token) {
			fields = append(fields, place.Field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func (t *Trial) isMissing(fresh *Object, updated *State) bool {
	if fresh.isHistorical() {
		return false
	}
	countWithNewValue := func(s *State) int {
		return s.count(fresh.Ref, func(o *Object) bool { return t.hasNewValue(o) })
	}
	return updated.count(fresh.Ref, nil) < t.Fresh.count(fresh.Ref, nil) ||
		t.hasNewValue(fresh) && countWithNewValue(updated) < countWithNewValue(t.Fresh)
}

// isLeftOver ignores a child that only an update creates, such as a backup.
// It also ignores a PersistentVolumeClaim, which controllers keep on purpose for its data.
func (t *Trial) isLeftOver(child *Object, updated *State) bool {
	isOfOldInstall := t.Expected == nil || t.Expected.Before.Child(child.Ref) != nil
	return isOfOldInstall && !child.isHistorical() && child.Ref.Kind != "PersistentVolumeClaim" &&
		t.Fresh.Child(child.Ref) == nil && t.Before.Child(child.Ref) != nil &&
		updated.count(child.Ref, nil) > t.Fresh.count(child.Ref, nil)
}

func (t *Trial) hasNewValue(o *Object) bool {
	return slices.ContainsFunc(t.Marks, func(m Mark) bool { return m.New != "" && o.Count(m.New) > 0 })
}

// markIn picks the mark whose tokens are in the object, or else the first mark.
func (t *Trial) markIn(o *Object) Mark {
	return t.Marks[max(0, slices.IndexFunc(t.Marks, func(m Mark) bool { return len(m.FieldsIn(o)) > 0 }))]
}

// Count is the number of children of like's kind.
func (s *State) Count(like Ref) int { return s.count(like, nil) }

// count is the number of children of like's kind that pass the test, if any.
func (s *State) count(like Ref, test func(*Object) bool) int {
	n := 0
	for _, o := range s.Children {
		if o.Ref.GroupKind() == like.GroupKind() && (test == nil || test(o)) {
			n++
		}
	}
	return n
}

// MissingChild returns a child of model whose kind s has fewer of, or nil. Kinds are
// counted because a child's name may depend on the custom resource's spec.
func (s *State) MissingChild(model *State) *Object {
	for _, o := range model.Children {
		if !o.isHistorical() && s.Child(o.Ref) == nil && s.count(o.Ref, nil) < model.count(o.Ref, nil) {
			return o
		}
	}
	return nil
}

// isHistorical is true of one-shot tasks and of revisions, which may rightly differ between two installs.
func (o *Object) isHistorical() bool {
	return o.IsOneShot() || o.Ref.GroupKind() == "ControllerRevision.apps"
}
