package selector

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Entry holds the few parts of an object that the rules need, so that a whole cluster fits in memory.
type Entry struct {
	// Ref has the namespace "default" if the object needs one and names none.
	Ref evidence.Ref
	// Kind has its group, as in "Deployment.apps".
	Kind   string
	At     evidence.Location
	Labels labels.Set
	// Namespace is the namespace that the checks use for the object. NamespaceGuessed says that Namespace is a guess.
	Namespace        string
	NamespaceGuessed bool
	// Live says that the object came from an API server, directly or through a dump.
	Live bool
	// Unit is the input that the object came from, and Release its Helm release, if known.
	Unit    *Unit
	Release string

	// Hook says that the object is a Helm or Argo CD hook, which is recreated at every install and upgrade and runs
	// only then.
	Hook bool
	// Test says that the hook is one of Helm's tests.
	Test bool
	// Batch says that the object's pods run to completion. Idle says that it runs no pods at present.
	Batch, Idle bool
	// Ready is set for a pod that would get traffic.
	Ready bool

	Uses   []*Use
	Offers []*Candidate
	// Detail is never nil. Most entries share one empty Detail.
	*Detail

	controller Key
	// Owner is the controlling owner, if it is in the same inventory.
	Owner *Entry
}

// Detail holds the fields that few objects need.
type Detail struct {
	// Accepts holds, by rule, the reasons given in annotations.
	Accepts map[string]string
	Apply
	// Stored is the object in JSON, for comparing two versions. No rule reads it, because it may hold secrets. Locate
	// finds its fields.
	Stored []byte
	Locate Locator
	// Expires says that a Job is deleted once it has finished.
	Expires bool
	// Headless says that a Service has no address of its own.
	Headless bool

	Links []*Link
	// Parts are the keys, subsets or listeners that links can name. It is nil if they are not known.
	Parts     []Part
	Listeners []Listener
	Openings  []Opening
	// Replicas is what a workload sets, and Scales what an autoscaler allows.
	Replicas, Scales *Replicas
	Template         *Template
	Mounts           []Mount
	// Digest stands for the data of a ConfigMap or a Secret.
	Digest [8]byte
	// HasData says that a PersistentVolumeClaim asks for an existing volume, or for a copy of one.
	HasData bool
	// host is a DestinationRule's host, and mentions are the names in a custom resource.
	host     string
	mentions []string

	// ClaimTemplates are the labels of a StatefulSet's volumeClaimTemplates.
	ClaimTemplates []*Candidate

	// Operated says that the object is a custom resource for which an operator may create pods and Services.
	// SpecLabels are the entries of all label maps in its spec.
	Operated   bool
	SpecLabels map[string][]string
	// Targets names the workload that the custom resource acts on, and that its operator may copy.
	Targets string

	// workloadRef names the Deployment whose template a Rollout uses.
	workloadRef string
	routes      []subset
	grants      Grants
	binding     *binding
}

var noDetail = &Detail{}

// Key identifies an object in an inventory.
type Key struct{ Kind, Namespace, Name string }

// Key identifies the entry.
func (e *Entry) Key() Key { return Key{e.Kind, e.Namespace, e.Ref.Name} }

// IsPod reports whether the entry is a Pod, as opposed to a workload that creates pods.
func (e *Entry) IsPod() bool { return e.Kind == "Pod" }

// Controller names the controlling owner, whether or not it was read.
func (e *Entry) Controller() (Key, bool) {
	return Key{e.controller.Kind, e.Namespace, e.controller.Name}, e.controller.Name != ""
}

// Workload returns the topmost workload that owns a pod or a ReplicaSet, or else the entry itself.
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

// CannotMiss reports whether the object is a Service, policy or monitor whose manifest has no selector, or a
// selector that matches everything.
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

// Unit is one thing that is deployed: a file, a kustomization, a release, an Application, or a whole cluster.
type Unit struct {
	// Number tells units apart, from 1. Two versions of a unit have the same Name. Title is for reports.
	Number      int
	Name, Title string
	// IsLoneChart says that the unit is a chart that nothing in the input deploys.
	IsLoneChart bool
	// IsUndeployed says that Flux or Argo CD deploys other paths of the unit's repository, but not this unit.
	IsUndeployed bool
	// Alone says that the input is not known to be installed together with the other inputs.
	Alone bool
	// Cluster says that the input is a live cluster, and so holds every object, which manifests may not.
	Cluster bool
}

// Use is one selector of one object.
type Use struct {
	// Holder is the object that has the selector.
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
	// Required says that a placement rule is a hard requirement, not a preference.
	Required bool
	// Writer is the field manager that owns the selector, if that is recorded.
	Writer *Writer

	subset subset
}

// IsVersionOf reports whether u and other are the same selector in two versions of an object.
func (u *Use) IsVersionOf(other *Use) bool {
	return u.subset == other.subset && (u.Role == Subsets || u.Field == other.Field)
}

// IsFixed reports whether the selector is immutable.
func (u *Use) IsFixed() bool {
	return u.Role == Owns && (strings.HasSuffix(u.Holder.Kind, ".apps") || u.Holder.Kind == "Job.batch")
}

// Writer is a field manager, and the time of its last write to the object.
type Writer struct {
	Manager string
	Time    time.Time
}

// Scope is the namespaces in which a selector looks. The zero value means the holder's namespace.
type Scope struct {
	All bool
	// The scope is the union of Names and the namespaces that Selector matches.
	Names    []string
	Selector labels.Selector
	// meshWide says that the selector applies to all namespaces if its holder is in the mesh's root namespace.
	meshWide bool
}

// IsOwn reports whether the scope is the holder's namespace, by default.
func (s Scope) IsOwn() bool { return !s.All && s.Names == nil && s.Selector == nil }

// Only returns a copy of the selector that has only the given terms.
func (u *Use) Only(terms []labels.Requirement) *Use {
	return u.with(func(u *Use) { u.Selector = labels.NewSelector().Add(terms...) })
}

// with changes a copy of the selector, because an entry can be in several inventories.
func (u *Use) with(amend func(*Use)) *Use {
	amended := *u
	amend(&amended)
	return &amended
}
