package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Outline describes all that another unit's objects can see of the entry, and all that the entry looks for. If no outline
// of a unit changes, no finding between that unit and another can appear.
func (e *Entry) Outline() string {
	var text strings.Builder
	fmt.Fprint(&text, e.Key(), e.Hook, e.Idle, e.Operated, e.SpecLabels, e.Parts, e.Listeners, e.grants, e.binding, e.routes)
	fmt.Fprint(&text, slices.Sorted(slices.Values(e.mentions)))
	if e.Kind == "Namespace" {
		fmt.Fprint(&text, e.Labels)
	}
	for _, c := range e.Offers {
		// Every release changes these labels, and volatile-selector reports a selector that has them.
		stable := maps.Clone(c.Labels)
		maps.DeleteFunc(stable, IsReleaseLabel)
		fmt.Fprint(&text, stable, c.Ports, c.account)
	}
	for _, use := range e.Uses {
		fmt.Fprint(&text, use.Question())
	}
	for _, l := range e.Links {
		fmt.Fprint(&text, l.To, l.Part)
	}
	for _, opening := range e.Openings {
		fmt.Fprint(&text, opening.Port, "-", opening.End)
	}
	for _, replicas := range []*Replicas{e.Replicas, e.Scales} {
		fmt.Fprint(&text, replicas != nil)
	}
	return text.String()
}

// Reach lists the namespaces that the entry is in or looks into. all is true if names alone cannot tell.
func (e *Entry) Reach() (namespaces []string, all bool) {
	namespaces = []string{e.Namespace}
	if e.Kind == "Namespace" {
		namespaces = []string{e.Ref.Name}
	}
	for _, use := range e.Uses {
		names, named := use.Namespaces()
		namespaces, all = append(namespaces, names...), all || !named
	}
	for _, l := range e.Links {
		namespaces = append(namespaces, l.To.Namespace)
	}
	return slices.DeleteFunc(namespaces, func(name string) bool { return name == "" }), all
}
