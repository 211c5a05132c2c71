package selector

import (
	"slices"
	"strings"
	"sync"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Inventory is a set of objects that exist together, indexed by their labels.
type Inventory struct {
	Entries []*Entry
	// Uses are the selectors that are in force. A selector that pods or ReplicaSets copy from their workload is
	// listed only for the workload.
	Uses []*Use
	// SubsetsWithoutService are the Istio subsets that get traffic, but whose host is not a Service with a selector in this inventory.
	SubsetsWithoutService []*Use

	byKey     map[Key][]*Entry
	builtFrom map[origin]bool
	// byNamespace and everywhere hold the same candidates.
	byNamespace map[place]*index
	everywhere  func() map[Target]*index
	// operated are, by namespace, the custom resources for which an operator may create pods.
	operated       map[string]operated
	running        map[*Entry][]*Candidate
	namespaces     []*Entry
	permissions    func() permissions
	coveredByPDB   func() map[*Entry]bool
	namespaceIndex func() *index
	undeclared     func() []string
	names          func() names
	inUnit         func() map[keyInUnit]*Entry

	// hasAlternatives says that some inputs are not installed together. defined holds the inputs and the folders of
	// each object that is defined more than once.
	hasAlternatives bool
	defined         map[definition]bool
	groupings       groupings
	// splits remembers the answers of SplitsVersions.
	splits sync.Map
}

// origin is an input, and the file position from which the input read an object.
type origin struct {
	unit *Unit
	at   evidence.Location
}

type place struct {
	target    Target
	namespace string
}

// NewInventory indexes entries, and links each to its owner.
func NewInventory(entries []*Entry) *Inventory {
	inv := &Inventory{
		Entries: entries, byKey: make(map[Key][]*Entry, len(entries)), byNamespace: map[place]*index{},
		operated: map[string]operated{}, running: map[*Entry][]*Candidate{}, builtFrom: map[origin]bool{}, defined: map[definition]bool{},
	}
	for _, e := range entries {
		inv.byKey[e.Key()] = append(inv.byKey[e.Key()], e)
		if e.Unit.Alone {
			inv.builtFrom[origin{e.Unit, e.At}] = true
		}
	}
	for _, e := range entries {
		inv.link(e)
		inv.noteDefinition(e)
	}
	var all []*Candidate
	hasListedPod := map[Key]bool{}
	for _, e := range entries {
		if e.Operated {
			here := inv.operated[e.Namespace]
			here.add(e)
			inv.operated[e.Namespace] = here
		}
		if e.Kind == "Namespace" {
			inv.namespaces = append(inv.namespaces, e)
		}
		owner, owned := e.Controller()
		isCopy := e.Workload() != e && slices.Contains(templatedKinds, e.Kind) || owned && e.IsPod() && hasListedPod[owner]
		if !isCopy {
			inv.Uses = append(inv.Uses, e.Uses...)
			hasListedPod[owner] = hasListedPod[owner] || e.IsPod()
		}
		if e.IsPod() || !isCopy && !isRevision(e) {
			all = append(all, inv.offersOf(e)...)
		}
	}
	// Templates come first, so that a finding names a workload before one of its pods.
	slices.SortStableFunc(all, func(a, b *Candidate) int { return int(fitIf(a.Object.IsPod()) - fitIf(b.Object.IsPod())) })
	for _, c := range all {
		indexAt(inv.byNamespace, place{c.Target, c.Object.Namespace}).add(c)
		if workload := c.Object.Workload(); c.IsRunning() {
			inv.running[workload] = append(inv.running[workload], c)
		}
	}
	inv.everywhere = sync.OnceValue(func() map[Target]*index {
		byTarget := map[Target]*index{}
		for _, c := range all {
			indexAt(byTarget, c.Target).add(c)
		}
		return byTarget
	})
	inv.permissions = sync.OnceValue(inv.findPermissions)
	inv.coveredByPDB = sync.OnceValue(inv.findCoveredByPDB)
	inv.namespaceIndex = sync.OnceValue(inv.indexNamespaces)
	inv.names = sync.OnceValue(inv.indexNames)
	inv.inUnit = sync.OnceValue(inv.indexUnits)
	inv.undeclared = sync.OnceValue(inv.findUndeclared)
	inv.Uses = inv.resolveMesh(inv.Uses)
	return inv
}

// templatedKinds are created from another workload's template, and add nothing to that template.
var templatedKinds = []string{"Pod", "ReplicaSet.apps", "ReplicationController", "Job.batch"}

// isRevision reports whether e is a Deployment's ReplicaSet. An old ReplicaSet will never create a pod again.
func isRevision(e *Entry) bool {
	return e.Kind == "ReplicaSet.apps" && e.controller.Kind == "Deployment.apps"
}

func (inv *Inventory) offersOf(e *Entry) []*Candidate {
	if e.workloadRef != "" && len(e.Offers) > 0 {
		return []*Candidate{inv.borrowedTemplate(e.Offers[0])}
	}
	return e.Offers
}

func (inv *Inventory) link(e *Entry) {
	key, owned := e.Controller()
	if !owned {
		return
	}
	owner := inv.Find(key)
	// A dump of Deployments and pods leaves out the ReplicaSets between them.
	name, hashed := strings.CutSuffix(key.Name, "-"+e.Labels["pod-template-hash"])
	if owner == nil && hashed && key.Kind == "ReplicaSet.apps" {
		owner = inv.Find(Key{"Deployment.apps", key.Namespace, name})
	}
	for above := owner; above != nil; above = above.Owner {
		if above == e {
			return // nothing stops objects from owning each other
		}
	}
	e.Owner = owner
}

// Find returns an object, or nil. If the object has several definitions, the last one wins, as with kubectl apply.
func (inv *Inventory) Find(key Key) *Entry {
	if found := inv.byKey[key]; len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}

// WorkloadNamed returns the Deployment, StatefulSet or DaemonSet with the name, or nil. Hooks do not count.
func (inv *Inventory) WorkloadNamed(namespace, name string) *Entry {
	for _, kind := range []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"} {
		if e := inv.Find(Key{kind, namespace, name}); e != nil && e.makesPods() && !e.Hook {
			return e
		}
	}
	return nil
}

// Running lists a workload's pods in the cluster.
func (inv *Inventory) Running(workload *Entry) []*Candidate { return inv.running[workload] }

// Definitions lists every definition of an object.
func (inv *Inventory) Definitions(key Key) []*Entry { return inv.byKey[key] }

// DefinitionIn returns the definition of an object in the unit with a name, or nil.
func (inv *Inventory) DefinitionIn(key Key, unitName string) *Entry {
	return inv.inUnit()[keyInUnit{key, unitName}]
}

type keyInUnit struct {
	Key
	unit string
}

func (inv *Inventory) indexUnits() map[keyInUnit]*Entry {
	index := make(map[keyInUnit]*Entry, len(inv.Entries))
	for _, e := range inv.Entries {
		index[keyInUnit{e.Key(), e.Unit.Name}] = e
	}
	return index
}
