package survey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

type manifestCase struct {
	name      string
	from, now string
	log       string
	namespace string
	table     selector.Table
	want      []string
	says      []string
}

func (c manifestCase) verdict(t *testing.T) rule.Verdict {
	folder(t, map[string]string{"old.yaml": c.from, "new.yaml": c.now, "audit.log": c.log})
	options := survey.Options{Paths: []string{"new.yaml"}, Namespace: c.namespace, Table: c.table}
	if c.from != "" {
		options.From = []string{"old.yaml"}
	}
	if c.log != "" {
		options.AuditLog = "audit.log"
	}
	return inspect(t, options)
}

func TestManifests(t *testing.T) {
	fired, silent := map[string]bool{}, map[string]bool{}
	for _, c := range slices.Concat(danglingCases, meshCases, placementCases, overlapCases, upgradeCases, auditCases) {
		t.Run(c.name, func(t *testing.T) {
			v := c.verdict(t)
			wantVerdict(t, v, c.want...)
			wantSaid(t, v, c.says...)
			for _, id := range v.Checked {
				fires := slices.ContainsFunc(v.Findings, func(f finding.Finding) bool { return f.Rule == id })
				fired[id], silent[id] = fired[id] || fires, silent[id] || !fires
			}
		})
	}
	for _, id := range rule.IDsOf(rule.Rule.InCheck) {
		if !fired[id] || !silent[id] {
			t.Errorf("%s: fires %t, has a case in which it stays silent %t", id, fired[id], silent[id])
		}
	}
}

// Each folder in testdata is based on a public bug report, which its want.txt names.
// The errors and warnings listed there are model-labelled.
func TestReportedCases(t *testing.T) {
	wants, _ := filepath.Glob("testdata/*/want.txt")
	if len(wants) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range wants {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			old, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "old.yaml"))
			var got []string
			options := survey.Options{Paths: []string{filepath.Join(filepath.Dir(file), "new.yaml")}, From: old}
			for _, f := range inspect(t, options).Findings {
				got = append(got, fmt.Sprintf("%s %s/%s", f.Rule, f.Object.Kind, f.Object.Name))
			}
			want := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
		})
	}
}
