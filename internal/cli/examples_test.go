//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/rule"
)

var examples = filepath.Dir(example)

// rulesListedFor returns the rules that examples/README.md lists for an example.
func rulesListedFor(name string) (ids []string) {
	for row := range strings.Lines(string(must(os.ReadFile(examples + "/README.md")))) {
		for _, match := range regexp.MustCompile("`([a-z-]+)`").FindAllStringSubmatch(row, -1) {
			if strings.HasPrefix(row, "| `daytwo") && strings.Contains(row, "examples/"+name) {
				ids = append(ids, match[1])
			}
		}
	}
	return ids
}

// wantListedRules checks the faulty and the sound form of an example against the example's row in examples/README.md.
func wantListedRules(t *testing.T, name string, faulty, sound *run) {
	t.Helper()
	fired, silent := findingsOf(t, faulty), parseReport(t, sound.stdout.String()).Summary.Checked
	for _, id := range rulesListedFor(name) {
		if !slices.ContainsFunc(fired, func(f string) bool { return strings.HasPrefix(f, id+" ") }) || !slices.Contains(silent, id) {
			t.Errorf("%s: the faulty form gives %v, and the sound form has checked %v", id, fired, silent)
		}
	}
}

func TestExamplesCoverEveryRule(t *testing.T) {
	if diff := cmp.Diff(rule.IDs(), slices.Sorted(slices.Values(rulesListedFor("")))); diff != "" {
		t.Errorf("rules (-all +listed):\n%s", diff)
	}
}

func TestReleaseExample(t *testing.T) {
	t.Parallel()
	form := func(name string) *run {
		dir := filepath.Join(examples, "release", name)
		return daytwo(t, "check", dir+"/v2.yaml", "--from", dir+"/v1.yaml", "-o", "json", "--fail-on", "note")
	}
	wantListedRules(t, "release", form("faulty").want(exitFindings), form("sound").want(exitClean))
}

func TestGatewayExample(t *testing.T) {
	t.Parallel()
	form := func(name string, more ...string) *run {
		args := []string{"test", filepath.Join(examples, "gateway", name), "-o", "json", "--fail-on", "note", "--retry-period", "3s"}
		return daytwo(t, append(args, more...)...)
	}
	const mesh = "the mesh keeps its mark"
	scenarios := "--scenario-file=" + filepath.Join(examples, "gateway", "scenarios", "mesh.yaml")
	faulty := form("faulty", scenarios, "--only", "install,updates,steps").want(exitFindings)
	sound := form("sound", scenarios).want(exitClean)
	wantListedRules(t, "gateway", faulty, sound)
	if !slices.Contains(scenarioResults(faulty)[mesh], "failed-expectation") || scenarioResults(sound)[mesh] == nil {
		t.Errorf("the scenario gives %v and %v", scenarioResults(faulty), scenarioResults(sound))
	}
	wantContains(t, faulty.stdout.String(), "the Gateway's spec.idleSeconds is applied to Deployment edge at creation, but not on update")
}

func TestCleanupExample(t *testing.T) {
	t.Parallel()
	form := func(name string) *run {
		dir := filepath.Join(examples, "cleanup", name)
		return daytwo(t, "test", dir, "-o", "json", "--fail-on", "note", "--retry-period", "1s", "--only", "deletion")
	}
	faulty := form("faulty").want(exitFindings)
	wantListedRules(t, "cleanup", faulty, form("sound").want(exitClean))
	findings := parseReport(t, faulty.stdout.String()).Findings
	leaked := findings[len(findings)-1].ID
	faulty.write("report.json", faulty.stdout.String())
	faulty.after(t, "replay", "report.json", leaked, filepath.Join(examples, "cleanup", "sound")).want(exitClean, "is gone")
}
