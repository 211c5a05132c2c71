package sandbox

import (
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	auditapi "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// auditStream is both the API server's audit policy and its backend. It audits
// the users that someone follows, and no request or response bodies.
type auditStream struct {
	logs sync.Map // user name to *evidence.RequestLog
}

func (a *auditStream) follow(user string) *evidence.RequestLog {
	log, _ := a.logs.LoadOrStore(user, &evidence.RequestLog{})
	return log.(*evidence.RequestLog)
}

func (a *auditStream) EvaluatePolicyRule(request authorizer.Attributes) audit.RequestAuditConfig {
	if user := request.GetUser(); user != nil {
		if _, followed := a.logs.Load(user.GetName()); followed {
			return audit.RequestAuditConfig{Level: auditapi.LevelMetadata, OmitStages: []auditapi.Stage{auditapi.StageRequestReceived}}
		}
	}
	return audit.RequestAuditConfig{Level: auditapi.LevelNone}
}

func (a *auditStream) ProcessEvents(events ...*auditapi.Event) bool {
	for _, event := range events {
		// A watch counts when it begins, and anything else when it is answered.
		if (event.Verb == "watch") == (event.Stage == auditapi.StageResponseStarted) {
			a.follow(event.User.Username).Append(requestOf(event))
		}
	}
	return true
}

func requestOf(event *auditapi.Event) evidence.Request {
	request := evidence.Request{Time: event.StageTimestamp.Time, Verb: event.Verb}
	if ref := event.ObjectRef; ref != nil {
		request.Resource = schema.GroupVersionResource{Group: ref.APIGroup, Version: ref.APIVersion, Resource: ref.Resource}
		request.Subresource, request.Namespace, request.Name = ref.Subresource, ref.Namespace, ref.Name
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

func (*auditStream) Run(<-chan struct{}) error { return nil }
func (*auditStream) Shutdown()                 {}
func (*auditStream) String() string            { return "daytwo" }
