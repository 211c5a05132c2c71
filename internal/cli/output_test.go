package cli

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

func TestFailOn(t *testing.T) {
	text, _ := report.FormatNamed("text")
	for failOn, failing := range map[string]string{
		"error": "error", "warning": "error warning", "note": "error warning note", "never": "",
	} {
		for _, severity := range finding.Severities {
			r := report.New([]finding.Finding{{Severity: severity}}, nil, nil)
			err := (&output{stdout: text, failOn: failOn}).deliver(t.Context(), io.Discard, r, "")
			if want := strings.Contains(failing, string(severity)); errors.Is(err, errFindings) != want || !want && err != nil {
				t.Errorf("--fail-on %s with a finding of level %s: got %v", failOn, severity, err)
			}
		}
	}
}

func TestRunWithNoUpdateDoesNotPass(t *testing.T) {
	text, _ := report.FormatNamed("text")
	for _, findings := range [][]finding.Finding{nil, {{Severity: finding.Note}}} {
		r := report.New(findings, nil, []string{"volatile-selector"})
		err := (&output{stdout: text, failOn: "error"}).deliver(t.Context(), io.Discard, r, "no update could be tried")
		if err == nil || errors.Is(err, errFindings) {
			t.Errorf("with the findings %v: got %v, want the status for \"could not check\"", findings, err)
		}
	}
}
