package selector

import (
	"maps"
	"slices"
	"strings"
)

// operated are the resources of one namespace from which an operator may make pods and Services.
type operated struct {
	all []*Entry
	// byClue has the first few with each name, kind, and label in their spec.
	byClue map[string][]int
	// typical are the first few of each kind.
	typical []int
}

func (o *operated) add(e *Entry) {
	const few = 3
	if o.byClue == nil {
		o.byClue = map[string][]int{}
	}
	if len(o.byClue[e.Kind]) < few {
		o.typical = append(o.typical, len(o.all))
	}
	clues := []string{e.Kind, strings.Join(Words(e.Ref.Name), " "), strings.Join(Words(e.Targets), " ")}
	for key, values := range e.SpecLabels {
		for _, value := range values {
			clues = append(clues, key+"="+value)
		}
	}
	for _, clue := range clues {
		if len(o.byClue[clue]) < few {
			o.byClue[clue] = append(o.byClue[clue], len(o.all))
		}
	}
	o.all = append(o.all, e)
}

// Operated lists the resources in a namespace from which an operator may make what a selector misses.
// Of very many it lists some of each kind, and those that the selector's names and labels point at.
func (inv *Inventory) Operated(namespace string, m Miss) []*Entry {
	o := inv.operated[namespace]
	if len(o.all) <= nearestLimit {
		return o.all
	}
	var clues []string
	names := []string{m.Holder.Ref.Name, m.Holder.controller.Name}
	if m.Nearest != nil {
		names = append(names, m.Nearest.Object.Ref.Name)
	}
	for _, term := range TermsOf(m.Selector) {
		for _, value := range Wanted(&term) {
			names, clues = append(names, value), append(clues, term.Key()+"="+value)
		}
	}
	for _, name := range names {
		clues = append(clues, Phrases(name)...)
	}
	picked := map[int]bool{}
	for _, i := range o.typical {
		picked[i] = true
	}
	for _, clue := range clues {
		for _, i := range o.byClue[clue] {
			picked[i] = true
		}
	}
	var some []*Entry
	for _, i := range slices.Sorted(maps.Keys(picked)) {
		some = append(some, o.all[i])
	}
	return some
}
