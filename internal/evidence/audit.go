package evidence

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Audit is what a cluster's audit log shows of its controllers. Its size depends on the number of failures and of
// objects being written at one time, not on the length of the log.
type Audit struct {
	// At is the log file.
	At Location
	// Events counts all requests. Watches and Writes count only the requests of service accounts.
	Events, Watches, Writes int
	// Conflicts are objects that a controller tried to create again, and did nothing else about.
	Conflicts []*Logged
	// Followed are objects that a controller read by name just before it watched their kind by labels.
	Followed []*Logged
	// Denied are writes that RBAC denied, and that never succeeded afterwards.
	Denied []*Logged
	// Results counts the updates whose resulting object is in the log. Loops are the fields that kept being rewritten.
	Results int
	Loops   []Loop

	rewrites  rewrites
	watches   map[accessKey][]Watch
	lastRead  map[accessKey]Request
	conflicts map[requestKey]*Logged
	followed  map[requestKey]*Logged
	denied    map[requestKey]*Logged
}

type accessKey struct {
	user, namespace string
	resource        schema.GroupResource
}

type requestKey struct {
	accessKey
	name, verb string
}

// Logged is an object that a controller's requests were about.
type Logged struct {
	Request
	Count   int
	Watches []Watch
	// Repaired says that a later request of the controller succeeded, so the failure did no lasting harm.
	Repaired bool

	// Ref.Kind holds the resource's name until the object is Found in a dump or a cluster.
	Ref    Ref
	Found  bool
	Labels labels.Set
	At     Location
	// ShowsOthers says that some other object matches the first of Watches.
	ShowsOthers bool
}

// Field returns a field of the object. The log has only the name and the namespace.
func (l *Logged) Field(path string) (string, bool) {
	value, known := map[string]string{"metadata.name": l.Name, "metadata.namespace": l.Namespace}[path]
	return value, known
}

// NewAudit returns an empty Audit.
func NewAudit() *Audit {
	return &Audit{
		watches: map[accessKey][]Watch{}, lastRead: map[accessKey]Request{},
		conflicts: map[requestKey]*Logged{}, followed: map[requestKey]*Logged{}, denied: map[requestKey]*Logged{},
	}
}

const accountPrefix = "system:serviceaccount:"

// Add records one request. A person's request counts only as a change that a controller may react to.
func (a *Audit) Add(r Request) {
	// The scale of a custom resource may stand for another field than spec.replicas.
	isScale := r.Subresource == "scale" && !strings.Contains(r.Resource.Group, ".")
	isUpdate := (r.Verb == "update" || r.Verb == "patch") && r.Code == http.StatusOK && (r.Subresource == "" || isScale)
	if isUpdate && !r.Housekeeping() && a.rewrites.add(r) {
		a.Results++
	}
	if a.Events++; !strings.HasPrefix(r.User, accountPrefix) || r.Housekeeping() {
		return
	}
	r.Message, r.Causes, r.Result = "", nil, nil
	access := accessKey{r.User, r.Namespace, r.Resource.GroupResource()}
	object, action := requestKey{accessKey: access, name: r.Name}, requestKey{accessKey: access, verb: r.Verb + " " + r.Subresource}
	succeeded := r.Code < http.StatusBadRequest
	if r.Writes() {
		a.Writes++
	}
	switch {
	case r.Verb == "watch" && succeeded:
		a.addWatch(access, r)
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
			a.lastRead[access] = r
		}
	}
}

func (a *Audit) addWatch(access accessKey, r Request) {
	a.Watches++
	watch := Watch{Kind: access.resource.String(), Namespace: r.Namespace, Labels: r.LabelSelector, Fields: r.FieldSelector}
	if !slices.Contains(a.watches[access], watch) {
		a.watches[access] = append(a.watches[access], watch)
	}
	const justBefore = 5 * time.Second
	if read, was := a.lastRead[access]; was && watch.Labels != "" && r.Time.Sub(read.Time) < justBefore {
		tally(a.followed, &a.Followed, requestKey{accessKey: access, name: read.Name}, read).Watches = []Watch{watch}
	}
}

func tally(index map[requestKey]*Logged, list *[]*Logged, key requestKey, r Request) *Logged {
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
		c.Watches = slices.Concat(a.watches[accessKey{c.User, "", resource}], a.watches[accessKey{c.User, c.Namespace, resource}])
	}
}
