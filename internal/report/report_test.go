package report

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

func render(t *testing.T, format Format, r *Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := format(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// The stored reports are ones that users may hold: they must always open, whole.
func TestStoredReportsOfVersion1(t *testing.T) {
	for _, name := range []string{"version1", "version1-check", "version1-shard"} {
		t.Run(name, func(t *testing.T) { testStoredReport(t, "testdata/"+name) })
	}
}

func testStoredReport(t *testing.T, name string) {
	stored, err := os.ReadFile(name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var r Report
	if err := json.Unmarshal(stored, &r); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), render(t, writeJSON, &r)); diff != "" {
		t.Errorf("JSON (-want +got):\n%s", diff)
	}
	text, err := os.ReadFile(name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(text), render(t, writeText, &r)); diff != "" {
		t.Errorf("text (-want +got):\n%s", diff)
	}
}

func TestEntryNamesEverySourceOfItsCause(t *testing.T) {
	got := render(t, writeText, New([]finding.Finding{
		{Severity: finding.Error, Sources: []string{"spec.b", "spec.pod.rules[0].x"}},
		{Severity: finding.Note, Sources: []string{"spec.a", "spec.b", "spec.pod.rules[0].y"}},
	}, nil, nil, nil))
	if !strings.Contains(got, "  Seen in  spec.a, spec.b, spec.pod.rules[0] (2 maps)\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	if got := render(t, writeJSON, New(nil, nil, nil, nil)); strings.Contains(got, "null") {
		t.Errorf("got %s", got)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u202eb%s"
	got := render(t, writeText, New(
		[]finding.Finding{{Severity: finding.Error, Message: hostile, Updated: hostile, Field: "x\nforged"}},
		[]finding.NotChecked{{Rule: finding.AnyRule, Reason: hostile}}, nil, nil))
	if strings.Count(got, `a\x1b[2J\u202eb%s`) != 3 || strings.Contains(got, "\nforged") {
		t.Errorf("got:\n%s", got)
	}
}
