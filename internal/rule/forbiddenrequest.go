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
	Meaning:  "The controller's own RBAC refuses a request that an update needs.",
	Remedy:   "Add the verb to the controller's role.",

	unseenOnCluster: needsAuditStream,

	lacks: func(e *facts) string {
		if !e.Setup.RealRBAC {
			return "RBAC was not checked: the install manifests have no workload, so the command ran as an administrator"
		}
		return needsUpdate(e)
	},
	check:   checkForbiddenRequest,
	inspect: inspectForbiddenRequest,
}

func inspectForbiddenRequest(s *selector.Survey) inspection {
	if s.Audit == nil {
		return inspection{lacks: needsAuditLog}
	}
	in := inspection{judged: s.Audit.Writes, lacks: "the audit log has no write of a service account"}
	for _, denied := range s.Audit.Denied {
		if denied.Count >= leastRepeats {
			in.report(finding.Finding{
				Object: denied.Ref, Cause: evidence.Digest("rbac", denied.User, denied.RBACResource()), Remedy: grant(denied.Request),
				Message: fmt.Sprintf("%s may not %s %s", account(denied.User), denied.Verb, denied.Ref.Qualified()),
				Reason:  fmt.Sprintf("RBAC refused the request of %s %d times, and it never succeeded afterwards.", denied.User, denied.Count),
				Impact:  "Whatever needs that write is never carried out.",
			})
		}
	}
	return in
}

func grant(r evidence.Request) string {
	return fmt.Sprintf("Add this to the controller's role: {apiGroups: [%q], resources: [%q], verbs: [%q]}.", r.Resource.Group, r.RBACResource(), r.Verb)
}

// deniedRequests lists the 403s that an update which did not land can be blamed
// on: a write to an object that stayed behind, or one that no plain install meets.
func deniedRequests(e *facts, t *evidence.Trial) []evidence.Rejection {
	differences := t.Lasting()
	return slices.DeleteFunc(slices.Clone(t.After.Rejections), func(r evidence.Rejection) bool {
		// Where a child may not be made at all, the twin lacks it too, and nothing differs.
		unmade := (r.Verb == "create" || r.Verb == "patch") && t.After.Child(r.Object) == nil && t.Op != evidence.Remove && len(t.Routes()) == 0
		if !r.DeniedByRBAC || len(differences) == 0 && !unmade {
			return true
		}
		usual := slices.ContainsFunc(e.last().Rejections, func(b evidence.Rejection) bool {
			return b.Verb == r.Verb && b.Resource == r.Resource && b.Subresource == r.Subresource
		})
		needed := r.Writes() && r.Subresource == "" && slices.ContainsFunc(differences, func(d evidence.Difference) bool { return d.Child == r.Object })
		return usual && !needed
	})
}

func checkForbiddenRequest(e *facts) []finding.Finding {
	var findings []finding.Finding
	for _, t := range confirmed(e) {
		for _, denied := range deniedRequests(e, t) {
			fresh, updated := "The controller may make the request.", "nothing is created"
			if differences := t.Lasting(); len(differences) > 0 {
				fresh, updated = sides(e, t, differences[max(0, slices.IndexFunc(differences, func(d evidence.Difference) bool { return d.Child == denied.Object }))])
			}
			findings = append(findings, finding.Finding{
				Object: denied.Object, Cause: refusalCause(e, t), Sources: evidence.SourcesOf(t.Marks), Snapshots: t.Snapshots(),
				Message: fmt.Sprintf("the controller may not %s %s, which an update of %s needs", denied.Verb, denied.Object, strings.Join(evidence.SourcesOf(t.Marks), " and ")),
				Action:  done(e, t),
				Fresh:   fresh,
				Updated: fmt.Sprintf("The API server answers the controller's %s with 403, and %s%s", denied.Verb, updated, despite(t)),
				Impact:  "The update is accepted and never carried out. Tests that run the controller as an administrator cannot see this.",
				Remedy:  grant(denied.Request),
			})
		}
	}
	return findings
}
