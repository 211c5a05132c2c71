package survey

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// This file finds the other version of each unit.

// pair looks for a unit with the same name. A deployer that has moved to another folder keeps its title.
func (v *version) pair(u *unit) {
	other := v.current
	if v == v.current {
		other = v.earlier
	}
	if other == nil {
		return
	}
	twin := other.byName[u.info.Name]
	if twin == nil && !u.isLoose() {
		twin = other.byName[u.info.Title]
	} else if twin == nil && v.isBase() {
		twin = v.movedTo(u)
	}
	if twin != nil && twin.twin == nil {
		u.twin, twin.twin, u.info.Name = twin, u, twin.info.Name
	}
}

// movedTo finds the new loose unit whose path ends most like the path of a unit that is gone, or returns nil.
func (v *version) movedTo(old *unit) *unit {
	var added []*unit
	var paths []string
	for _, u := range v.addedUnits() {
		if u.twin == nil && u.Recipes[0].Kind == old.Recipes[0].Kind {
			added, paths = append(added, u), append(paths, u.info.Name)
		}
	}
	if i, shared := likeliest(old.info.Name, paths); shared > 0 {
		return added[i]
	}
	return nil
}

func (v *version) findAddedUnits() []*unit {
	return slices.DeleteFunc(slices.Clone(v.current.units), func(u *unit) bool {
		return !u.isLoose() || exists(v.tree.pathOf(source.MainFile(u.Recipes[0].Input)))
	})
}

// renamedCluster returns the name that a cluster's folder in the base has in the work tree.
func (v *version) renamedCluster(name string) string {
	if !v.isBase() || v.current.folders[name] != "" {
		return name
	}
	var added []string
	for other, dir := range v.current.folders {
		if !exists(v.tree.pathOf(dir)) && v.folders[other] == "" {
			added = append(added, other)
		}
	}
	if i, shared := likeliest(name, added); shared > 0 {
		return added[i]
	} else if len(added) == 1 && selector.AreRelated(filepath.Base(name), filepath.Base(added[0])) {
		return added[0]
	}
	return name
}

// likeliest picks the path that shares the most trailing elements with a path. shared is 0 if no single path does.
func likeliest(path string, others []string) (index, shared int) {
	own, isTie := strings.Split(path, string(filepath.Separator)), false
	for i, other := range others {
		elements, n := strings.Split(other, string(filepath.Separator)), 0
		for n < min(len(own), len(elements)) && own[len(own)-1-n] == elements[len(elements)-1-n] {
			n++
		}
		if isTie = n == shared || isTie && n < shared; n > shared {
			index, shared = i, n
		}
	}
	if isTie {
		return 0, 0
	}
	return index, shared
}

// dropSwitchedOff leaves out the folders that the change stops deploying but does not delete. A folder with a Kustomization
// or an Application stays, since someone may apply that by hand.
func (g *gathering) dropSwitchedOff() {
	isRoot := map[*unit]bool{}
	for _, u := range g.current.units {
		if u.parent != nil && !u.Deployer.IsRelease() {
			isRoot[u.parent] = true
		}
	}
	for _, u := range g.current.units {
		switch {
		case u.parent != nil && u.parent.isSwitchedOff:
			u.isSwitchedOff = true
		case u.isLoose() && u.isJudged() && !isRoot[u] && u.twin != nil && u.twin.takenBy != nil && !u.twin.takenBy.isLoose():
			u.isSwitchedOff = true
			g.current.notes = append(g.current.notes, u.info.Title+" is no longer deployed")
		}
		if u.isSwitchedOff && !u.isLoose() && u.twin != nil {
			u.twin.twin, u.twin = nil, nil
		}
	}
}
