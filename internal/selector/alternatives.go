package selector

import (
	"path/filepath"
	"strings"
	"sync"
)

// Inputs may define one object many times, as overlays or one folder per environment do. A selector sees only the
// definitions that are nearest to its own file.

// definition records that an object is defined in an input (unit), or in some file below a folder.
type definition struct {
	key    Key
	unit   *Unit
	folder string
}

// definitionsOf lists the entry's input first, and then its folders from the top down.
func definitionsOf(key Key, at *Entry) []definition {
	all := []definition{{key: key, unit: at.Unit}}
	for i := range len(at.At.File) {
		if at.At.File[i] == filepath.Separator {
			all = append(all, definition{key: key, folder: at.At.File[:i+1]})
		}
	}
	return all
}

func (inv *Inventory) noteDefinition(e *Entry) {
	isRepeated := len(inv.byKey[e.Key()]) > 1
	inv.hasAlternatives = inv.hasAlternatives || isRepeated || e.Unit.Alone
	if isRepeated {
		for _, d := range definitionsOf(e.Key(), e) {
			inv.defined[d] = true
		}
	}
}

// IsShadowed reports whether there is a definition of the same object that is nearer to the holder, or whether the object
// is in an overlay that has its own version of the holder.
func (inv *Inventory) IsShadowed(e, holder *Entry) bool {
	if e.Unit == holder.Unit || !inv.hasAlternatives {
		return false
	}
	return e.Unit.Alone && (inv.builtFrom[origin{holder.Unit, e.At}] || inv.defined[definition{key: holder.Key(), unit: e.Unit}]) ||
		inv.defined[definition{key: e.Key(), unit: holder.Unit}] ||
		inv.defined[definition{key: e.Key(), folder: firstOwnFolder(holder.At.File, e.At.File)}]
}

// firstOwnFolder returns the highest folder that contains file and does not contain other, or "".
func firstOwnFolder(file, other string) string {
	for i := range len(file) {
		if file[i] == filepath.Separator && !strings.HasPrefix(other, file[:i+1]) {
			return file[:i+1]
		}
	}
	return ""
}

// grouping indexes a list of candidates by the object that they define and by where they define it.
type grouping struct {
	keys         []Key
	byDefinition map[definition][]*Candidate
}

// groupings caches a grouping for each long list of an index. The key is the address of the list's first element.
type groupings struct{ sync.Map }

func (g *groupings) of(part []*Candidate) *grouping {
	if known, isKnown := g.Load(&part[0]); isKnown {
		return known.(*grouping)
	}
	made := &grouping{byDefinition: map[definition][]*Candidate{}}
	for _, c := range part {
		anywhere := definition{key: c.Object.Key()}
		if made.byDefinition[anywhere] == nil {
			made.keys = append(made.keys, anywhere.key)
		}
		for _, d := range append(definitionsOf(anywhere.key, c.Object), anywhere) {
			made.byDefinition[d] = append(made.byDefinition[d], c)
		}
	}
	g.Store(&part[0], made)
	return made
}

// nearestOf drops from a long list most of the candidates that are shadowed for the holder, without visiting each candidate.
func (inv *Inventory) nearestOf(part []*Candidate, holder *Entry) []*Candidate {
	const long, often = 64, 4
	if holder == nil || len(inv.defined) == 0 || len(part) < long {
		return part
	}
	g := inv.groupings.of(part)
	if len(g.keys)*often > len(part) {
		return part
	}
	var near []*Candidate
	for _, key := range g.keys {
		best := definition{key: key}
		for _, d := range definitionsOf(key, holder) {
			if inv.defined[d] && best.unit == nil {
				best = d
			}
		}
		near = append(near, g.byDefinition[best]...)
	}
	return near
}
