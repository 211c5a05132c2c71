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

// digest is the small part of an object that the guard stores, in a form that a reflector accepts.
type digest struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	// Either pod or entry is set, unless the object is irrelevant to every selector.
	pod   *podFacts
	entry *selector.Entry
}

// DeepCopyObject makes a shallow copy, which is safe because a digest is never modified.
func (d *digest) DeepCopyObject() runtime.Object { return new(*d) }

func (d *digest) key() types.NamespacedName {
	return types.NamespacedName{Namespace: d.Namespace, Name: d.Name}
}

// store is the guard's cache. It is safe for concurrent use.
type store struct {
	mu      sync.RWMutex
	pods    map[string]*podIndex
	entries map[schema.GroupVersionResource]map[types.NamespacedName]*selector.Entry
	// listed has the resources that have been listed completely at least once.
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

// resourceStore is the part of a store that one resource's reflector fills.
type resourceStore struct {
	*store
	resource schema.GroupVersionResource
}

func (s resourceStore) Add(object any) error { return s.Update(object) }

func (s resourceStore) Resync() error { return nil }

func (s resourceStore) Update(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(object.(*digest))
	return nil
}

func (s resourceStore) Delete(object any) error {
	return s.Update(&digest{ObjectMeta: object.(*digest).ObjectMeta})
}

// Replace builds the new index before it takes the lock, so that admission decisions do not wait for the indexing.
func (s resourceStore) Replace(objects []any, _ string) error {
	fresh := resourceStore{newStore(), s.resource}
	for _, object := range objects {
		fresh.put(object.(*digest))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[s.resource] = fresh.entries[s.resource]
	s.listed[s.resource] = true
	if s.resource == podsResource {
		s.pods = fresh.pods
	}
	return nil
}

func (s resourceStore) put(d *digest) {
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
		pods.remove(d.Name)
		if len(pods.byName) == 0 {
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

// loss counts the running pods that the selector `from` matches, or returns 0 if the selector `to` matches any running
// pod. nearest is the counted pod that comes closest to matching `to`.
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

// inventory includes one pod of each shape, or every replica in a namespace where a selector tells replicas apart. It
// links the stored entries to their owners, so only one caller may use it at a time, and no other code may read those
// links.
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
