package sandbox

import (
	"sync"
	"sync/atomic"

	auditapi "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// auditStream is both the API server's audit policy and its backend. It audits only the users that were passed to
// Sandbox.Audit, and records no request or response bodies.
type auditStream struct {
	logs sync.Map // user name to *evidence.RequestLog
	// copy, if set, receives every event of the audited users.
	copy atomic.Pointer[func(*auditv1.Event)]
}

func (a *auditStream) isAudited(user string) bool {
	_, audited := a.logs.Load(user)
	return audited
}

func (a *auditStream) EvaluatePolicyRule(request authorizer.Attributes) audit.RequestAuditConfig {
	if user := request.GetUser(); user != nil && a.isAudited(user.GetName()) {
		return audit.RequestAuditConfig{Level: auditapi.LevelMetadata, OmitStages: []auditapi.Stage{auditapi.StageRequestReceived}}
	}
	return audit.RequestAuditConfig{Level: auditapi.LevelNone}
}

func (a *auditStream) ProcessEvents(events ...*auditapi.Event) bool {
	for _, event := range events {
		// A watch is recorded when it begins, and any other request when it is answered.
		var versioned auditv1.Event
		log, audited := a.logs.Load(event.User.Username)
		isRecordedStage := (event.Verb == "watch") == (event.Stage == auditapi.StageResponseStarted)
		if audited && isRecordedStage && auditv1.Convert_audit_Event_To_v1_Event(event, &versioned, nil) == nil {
			if write := a.copy.Load(); write != nil {
				versioned.SetGroupVersionKind(auditv1.SchemeGroupVersion.WithKind("Event"))
				(*write)(&versioned)
			}
			log.(*evidence.RequestLog).Append(evidence.RequestOf(&versioned))
		}
	}
	return true
}

func (*auditStream) Run(<-chan struct{}) error { return nil }
func (*auditStream) Shutdown()                 {}
func (*auditStream) String() string            { return "daytwo" }
