package guard

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// The guard remembers a deleted Service, to compare it with a new Service of the same name.
const mostDeleted, keepDeletedFor = 10000, 10 * time.Minute

// digest is the small part of an object that the guard stores, in a form that a reflector accepts.
type digest struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	// All of these are nil if the object is irrelevant to every selector.
	pod *podFacts
	stored
}

// stored is what the guard keeps of any object but a pod.
type stored struct {
	entry  *selector.Entry
	holder *holder
}

// digestOf leaves out the entry, which only the audit needs.
func digestOf(object metav1.Object) *digest {
	d := &digest{}
	d.Namespace, d.Name, d.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()
	if pod, isPod := object.(*corev1.Pod); !isPod {
		d.holder = holderOf(object)
	} else if facts, counts := factsOf(pod); counts {
		d.pod = &facts
	}
	return d
}

// DeepCopyObject makes a shallow copy, which is safe because a digest is never modified.
func (d *digest) DeepCopyObject() runtime.Object { return new(*d) }

func (d *digest) key() types.NamespacedName {
	return types.NamespacedName{Namespace: d.Namespace, Name: d.Name}
}

// store is the guard's cache. It is safe for concurrent use.
type store struct {
	mu     sync.RWMutex
	pods   map[string]*podIndex
	tables map[string]*table
	// listed has the kinds that have been listed completely at least once, and watching the kinds with an open watch.
	listed, watching map[string]bool
	deleted          *cache.LRUExpireCache
}

// table has the objects of one kind.
type table struct {
	objects map[types.NamespacedName]stored
	holders map[labelIn]map[*holder]struct{}
}

type labelIn struct {
	namespace string
	label
}

func newStore() *store {
	s := &store{
		pods: map[string]*podIndex{}, tables: map[string]*table{}, listed: map[string]bool{}, watching: map[string]bool{},
		deleted: cache.NewLRUExpireCache(mostDeleted),
	}
	for kind := range cachedKinds {
		s.tables[kind] = &table{objects: map[types.NamespacedName]stored{}, holders: map[labelIn]map[*holder]struct{}{}}
	}
	return s
}

func (s *store) isWarm() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.listed) == len(cachedKinds)
}

func (s *store) isWatching(kind string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.listed[kind] && s.watching[kind]
}

func (s *store) isFresh() bool {
	for kind := range cachedKinds {
		if !s.isWatching(kind) {
			return false
		}
	}
	return true
}

// kindStore is the part of a store that one kind's reflector fills.
type kindStore struct {
	*store
	kind string
}

func (s kindStore) setWatching(isOpen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watching[s.kind] = isOpen
}

func (s kindStore) Add(object any) error { return s.Update(object) }

func (s kindStore) Resync() error { return nil }

func (s kindStore) Update(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(object.(*digest))
	return nil
}

func (s kindStore) Delete(object any) error {
	return s.Update(&digest{ObjectMeta: object.(*digest).ObjectMeta})
}

// Replace builds the new index before it takes the lock, so that admission decisions do not wait for the indexing.
func (s kindStore) Replace(objects []any, _ string) error {
	fresh := kindStore{newStore(), s.kind}
	for _, object := range objects {
		fresh.put(object.(*digest))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[s.kind], s.listed[s.kind] = fresh.tables[s.kind], true
	if s.kind == podKind {
		s.pods = fresh.pods
	}
	return nil
}

func (s kindStore) put(d *digest) {
	switch pods := s.pods[d.Namespace]; {
	case s.kind != podKind:
		// A Service with a finalizer stops being a holder before it is gone.
		if old := s.tables[s.kind].put(d); s.kind == serviceKind && old != nil && d.holder == nil {
			s.deleted.Add(d.key(), old, keepDeletedFor)
		}
	case d.pod != nil:
		if pods == nil {
			s.pods[d.Namespace] = newPodIndex()
		}
		s.pods[d.Namespace].put(d.Name, *d.pod)
	case pods != nil:
		pods.remove(d.Name)
		if len(pods.byName) == 0 {
			delete(s.pods, d.Namespace)
		}
	}
}

func (t *table) put(d *digest) (old *holder) {
	if old = t.objects[d.key()].holder; old != nil {
		for _, l := range old.indexLabels() {
			at := labelIn{d.Namespace, l}
			delete(t.holders[at], old)
			if len(t.holders[at]) == 0 {
				delete(t.holders, at)
			}
		}
	}
	if d.stored == (stored{}) {
		delete(t.objects, d.key())
		return old
	}
	t.objects[d.key()] = d.stored
	if d.holder != nil {
		for _, l := range d.holder.indexLabels() {
			at := labelIn{d.Namespace, l}
			if t.holders[at] == nil {
				t.holders[at] = map[*holder]struct{}{}
			}
			t.holders[at][d.holder] = struct{}{}
		}
	}
	return old
}

func (s *store) get(kind, namespace, name string) stored {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if t := s.tables[kind]; t != nil {
		return t.objects[types.NamespacedName{Namespace: namespace, Name: name}]
	}
	return stored{}
}

func (s *store) namespaceLabels(name string) labels.Set {
	if e := s.get(namespaceKind, "", name).entry; e != nil {
		return e.Labels
	}
	return nil
}

// workloadSelector has no terms if the workload is not known.
func (s *store) workloadSelector(kind, namespace, name string) labels.Selector {
	if e := s.get(kind, namespace, name).entry; e != nil {
		if use := e.Use("spec.selector"); use != nil && use.Selector != nil {
			return use.Selector
		}
	}
	return labels.Everything()
}

// lastService returns the Service with a name, even if it has been deleted recently, or nil.
func (s *store) lastService(namespace, name string) *holder {
	if h := s.get(serviceKind, namespace, name).holder; h != nil {
		return h
	}
	deleted, _ := s.deleted.Get(types.NamespacedName{Namespace: namespace, Name: name})
	h, _ := deleted.(*holder)
	return h
}

// holdersNear lists the holders that may need any of the pods, with the Services first. The caller must hold the lock.
func (s *store) holdersNear(namespace string, pods []*group) (all []*holder) {
	for _, kind := range holderKinds {
		index, found := s.tables[kind].holders, map[*holder]struct{}{}
		for _, g := range pods {
			maps.Copy(found, index[labelIn{namespace: namespace}])
			for key, value := range g.shared {
				maps.Copy(found, index[labelIn{namespace, label{key, value}}])
			}
		}
		all = append(all, slices.SortedFunc(maps.Keys(found), func(a, b *holder) int { return cmp.Compare(a.name, b.name) })...)
	}
	return all
}
