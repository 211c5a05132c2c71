package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestVersion1(t *testing.T) {
	got, err := Load("testdata/version1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := Config{
		Version: 1, File: "testdata/version1.yaml", Dir: "testdata",
		Install: []string{"testdata/config/default", "/opt/crds"}, Samples: []string{"testdata/samples/cache.yaml"},
		Build: []string{"make", "manager"}, Command: []string{"./bin/manager", "--port", "8080"}, Workload: "operator/manager",
		Isolation: "none", Timeout: 5 * time.Minute, StartTimeout: time.Minute, RetryPeriod: 30 * time.Second,
		Output: "json", Reports: map[string]string{"text": "testdata/out/report.txt"}, FailOn: "warning", Require: []string{"stale-field"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("config (-want +got):\n%s", diff)
	}
}

func TestVersion1OfCheck(t *testing.T) {
	got, err := Load("testdata/version1-check.yaml")
	want := Defaults()
	want.File, want.Dir = "testdata/version1-check.yaml", "testdata"
	want.Check = Check{
		Paths: []string{"testdata/chart"}, From: []string{"testdata/old.tgz"}, Namespace: "shop", Release: "prod",
		Values: []string{"testdata/prod.yaml"},
		Set:    []string{"a=1"}, SetString: []string{"b=2"}, KubeVersion: "1.30", APIVersions: []string{"example.com/v1"},
		Selectors: []Selector{
			{Kind: "Backup.example.com", Field: "spec.pods", Selects: "pods"},
			{Kind: "Probe.example.com", Field: "spec.rules[*].to", Selects: "services", AnyNamespace: true},
		},
		Workloads: []Workload{
			{Kind: "Herd.example.com", Template: "spec.template"},
			{Kind: "Pool.example.com", Template: "spec.member", Selector: "spec.selector", RuntimeLabels: []string{"slot"}},
		},
	}
	want.Accept = []Accept{
		{ID: "123456e78901", Reason: "Until May.", Line: 19},
		{
			Rule: "dangling-selector", Kind: "Service", Namespace: "shop", Name: "web-*",
			Field: "spec.selector", Reason: "Made later.", Line: 20,
		},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func TestVersion1OfControllersAndPrevious(t *testing.T) {
	got, err := Load("testdata/version1-company.yaml")
	want := Defaults()
	want.File, want.Dir, want.Ready = "testdata/version1-company.yaml", "testdata", "Promoted"
	want.Controllers = []Controller{{Workload: "injector/main", Command: []string{"./injector", "-v"}}}
	want.Previous = Previous{Install: []string{"testdata/v1.yaml"}, Command: []string{"./manager-v1"}, Workload: "old"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func TestVersion1OfCI(t *testing.T) {
	got, err := Load("testdata/version1-ci.yaml")
	want := Defaults()
	want.File, want.Dir = "testdata/version1-ci.yaml", "testdata"
	want.Baseline, want.Artifacts = "testdata/reports/baseline.json", "/var/artifacts"
	want.Only, want.Reports = []string{"install"}, map[string]string{"sarif": "testdata/a.sarif"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func TestVersion1OfFields(t *testing.T) {
	got, err := Load("testdata/version1-fields.yaml")
	want := Defaults()
	want.File, want.Dir = "testdata/version1-fields.yaml", "testdata"
	want.Helm = Helm{Release: "ops", Namespace: "operators", Values: []string{"testdata/prod.yaml"}, Set: []string{"a=1"}}
	want.Fields, want.Only, want.Seed, want.Budget = "all", []string{"updates", "spec.service"}, 7, 5*time.Minute
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func find(t *testing.T, text string) (Config, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(FileName, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Find(".", "")
}

func TestUnsetKeysHaveTheirDefaults(t *testing.T) {
	got, err := find(t, "\ufeff---\r\n# comment\r\nfailOn: note\r\ntimeout:\r\n---\r\n")
	want := Defaults()
	want.File, want.FailOn = FileName, "note"
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{
			"install: [a]\nsample: [b]",
			`daytwo.yaml: line 2: unknown key "sample"; the keys are accept, artifacts, baseline, budget, build,`,
		},
		{"command: ./manager --flag", "daytwo.yaml: line 1: command must be a list of strings"},
		{"timeout: 30", "daytwo.yaml: line 1: timeout must be a duration with its unit"},
		{"future: true\nversion: 2", `daytwo.yaml: line 2: this daytwo reads version 1, not "2"`},
		{"install: [a]\ninstall: [b]", `daytwo.yaml: line 2: mapping key "install" already defined`},
		{"install: [a]\n---\nsamples: [", "daytwo.yaml: line 3:"},
		{"failOn: a\n---\noutput: b", "daytwo.yaml: holds more than one YAML document"},
		{"controllers:\n- {command: [a]}", "daytwo.yaml: line 2: an entry of controllers needs a workload"},
		{"previous: {command: [a]}", "daytwo.yaml: line 1: previous needs install, and takes either command or image"},
		{"check: [a]", "daytwo.yaml: line 1: check must be a map of keys"},
		{"check:\n  path: [a]", `daytwo.yaml: line 2: unknown key "path"; the keys are apiVersions,`},
		{"check:\n  set: [a]\n  set: [b]", `daytwo.yaml: line 3: mapping key "set" already defined`},
		{"check:\n  selectors:\n  - {kind: Backup, field: spec.a}", "daytwo.yaml: line 3: kind must be a kind with its API group"},
		{"check:\n  selectors:\n  - {kind: A.b.c, field: 'spec.a[0]'}", "daytwo.yaml: line 3: field must be a path"},
		{"check:\n  selectors:\n  - {kind: A.b.c, field: a, selects: nodes}", "daytwo.yaml: line 3: selects must be pods or services"},
		{"check:\n  workloads:\n  - {kind: A.b.c, template: ''}", "daytwo.yaml: line 3: template must be a path"},
		{"accept: [dangling-selector]", "daytwo.yaml: line 1: accept must be a list of maps"},
		{"accept:\n- {id: abc, reason: ' '}", "daytwo.yaml: line 2: an entry of accept needs a reason"},
		{"accept:\n- {name: web, reason: why}", "daytwo.yaml: line 2: an entry of accept needs an id or a rule"},
		{"accept:\n- {id: abc, name: '[', reason: why}", "daytwo.yaml: line 2: name and namespace must be"},
		{"- install", "daytwo.yaml: line 1: must be a map of keys"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if _, err := find(t, c.text); err == nil || !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range []any{&Config{}, &Controller{}, &Previous{}, &Helm{}, &Check{}, &Selector{}, &Workload{}, &Accept{}} {
		for key := range fieldsOf(section) {
			if !regexp.MustCompile(`(?m)^\| .*` + "`" + key + "`").Match(manual) {
				t.Errorf("docs/configuration.md has no row for %s of %T", key, section)
			}
		}
	}
}
