package evidence

import (
	"cmp"
	"maps"
	"slices"
)

// Outcome is one cell of the propagation map.
type Outcome string

// The outcomes. When two outcomes fall into one cell, the later in this list wins.
const (
	Unchecked Outcome = "unchecked"
	Applied   Outcome = "yes"
	Late      Outcome = "late"
	Never     Outcome = "no"
)

var outcomeOrder = []Outcome{Unchecked, Applied, Late, Never}

func (o Outcome) or(other Outcome) Outcome {
	if slices.Index(outcomeOrder, other) > slices.Index(outcomeOrder, o) {
		return other
	}
	return o
}

// Flow is one row of the propagation map: what each operation on a map of the
// custom resource does to a field of a child.
type Flow struct {
	Resource Ref     `json:"owner"`
	Source   string  `json:"source"`
	Object   Ref     `json:"object"`
	Field    string  `json:"field"`
	Create   Outcome `json:"create"`
	Add      Outcome `json:"add"`
	Change   Outcome `json:"change"`
	Remove   Outcome `json:"remove"`
}

// Propagation builds the map, sorted by source, child and field. withheld lists the differences of a trial that prove nothing.
func Propagation(resource Ref, atCreation []Destination, trials []*Trial, withheld func(*Trial) []Difference) []Flow {
	cells := map[Destination]map[Op]Outcome{}
	record := func(destination Destination, op Op, outcome Outcome) {
		if cells[destination] == nil {
			cells[destination] = map[Op]Outcome{Create: Applied, Add: Unchecked, Change: Unchecked, Remove: Unchecked}
		}
		cells[destination][op] = cells[destination][op].or(outcome)
	}
	for _, destination := range atCreation {
		record(destination, Create, Applied)
	}
	for _, t := range trials {
		if t.Circumstance != "" || t.Expected != nil {
			continue
		}
		unproven, lasting, fixedByRestart := withheld(t), t.Persistent(), t.FixedByRestart()
		for _, destination := range t.Destinations() {
			switch {
			case destination.isAmong(unproven):
				record(destination, t.Op, Unchecked)
			case destination.isAmong(lasting):
				record(destination, t.Op, Never)
			case destination.isAmong(fixedByRestart):
				record(destination, t.Op, Late)
			default:
				record(destination, t.Op, Applied)
			}
		}
	}

	var flows []Flow
	for _, destination := range slices.SortedFunc(maps.Keys(cells), Destination.compare) {
		cell := cells[destination]
		flows = append(flows, Flow{
			Resource: resource, Source: destination.Source, Object: destination.Child, Field: destination.Field,
			Create: cell[Create], Add: cell[Add], Change: cell[Change], Remove: cell[Remove],
		})
	}
	return flows
}

// MergeFlows merges the rows of several propagation maps. The maps must list the same resources in the same order.
func MergeFlows(flows []Flow) []Flow {
	var resources []Ref
	for _, f := range flows {
		if !slices.Contains(resources, f.Resource) {
			resources = append(resources, f.Resource)
		}
	}
	compare := func(a, b Flow) int {
		return cmp.Or(
			slices.Index(resources, a.Resource)-slices.Index(resources, b.Resource),
			Destination{a.Source, a.Object, a.Field}.compare(Destination{b.Source, b.Object, b.Field}),
		)
	}
	merged := []Flow{}
	for _, f := range slices.SortedFunc(slices.Values(flows), compare) {
		if n := len(merged) - 1; n >= 0 && compare(merged[n], f) == 0 {
			merged[n].Add = merged[n].Add.or(f.Add)
			merged[n].Change = merged[n].Change.or(f.Change)
			merged[n].Remove = merged[n].Remove.or(f.Remove)
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// Installed returns the install that has the trial's marks: the fresh install, or for a removal the instance before the update.
func (t *Trial) Installed() *State {
	if t.Op == Remove {
		return t.Before
	}
	return t.Fresh
}

// Destinations lists where the trial's marks propagate to on a fresh install.
func (t *Trial) Destinations() []Destination {
	if t.Expected != nil {
		return t.valueDestinations()
	}
	var destinations []Destination
	for _, mark := range t.Marks {
		destinations = append(destinations, mark.Destinations(t.Installed())...)
	}
	return destinations
}

// Destinations lists where the mark's tokens are in a state.
func (m Mark) Destinations(s *State) []Destination {
	var destinations []Destination
	for _, child := range s.Children {
		for _, field := range m.FieldsIn(child) {
			destinations = append(destinations, Destination{Source: m.Source, Child: child.Ref, Field: field})
		}
	}
	return destinations
}

func (r Destination) isAmong(differences []Difference) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool {
		return d.Child == r.Child && (d.Field == "" || d.Field == r.Field && d.Mark.Source == r.Source)
	})
}

func (r Destination) compare(other Destination) int {
	return cmp.Or(cmp.Compare(r.Source, other.Source), r.Child.Compare(other.Child), cmp.Compare(r.Field, other.Field))
}
