package selector

import (
	"cmp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Survey is all that `daytwo check` has looked at.
type Survey struct {
	// Now is what the paths or the cluster hold, or with both, the cluster once the paths are applied.
	Now *Inventory
	// Before is the earlier release, or the cluster that the paths would be applied to. It may be nil.
	Before *Inventory
	Charts []Chart
	// Cluster is nil unless one was read.
	Cluster *Cluster
	// Audit is nil unless a log was read.
	Audit *evidence.Audit
	// Objects counts all that was read for Now, of any kind.
	Objects int
	// NotChecked are things that could not be looked at, in words.
	NotChecked []string
	// Unbuilt are the kustomizations that would have to be downloaded.
	Unbuilt []string
}

// Selectors counts those of the objects that Objects counts.
func (s *Survey) Selectors() int {
	n := 0
	for _, use := range s.Now.Uses {
		if s.isSubject(use.Holder) {
			n++
		}
	}
	return n
}

// isSubject is false of the cluster to which paths are applied.
func (s *Survey) isSubject(e *Entry) bool { return s.Before == nil || !e.Unit.Cluster }

// Chart is one chart, rendered in two more ways. Either may be nil, and then a gap says why.
type Chart struct {
	Unit *Unit
	// Pair is the release and a second one, named Second, in the same namespace.
	Pair   *Inventory
	Second string
	// Clash names an object that both releases would make, which Helm refuses.
	Clash string
	// Next is the release after its chart and application have had a new version.
	Next *Inventory
}

// Cluster says how much of a cluster was seen.
type Cluster struct {
	// Namespaces were read, or all if there are none.
	Namespaces []string
	// Unlisted says, by kind, why it could not be read. Incomplete says the same of a target's candidates.
	Unlisted   map[string]string
	Incomplete map[Target]string
}

// Unseen says why something that the selector matches could have gone unread, or "".
func (c *Cluster) Unseen(u *Use) string {
	names, named := u.Namespaces()
	switch {
	case c.Incomplete[u.Target] != "":
		return c.Incomplete[u.Target]
	case c.Namespaces != nil && (!named || slices.ContainsFunc(names, c.Omits)):
		return "it looks beyond the namespaces that were read; add --all-namespaces"
	case u.Scope.Selector != nil:
		return c.Unlisted["Namespace"]
	default:
		return ""
	}
}

// Omits reports whether a namespace went unread.
func (c *Cluster) Omits(namespace string) bool {
	return c.Namespaces != nil && !slices.Contains(c.Namespaces, namespace)
}

// RolesUnlisted says why it is not known what pods may do, or "".
func (c *Cluster) RolesUnlisted() string {
	const group = ".rbac.authorization.k8s.io"
	return cmp.Or(c.Unlisted["Role"+group], c.Unlisted["RoleBinding"+group], c.Unlisted["ClusterRole"+group], c.Unlisted["ClusterRoleBinding"+group])
}
