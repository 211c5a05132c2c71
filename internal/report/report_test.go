package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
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

// Users may have reports like the stored ones, so these reports must always load without losing anything.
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
	if *update {
		must(0, os.WriteFile(name+".txt", []byte(render(t, writeText, &r)), 0o666))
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
	}, nil, nil))
	if !strings.Contains(got, "  Seen in  spec.a, spec.b, spec.pod.rules[0] (2 fields)\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	if got := render(t, writeJSON, New(nil, nil, nil)); strings.Contains(got, "null") {
		t.Errorf("got %s", got)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u202eb%s"
	got := render(t, writeText, New(
		[]finding.Finding{{Severity: finding.Error, Message: hostile, Updated: hostile, Field: "x\nforged"}},
		[]finding.NotChecked{{Rule: finding.AnyRule, Reason: hostile}}, nil))
	if strings.Count(got, `a\x1b[2J\u202eb%s`) != 3 || strings.Contains(got, "\nforged") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTextReportOfAnyWordingMayBeReplaced(t *testing.T) {
	cutOff := New(nil, []finding.NotChecked{{Rule: "late-update", Reason: "in part"}}, []string{"late-update", "stale-field"})
	cutOff.SetExtent(finding.Extent{Fields: 3}, []evidence.Scenario{evidence.Install})
	cutOff.CutOff, cutOff.Incomplete = true, []string{"the run was cut off"}
	path := filepath.Join(t.TempDir(), "report.txt")
	for _, text := range []string{string(must(os.ReadFile("testdata/old-labels.txt"))), render(t, writeText, cutOff)} {
		must(0, os.WriteFile(path, []byte(text), 0o600))
		if err := CheckReplaceable(path); err != nil {
			t.Errorf("%v:\n%s", err, text)
		}
	}
}

func TestStoredReasonsGetTheirCodes(t *testing.T) {
	for reason, want := range map[string]evidence.Reason{
		"add was not tried: the API server refuses the update: is fixed":                        evidence.Rejected,
		"an entry here reaches no child on a fresh install of this sample":                      evidence.NoEffect,
		"with an entry here, a fresh install has no ConfigMap config":                           evidence.InstallFailed,
		"on a fresh install with an entry here, the controller panicked":                        evidence.Crashed,
		"an update did not change the number of pods, which may need the application to answer": evidence.NeedsApplication,
	} {
		stored := fmt.Sprintf(`{"schemaVersion": 1, "findings": [], "notChecked": [{"rule": "stale-field", "reason": %q}]}`, reason)
		if got := must(Parse([]byte(stored))).NotChecked[0]; got.Code != want || got.Reason != reason {
			t.Errorf("got %+v, want the code %s", got, want)
		}
	}
}

func TestCauseListsItsMostImportantFindings(t *testing.T) {
	var findings []finding.Finding
	for i := range 9 {
		findings = append(findings, finding.Finding{ID: fmt.Sprint("id", i), Severity: finding.Error, Rule: "stale-field"})
	}
	findings[7].Rule, findings[8].Severity = "stale-child", finding.Note
	r := New(findings, nil, nil)
	text := render(t, writeText, r)
	wantIn(t, text, "id3", "id7", "and 4 more: 3 errors, 1 note; --verbose lists them")
	wantIn(t, render(t, writeHTML, r), "<summary>and 4 more: 3 errors, 1 note</summary>", `id="f-id8"`)
	r.Verbose = true
	if strings.Contains(text, "id4") || !strings.Contains(render(t, writeText, r), "id4") {
		t.Errorf("only a verbose report should list id4:\n%s", text)
	}
}

func TestOneShardCanKeepTheRunFromPassing(t *testing.T) {
	shard := func(index int, more string) Part {
		const text = `{"schemaVersion": 1, "findings": [], "shard": {"index": %d, "of": 2%s}`
		return Part{Report: must(Parse(fmt.Appendf(nil, text+"}", index, more)))}
	}
	for more, isNoPass := range map[string]bool{
		`, "podsFail": "no pods"`: true, `, "vacuous": "no update could be tried"`: false,
		`, "vacuous": "the pods of a plain install did not become ready, so this is not a pass"`: true, // as the first release wrote it
	} {
		if got := WhyNoPass([]Part{shard(1, ""), shard(2, more)}); (got != "") != isNoPass {
			t.Errorf("with %s: got %q", more, got)
		}
	}
	parts := []Part{shard(1, ""), shard(2, "")}
	parts[1].CutOff = true
	merged := must(Merge(parts, slices.Clone, nil))
	wantIn(t, fmt.Sprint(merged.CutOff, merged.Incomplete), "true [shard 2 was cut off")
}

func TestRunThatWasCutOffKeepsCompleteArtifacts(t *testing.T) {
	folder, cutOff := Artifacts(t.TempDir()), New(nil, nil, nil)
	cutOff.CutOff = true
	must(0, errors.Join(folder.Save(cutOff, false), folder.Save(cutOff, false), folder.Save(New(nil, nil, []string{"kept"}), false)))
	wantIn(t, fmt.Sprint(folder.Save(cutOff, false)), "keeps the results of an earlier run")
	wantIn(t, string(must(os.ReadFile(folder.path("report.json")))), "kept")
}
