package cmdline

import (
	"errors"
	"io"
	"os"
	"path/filepath"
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
			err := (&Output{stdout: text, FailOn: failOn}).Deliver(t.Context(), io.Discard, r, "")
			if want := strings.Contains(failing, string(severity)); errors.Is(err, ErrFindings) != want || !want && err != nil {
				t.Errorf("--fail-on %s with a finding of level %s: got %v", failOn, severity, err)
			}
		}
	}
}

func TestRunWithNoUpdateDoesNotPass(t *testing.T) {
	text, _ := report.FormatNamed("text")
	for _, findings := range [][]finding.Finding{nil, {{Severity: finding.Note}}} {
		r := report.New(findings, nil, []string{"volatile-selector"})
		err := (&Output{stdout: text, FailOn: "error"}).Deliver(t.Context(), io.Discard, r, "no update could be tried")
		if err == nil || errors.Is(err, ErrFindings) {
			t.Errorf("with the findings %v: got %v, want the status for \"could not check\"", findings, err)
		}
	}
}

func TestFailedFormatLeavesTheEarlierReport(t *testing.T) {
	t.Parallel()
	path, earlier := filepath.Join(t.TempDir(), "report.json"), report.New(nil, nil, []string{"hot-loop"})
	asJSON, failure := must(report.FormatNamed("json")), errors.New("the format failed")
	out := &Output{stdout: asJSON, files: []reportFile{{path, asJSON}}}
	if err := out.Deliver(t.Context(), io.Discard, earlier, ""); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))

	out.files[0].format = func(io.Writer, *report.Report) error { return failure }
	if err := out.Deliver(t.Context(), io.Discard, earlier, ""); !errors.Is(err, failure) {
		t.Errorf("got the error %v", err)
	}
	if after := must(os.ReadFile(path)); string(after) != string(before) {
		t.Errorf("the report is now %q", after)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
