package survey

import (
	"maps"
	"path/filepath"
	"slices"
)

// separateClusters gives a cluster of its own to each bootstrapped seed, and to each folder that defines a deployer which
// another folder defines too. All other seeds share one cluster.
func (v *version) separateClusters(seeds []*seed) {
	groups := map[string]map[string]bool{}
	keyOf := func(d deployer) string { return d.String() + " " + d.Destination() }
	for _, s := range seeds {
		for _, d := range s.deployers {
			if groups[keyOf(d)] == nil {
				groups[keyOf(d)] = map[string]bool{}
			}
			groups[keyOf(d)][s.origin.Group] = groups[keyOf(d)][s.origin.Group] || v.takerOf(s.unit) == nil
		}
	}
	isOwnCluster := map[string]bool{}
	for _, definers := range groups {
		maps.DeleteFunc(definers, func(_ string, isRoot bool) bool { return !isRoot })
		for group := range definers {
			isOwnCluster[group] = isOwnCluster[group] || len(definers) > 1
		}
	}
	for _, s := range seeds {
		switch {
		case s.bootstrap != nil:
			v.nameCluster(s, v.nameOf(s.folder, s.given), s.folder)
			v.bootstrapped[s.origin.Cluster] = true
		case isOwnCluster[s.origin.Group] && s.isPlainFile():
			v.nameCluster(s, s.origin.Group, filepath.Dir(s.Recipes[0].Path))
		case isOwnCluster[s.origin.Group]:
			v.nameCluster(s, s.origin.Group, s.Recipes[0].Path)
		}
	}
}

func (v *version) nameCluster(s *seed, name, folder string) {
	if v.renamed[name] == "" {
		v.renamed[name] = v.renamedCluster(name)
	}
	name = v.renamed[name]
	s.origin.Cluster, s.origin.Group, v.folders[name] = name, name, folder
}

// undeployed names the cluster of the loose units that no deployer applies, in a repository whose deployers apply its
// paths. Such a unit must not stand in for a unit that is deployed.
const undeployed = "(not deployed)"

func (v *version) setUndeployedApart() {
	isRootGroup, hasPaths := map[string]bool{}, false
	for _, u := range slices.Concat(v.current.units, v.units) {
		if !u.isLoose() && !u.isSwitchedOff {
			isRootGroup[u.origin.Group] = true
		}
	}
	for _, other := range v.versions() {
		hasPaths = hasPaths || slices.ContainsFunc(other.units, func(u *unit) bool {
			return !u.isLoose() && !u.Deployer.IsRelease() && u.files != nil
		})
	}
	for _, u := range v.units {
		if hasPaths && v.Cluster == nil && u.isLoose() && u.Recipes[0].Found && u.origin.Cluster == "" && !isRootGroup[u.origin.Group] {
			u.origin.Cluster, u.info.IsUndeployed = undeployed, true
		}
	}
}
