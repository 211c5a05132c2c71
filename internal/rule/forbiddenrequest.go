package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var forbiddenRequest = Rule{
	ID:       "forbidden-request",
	Severity: finding.Error,
	Meaning:  "The controller's own RBAC denies a request that an update needs.",
	Remedy:   "Add the verb to the controller's role.",

	unseenOnCluster: needsAuditStream,

	whyNotChecked: func(e *facts) string {
		if !e.Setup.RealRBAC {
			return "RBAC was not checked: the controller ran as an administrator, because of --ignore-rbac or for lack of a workload"
		}
		return needsUpdate(e)
	},
	check:   checkForbiddenRequest,
	inspect: inspectForbiddenRequest,
}

func inspectForbiddenRequest(s *selector.Survey) inspection {
	if s.Audit == nil {
		return inspection{whyNotChecked: needsAuditLog}
	}
	in := inspection{judged: s.Audit.Writes, whyNotChecked: "the audit log has no write by a service account"}
	for _, denied := range s.Audit.Denied {
		if denied.Count >= leastRepeats {
			in.report(finding.Finding{
				Object: denied.Ref, Cause: evidence.Digest("rbac", denied.User, denied.RBACResource()), Remedy: grant(denied.Request),
				Message: fmt.Sprintf("%s may not %s %s", account(denied.User), denied.Verb, denied.Ref.Qualified()),
				Reason: fmt.Sprintf("RBAC denied the request of %s %d times, and the request never succeeded afterwards.",
					denied.User, denied.Count),
				Impact: "Any change that needs this write is never applied.",
			})
		}
	}
	return in
}

func grant(r evidence.Request) string {
	return fmt.Sprintf("Add this to the controller's role: {apiGroups: [%q], resources: [%q], verbs: [%q]}.",
		r.Resource.Group, r.RBACResource(), r.Verb)
}

// deniedRequests lists the 403s that can explain why an update was not applied: a write to
// an object that stayed out of date, or a request that is not denied on a fresh install.
func deniedRequests(e *facts, t *evidence.Trial) []evidence.Rejection {
	differences := t.Persistent()
	return slices.DeleteFunc(slices.Clone(t.After.Rejections), func(r evidence.Rejection) bool {
		// If RBAC never lets the controller create a child, the fresh install does not have the child either, so nothing differs.
		notCreated := (r.Verb == "create" || r.Verb == "patch") &&
			t.After.Child(r.Object) == nil && t.Op != evidence.Remove && len(t.Destinations()) == 0
		if !r.DeniedByRBAC || len(differences) == 0 && !notCreated {
			return true
		}
		usual := slices.ContainsFunc(e.last().Rejections, func(b evidence.Rejection) bool {
			return b.Verb == r.Verb && b.Resource == r.Resource && b.Subresource == r.Subresource
		})
		needed := r.Writes() && r.Subresource == "" &&
			slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == r.Object })
		return usual && !needed
	})
}

func checkForbiddenRequest(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		for _, denied := range deniedRequests(e, t) {
			fresh, updated := "RBAC allows the controller's request.", "nothing is created"
			if differences := t.Persistent(); len(differences) > 0 {
				i := slices.IndexFunc(differences, func(d evidence.Difference) bool { return d.Child == denied.Object })
				fresh, updated = sides(e, t, differences[max(0, i)])
			}
			findings = append(findings, finding.Finding{
				Object: denied.Object, Cause: rejectionCause(e, t), Sources: evidence.SourcesOf(t.Marks), Snapshots: t.Snapshots(),
				Message: fmt.Sprintf("the controller may not %s %s, which an update of %s needs",
					denied.Verb, denied.Object, strings.Join(evidence.SourcesOf(t.Marks), " and ")),
				Action:  trialAction(e, t),
				Fresh:   fresh,
				Updated: fmt.Sprintf("The API server answers the controller's %s with 403, and %s%s", denied.Verb, updated, evenAfter(t)),
				Impact:  "The update is accepted but never applied. Tests that run the controller as an administrator cannot see this.",
				Remedy:  grant(denied.Request),
			})
		}
	}
	return findings
}
