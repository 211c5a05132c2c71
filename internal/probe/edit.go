package probe

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Edit is a slot with the tokens for one operation.
type Edit struct {
	evidence.Mark
	Slot *Slot
}

// Edits are written together.
type Edits []Edit

// Edits makes the probe's tokens for an operation. Cases with different purposes get different tokens.
func (p *Probe) Edits(op evidence.Op, purpose string) Edits {
	var edits Edits
	for _, slot := range p.Slots {
		mark := evidence.NewMark(slot.Source(), slot.Kind, slot.Key, op, purpose)
		mark.Block = slot.Block
		edits = append(edits, Edit{mark, slot})
	}
	return edits
}

// Marks returns the edits without their slots.
func (edits Edits) Marks() []evidence.Mark {
	var marks []evidence.Mark
	for _, edit := range edits {
		marks = append(marks, edit.Mark)
	}
	return marks
}

// Side picks the value before the update, or the value after it.
type Side bool

// The two sides.
const (
	Old Side = false
	New Side = true
)

func (e Edit) value(side Side) string {
	if side == New {
		return e.New
	}
	return e.Old
}

// Apply returns a copy of a version of the sample, with the values of one side.
func (edits Edits) Apply(object, sample map[string]any, side Side) map[string]any {
	object = runtime.DeepCopyJSON(object)
	for _, edit := range edits {
		edit.Slot.path.write(object, sample, edit.Key, edit.value(side))
	}
	return object
}

// AreIn reports whether one side's values are in every field that they propagate to on a fresh install, with no older value left.
func (edits Edits) AreIn(s *evidence.State, side Side) bool {
	for _, edit := range edits {
		for _, destination := range edit.Slot.Destinations {
			if !edit.isAt(s.Child(destination.Child), destination.Field, edit.value(side)) {
				return false
			}
		}
	}
	return true
}

func (e Edit) isAt(child *evidence.Object, field, value string) bool {
	if child == nil {
		return value == ""
	}
	has := func(token string) bool { return child.Tokens()[evidence.Place{Field: field, Token: token}] > 0 }
	if value == "" {
		return !slices.ContainsFunc(e.Tokens(), has)
	}
	return slices.ContainsFunc(e.Tokens(), has) && (value == e.Old || !has(e.Old))
}
