//go:build linux

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/rule"
)

// contract is the JSON that scripts rely on. It is declared separately from the code's types, so that a change to them is noticed.
type contract struct {
	SchemaVersion int `json:"schemaVersion"`
	Findings      []struct {
		ID, Cause, Rule, Severity, Message, Field, Unit string
		Object                                          struct{ APIVersion, Kind, Namespace, Name string }
	}
	NotChecked []struct {
		Rule, Reason string
		Object       struct{ Kind, Name string }
	}
	Summary struct {
		Errors, Warnings, Notes int
		Checked                 []string
	}
}

func parseReport(t testing.TB, text string) contract {
	t.Helper()
	var report contract
	if err := json.Unmarshal([]byte(text), &report); err != nil || report.SchemaVersion != 1 {
		t.Fatalf("not a report of version 1 (%v):\n%s", err, text)
	}
	return report
}

// The ids are spelled out because users store them.
var findingsOfFaultyExample = []string{
	"1 b6a2364b20f8 error dangling-selector {v1 Service default carts} spec.selector",
	"1 d179fe6dc952 error stale-field {apps/v1 StatefulSet default carts} spec.template.metadata.labels",
	"1 160e1e3a7ba5 warning sticky-field {apps/v1 StatefulSet default carts} spec.template.metadata.labels",
	"1 a24968b45601 warning volatile-selector {v1 Service default carts} spec.selector",
	"2 51e618982ed6 error stale-field {v1 Service default carts-metrics} metadata.annotations",
	"2 d60df38b14bd warning sticky-field {v1 Service default carts-metrics} metadata.annotations",
	"3 361748c8d780 error stale-field {apps/v1 StatefulSet default carts} metadata.labels",
	"3 e9d079647194 warning sticky-field {apps/v1 StatefulSet default carts} metadata.labels",
	"4 0bd4352eb67a warning unrepaired-drift {v1 Service default carts-metrics} spec.selector",
}

// numberedFindings begins each finding with the number of its cause.
func numberedFindings(report contract) (got []string) {
	causes := map[string]int{}
	for _, f := range report.Findings {
		if causes[f.Cause] == 0 {
			causes[f.Cause] = len(causes) + 1
		}
		got = append(got, strings.TrimSpace(fmt.Sprintln(causes[f.Cause], f.ID, f.Severity, f.Rule, f.Object, f.Field)))
	}
	return got
}

func TestFaultyExample(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", example+"/faulty", "--report", "json=report.json").want(exitFindings)
	report := parseReport(t, string(must(os.ReadFile(filepath.Join(r.Dir, "report.json")))))

	if diff := cmp.Diff(findingsOfFaultyExample, numberedFindings(report)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	if s := report.Summary; s.Errors != 4 || s.Warnings != 5 || s.Notes != 0 {
		t.Errorf("got the summary %+v", s)
	}

	// The README shows the first entry.
	entry, _, _ := strings.Cut(r.stdout.String(), "\n\n")
	wantContains(t, entry, "3 endpoints became 0")
	wantContains(t, string(must(os.ReadFile("../../README.md"))), entry)

	progressLine := regexp.MustCompile(`^ *\d+\.\ds [ -~]+$`)
	for line := range strings.SplitSeq(strings.TrimSuffix(r.stderr.String(), "\n"), "\n") {
		if !progressLine.MatchString(line) {
			t.Errorf("standard error has more than plain progress: %q", line)
		}
	}
}

func TestSoundExample(t *testing.T) {
	t.Parallel()
	// The example runs alone, and has no placement rules, no status, no configuration and no data.
	ids := slices.DeleteFunc(rule.IDsOf(rule.Rule.InEveryTest), func(id string) bool {
		return slices.Contains([]string{
			"controller-fight", "dangling-placement", "wrong-status", "missed-rollout", "lost-volume", "regenerated-secret",
		}, id)
	})
	r := daytwo(t, "test", "--config", example+"/sound/daytwo.yaml", "-o", "json", "--fields", "all", "--fail-on", "note",
		"--require", strings.Join(ids, ","))
	// This kubeconfig is a pipe, so the test would hang if daytwo opened it.
	must(0, syscall.Mkfifo(filepath.Join(r.Dir, "kubeconfig"), 0o600))
	r.Env = append(r.Env, "KUBECONFIG="+filepath.Join(r.Dir, "kubeconfig"))
	report := parseReport(t, r.want(exitClean).stdout.String())
	if report.Findings == nil || len(report.Findings) > 0 {
		t.Errorf("got the findings %+v, want an empty list", report.Findings)
	}
	if diff := cmp.Diff(ids, report.Summary.Checked); diff != "" {
		t.Errorf("checked (-want +got):\n%s", diff)
	}
}

func TestCRDsAloneWithoutIsolation(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "--install", example+"/config/crd/caches.yaml", "--sample", example+"/config/samples", "--isolation", "none",
		"--retry-period", "1s", "--require", "forbidden-request", "-o", "json", "--", exampleBinary("sound")).in("no namespaces")
	r.want(exitUnchecked, "no isolation", "runs as an administrator", "forbidden-request is required and was not checked")
	report := parseReport(t, r.stdout.String())
	wantContains(t, fmt.Sprint(report.NotChecked), "{forbidden-request RBAC was not checked")
	wantContains(t, fmt.Sprint(report.Summary.Checked), "stale-field")
}

func TestNamespacesUnavailable(t *testing.T) {
	t.Parallel()
	daytwo(t, exampleArgs(nil, "true")...).in("no namespaces").
		want(exitUnchecked, "cannot isolate the controller", "sudo sysctl -w", "--isolation=none")
}

func TestNoIsolationIsRejectedInAPod(t *testing.T) {
	t.Parallel()
	daytwo(t, exampleArgs([]string{"--isolation=none"}, "true")...).in("in a pod").
		want(exitUnchecked, "a real service-account token is mounted")
}
