package selector

import (
	"cmp"
	"path"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Survey holds what `daytwo check` has read for one cluster.
type Survey struct {
	// Now is what the paths or the cluster hold, or with both, the cluster once the paths are applied.
	Now *Inventory
	// Before is the previous release, or the cluster that the paths would be applied to. It may be nil.
	Before *Inventory
	Charts []Chart
	// Cluster is nil unless one was read.
	Cluster *Cluster
	// Audit is nil unless a log was read.
	Audit *evidence.Audit
	// Objects counts all that was read for Now, of any kind.
	Objects int
	// NotChecked has a sentence for each thing that could not be checked.
	NotChecked []string
	// Unbuilt are the units whose objects are missing from Now, wholly or in part.
	Unbuilt []Unbuilt
	// IsBootstrapped says that the units are all that Flux applies to the cluster.
	IsBootstrapped bool

	// Base names the git revision that Before comes from, if any. BaseCharts are that revision's Charts.
	Base       string
	BaseCharts []Chart
	// Rejections says for which fields an API server would reject the update between two entries that have Stored.
	Rejections func(old, next *Entry) ([]evidence.RejectedField, error)
}

// Unbuilt is a unit that was not rendered.
type Unbuilt struct {
	*Unit
	// Namespace is where the unit deploys to, or "" if that is not known.
	Namespace string
	// Changed says that the unit may differ from its earlier version.
	Changed bool
	// Unaffected says that the unit was passed over because the change cannot affect it.
	Unaffected bool
}

// MayDeployTo lists the unbuilt units that may have objects for a holder in some namespaces. Nil stands for all namespaces.
func (s *Survey) MayDeployTo(holder *Entry, namespaces []string) (found []Unbuilt) {
	for _, u := range s.Unbuilt {
		isThere := namespaces == nil || u.Namespace == "" || holder.NamespaceGuessed || slices.Contains(namespaces, u.Namespace)
		if isThere && (!u.IsLoneChart || !holder.Unit.IsLoneChart || u.Unit == holder.Unit) {
			found = append(found, u)
		}
	}
	return found
}

// Earlier lists the definitions in Before that an entry may replace: the definition in the same unit, or else those that
// have left their unit.
func (s *Survey) Earlier(e *Entry) []*Entry {
	if s.Before == nil {
		return nil
	}
	if old := s.Before.DefinitionIn(e.Key(), e.Unit.Name); old != nil {
		return []*Entry{old}
	}
	return slices.DeleteFunc(slices.Clone(s.Before.Definitions(e.Key())), func(old *Entry) bool {
		// All lone charts are rendered under one release name, so two charts may have objects with one name by chance.
		isOtherChart := s.Base != "" && old.Unit.IsLoneChart && e.Unit.IsLoneChart && path.Base(old.Unit.Title) != path.Base(e.Unit.Title)
		return isOtherChart || s.Now.DefinitionIn(e.Key(), old.Unit.Name) != nil
	})
}

// Selectors counts the selectors of the objects that Objects counts.
func (s *Survey) Selectors() int {
	n := 0
	for _, use := range s.Now.Uses {
		if s.isUnderCheck(use.Holder) {
			n++
		}
	}
	return n
}

// isUnderCheck is false for the live objects of a cluster that the paths would be applied to.
func (s *Survey) isUnderCheck(e *Entry) bool { return s.Before == nil || !e.Unit.Cluster }

// Chart is a chart rendered in two more ways, as Pair and Next. If either is nil, Survey.NotChecked says why.
type Chart struct {
	Unit *Unit
	// Pair holds the release and a second release, named Second, in the same namespace.
	Pair   *Inventory
	Second string
	// Clash names an object that both releases would create, which Helm rejects.
	Clash string
	// Next is the release rendered with a later chart version and appVersion.
	Next *Inventory
}

// Cluster says how much of a cluster was read.
type Cluster struct {
	// Namespaces are the namespaces that were read. Nil means all.
	Namespaces []string
	// Unlisted says, by kind, why the kind could not be listed. Incomplete says, by target, why candidates may be missing.
	Unlisted   map[string]string
	Incomplete map[Target]string
	// Listed has the kinds of which every object in those namespaces was read.
	Listed map[string]bool
}

// Unseen says why daytwo may not have read an object that the selector matches, or returns "".
func (c *Cluster) Unseen(u *Use) string {
	names, named := u.Namespaces()
	switch {
	case c.Incomplete[u.Target] != "":
		return c.Incomplete[u.Target]
	case c.Namespaces != nil && (!named || slices.ContainsFunc(names, c.Omits)):
		return "the selector looks beyond the namespaces that were read; add --all-namespaces"
	case u.Scope.Selector != nil:
		return c.Unlisted["Namespace"]
	default:
		return ""
	}
}

// Omits reports whether a namespace was not read.
func (c *Cluster) Omits(namespace string) bool {
	return c.Namespaces != nil && !slices.Contains(c.Namespaces, namespace)
}

// RolesUnlisted says why the RBAC permissions of pods are unknown, or returns "".
func (c *Cluster) RolesUnlisted() string {
	const group = ".rbac.authorization.k8s.io"
	return cmp.Or(
		c.Unlisted["Role"+group], c.Unlisted["RoleBinding"+group],
		c.Unlisted["ClusterRole"+group], c.Unlisted["ClusterRoleBinding"+group],
	)
}
