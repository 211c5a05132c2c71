package selector

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Entry is the little that matters of one object. The object itself is not
// kept, so a whole cluster fits in memory, and no secret can reach a report.
type Entry struct {
	// Ref has the namespace "default" if the object needs one and names none.
	Ref evidence.Ref
	// Kind has its group, as in "Deployment.apps".
	Kind   string
	At     evidence.Location
	Labels labels.Set
	// Namespace is where the object is taken to be. Unplaced says that this is a guess.
	Namespace string
	Unplaced  bool
	// Live says that the object was read from an API server, at first or second hand.
	Live bool
	// Unit is the input that the object came from, and Release its Helm release, if known.
	Unit    *Unit
	Release string

	// Hook says that it is made anew at every install and upgrade, and runs only then.
	Hook bool
	// Test says that the hook is one of Helm's tests.
	Test bool
	// Batch says that its pods run to an end, and Idle that it runs none at present.
	Batch, Idle bool
	// Ready is set for a pod that would get traffic.
	Ready bool

	Uses   []*Use
	Offers []*Candidate
	// Detail is never nil. Most entries share an empty one.
	*Detail

	controller Key
	// Owner is the controlling owner, if it is in the same inventory.
	Owner *Entry
}

// Detail is what few objects have.
type Detail struct {
	// Accepts holds, by rule, the reasons given in annotations.
	Accepts map[string]string
	// Replaced says that a tool deletes and creates the object, and never updates it.
	Replaced bool
	Fixed    []Fixed
	// Claims are the labels of a StatefulSet's claim templates.
	Claims []*Candidate

	// Operated says that this is a resource from which an operator may make pods
	// and Services. SpecLabels are the entries of all label maps in its spec.
	Operated   bool
	SpecLabels map[string][]string
	// Targets names the workload on which such a resource acts, and of which it may make copies.
	Targets string

	// TargetPorts are a Service's, if it names them all.
	TargetPorts []string
	// borrows names the Deployment whose template a Rollout uses.
	borrows string
	routes  []subset
	grants  Grants
	binding *binding
}

var noDetail = &Detail{}

// Key identifies an object in an inventory.
type Key struct{ Kind, Namespace, Name string }

// Key identifies the entry.
func (e *Entry) Key() Key { return Key{e.Kind, e.Namespace, e.Ref.Name} }

// IsPod reports whether the entry is a pod and not something that makes pods.
func (e *Entry) IsPod() bool { return e.Kind == "Pod" }

// Controller names the controlling owner, whether or not it was read.
func (e *Entry) Controller() (Key, bool) {
	return Key{e.controller.Kind, e.Namespace, e.controller.Name}, e.controller.Name != ""
}

// Workload is what a pod or a revision belongs to, or else the entry itself.
func (e *Entry) Workload() *Entry {
	workload := e
	for owner := e.Owner; owner != nil; owner = owner.Owner {
		if owner.makesPods() {
			workload = owner
		}
	}
	return workload
}

func (e *Entry) makesPods() bool {
	return len(e.Offers) > 0 && e.Offers[0].Target == Pods && !e.Operated
}

// CannotMiss reports whether the object could have had a selector that misses, and was written with none, or one for all.
func (e *Entry) CannotMiss() bool {
	_, group, _ := strings.Cut(e.Kind, ".")
	return !e.Live && e.Uses == nil && (e.Kind == "Service" || builtin[e.Kind] != nil && slices.Contains(policyGroups, group))
}

// Use returns the selector in a field, or nil.
func (e *Entry) Use(field string) *Use {
	for _, use := range e.Uses {
		if use.Field == field {
			return use
		}
	}
	return nil
}

// Unit is one input: a file, a kustomization, a release of a chart, or a cluster.
type Unit struct {
	// Number tells units apart, from 1. Name is its path below the one that was given.
	Number int
	Name   string
	// Alone says that it is not known to be installed together with the others.
	Alone bool
	// Cluster says that it holds all there is, and not only what someone wrote down.
	Cluster bool
}

// Use is one selector of one object.
type Use struct {
	Holder   *Entry
	Field    string
	At       evidence.Finder
	Role     Role
	Target   Target
	Selector labels.Selector
	Scope    Scope
	// Void, if set, says why the selector matches nothing whatever the labels.
	Void string
	// Template is the pod that a workload's selector or a placement rule belongs to.
	Template *Candidate
	// Required says that a placement rule is not a mere preference.
	Required bool
	// Writer is the field manager that owns the selector, if that is recorded.
	Writer *Writer

	subset subset
}

// IsVersionOf reports whether two selectors of two versions of an object have the same job.
func (u *Use) IsVersionOf(other *Use) bool {
	return u.subset == other.subset && (u.Role == Subsets || u.Field == other.Field)
}

// Writer is a field manager, and the time of its last write to the object.
type Writer struct {
	Manager string
	Time    time.Time
}

// Scope is the namespaces in which a selector looks. The zero value is its holder's.
type Scope struct {
	All bool
	// Names and Selector add up.
	Names    []string
	Selector labels.Selector
	// meshWide says that in the mesh's root namespace the selector looks everywhere.
	meshWide bool
}

// IsOwn reports whether the scope is the holder's namespace, by default.
func (s Scope) IsOwn() bool { return !s.All && s.Names == nil && s.Selector == nil }

// Only returns the selector with some of its terms.
func (u *Use) Only(terms []labels.Requirement) *Use {
	return u.with(func(u *Use) { u.Selector = labels.NewSelector().Add(terms...) })
}

// with amends a copy, since an entry can be in several inventories.
func (u *Use) with(amend func(*Use)) *Use {
	amended := *u
	amend(&amended)
	return &amended
}
