package observe

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// mostRepeats bounds the timeline of a controller that never settles.
const mostRepeats = 6

// instance is what is known of one copy of the sample.
type instance struct {
	// namespace is the custom resource's real namespace.
	namespace, shownAs string
	// isBaseline says that the instance is never changed. isModified says that the instance differs from the sample.
	isBaseline, isModified bool
	// frozen keeps the instance as it is, whatever becomes of its objects.
	frozen bool

	resource *evidence.Object
	// resourceNames are the real names of the instance's custom resource, and then of any that a case has put beside it.
	resourceNames []string
	status        statusActivity
	faults        []evidence.Fault
	// growth counts creations less deletions since the last step, and endless the creations that are not in objects.
	growth, endless map[evidence.Ref]int
	// order has the keys of objects as they first appeared.
	order    []Key
	objects  map[Key]*evidence.Object
	handling map[Key]*handling
	activity activity
	warnings map[warning]bool
	// formerAddresses are those of deleted pods, since daytwo may read a log line after the pod that it names is gone.
	formerAddresses []string

	// These are reset by each write to the custom resource.
	rejections []evidence.Rejection
	panic      *evidence.Crash
	errors     map[string]*evidence.LoggedError

	period    period
	created   []time.Time
	writers   map[evidence.Ref]map[string]int
	writes    []evidence.Write
	revisions []evidence.Revision
	repeats   map[repeat]int
}

type warning struct {
	about           types.UID
	reason, message string
}

type repeat struct {
	Key
	user, verb string
	code       int
}

// Role says how an instance is treated.
type Role struct {
	// IsBaseline makes the instance's errors count as normal.
	IsBaseline bool
	// IsAlone attributes everything that is created from now on to the instance.
	IsAlone bool
}

// Open starts to follow an instance.
func (o *Observer) Open(id, namespace string, role Role) {
	// An instance that is alone gets every object whose creationTimestamp lies in its turn, and that timestamp has only seconds.
	// In the second of the install, the instance would get the operator's own objects, which would then be removed with it.
	if role.IsAlone {
		time.Sleep(time.Until(o.began.Truncate(time.Second).Add(time.Second)))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.instances[id] = &instance{
		namespace: namespace, shownAs: o.sample.ShownAs, isBaseline: role.IsBaseline, activity: newActivity(),
		objects: map[Key]*evidence.Object{}, handling: map[Key]*handling{}, warnings: map[warning]bool{},
		errors: map[string]*evidence.LoggedError{}, writers: map[evidence.Ref]map[string]int{}, repeats: map[repeat]int{},
		growth: map[evidence.Ref]int{}, endless: map[evidence.Ref]int{},
	}
	if role.IsAlone {
		o.index.turns = append(o.index.turns, turn{id: id, began: time.Now()})
	}
}

// Close forgets an instance.
func (o *Observer) Close(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.instances, id)
	o.index.endTurn(id)
	o.requests.views = slices.DeleteFunc(o.requests.views, func(v view) bool { return strings.Contains(v.Namespace+v.Labels+v.Fields, id) })
}

// Adopt attributes whatever refers to a UID to the instance.
func (o *Observer) Adopt(id string, uid types.UID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.index.byUID[uid] = id
}

// AddResource says that a custom resource is about to be created. The first is the instance's own.
func (o *Observer) AddResource(id, name string) {
	o.change(id, func(in *instance) { in.resourceNames = append(in.resourceNames, name) })
}

// NoteFault says that an injected fault has fired. Any goroutine may call it.
func (o *Observer) NoteFault(id string, fault evidence.Fault) {
	o.change(id, func(in *instance) {
		in.faults = append(slices.Clip(in.faults), fault)
		in.activity.total++ // the controller's wait before a retry begins now
		o.events++
	})
}

// Modify says that the instance will differ from the sample, so that its panics no longer count as normal.
func (o *Observer) Modify(id string) {
	o.change(id, func(in *instance) { in.isModified = true })
}

// ExpectChanges says that a step is about to change the instance, so that what follows is not flapping.
func (o *Observer) ExpectChanges(id string) {
	o.change(id, func(in *instance) {
		in.isModified, in.rejections, in.panic = true, nil, nil
		clear(in.errors)
		clear(in.activity.byLeaf)
		clear(in.activity.byField)
		clear(in.repeats)
		clear(in.growth)
	})
}

// Freeze keeps an instance's state as it is, whatever then becomes of its objects.
func (o *Observer) Freeze(id string) {
	o.change(id, func(in *instance) { in.frozen = true })
}

func (o *Observer) change(id string, change func(*instance)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if in := o.instances[id]; in != nil {
		change(in)
	}
}

// setResource counts only the steps of a deletion as activity, since a status may change for ever.
func (in *instance) setResource(now *evidence.Object) {
	deletionStage := func(o *evidence.Object) string {
		switch {
		case o == nil:
			return "gone"
		case o.GetDeletionTimestamp() == nil:
			return "present"
		default:
			return "waiting for " + strings.Join(o.GetFinalizers(), " ")
		}
	}
	if deletionStage(in.resource) != deletionStage(now) {
		in.activity.total++
	}
	in.status.note(in.resource, now)
	in.resource = now
}

// update takes in a new version of an object, or with nil its deletion.
func (in *instance) update(key Key, now *evidence.Object, isChild bool, noise map[evidence.LeafKind]bool) {
	before := in.objects[key]
	switch {
	case before == nil && now == nil:
		return
	case now == nil:
		delete(in.objects, key)
		if before != nil && before.Text("status", "podIP") != "" {
			in.formerAddresses = append(in.formerAddresses, before.Text("status", "podIP"))
		}
		in.order = slices.DeleteFunc(in.order, func(other Key) bool { return other == key })
	case before == nil:
		in.objects[key] = now
		in.order = append(in.order, key)
	default:
		in.objects[key] = now
		in.noteRevision(key, before, now)
	}
	if in.activity.note(before, now, isChild, noise) && !isFromKubernetes(cmp.Or(now, before)) {
		for _, logged := range in.errors {
			logged.SinceChange = 0
		}
	}
}

// noteRevision skips pods, and skips a change that the generation shows to be only in the status.
func (in *instance) noteRevision(key Key, before, now *evidence.Object) {
	if before.Int("spec", "replicas") > 0 && now.Value("spec", "replicas") == int64(0) {
		in.handlingOf(key).emptied = true
	}
	isStatus := now.GetGeneration() > 0 && now.GetGeneration() == before.GetGeneration() &&
		maps.Equal(now.GetLabels(), before.GetLabels()) && maps.Equal(now.GetAnnotations(), before.GetAnnotations())
	if !isStatus && !isFromKubernetes(now) && in.isNew(repeat{Key: key}) {
		in.revisions = append(in.revisions, evidence.Revision{Time: time.Now(), Before: before, After: now})
	}
}

func (in *instance) isNew(r repeat) bool {
	in.repeats[r]++
	return in.repeats[r] <= mostRepeats
}

func isFromKubernetes(o *evidence.Object) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && (owner.APIVersion == "v1" || owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1")
}
