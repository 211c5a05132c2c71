package guard

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// The kinds that are cached, by their resources.
var (
	podsResource       = corev1.SchemeGroupVersion.WithResource("pods")
	namespacesResource = corev1.SchemeGroupVersion.WithResource("namespaces")
	resources          = []schema.GroupVersionResource{
		podsResource, namespacesResource, corev1.SchemeGroupVersion.WithResource("services"),
		{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
		{Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
		{Group: "apps", Version: "v1", Resource: "deployments"},
		{Group: "apps", Version: "v1", Resource: "statefulsets"},
		{Group: "apps", Version: "v1", Resource: "daemonsets"},
		{Group: "batch", Version: "v1", Resource: "cronjobs"},
		{Group: "batch", Version: "v1", Resource: "jobs"},
	}
)

// digest is the little that is kept of an object, in a form that a reflector can pass on.
type digest struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	// One of these is set, unless the object bears on no selector.
	pod   *podFacts
	entry *selector.Entry
}

// DeepCopyObject shares what nothing changes.
func (d *digest) DeepCopyObject() runtime.Object { return new(*d) }

func (d *digest) key() types.NamespacedName {
	return types.NamespacedName{Namespace: d.Namespace, Name: d.Name}
}

// store is the guard's cache. It is safe for concurrent use.
type store struct {
	mu      sync.RWMutex
	pods    map[string]*podIndex
	entries map[schema.GroupVersionResource]map[types.NamespacedName]*selector.Entry
	// listed has the resources that have been read whole once.
	listed map[schema.GroupVersionResource]bool
}

func newStore() *store {
	return &store{
		pods: map[string]*podIndex{}, listed: map[schema.GroupVersionResource]bool{},
		entries: map[schema.GroupVersionResource]map[types.NamespacedName]*selector.Entry{},
	}
}

func (s *store) isWarm() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.listed) == len(resources)
}

// shelf is one resource's part of a store, as a reflector fills it.
type shelf struct {
	*store
	resource schema.GroupVersionResource
}

func (s shelf) Add(object any) error { return s.Update(object) }

func (s shelf) Resync() error { return nil }

func (s shelf) Update(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(object.(*digest))
	return nil
}

func (s shelf) Delete(object any) error {
	return s.Update(&digest{ObjectMeta: object.(*digest).ObjectMeta})
}

// Replace indexes aside, so that no decision waits for it.
func (s shelf) Replace(objects []any, _ string) error {
	fresh := shelf{newStore(), s.resource}
	for _, object := range objects {
		fresh.put(object.(*digest))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[s.resource], s.listed[s.resource] = fresh.entries[s.resource], true; s.resource == podsResource {
		s.pods = fresh.pods
	}
	return nil
}

func (s shelf) put(d *digest) {
	switch pods := s.pods[d.Namespace]; {
	case d.pod != nil:
		if pods == nil {
			s.pods[d.Namespace] = newPodIndex()
		}
		s.pods[d.Namespace].put(d.Name, *d.pod)
	case d.entry != nil:
		if s.entries[s.resource] == nil {
			s.entries[s.resource] = map[types.NamespacedName]*selector.Entry{}
		}
		s.entries[s.resource][d.key()] = d.entry
	case s.resource != podsResource:
		delete(s.entries[s.resource], d.key())
	case pods != nil:
		if pods.remove(d.Name); len(pods.byName) == 0 {
			delete(s.pods, d.Namespace)
		}
	}
}

func (s *store) namespaceLabels(name string) labels.Set {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.entries[namespacesResource][types.NamespacedName{Name: name}]; e != nil {
		return e.Labels
	}
	return nil
}

// loss counts the running pods that one selector has, if another has none. With them comes the one that it misses most narrowly.
func (s *store) loss(namespace string, from, to labels.Selector) (had int, nearest map[string]any) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	pods := s.pods[namespace]
	if pods == nil {
		return 0, nil
	}
	for g := range pods.candidates(to) {
		if g.running && g.matching(to) > 0 {
			return 0, nil
		}
	}
	var best *group
	var fewest int
	terms := selector.TermsOf(to)
	for g := range pods.candidates(from) {
		n := g.matching(from)
		if !g.running || n == 0 {
			continue
		}
		had += n
		unmet := 0
		for i := range terms {
			if !terms[i].Matches(g.shared) {
				unmet++
			}
		}
		if best == nil || unmet < fewest || unmet == fewest && g.labels < best.labels {
			best, fewest = g, unmet
		}
	}
	if best == nil {
		return 0, nil
	}
	return had, best.manifest(namespace, best.first())
}

// inventory has one pod of each shape, and all where a selector tells replicas apart. It
// links the entries to their owners, so only one caller may have it, and nothing else may read those links.
func (s *store) inventory() *selector.Inventory {
	var entries []*selector.Entry
	s.mu.RLock()
	for _, ofKind := range s.entries {
		entries = slices.AppendSeq(entries, maps.Values(ofKind))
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
				e.Unit, entries = clusterUnit, append(entries, e)
			}
		})
	}
	slices.SortFunc(entries, func(a, b *selector.Entry) int { return a.Ref.Compare(b.Ref) })
	return selector.NewInventory(entries)
}

var clusterUnit = &selector.Unit{Cluster: true}

// eachPod holds the lock for one group at a time: a writer that waits for it keeps every decision waiting too.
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
