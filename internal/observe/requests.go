package observe

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// requestReader is what the controller's requests have shown, apart from what belongs to one instance.
type requestReader struct {
	next int
	// seen has the requests since the last ResetSeenRequests or restart. newCount counts the requests that were not yet in seen.
	seen     map[requestKey]bool
	newCount int
	// views are the watches and lists of the controllers' present processes.
	views []view
	// created are the controller's requests that created an object, since the last StartOver.
	created []evidence.Request
	// unattributed are the rejected requests that are about no instance.
	unattributed []Unattributed
	// sharedElsewhere are the objects of no instance that the controller has created in worker sandboxes.
	sharedElsewhere []evidence.Ref
	// restarts are the periods in which daytwo had killed the controller, and the next process was not up yet.
	restarts []restart
}

// Unattributed is a rejected request that is about no single instance.
type Unattributed struct {
	evidence.Rejection
	// OfBaseline says that the request came before any instance differed from the sample.
	OfBaseline bool
}

type restart struct{ began, ended time.Time }

// requestKey is the same for a request and its repeats.
type requestKey struct {
	Key
	verb, subresource string
}

// view is a watch, and the user that opened it.
type view struct {
	evidence.Watch
	user string
}

// handling is what the requests show of one object.
type handling struct {
	writers []string
	emptied bool
	// conflicts counts the creator's attempts to create the object again, since the last restart.
	conflicts int
	// direct lists the users that read the object by name, or write to it after a conflict.
	direct []string
}

// isOwnFault is true of a server error that daytwo caused, by killing the controller and its webhooks.
func (r *requestReader) isOwnFault(request evidence.Request) bool {
	return request.Code >= http.StatusInternalServerError && slices.ContainsFunc(r.restarts, func(down restart) bool {
		return !request.Time.Before(down.began) && (down.ended.IsZero() || request.Received.Before(down.ended))
	})
}

func (r *requestReader) isRestarting() bool {
	return len(r.restarts) > 0 && r.restarts[len(r.restarts)-1].ended.IsZero()
}

// ResetSeenRequests makes every request count as new once more.
func (o *Observer) ResetSeenRequests() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.requests.seen)
}

// Killing says that daytwo is about to kill the controller.
func (o *Observer) Killing() {
	o.isStopped = true
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.requests.isRestarting() {
		o.requests.restarts = append(o.requests.restarts, restart{began: time.Now()})
	}
}

// Starting forgets what only the controller's last process knew or said.
func (o *Observer) Starting() {
	o.isStopped = false
	o.mu.Lock()
	defer o.mu.Unlock()
	o.requests.views = nil
	clear(o.requests.seen)
	if o.env.Process != nil {
		_, next := o.env.Process.LogSince(o.log.next)
		o.log = logReader{next: next, health: o.log.health}
	}
	for _, in := range o.instances {
		// A field that changes once with every start does not flap.
		clear(in.activity.byLeaf)
		clear(in.repeats)
		for _, h := range in.handling {
			h.conflicts = 0
		}
	}
}

// Started says that the new process watches the sample, and that its webhooks answer.
func (o *Observer) Started() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.requests.isRestarting() {
		o.requests.restarts[len(o.requests.restarts)-1].ended = time.Now()
	}
}

// ReadRequests reads the controller's new requests, and watches the resources that the controller has created.
func (o *Observer) ReadRequests(ctx context.Context) error {
	if err := o.watches.err(); err != nil || o.env.Requests == nil {
		return err
	}
	for _, request := range o.env.Requests.Since(o.requests.next) {
		o.requests.next++
		if request.Housekeeping() {
			continue
		}
		isCreation := request.Created() && request.Resource.Resource != "bindings" // a Binding is never stored
		o.noteRequest(request, o.watches.kindOf(request.Resource), isCreation)
		if isCreation {
			if err := o.watches.add(ctx, request.Resource); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Observer) noteRequest(request evidence.Request, kind string, isCreation bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, key := &o.requests, KeyOf(request)
	ref := evidence.Ref{
		APIVersion: request.Resource.GroupVersion().String(), Kind: kind, Namespace: o.shown(key.Namespace), Name: o.shown(key.Name),
	}
	o.events++
	id := o.index.instanceOf(request)
	if o.isEndless(o.instances[id], ref) { // each such request is new, so no wait would ever end
		return
	}
	if q := (requestKey{key, request.Verb, request.Subresource}); !r.seen[q] {
		r.seen[q] = true
		r.newCount++
	}
	if (request.Verb == "watch" || request.Verb == "list") && request.Code < http.StatusBadRequest {
		r.addView(request, ref.GroupKind())
	}
	if isCreation {
		o.index.creators[key] = request.User
		r.created = append(r.created, request)
	}
	isRejected := request.Rejected() && !r.isOwnFault(request)
	// A creation also gets 404 for a missing namespace, or for the missing role of a binding.
	if isRejected && request.Code == http.StatusNotFound && !strings.HasSuffix(request.Message, `" not found`) {
		o.log.health.addMissingKind(request.Resource.Resource + " in " + ref.APIVersion)
	}
	if id == "" && isRejected {
		r.addUnattributed(Unattributed{evidence.Rejection{Request: request, Object: ref}, !o.normal.isLearned})
	}
	if in := o.instances[id]; in != nil && !in.frozen {
		in.noteRequest(request, ref, o.index.creators[key], isRejected)
	}
}

func (r *requestReader) addView(request evidence.Request, groupKind string) {
	v := view{user: request.User, Watch: evidence.Watch{
		Kind: groupKind, Namespace: request.Namespace, Labels: request.LabelSelector, Fields: request.FieldSelector,
		Polled: request.Verb == "list",
	}}
	if !slices.Contains(r.views, v) {
		r.views = append(r.views, v)
	}
}

func (r *requestReader) addUnattributed(u Unattributed) {
	if !slices.ContainsFunc(r.unattributed, func(old Unattributed) bool { return old.Outcome() == u.Outcome() }) {
		r.unattributed = append(r.unattributed, u)
	}
}

func (in *instance) noteRequest(request evidence.Request, ref evidence.Ref, creator string, isRejected bool) {
	in.period.add(request.Time)
	if request.Created() {
		in.created = append(in.created, request.Time)
	}
	if isRejected {
		in.rejections = slices.DeleteFunc(slices.Clone(in.rejections), func(old evidence.Rejection) bool {
			return old.Object == ref && old.Verb == request.Verb && old.Subresource == request.Subresource && old.Code == request.Code
		})
		in.rejections = append(in.rejections, evidence.Rejection{Request: request, Object: ref})
	}
	if request.DryRun {
		return
	}
	if request.Writes() && in.isNew(repeat{KeyOf(request), request.User, request.Verb + request.Subresource, request.Code}) {
		in.writes = append(in.writes, evidence.Write{
			Time: request.Time, User: request.User, Verb: request.Verb, Code: request.Code, Object: ref, Subresource: request.Subresource,
		})
	}
	if request.Name == "" {
		return
	}
	if request.Stored() {
		if in.writers[ref] == nil {
			in.writers[ref] = map[string]int{}
		}
		if request.Subresource != "status" {
			in.writers[ref][request.User]++
		}
	}
	if request.Subresource != "status" {
		in.handlingOf(KeyOf(request)).note(request, creator)
	}
}

func (h *handling) note(request evidence.Request, creator string) {
	if request.Stored() && !slices.Contains(h.writers, request.User) {
		h.writers = append(h.writers, request.User)
	}
	switch {
	case request.Verb == "create" && request.Code == http.StatusConflict && creator == request.User:
		h.conflicts++
	case slices.Contains(h.direct, request.User):
	case request.Verb == "get" && !request.Rejected(), request.Stored() && request.Verb != "create" && h.conflicts > 0:
		h.direct = append(h.direct, request.User)
	}
}

func (in *instance) handlingOf(key Key) *handling {
	if in.handling[key] == nil {
		in.handling[key] = &handling{}
	}
	return in.handling[key]
}

// Unattributed lists the rejected requests that are about no single instance, each once.
func (o *Observer) Unattributed() []Unattributed {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.requests.unattributed)
}

// CreatedSince lists what the controller has created since a moment, and those objects among them that belong to no instance.
func (o *Observer) CreatedSince(moment time.Time) (all []Location, shared []evidence.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, request := range o.requests.created {
		if key := KeyOf(request); request.Time.After(moment) && key.Name != "" {
			all = append(all, Location{request.Resource, key.Namespace, key.Name})
			if ref, isShared := o.index.unattributed[key]; isShared {
				shared = append(shared, ref)
			}
		}
	}
	slices.SortFunc(shared, evidence.Ref.Compare)
	return all, slices.Compact(shared)
}
