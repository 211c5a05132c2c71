package evidence

import (
	"cmp"
	"maps"
	"slices"
)

// Outcome is one cell of the propagation map.
type Outcome string

// The outcomes, from the least to the most telling.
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
// owner does to a field of a child.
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

// Propagation builds the map, sorted by source, child and field.
func Propagation(resource Ref, atCreation []Route, trials []*Trial) []Flow {
	cells := map[Route]map[Op]Outcome{}
	record := func(route Route, op Op, outcome Outcome) {
		if cells[route] == nil {
			cells[route] = map[Op]Outcome{Create: Applied, Add: Unchecked, Change: Unchecked, Remove: Unchecked}
		}
		cells[route][op] = cells[route][op].or(outcome)
	}
	for _, route := range atCreation {
		record(route, Create, Applied)
	}
	for _, t := range trials {
		if t.Circumstance != "" || t.Expected != nil {
			continue
		}
		lasting, mended := t.Lasting(), t.Mended()
		for _, route := range t.Routes() {
			switch {
			case route.isAmong(lasting):
				record(route, t.Op, Never)
			case route.isAmong(mended):
				record(route, t.Op, Late)
			default:
				record(route, t.Op, Applied)
			}
		}
	}

	var flows []Flow
	for _, route := range slices.SortedFunc(maps.Keys(cells), Route.compare) {
		cell := cells[route]
		flows = append(flows, Flow{
			Resource: resource, Source: route.Source, Object: route.Child, Field: route.Field,
			Create: cell[Create], Add: cell[Add], Change: cell[Change], Remove: cell[Remove],
		})
	}
	return flows
}

// MergeFlows makes one map of several that have the same resources, in the same order.
func MergeFlows(flows []Flow) []Flow {
	var resources []Ref
	for _, f := range flows {
		if !slices.Contains(resources, f.Resource) {
			resources = append(resources, f.Resource)
		}
	}
	compare := func(a, b Flow) int {
		return cmp.Or(slices.Index(resources, a.Resource)-slices.Index(resources, b.Resource), Route{a.Source, a.Object, a.Field}.compare(Route{b.Source, b.Object, b.Field}))
	}
	merged := []Flow{}
	for _, f := range slices.SortedFunc(slices.Values(flows), compare) {
		if n := len(merged) - 1; n >= 0 && compare(merged[n], f) == 0 {
			merged[n].Add, merged[n].Change, merged[n].Remove = merged[n].Add.or(f.Add), merged[n].Change.or(f.Change), merged[n].Remove.or(f.Remove)
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// Installed is the trial's fresh install that holds its marks: the twin, or for
// a removal the instance before the update.
func (t *Trial) Installed() *State {
	if t.Op == Remove {
		return t.Before
	}
	return t.Fresh
}

// Routes lists where the trial's marks arrive on a fresh install.
func (t *Trial) Routes() []Route {
	if t.Expected != nil {
		return t.valueRoutes()
	}
	var routes []Route
	for _, mark := range t.Marks {
		routes = append(routes, mark.Routes(t.Installed())...)
	}
	return routes
}

// Routes lists where the mark's tokens are in a state.
func (m Mark) Routes(s *State) []Route {
	var routes []Route
	for _, child := range s.Children {
		for _, field := range m.FieldsIn(child) {
			routes = append(routes, Route{Source: m.Source, Child: child.Ref, Field: field})
		}
	}
	return routes
}

func (r Route) isAmong(differences []Difference) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool {
		return d.Child == r.Child && (d.Field == "" || d.Field == r.Field && d.Mark.Source == r.Source)
	})
}

func (r Route) compare(other Route) int {
	return cmp.Or(cmp.Compare(r.Source, other.Source), r.Child.Compare(other.Child), cmp.Compare(r.Field, other.Field))
}
