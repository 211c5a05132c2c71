package rule

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var brokenInstall = Rule{
	ID:       "broken-install",
	Severity: finding.Warning,
	Meaning:  "An accepted name gives children that Kubernetes refuses, and the status does not say so.",
	Remedy: "Reject such a name in the CRD, with a validation rule such as size(self.metadata.name) <= 40. " +
		"Or shorten the names and labels of the children, and add a digest.",
	whyNotChecked: needsCase("broken-install", "no longer name could be tried"),
	check:         checkBrokenInstall,
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) []evidence.Symptom {
		if h.Rule == "broken-install" && silentRefusal(baseline, h.Last().After) != "" {
			return []evidence.Symptom{{Text: "refused", Pending: true}}
		}
		return nil
	},
}

// silentRefusal returns what Kubernetes said of a child or a pod that is missing, unless the controller passes it on.
func silentRefusal(baseline *evidence.Baseline, s *evidence.State) string {
	if s.ExplainsFailure(baseline.Last[0]) {
		return ""
	}
	for _, r := range baseline.Unusual(s.Rejections) {
		isInvalid := r.Code == http.StatusUnprocessableEntity || r.Code == http.StatusBadRequest
		if isInvalid && baseline.MissingFrom(s) != nil {
			return r.Message
		}
	}
	if baseline.PodsFail == "" && slices.ContainsFunc(s.Children, (*evidence.Object).WantsPodsAndHasNone) {
		return s.PodFailure
	}
	return ""
}

var padding = regexp.MustCompile(`x{10,}`)

func checkBrokenInstall(e *facts) (findings []finding.Finding) {
	const longestLabel = 63
	for _, h := range e.casesFor("broken-install") {
		s := h.Last().After
		refusal := silentRefusal(e.Baseline, s)
		if h.Purpose != evidence.Confirms || refusal == "" || s.Resource == nil {
			continue
		}
		length := len(s.Resource.GetName())
		f := finding.Finding{
			Object: e.Resource, Field: "metadata.name", Cause: cause(e, "long name"), Action: h.Action, Snapshots: evidence.SnapshotsOf(s),
			Message: fmt.Sprintf("a %s with a name of %d characters is accepted, but Kubernetes refuses what it needs", e.Resource.Kind,
				length),
			Fresh: "The name is rejected at once, or the instance is installed, or its status says what is wrong.",
			Updated: `Kubernetes says "` + quote(e, padding.ReplaceAllString(refusal, "xx...xx")) +
				`". The custom resource's own status and events do not say so.`,
			Impact: "The instance never starts, and its user cannot see why.",
		}
		if missing := e.Baseline.MissingFrom(s); missing != nil && (s.ReadyPods() > 0 || e.last().ReadyPods() == 0) {
			f.Impact = fmt.Sprintf("The instance never gets its %s, and its user cannot see why.", missing.Ref.Kind)
		}
		if length > longestLabel {
			f.Severity, f.Impact = finding.Note, f.Impact+" Few users choose so long a name."
		}
		findings = append(findings, f)
	}
	return findings
}
