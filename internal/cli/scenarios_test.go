//go:build linux

package cli

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/report"
)

func reportOf(r *run) *report.Report { return must(report.Parse([]byte(r.stdout.String()))) }

// scenarioResults has the rules that each of the user's scenarios has shown.
func scenarioResults(r *run) map[string][]string {
	results, parsed := map[string][]string{}, reportOf(r)
	for _, s := range parsed.Scenarios {
		results[s.Name] = []string{}
		for _, id := range s.Findings {
			f, _ := parsed.Find(id)
			results[s.Name] = slices.Compact(slices.Sorted(slices.Values(append(results[s.Name], f.Rule))))
		}
	}
	return results
}

func TestScenariosShardMergeAndReplay(t *testing.T) {
	t.Parallel()
	folder := daytwo(t)
	for i := 1; i <= 2; i++ {
		flags := []string{
			"--scenario-file", example + "/scenarios/*.yaml", "--only", "steps", "--retry-period", "1s",
			"--shard", fmt.Sprint(i, "/2"), "--report", fmt.Sprint("json=", i, ".json"),
		}
		folder.after(t, exampleArgs(flags, exampleBinary("faulty"))...).want(exitFindings)
	}
	merged := folder.after(t, "merge", "1.json", "2.json", "-o", "json", "--report", "junit=out.xml").want(exitFindings)
	want := map[string][]string{
		"Flux adds its label":             {"dangling-selector", "stale-field", "volatile-selector"},
		"scraping is switched on and off": {"failed-expectation", "stale-field"},
	}
	if diff := cmp.Diff(want, scenarioResults(merged)); diff != "" {
		t.Errorf("scenarios (-want +got):\n%s", diff)
	}
	var junit struct {
		Failures int `xml:"failures,attr"`
	}
	if must(0, xml.Unmarshal([]byte(folder.read("out.xml")), &junit)); junit.Failures != 2 {
		t.Errorf("got %d failed JUnit cases, want one for each scenario", junit.Failures)
	}

	folder.write("merged.json", merged.stdout.String())
	for _, f := range reportOf(merged).Findings {
		if f.Rule != "failed-expectation" {
			continue
		}
		if !strings.HasSuffix(f.Location.String(), "annotation.yaml:10") {
			t.Errorf("the difference is at %s", f.Location)
		}
		folder.after(t, "replay", "merged.json", f.ID).want(exitFindings, "scraping is switched on and off")
		folder.after(t, "replay", "merged.json", f.ID, "--", exampleBinary("sound")).want(exitClean, "is gone")
		folder.after(t, "replay", "merged.json", f.ID, "--save", "again.yaml").want(exitUnchecked, "already has the steps")
	}
}

func TestSavedFindingIsATest(t *testing.T) {
	t.Parallel()
	first := testDatabase(t, "password-in-memory", "--only", "restarts", "--fields", "metadata", "--retry-period", "1s").want(exitFindings)
	id := parseReport(t, first.stdout.String()).Findings[0].ID
	first.write("report.json", first.stdout.String())
	first.after(t, "replay", "report.json", id, "--save", "report.json").want(exitUnchecked, "report.json exists")
	first.after(t, "replay", "report.json", id, "--save", "saved.yaml").
		want(exitFindings, "saved saved.yaml, which gives the error regenerated-secret")
	saved := first.read("saved.yaml")
	if !strings.Contains(saved, "operator: restart") || strings.Contains(saved, "correct-horse") {
		t.Errorf("the saved scenario is:\n%s", saved)
	}
	sound := testDatabase(t, "", "--only", "steps", "--scenario-file", "saved.yaml", "--scenario-file", database+"/scenarios/*.yaml")
	if got := scenarioResults(sound.write("saved.yaml", saved).want(exitClean)); len(got) != 3 {
		t.Errorf("got the scenarios %v, want 3", got)
	}
}

func TestPlacementScenario(t *testing.T) {
	t.Parallel()
	placement := testDatabase(t, "renamed-in-affinity", "--scenario", "members avoid each other", "--retry-period", "1s",
		"--scenario-file", database+"/scenarios/*.yaml").want(exitFindings)
	if diff := cmp.Diff(map[string][]string{"members avoid each other": {"failed-expectation"}}, scenarioResults(placement)); diff != "" {
		t.Errorf("scenarios (-want +got):\n%s", diff)
	}
}

func TestBadScenariosStartNothing(t *testing.T) {
	t.Parallel()
	test := func(steps string, flags ...string) *run {
		return daytwo(t, exampleArgs(append(flags, "--scenario-file", "s.yaml"), "true")...).
			write("s.yaml", "scenarios:\n- name: a\n  steps: "+steps)
	}
	for _, r := range []*run{
		test("[{expect: self.spec ==}]").want(exitUnchecked, "s.yaml: line 3: the expression does not compile"),
		test("[{expectAbsent: {spec: {replica: 1}}}]").
			want(exitUnchecked, `s.yaml: line 3: this does not fit the kind Cache: unknown field "spec.replica"`),
		test("[{operator: upgrade}]").want(exitUnchecked, "s.yaml: line 3: an upgrade needs --previous"),
		test("[{apply: /etc/passwd}]").want(exitUnchecked, "s.yaml: line 3: /etc/passwd leads out of the project"),
		test("[{wait: 1s}]", "--scenario", "b").want(exitUnchecked, `there is no scenario named "b"; the names are: a`),
		test("[{wait: 1s}]", "--report", "json=s.yaml").want(exitUnchecked, "s.yaml is an input"),
		daytwo(t, exampleArgs([]string{"--only", "steps"}, "true")...).want(exitUnchecked, "you have no scenario"),
	} {
		if strings.Contains(r.stderr.String(), "starting") {
			t.Errorf("something was started:\n%s", &r.stderr)
		}
	}
}

func TestScenarioThatTestsNothingIsNoPass(t *testing.T) {
	t.Parallel()
	const scenarios = "scenarios: [{name: a, steps: [{failWrite: {object: Service/absent}}]}, {name: b, steps: [{wait: 1ms}]}]"
	daytwo(t, exampleArgs([]string{"--scenario-file", "s.yaml", "--only", "steps", "--retry-period", "1s"}, exampleBinary("sound"))...).
		write("s.yaml", scenarios).
		want(exitUnchecked, `the scenario "a": the controller made no request to write Service absent (s.yaml:1)`)
}
