package guard

import (
	"maps"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// inventory includes one pod of each shape, or every replica in a namespace where a selector tells replicas apart. It
// links the stored entries to their owners, so only one caller may use it at a time, and no other code may read those
// links.
func (s *store) inventory() *selector.Inventory {
	var entries []*selector.Entry
	s.mu.RLock()
	for _, t := range s.tables {
		for _, o := range t.objects {
			if o.entry != nil {
				entries = append(entries, o.entry)
			}
		}
	}
	namespaces := slices.Collect(maps.Keys(s.pods))
	s.mu.RUnlock()

	byReplica := map[string]bool{}
	for _, e := range entries {
		e.Owner = nil
		for _, use := range e.Uses {
			byReplica[e.Namespace] = byReplica[e.Namespace] || use.Selector != nil && tellsReplicasApart(use.Selector)
		}
	}
	reader := &selector.Reader{}
	for _, namespace := range namespaces {
		s.eachPod(namespace, byReplica[namespace], func(manifest map[string]any) {
			if e, err := reader.Read(manifest, nil); err == nil {
				e.Unit = clusterUnit
				entries = append(entries, e)
			}
		})
	}
	slices.SortFunc(entries, func(a, b *selector.Entry) int { return a.Ref.Compare(b.Ref) })
	return selector.NewInventory(entries)
}

var clusterUnit = &selector.Unit{Cluster: true}

// eachPod holds the lock for only one group at a time, because a writer that waits for the lock also blocks every
// admission decision.
func (s *store) eachPod(namespace string, allReplicas bool, visit func(manifest map[string]any)) {
	var groups []*group
	s.mu.RLock()
	if pods := s.pods[namespace]; pods != nil {
		groups = slices.Collect(maps.Values(pods.groups))
	}
	s.mu.RUnlock()
	for _, g := range groups {
		var manifests []map[string]any
		s.mu.RLock()
		first := g.first()
		for name, own := range g.members {
			if name == first || allReplicas && own != g.members[first] {
				manifests = append(manifests, g.manifest(namespace, name))
			}
		}
		s.mu.RUnlock()
		for _, manifest := range manifests {
			visit(manifest)
		}
	}
}
