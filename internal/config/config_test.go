package config

import (
	"os"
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

func find(t *testing.T, text string) (Config, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(FileName, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Find(".", "")
}

func TestWhatIsNotSaidHasItsDefault(t *testing.T) {
	got, err := find(t, "\ufeff---\r\n# comment\r\nfailOn: note\r\ntimeout:\r\n---\r\n")
	want := Defaults()
	want.File, want.FailOn = FileName, "note"
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; config (-want +got):\n%s", err, diff)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"install: [a]\nsample: [b]":     `daytwo.yaml: line 2: unknown key "sample"; the keys are build, command,`,
		"command: ./manager --flag":     "daytwo.yaml: line 1: command must be a list of strings",
		"timeout: 30":                   "daytwo.yaml: line 1: timeout must be a duration with its unit",
		"future: true\nversion: 2":      `daytwo.yaml: line 2: this daytwo reads version 1, not "2"`,
		"install: [a]\ninstall: [b]":    `daytwo.yaml: line 2: mapping key "install" already defined`,
		"install: [a]\n---\nsamples: [": "daytwo.yaml: line 3:",
		"failOn: a\n---\noutput: b":     "daytwo.yaml: holds more than one YAML document",
		"- install":                     "daytwo.yaml: line 1: must be a map of keys",
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := find(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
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
	for key := range new(Config).fields() {
		if !strings.Contains(string(manual), "| `"+key+"` |") {
			t.Errorf("docs/configuration.md has no row for %s", key)
		}
	}
}
