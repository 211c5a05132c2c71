package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Update describes a step that changes the custom resource.
type Update struct {
	Op    Op
	Marks []Mark
	// Covers are the scalar fields that a Value stands for.
	Covers []string
	// Circumstance, if set, is what else happened to the controller, as in "while the controller was down".
	Circumstance string
	// Without and With are earlier fresh installs without and with a Value. A nil With is the case's own install.
	Without, With *State
	// Noise are the leaves that differ between any two installs.
	Noise map[LeafKind]bool
}

// Trial compares "create A, update to B" with the fresh install "create B".
type Trial struct {
	ID string
	*Update
	// Expected is set for a Value.
	Expected *Expectation
	// Before and After surround the update, and Fresh is the fresh install.
	Before, After, Fresh *State
	// WhilePodsPending are the settled states on the way, while new pods were pending.
	WhilePodsPending []*State
	// Restarted is the updated instance after a restart of the controller. It is
	// nil when there was nothing left for a restart to fix.
	Restarted *State
	// Confirmed says that the trial had its instances to itself, and got the long wait. Waited is the length of that wait.
	Confirmed bool
	Waited    time.Duration
}

// Trials lists the updates of a history that can be compared with a fresh install.
func (h *History) Trials() []*Trial {
	var trials []*Trial
	var fresh *State
	for i, o := range h.Observations {
		update := o.Update()
		if update != nil {
			id := fmt.Sprintf("%s/%d", h.ID, i)
			trials = append(trials, &Trial{ID: id, Update: update, Before: o.Before, Confirmed: h.Purpose == Confirms, Waited: h.Pace.Long})
		}
		if len(trials) == 0 {
			continue
		}
		latest := trials[len(trials)-1]
		latest.WhilePodsPending = append(latest.WhilePodsPending, o.WhilePodsPending...)
		if update == nil && o.Has(Restarts) {
			latest.Restarted = o.After
		} else {
			latest.After, fresh = o.After, o.Fresh
		}
	}
	for _, t := range trials {
		t.Fresh = fresh
		if t.Without != nil {
			t.expectValue(cmp.Or(t.With, h.Installed()))
		}
	}
	return slices.DeleteFunc(trials, func(t *Trial) bool { return t.Fresh == nil })
}

func (t *Trial) expectValue(with *State) {
	t.Expected = &Expectation{Episode: Episode{Before: t.Without, After: with}, Noise: map[LeafKind]bool{}}
	if t.Op == Remove {
		t.Expected.Episode = Episode{Before: with, After: t.Without}
	}
	t.Fresh = cmp.Or(t.Fresh, t.Expected.After)
	for _, masked := range []map[LeafKind]bool{t.Noise, t.After.Masked, t.Fresh.Masked} {
		maps.Copy(t.Expected.Noise, masked)
	}
}

// ValueEffect lists where a Value goes on a fresh install, given an install with the value and an install without it.
func ValueEffect(update *Update, with *State) []Destination {
	adding := *update
	adding.Op = Add
	t := &Trial{Update: &adding, Before: update.Without, After: with}
	t.expectValue(with)
	return t.Destinations()
}

// Final is the last state seen of the updated instance.
func (t *Trial) Final() *State { return cmp.Or(t.Restarted, t.After) }

// AffectsChild reports whether the change shows in a fresh install. Only then does the trial test an update.
func (t *Trial) AffectsChild() bool {
	return len(t.Destinations()) > 0 || t.Before.MissingChild(t.Fresh) != nil || t.Fresh.MissingChild(t.Before) != nil
}

// Changed reports whether the update changed any of its tokens or values in the child.
func (t *Trial) Changed(child Ref) bool {
	before, after := t.Before.Child(child), t.Final().Child(child)
	if before == nil || after == nil {
		return false
	}
	if t.Expected != nil {
		return slices.ContainsFunc(t.valueLeaves(child), func(leaf valueLeaf) bool {
			return !slices.Equal(leaf.before, valuesAt(after, leaf.Path))
		})
	}
	return slices.ContainsFunc(t.Marks, func(m Mark) bool {
		return slices.ContainsFunc(m.Tokens(), func(token string) bool { return before.Count(token) != after.Count(token) })
	})
}

// Destination is the way from a field of the custom resource to a field of a child.
type Destination struct {
	Source string
	Child  Ref
	Field  string
}
