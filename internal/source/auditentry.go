package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// auditEntry is an event, or one of the wrappers in which events are exported.
type auditEntry struct {
	auditv1.Event
	// These are the lists of an EventList, of CloudWatch and of Azure Event Hubs.
	Items, Events, Records []json.RawMessage
	// CloudWatch and Azure Monitor have the event as a string.
	Message    string
	Properties struct{ Log string }
	// Google Cloud Logging has its own form.
	ProtoPayload *gkePayload
	Labels       map[string]string
	InsertID     string
	// Timestamp is in milliseconds for CloudWatch, and a string for Google. Time is Azure's.
	Timestamp, Time json.RawMessage
}

// wrapperTime is zero if the entry has no such time.
func (e *auditEntry) wrapperTime() (at time.Time) {
	var milliseconds int64
	if json.Unmarshal(e.Timestamp, &milliseconds) == nil {
		return time.UnixMilli(milliseconds)
	}
	_ = json.Unmarshal(e.Time, &at)
	return at
}

// add takes the time of the wrapper that the text came in, or the zero time.
func (l *auditLog) add(text []byte, wrapped time.Time) {
	var e auditEntry
	if json.Unmarshal(text, &e) != nil {
		l.skip()
		l.addStart(text, cmp.Or(wrapped, l.requests.last))
		return
	}
	switch lists := slices.Concat(e.Items, e.Events, e.Records); {
	case e.Verb != "" && e.Stage != "":
		l.addEvent(&e.Event)
	case e.ProtoPayload != nil:
		l.addFromGKE(&e)
	case e.Message != "" || e.Properties.Log != "":
		l.add([]byte(cmp.Or(e.Properties.Log, e.Message)), e.wrapperTime())
	case e.Items == nil && e.Events == nil && e.Records == nil:
		l.skip()
	default:
		for _, item := range lists {
			l.add(item, wrapped)
		}
	}
}

func (l *auditLog) addEvent(event *auditv1.Event) {
	l.events++
	// A watch may start before the log starts, or end after the log ends, so either of its stages counts.
	if event.Stage == auditv1.StageResponseComplete || event.Stage == auditv1.StageResponseStarted && event.Verb == "watch" {
		l.requests.add(evidence.RequestOf(event), string(event.AuditID))
	}
}

// addStart keeps what comes before the objects in an event that was cut for its size. Without that request, a write that
// succeeded could seem to be missing. The event's time comes after the objects, so a nearby time stands in.
func (l *auditLog) addStart(text []byte, nearby time.Time) {
	start, _, hasRequest := bytes.Cut(text, []byte(`,"requestObject":`))
	start, _, hasResponse := bytes.Cut(start, []byte(`,"responseObject":`))
	var event auditv1.Event
	if (hasRequest || hasResponse) && json.Unmarshal(slices.Concat(start, []byte("}")), &event) == nil && event.Verb != "" {
		event.StageTimestamp.Time = nearby
		l.addEvent(&event)
	}
}

type gkePayload struct {
	AuthenticationInfo       struct{ PrincipalEmail string }
	MethodName, ResourceName string
	Status                   struct{ Code int }
	Response                 map[string]json.RawMessage
}

// httpCodes translates the gRPC codes that the rules tell apart.
var httpCodes = map[int]int{
	0: http.StatusOK, 5: http.StatusNotFound, 6: http.StatusConflict, 7: http.StatusForbidden, 10: http.StatusConflict,
}

func (l *auditLog) addFromGKE(e *auditEntry) {
	p := e.ProtoPayload
	var at time.Time
	path := strings.Split(p.ResourceName, "/") // GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]
	if json.Unmarshal(e.Timestamp, &at) != nil || p.MethodName == "" {
		l.skip()
		return
	}
	l.events, l.isFromGKE = l.events+1, true
	r := evidence.Request{
		Received: at, Time: at, User: p.AuthenticationInfo.PrincipalEmail, Verb: p.MethodName[strings.LastIndexByte(p.MethodName, '.')+1:],
		Code: cmp.Or(httpCodes[p.Status.Code], http.StatusBadRequest), DryRun: e.Labels["command.gke.io/dryRun"] != "",
	}
	if len(path) < 3 || r.Verb == "watch" { // without its selector, a watch would seem to show every object
		return
	}
	version, rest := schema.GroupVersion{Group: path[0], Version: path[1]}, path[2:]
	if version.Group == "core" {
		version.Group = ""
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		r.Namespace, rest = rest[1], rest[2:]
	}
	rest = append(rest, "", "")
	r.Resource, r.Name, r.Subresource = version.WithResource(rest[0]), rest[1], rest[2]
	r.DeniedByRBAC = r.Code == http.StatusForbidden && e.Labels["authorization.k8s.io/decision"] == "forbid"
	if p.Response != nil && r.Stored() {
		delete(p.Response, "@type")
		r.Result, _ = json.Marshal(p.Response) // the values came from JSON
	}
	l.requests.add(r, e.InsertID)
}
