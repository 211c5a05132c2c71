// Package observe watches objects, requests and the controller's log, and attributes each to an instance of a sample.
package observe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Observer follows the instances in one Env. Its states come from watches and not from the controller's
// writes, because a write that wipes something can look like a write that does nothing.
// Only one goroutine may call CatchUp and the methods that change something. Any goroutine may read.
type Observer struct {
	env     *env.Env
	ids     *IDs
	secrets *evidence.Secrets
	watches *watches
	// began is after the operator was installed.
	began time.Time

	mu        sync.Mutex
	sample    Sample
	instances map[string]*instance
	index     index
	requests  requestReader
	log       logReader
	normal    Normal
	// creations stands in for the requests where those cannot be seen.
	creations *creatorGuess
	// unnamed has the objects with no id in their key, until the baseline has been learned.
	unnamed map[Key]*evidence.Object
	// isStopped says that daytwo itself has ended the controller.
	isStopped bool
	// events counts everything that has been seen.
	events int
}

// Sample is what the instances are copies of.
type Sample struct {
	Ref      evidence.Ref
	Resource schema.GroupResource
	IsCustom bool
	// ShownAs replaces an instance's id in all objects.
	ShownAs string
}

// Key names an object as the API server has it.
type Key struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// Start watches an Env until the context ends.
func Start(ctx context.Context, place *env.Env, ids *IDs, secrets *evidence.Secrets) (*Observer, error) {
	o := &Observer{env: place, ids: ids, secrets: secrets, instances: map[string]*instance{}, index: newIndex(ids), began: time.Now()}
	o.unnamed = map[Key]*evidence.Object{}
	o.requests.seen = map[requestKey]bool{}
	var err error
	if o.watches, err = newWatches(ctx, place.Admin, o.onEvent); err != nil {
		return nil, err
	}
	if place.Requests != nil {
		return o, o.watches.add(ctx, alwaysWatched...)
	}
	o.creations = &creatorGuess{everywhere: map[Key]bool{}}
	return o, o.watches.addEverything(ctx, ids.prefix)
}

// Follow says what the instances are copies of.
func (o *Observer) Follow(sample Sample) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sample = sample
}

// StartOver forgets what the last baseline has shown.
func (o *Observer) StartOver() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.normal, o.index.turns, o.log.health = Normal{}, nil, Health{}
	o.requests.created, o.requests.unattributed, o.requests.sharedElsewhere = nil, nil, nil
	if o.creations != nil {
		o.creations.seen = nil
	}
}

// Watch adds a resource to the watched resources, unless it is watched already in some version.
func (o *Observer) Watch(ctx context.Context, resource schema.GroupVersionResource) error {
	return o.watches.add(ctx, resource)
}

// Unwatched lists the resources that could not be watched.
func (o *Observer) Unwatched() []string { return o.watches.failed }

// ForgetKinds is for after the CRDs have changed.
func (o *Observer) ForgetKinds() { o.watches.mapper.Reset() }

// Shown puts the sample's own namespace or name in the place of every id.
func (o *Observer) Shown(text string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.shown(text)
}

func (o *Observer) shown(text string) string { return o.ids.Replace(text, o.sample.ShownAs) }

// CatchUp reads the controller's new requests and log lines. It returns an *evidence.Crash if the
// controller has ended, or has panicked without naming an instance.
func (o *Observer) CatchUp(ctx context.Context) error {
	if err := o.awaitCluster(ctx); err != nil {
		return err
	}
	if err := o.ReadRequests(ctx); err != nil {
		return err
	}
	if o.env.Process == nil {
		return nil
	}
	exit := o.env.Process.Exited() // asked first, so that the log is whole if the process has ended
	if o.isStopped {
		exit = ""
	}
	lines, next := o.env.Process.LogSince(o.log.next)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.log.next = next
	o.events += len(lines)
	for _, line := range lines {
		o.readLogLine(line)
	}
	if crash := o.log.crash(exit); crash != nil {
		return crash
	}
	return nil
}

// Activity is what tells whether the controller is still at work.
type Activity struct {
	// Changes counts, for each instance, the changes that are worth waiting for.
	Changes map[string]int
	// NewRequests counts the requests that had not been made before.
	NewRequests int
	// Events counts everything. While it stays the same, so do all snapshots.
	Events int
	// PanicPending says that a panic may be about to end the process.
	PanicPending bool
}

// Activity reports on some instances.
func (o *Observer) Activity(ids []string) Activity {
	o.mu.Lock()
	defer o.mu.Unlock()
	a := Activity{Changes: map[string]int{}, NewRequests: o.requests.newCount, Events: o.events, PanicPending: o.log.unattributed != nil}
	for _, id := range ids {
		if in := o.instances[id]; in != nil {
			a.Changes[id] = in.activity.total
		}
	}
	return a
}

// onEvent takes in one watch event.
func (o *Observer) onEvent(resource schema.GroupResource, u *unstructured.Unstructured, kind watch.EventType) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if resource == eventResource.GroupResource() {
		o.noteWarning(u)
		return
	}
	key, exists := Key{resource, u.GetNamespace(), u.GetName()}, kind != watch.Deleted
	if o.creations != nil {
		if kind == watch.Added {
			o.creations.add(key, u, o.sample.Ref, o.index.creators)
		}
		u.SetManagedFields(nil)
	}
	o.secrets.AddObject(u.Object, o.shown)
	o.noteUnnamed(key, u, exists)
	id := o.index.update(key, u, exists, o.instances)
	in := o.instances[id]
	if in == nil || in.frozen {
		return
	}
	o.events++
	var now *evidence.Object
	if exists {
		now = evidence.NewObject(ReplaceText(u.Object, id, in.shownAs).(map[string]any)).Replacing(id, in.shownAs)
	}
	isChild := o.index.creators[key] != ""
	if number := slices.Index(in.resourceNames, key.Name); resource == o.sample.Resource && number == 0 && !isChild {
		in.setResource(now)
		if o.sample.IsCustom {
			return
		}
	} else if resource == o.sample.Resource && o.sample.IsCustom && number > 0 {
		return
	}
	if !in.countEndless(key, now, kind == watch.Added, o.normal.endless) {
		in.update(key, now, isChild, o.normal.Masked)
	}
}

// noteWarning files a warning event under the instance of the object that it is about.
func (o *Observer) noteWarning(u *unstructured.Unstructured) {
	event := evidence.NewObject(u.Object)
	about := func(field string) string { return event.Text("involvedObject", field) }
	id := cmp.Or(o.index.byUID[types.UID(about("uid"))], o.ids.Find(about("namespace")+"/"+about("name")), o.index.turnAt(time.Now()))
	if in := o.instances[id]; in != nil && !in.frozen {
		o.events++
		in.warnings[warning{types.UID(about("uid")), event.Text("reason"), o.shown(event.Text("message"))}] = true
	}
}
