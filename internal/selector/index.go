package selector

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// index narrows a selector down to the candidates that could match it.
type index struct {
	all     []*Candidate
	byLabel map[[2]string][]*Candidate
	// gaining holds, by key, the templates whose pods get a value at run time.
	gaining map[string][]*Candidate
	byKey   map[string][]*Candidate
	byName  map[string][]*Candidate
}

func newIndex() *index {
	return &index{
		byLabel: map[[2]string][]*Candidate{},
		gaining: map[string][]*Candidate{},
		byKey:   map[string][]*Candidate{},
		byName:  map[string][]*Candidate{},
	}
}

func indexAt[K comparable](indexes map[K]*index, key K) *index {
	if indexes[key] == nil {
		indexes[key] = newIndex()
	}
	return indexes[key]
}

func (x *index) add(c *Candidate) {
	x.all = append(x.all, c)
	for key, value := range c.Labels {
		if !c.GetsAtRuntime(key) {
			x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], c)
			x.byKey[key] = append(x.byKey[key], c)
		}
	}
	for key := range c.runtime {
		x.gaining[key] = append(x.gaining[key], c)
	}
	if !c.IsRunning() {
		x.byName[c.Object.Ref.Name] = append(x.byName[c.Object.Ref.Name], c)
	}
}

// shortlist is a set of candidates, stored as disjoint lists.
type shortlist [][]*Candidate

func (s shortlist) size() int {
	n := 0
	for _, part := range s {
		n += len(part)
	}
	return n
}

// shortlists returns, for each term that requires a key or a value, the candidates that may meet the term. The
// shortest list is first.
func (x *index) shortlists(terms []labels.Requirement) []shortlist {
	var lists []shortlist
	for i := range terms {
		key, values := terms[i].Key(), Wanted(&terms[i])
		isForKey := terms[i].Operator() == selection.Exists
		if values == nil && !isForKey || IsAmbient(key) {
			continue
		}
		list := shortlist{x.gaining[key]}
		if isForKey {
			list = append(list, x.byKey[key])
		}
		slices.Sort(values)
		for _, value := range slices.Compact(values) {
			list = append(list, x.byLabel[[2]string{key, value}])
		}
		lists = append(lists, list)
	}
	slices.SortStableFunc(lists, func(a, b shortlist) int { return a.size() - b.size() })
	return append(lists, shortlist{x.all})
}
