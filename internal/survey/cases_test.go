package survey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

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
	for _, c := range slices.Concat(danglingCases, meshCases, placementCases, overlapCases, upgradeCases, auditCases, referenceCases,
		volumeCases) {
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

// Most folders in testdata are based on a public bug report, which want.txt names.
// The errors and warnings listed there are model-labelled.
func TestReportedCases(t *testing.T) {
	eachCase(t, "testdata", func(_ *testing.T, dir string) survey.Options {
		old, _ := filepath.Glob(filepath.Join(dir, "old.yaml"))
		return survey.Options{Paths: []string{filepath.Join(dir, "new.yaml")}, From: old}
	})
}

// Each folder in testdata/repos has two commits of a repository, and perhaps the arguments of the check.
func TestReportedPullRequests(t *testing.T) {
	eachCase(t, "testdata/repos", func(t *testing.T, dir string) survey.Options {
		repository(t, filesIn(t, filepath.Join(dir, "main")))
		replaceWorkTree(t, filesIn(t, filepath.Join(dir, "pr")))
		options := survey.Options{Paths: []string{"."}, Base: "main"}
		text, _ := os.ReadFile(filepath.Join(dir, "args.txt")) // most cases have none
		flags := pflag.NewFlagSet("", pflag.PanicOnError)
		flags.StringArrayVar(&options.ChartDirs, "chart-dir", nil, "")
		files := flags.StringArray("values", nil, "")
		if must(t, flags.Parse(strings.Fields(strings.ReplaceAll(string(text), "{case}", dir)))); flags.NArg() > 0 {
			options.Paths, options.Values = flags.Args(), values(t, *files)
		}
		return options
	})
}

// eachCase compares the new errors and warnings with want.txt. A line has a rule, an object and perhaps a part of the
// unit's name, or else "exit 2" for a run that does not pass.
func eachCase(t *testing.T, root string, prepare func(t *testing.T, dir string) survey.Options) {
	root, err := filepath.Abs(root)
	must(t, err)
	wants, _ := filepath.Glob(root + "/*/want.txt")
	if len(wants) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range wants {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			text, err := os.ReadFile(file)
			must(t, err)
			want := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(text)), "\n")[1:], func(line string) bool {
				return line == "exit 1"
			})
			seen, err := survey.Gather(t.Context(), prepare(t, filepath.Dir(file)))
			must(t, err)
			var got []string
			if seen.Failures != nil {
				got = append(got, "exit 2")
			}
			for _, f := range rule.Inspect(seen.Surveys).Findings {
				line := fmt.Sprintf("%s %s/%s", f.Rule, f.Object.Kind, f.Object.Name)
				if slices.Contains(want, line+" "+f.Unit) {
					line += " " + f.Unit
				}
				if f.Severity != finding.Note && !f.Known {
					got = append(got, line)
				}
			}
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
				t.Errorf("findings (-want +got):\n%s\n%v", diff, seen.Failures)
			}
		})
	}
}
