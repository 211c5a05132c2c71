package selector

import (
	"maps"
	"slices"
	"strings"
)

// operated are the custom resources of one namespace for which an operator may create pods and Services.
type operated struct {
	all []*Entry
	// byClue holds the indexes of the first few resources with each name, kind, and spec label.
	byClue map[string][]int
	// typical holds the indexes of the first few resources of each kind.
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

// Operated lists the custom resources in a namespace whose operator may create what a selector misses. If there are
// very many, it lists a few of each kind, and the resources that share a name or a label with the selector.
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
			names = append(names, value)
			clues = append(clues, term.Key()+"="+value)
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
