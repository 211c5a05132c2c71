package evidence

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Audit is what a cluster's audit log shows of its controllers. It grows with the number
// of things that go wrong or are written at one time, and not with the length of the log.
type Audit struct {
	// At is the log.
	At Location
	// Events counts all, and Watches and Writes those of service accounts.
	Events, Watches, Writes int
	// Conflicts are objects that a controller tried to create again, and did nothing else about.
	Conflicts []*Logged
	// Followed are objects that a controller read by name just before it watched their kind by labels.
	Followed []*Logged
	// Denied are writes that RBAC refused, and that never succeeded afterwards.
	Denied []*Logged
	// Results counts the updates that the log has the result of, and Loops are those that kept coming.
	Results int
	Loops   []Loop

	rewrites  rewrites
	watches   map[audience][]Watch
	lastRead  map[audience]Request
	conflicts map[subject]*Logged
	followed  map[subject]*Logged
	denied    map[subject]*Logged
}

type audience struct {
	user, namespace string
	resource        schema.GroupResource
}

type subject struct {
	audience
	name, verb string
}

// Logged is an object that a controller's requests were about.
type Logged struct {
	Request
	Count   int
	Watches []Watch
	// Repaired says that the controller got at the object in another way.
	Repaired bool

	// Ref has the resource for a kind until the object is Found in a dump or a cluster.
	Ref    Ref
	Found  bool
	Labels labels.Set
	At     Location
	// ShowsOthers says that some other object meets the first of Watches.
	ShowsOthers bool
}

// Field gives those of the object's fields that the log tells.
func (l *Logged) Field(path string) (string, bool) {
	value, known := map[string]string{"metadata.name": l.Name, "metadata.namespace": l.Namespace}[path]
	return value, known
}

// NewAudit returns an empty one.
func NewAudit() *Audit {
	return &Audit{
		watches: map[audience][]Watch{}, lastRead: map[audience]Request{},
		conflicts: map[subject]*Logged{}, followed: map[subject]*Logged{}, denied: map[subject]*Logged{},
	}
}

const accountPrefix = "system:serviceaccount:"

// Add takes in one request. People's requests count only as a controller's input.
func (a *Audit) Add(r Request) {
	if (r.Verb == "update" || r.Verb == "patch") && r.Code == http.StatusOK && r.Subresource == "" && !r.Housekeeping() && a.rewrites.add(r) {
		a.Results++
	}
	if a.Events++; !strings.HasPrefix(r.User, accountPrefix) || r.Housekeeping() {
		return
	}
	r.Message, r.Causes, r.Result = "", nil, nil
	to := audience{r.User, r.Namespace, r.Resource.GroupResource()}
	object, action := subject{audience: to, name: r.Name}, subject{audience: to, verb: r.Verb + " " + r.Subresource}
	succeeded := r.Code < http.StatusBadRequest
	if r.Writes() {
		a.Writes++
	}
	switch {
	case r.Verb == "watch" && succeeded:
		a.addWatch(to, r)
	case r.Verb == "create" && r.Code == http.StatusConflict && r.Subresource == "" && r.Name != "":
		tally(a.conflicts, &a.Conflicts, object, r).Count++
	case r.DeniedByRBAC && r.Writes():
		denied := tally(a.denied, &a.Denied, action, r)
		denied.Count, denied.Repaired = denied.Count+1, false
	case succeeded && r.Verb != "list":
		for _, logged := range []*Logged{a.conflicts[object], a.denied[action]} {
			if logged != nil {
				logged.Repaired = true
			}
		}
		if r.Verb == "get" {
			a.lastRead[to] = r
		}
	}
}

func (a *Audit) addWatch(to audience, r Request) {
	a.Watches++
	watch := Watch{Kind: to.resource.String(), Namespace: r.Namespace, Labels: r.LabelSelector, Fields: r.FieldSelector}
	if !slices.Contains(a.watches[to], watch) {
		a.watches[to] = append(a.watches[to], watch)
	}
	const justBefore = 5 * time.Second
	if read, was := a.lastRead[to]; was && watch.Labels != "" && r.Time.Sub(read.Time) < justBefore {
		tally(a.followed, &a.Followed, subject{audience: to, name: read.Name}, read).Watches = []Watch{watch}
	}
}

func tally(index map[subject]*Logged, list *[]*Logged, key subject, r Request) *Logged {
	if index[key] == nil {
		ref := Ref{APIVersion: r.Resource.GroupVersion().String(), Kind: r.Resource.Resource, Namespace: r.Namespace, Name: r.Name}
		index[key] = &Logged{Request: r, Ref: ref}
		*list = append(*list, index[key])
	}
	return index[key]
}

// Close is called after the last request.
func (a *Audit) Close() {
	a.Loops, a.rewrites = a.rewrites.loops, rewrites{}
	isRepaired := func(l *Logged) bool { return l.Repaired }
	a.Conflicts, a.Denied = slices.DeleteFunc(a.Conflicts, isRepaired), slices.DeleteFunc(a.Denied, isRepaired)
	for _, c := range a.Conflicts {
		resource := c.Resource.GroupResource()
		c.Watches = slices.Concat(a.watches[audience{c.User, "", resource}], a.watches[audience{c.User, c.Namespace, resource}])
	}
}
