package evidence

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// Request is one API request of the controller, as the audit stream shows it.
type Request struct {
	// Received is when the request arrived, and Time when it was answered.
	Received, Time time.Time
	User           string
	Verb           string
	Resource       schema.GroupVersionResource
	Subresource    string
	Namespace      string
	Name           string
	// LabelSelector and FieldSelector are set for a list or a watch.
	LabelSelector, FieldSelector string

	Code int
	// Message is the server's reason for a failure. It may quote secrets.
	Message string
	// Causes are the fields that failed validation, and why.
	Causes []metav1.StatusCause
	// DryRun says that nothing was stored.
	DryRun bool
	// DeniedByRBAC tells an authorizer's 403 from an admission plugin's.
	DeniedByRBAC bool
	// Result is the object that the server answered with, if the log has it. It may be a Secret.
	Result []byte
}

// RequestOf reads an event of an audit stream.
func RequestOf(event *auditv1.Event) Request {
	request := Request{
		Received: event.RequestReceivedTimestamp.Time, Time: event.StageTimestamp.Time, User: event.User.Username, Verb: event.Verb,
	}
	if event.ImpersonatedUser != nil {
		request.User = event.ImpersonatedUser.Username
	}
	if ref := event.ObjectRef; ref != nil {
		request.Resource = schema.GroupVersionResource{Group: ref.APIGroup, Version: ref.APIVersion, Resource: ref.Resource}
		request.Subresource, request.Namespace, request.Name = ref.Subresource, ref.Namespace, ref.Name
	}
	if uri, err := url.ParseRequestURI(event.RequestURI); err == nil && request.Writes() {
		request.DryRun = uri.Query().Has("dryRun")
	} else if err == nil {
		request.LabelSelector, request.FieldSelector = uri.Query().Get("labelSelector"), uri.Query().Get("fieldSelector")
	}
	if event.ResponseObject != nil && request.Writes() && !request.DryRun {
		request.Result = event.ResponseObject.Raw
	}
	if status := event.ResponseStatus; status != nil {
		request.Code, request.Message = int(status.Code), status.Message
		request.DeniedByRBAC = status.Code == http.StatusForbidden && event.Annotations["authorization.k8s.io/decision"] == "forbid"
		if status.Details != nil {
			request.Causes = status.Details.Causes
		}
	}
	return request
}

// RBACResource names the resource as a role does, such as "pods/exec".
func (r Request) RBACResource() string {
	return strings.TrimSuffix(r.Resource.Resource+"/"+r.Subresource, "/")
}

// Writes reports whether the request tries to change something.
func (r Request) Writes() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch"
}

// Created reports whether the request created an object. A server-side apply can create an object too.
func (r Request) Created() bool {
	return r.Code == http.StatusCreated && r.Subresource == "" && r.Stored()
}

// Stored reports whether the request is a write that succeeded and was not a dry run.
func (r Request) Stored() bool { return r.Writes() && r.Code < http.StatusMultipleChoices && !r.DryRun }

// Outcome says what the controller asked for, and how the API server answered.
func (r Request) Outcome() string {
	return fmt.Sprintf("the controller's request to %s %s (%s) got %d", r.Verb, r.RBACResource(), r.Resource.GroupVersion(), r.Code)
}

// Housekeeping reports whether the request is of a kind that no child depends on.
func (r Request) Housekeeping() bool {
	return r.Resource.Resource == "" || r.Resource.Resource == "events" || r.Resource.Resource == "leases" ||
		r.Resource.Group == "authentication.k8s.io" || r.Resource.Group == "authorization.k8s.io"
}

// Rejected reports whether the request failed in a way that a retry does not fix. Conflicts, and reads of objects that
// do not exist yet, are normal for a controller.
func (r Request) Rejected() bool {
	switch r.Code {
	case http.StatusConflict, http.StatusGone, http.StatusTooManyRequests, http.StatusGatewayTimeout:
		return false
	case http.StatusInternalServerError:
		wasSenderKilled := strings.Contains(r.Message, "context canceled") || strings.Contains(r.Message, "abort")
		return !wasSenderKilled && !strings.Contains(r.Message, InjectedFailure)
	case http.StatusNotFound:
		return r.Verb == "create" && r.Subresource == "" || r.Verb == "list" || r.Verb == "watch"
	default:
		return r.Code >= http.StatusBadRequest
	}
}

// RequestLog collects requests as they happen. The zero value is ready for use
// from several goroutines.
type RequestLog struct {
	mu       sync.Mutex
	requests []Request
	trap     *trap
}

type trap struct {
	catches          func(Request) bool
	sprung, released chan struct{}
}

// Trap blocks the first request for which catches is true, and so delays its response, until release is called.
func (l *RequestLog) Trap(catches func(Request) bool) (sprung <-chan struct{}, release func()) {
	t := &trap{catches, make(chan struct{}), make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trap = t
	return t.sprung, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.trap == t {
			l.trap = nil
		}
		close(t.released)
	})
}

// Append records a request.
func (l *RequestLog) Append(r Request) {
	l.mu.Lock()
	l.requests = append(l.requests, r)
	t := l.trap
	if t == nil || !t.catches(r) {
		l.mu.Unlock()
		return
	}
	l.trap = nil
	l.mu.Unlock()
	close(t.sprung)
	<-t.released
}

// Since returns all but the first n requests. The caller must not change them.
func (l *RequestLog) Since(n int) []Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests[n:len(l.requests):len(l.requests)]
}

// Len is the number of requests so far.
func (l *RequestLog) Len() int { return len(l.Since(0)) }
