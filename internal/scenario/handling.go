package scenario

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// view is a watch and whose it is.
type view struct {
	evidence.Watch
	user string
}

// dealings is what the requests show of one object.
type dealings struct {
	writers []string
	emptied bool
	// conflicts are the maker's, and forgotten at a restart.
	conflicts int
	// direct lists those who read it by name, or write to it after a conflict.
	direct []string
}

// noteHandling takes in one request of a controller.
func (w *watcher) noteHandling(request evidence.Request, key objectKey, isMade bool) {
	succeeded := request.Code < http.StatusBadRequest
	if (request.Verb == "watch" || request.Verb == "list") && succeeded {
		kind := evidence.Ref{APIVersion: request.Resource.GroupVersion().String(), Kind: w.cluster.kindOf(request.Resource)}.GroupKind()
		v := view{evidence.Watch{Kind: kind, Namespace: request.Namespace, Labels: request.LabelSelector, Fields: request.FieldSelector, Polled: request.Verb == "list"}, request.User}
		if !slices.Contains(w.views, v) {
			w.views = append(w.views, v)
		}
	}

	id, kind := w.idOf(request), ""
	if request.Writes() {
		kind = w.cluster.kindOf(request.Resource)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if isMade {
		w.made[key] = request.User
	}
	s := w.spaces[id]
	if s == nil || s.frozen || request.Name == "" || request.Subresource == "status" {
		return
	}
	if request.Writes() {
		w.noteWrite(s, key, kind, request)
	}
	d := s.dealingsWith(key)
	if succeeded && request.Writes() && !slices.Contains(d.writers, request.User) {
		d.writers = append(d.writers, request.User)
	}
	switch {
	case request.Verb == "create" && request.Code == http.StatusConflict && w.made[key] == request.User:
		d.conflicts++
	case slices.Contains(d.direct, request.User):
	case request.Verb == "get" && !request.Refused(), succeeded && request.Writes() && request.Verb != "create" && d.conflicts > 0:
		d.direct = append(d.direct, request.User)
	}
}

func (s *space) dealingsWith(key objectKey) *dealings {
	if s.dealings[key] == nil {
		s.dealings[key] = &dealings{}
	}
	return s.dealings[key]
}

// newProcess forgets what only the controllers' last processes knew.
func (w *watcher) newProcess() {
	w.views = nil
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.spaces {
		// What changes once with every start is not restless.
		clear(s.churn)
		clear(s.repeats)
		for _, d := range s.dealings {
			d.conflicts = 0
		}
	}
}

// describe adds to a state of an instance what the requests show of it.
func (w *watcher) describe(id string, state *evidence.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.spaces[id]
	if s == nil {
		return
	}
	state.Timeline.Writes, state.Timeline.Revisions = s.writes, s.revisions
	var views []view
	for _, v := range w.views {
		if of := w.cluster.scratch.FindString(v.Namespace + v.Labels + v.Fields); of == "" || of == id {
			isHome := v.Namespace == "" || v.Namespace == s.namespace
			v.Labels, v.Fields = w.cluster.unscratch(v.Labels, s.shownAs), w.cluster.unscratch(v.Fields, s.shownAs)
			v.Namespace = w.cluster.unscratch(v.Namespace, s.shownAs)
			if views = append(views, v); isHome && !v.Polled {
				state.Watches = append(state.Watches, v.Watch)
			}
		}
	}
	state.Handling = map[evidence.Ref]evidence.Handling{}
	keys := s.keysByUID()
	for _, o := range state.All() {
		key := keys[o.GetUID()]
		d := s.dealings[key]
		if d == nil {
			continue
		}
		h := evidence.Handling{Creator: w.made[key], Writers: slices.Sorted(slices.Values(d.writers)), Emptied: d.emptied, Conflicts: d.conflicts, Direct: slices.Contains(d.direct, w.made[key])}
		for _, v := range views {
			if v.user == h.Creator && v.Kind == o.Ref.GroupKind() && (v.Namespace == "" || v.Namespace == o.Ref.Namespace) {
				h.Watches = append(h.Watches, v.Watch)
			}
		}
		state.Handling[o.Ref] = h
	}
}

func (s *space) keysByUID() map[types.UID]objectKey {
	keys := make(map[types.UID]objectKey, len(s.objects))
	for key, o := range s.objects {
		keys[o.GetUID()] = key
	}
	return keys
}

// keyOf finds the real name of an object of a snapshot.
func (w *watcher) keyOf(id string, o *evidence.Object) (objectKey, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key, found := w.spaces[id].keysByUID()[o.GetUID()]
	return key, found
}

// cacheKeys lists the labels by which the controller's watches find the plain install's children.
func (r *runner) cacheKeys(s *evidence.State, child *evidence.Object) []string {
	var keys []string
	for _, watch := range s.Handling[child.Ref].Watches {
		if watch.Polled || !watch.SeesObject(child) {
			continue
		}
		terms := watch.Unmet(nil)
		if len(terms) == 0 {
			return nil // this one shows it, whatever its labels
		}
		for _, term := range terms {
			keys = append(keys, term.Key())
		}
	}
	return keys
}

// recordOverwrites looks for children that a label of their owner has hidden from their maker.
func (r *runner) recordOverwrites(instances []*instance) {
	for _, in := range instances {
		state := r.snapshot(in)
		for _, spot := range state.BlindSpots() {
			plain := r.experiment.Baseline.Child(spot.Child.Ref)
			for _, term := range spot.Watch.Unmet(spot.Child.GetLabels()) {
				mark, known := r.marks[spot.Child.GetLabels()[term.Key()]]
				if known && mark.Key == term.Key() && plain != nil && spot.Watch.SeesObject(plain) {
					r.experiment.Overwrites = append(r.experiment.Overwrites, evidence.Overwrite{BlindSpot: spot, Mark: mark.Mark, State: r.withSourceOf(spot.Child.GetLabels()[term.Key()], in, state)})
				}
			}
		}
	}
}
