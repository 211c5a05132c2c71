//go:build linux

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

var database = filepath.Join(examples, "database")

// databaseFault is a row of the example's README.
type databaseFault struct{ name, rule, only string }

func databaseFaults() (faults []databaseFault) {
	row := regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|.*\\| `([a-z-]+)` \\| `([\\w.]+)` \\|$")
	for _, match := range row.FindAllStringSubmatch(string(must(os.ReadFile(database+"/README.md"))), -1) {
		faults = append(faults, databaseFault{match[1], match[2], match[3]})
	}
	return faults
}

// buildDatabase builds the operator once, so that no test writes the program while another runs it.
var buildDatabase = sync.OnceValue(func() string {
	program := filepath.Join(binaries, "database")
	build := exec.Command("go", "build", "-o", program, ".")
	build.Dir, build.Stderr = database, os.Stderr
	must(0, build.Run())
	return program
})

func testDatabase(t testing.TB, faults string, flags ...string) *run {
	if testing.Short() {
		t.Skip("this starts a control plane")
	}
	args := []string{
		"test", "--install", database + "/config/crd.yaml", "--install", database + "/config/operator.yaml",
		"--sample", database + "/config/sample.yaml", "-o", "json", "--fail-on", "note",
	}
	args = append(append(args, flags...), "--", buildDatabase())
	if faults != "" {
		args = append(args, "--faults", faults)
	}
	return daytwo(t, args...)
}

func rulesOf(t *testing.T, r *run) (ids []string) {
	for _, f := range parseReport(t, r.stdout.String()).Findings {
		ids = append(ids, f.Rule)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func TestDatabaseReadmeListsEveryFault(t *testing.T) {
	var listed, declared, rules []string
	for _, fault := range databaseFaults() {
		listed, rules = append(listed, fault.name), append(rules, fault.rule)
	}
	for _, match := range regexp.MustCompile(`= fault\("(.+)"\)`).FindAllSubmatch(must(os.ReadFile(database+"/faults.go")), -1) {
		declared = append(declared, string(match[1]))
	}
	if diff := gocmp.Diff(slices.Sorted(slices.Values(declared)), slices.Sorted(slices.Values(listed))); diff != "" || listed == nil {
		t.Errorf("faults (-declared +listed):\n%s", diff)
	}
	for _, id := range rulesListedFor("database") {
		if !slices.Contains(rules, id) {
			t.Errorf("no fault shows %s", id)
		}
	}
}

func TestSoundDatabaseHasNoFinding(t *testing.T) {
	t.Parallel()
	checked := parseReport(t, testDatabase(t, "").want(exitClean).stdout.String()).Summary.Checked
	for _, fault := range databaseFaults() {
		if !slices.Contains(checked, fault.rule) {
			t.Errorf("%s was not checked, so its silence means nothing", fault.rule)
		}
	}
}

func TestEachDatabaseFaultIsNamed(t *testing.T) {
	t.Parallel()
	for _, fault := range databaseFaults() {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			r := testDatabase(t, fault.name, "--only", fault.only, "--retry-period", "1s").want(exitFindings)
			if got := rulesOf(t, r); !slices.Contains(got, fault.rule) {
				t.Errorf("got %v, want %s", got, fault.rule)
			}
		})
	}
}

// After a restart, controller-runtime serves an instance in a loop before all the others.
func TestStatusLoopIsOneFinding(t *testing.T) {
	t.Parallel()
	r := testDatabase(t, "time-in-status", "--only", "install,restarts", "--retry-period", "1s").want(exitFindings)
	if got := findingsOf(t, r); !slices.Equal(got, []string{"hot-loop Database status"}) {
		t.Errorf("got %v, want only the loop", got)
	}
}

func TestSixDatabaseFaultsAtOnce(t *testing.T) {
	t.Parallel()
	const faults = "no-checksum,password-not-kept,deletes-wrong-volume,generation-once,secrets-together,adopts-anything"
	r := testDatabase(t, faults, "--retry-period", "1s").want(exitFindings)
	want := []string{"foreign-object-changed", "lost-update", "lost-volume", "missed-rollout", "regenerated-secret", "wrong-status"}
	if diff := gocmp.Diff(want, rulesOf(t, r)); diff != "" {
		t.Fatalf("rules (-want +got):\n%s", diff)
	}
	r.write("report.json", r.stdout.String())
	for _, f := range parseReport(t, r.stdout.String()).Findings {
		if f.Rule == "lost-volume" {
			r.after(t, "replay", "report.json", f.ID, "--", buildDatabase(), "--faults", faults).want(exitFindings)
			r.after(t, "replay", "report.json", f.ID, "--", buildDatabase()).want(exitClean, "is gone")
		}
	}
}
