package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

const markup = "<b>&amp;</b> ]]> [a](http://x.test) www.x.test *b* `c` {0} 100%0A\n::error::forged ##[error]\x00\x1b[2J"

// mixed returns a report with one entry of each kind: failing, passing, known, accepted, not checked.
func mixed(t *testing.T) *Report {
	root := t.TempDir()
	must(0, os.MkdirAll(root+"/.git", 0o700))
	must(0, os.MkdirAll(root+"/deploy", 0o700))
	must(0, os.WriteFile(root+"/deploy/a b,c.yaml", nil, 0o600))
	t.Chdir(root + "/deploy")
	at := evidence.Location{File: "a b,c.yaml", Line: 7}
	object := evidence.Ref{APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: "web"}
	r := New([]finding.Finding{
		{
			ID: "1", Cause: "1", Rule: "a", Severity: finding.Error, Message: markup, Object: object, Field: "spec.selector",
			Location: at, Related: []finding.Related{{Relation: "nearest", Location: at}},
		},
		{ID: "2", Cause: "2", Rule: "a", Severity: finding.Note, Message: "small", Object: object, Replay: finding.Replay{Location: at}},
		{
			ID: "3", Cause: "3", Rule: "a", Severity: finding.Error, Message: "old", Object: object,
			Location: evidence.Location{File: "standard input", Line: 1},
		},
	}, []finding.NotChecked{{Rule: "c", Reason: markup}}, []string{"a", "b"})
	r.Accepted = []finding.Accepted{
		{Finding: finding.Finding{ID: "4", Rule: "a", Severity: finding.Error}, By: finding.Acceptance{Reason: markup}},
	}
	r.FailOn, r.Version, r.Rules = finding.Error, "1.0.0", []Rule{{ID: "a", Severity: finding.Error, Meaning: "m", Remedy: "r"}}
	r.Compare(&Report{Findings: r.Findings[2:]})
	return r
}

// officialSchema returns go-sarif's copy of the OASIS schema. go-sarif's own Validate is not enough, because it
// validates a log only after decoding it, and decoding drops invalid fields.
func officialSchema(t *testing.T) string {
	code := reflect.ValueOf(sarif.FromString).Pointer()
	file, _ := runtime.FuncForPC(code).FileLine(code)
	text := string(must(os.ReadFile(filepath.Join(filepath.Dir(file), "schema.go"))))
	if !strings.Contains(text, `"id": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"`) {
		t.Fatal("go-sarif no longer has the official schema there")
	}
	return text[strings.Index(text, "`")+1 : strings.LastIndex(text, "`")]
}

func TestSARIF(t *testing.T) {
	schema := officialSchema(t)
	reports := []*Report{New(nil, nil, nil)}
	for _, stored := range must(filepath.Glob("testdata/version1*.json")) {
		reports = append(reports, must(Parse(must(os.ReadFile(stored)))))
	}
	r := mixed(t)
	r.Incomplete = []string{"nothing was checked"}
	for i, r := range append(reports, r) {
		if err := validate(schema, render(t, writeSARIF, r)); err != nil {
			t.Errorf("report %d: %v", i, err)
		}
	}
	log := render(t, writeSARIF, r)
	if validate(schema, strings.Replace(log, `"startLine"`, `"line"`, 1)) == nil {
		t.Error("the schema lets anything pass")
	}

	run := must(sarif.FromString(log)).Runs[0]
	var got []string
	for _, result := range run.Results {
		line := fmt.Sprint(result.PartialFingerprints["daytwo/v1"], " ", result.Level, " ", len(result.Suppressions))
		if at := result.Locations[0].PhysicalLocation; at != nil {
			line += fmt.Sprint(" ", *at.ArtifactLocation.URI, ":", *at.Region.StartLine)
		}
		got = append(got, line)
	}
	want := []string{"1 error 0 deploy/a%20b,c.yaml:7", "2 note 0 deploy/a%20b,c.yaml:7", "3 error 0 daytwo.yaml:1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
	wantIn(t, *run.Results[0].Message.Text, `\[a\](http://x.test)`, "{{0}}")
	wantIn(t, log, `"executionSuccessful": false`, `"baselineState": "unchanged"`)
}

func wantIn(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func TestJUnit(t *testing.T) {
	r := mixed(t)
	r.Incomplete = []string{"b is required"}
	var parsed struct {
		Suite struct {
			junitCounts
			Cases []junitCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	must(0, xml.Unmarshal([]byte(render(t, writeJUnit, r)), &parsed))
	if got, want := parsed.Suite.junitCounts, (junitCounts{"daytwo", 7, 1, 1, 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if first := parsed.Suite.Cases[0]; first.Failure.Message != Printable(markup) || first.File != "deploy/a b,c.yaml" || first.Line != 7 {
		t.Errorf("got %+v with %+v", first, first.Failure)
	}
}

func TestGitHubAnnotations(t *testing.T) {
	lines := strings.Split(strings.TrimSuffix(render(t, writeGitHub, mixed(t)), "\n"), "\n")
	want := []string{
		"::error file=deploy/a b%2Cc.yaml,line=7,title=daytwo%3A a::<b>",
		"::notice file=deploy/a b%2Cc.yaml,line=7,title=daytwo%3A a::small",
		"::notice title=daytwo::",
	}
	if len(lines) != len(want) {
		t.Fatalf("got %q", lines)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, want[i]) {
			t.Errorf("got %q, want it to begin with %q", line, want[i])
		}
	}
	wantIn(t, lines[0], "100%250A")
}

func TestTextCannotInjectCIRunnerCommands(t *testing.T) {
	r := mixed(t)
	for name, format := range formats {
		if strings.Contains(render(t, format, r), "##[") {
			t.Errorf("%s has a command in it", name)
		}
	}
	for text, want := range map[string]string{
		"  ::error::x":          `  :\:error::x`,
		"a ##[error]x ##vso[y]": `a ##\[error]x ##vso\[y]`,
		"fe80::1 ## x":          "fe80::1 ## x",
	} {
		if got := Printable(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBugReportKeepsTextAsText(t *testing.T) {
	f := finding.Finding{Message: markup, Updated: markup}
	recipe := []exhibit.Instruction{{
		Text: markup, File: "01-create.yaml", Content: "a: |\n  ```\n  <b>x</b>\n",
		Commands: [][]string{{"kubectl", "get", "a b; c"}},
	}}
	var page bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	must(0, converter.Convert([]byte(bugReport(&Report{}, f, recipe)), &page))
	for _, tag := range []string{"<b>", "<a ", "<em>", "<code>c"} {
		if strings.Contains(page.String(), tag) {
			t.Errorf("%s has become markup:\n%s", tag, &page)
		}
	}
	wantIn(t, page.String(), "&lt;b&gt;&amp;amp;&lt;/b&gt;", "kubectl get 'a b; c'")
}

func TestBaselineDoesNotCoverFindingThatBecameMoreSevere(t *testing.T) {
	of := func(severities ...finding.Severity) *Report {
		r := &Report{FailOn: finding.Note}
		for i, severity := range severities {
			r.Findings = append(r.Findings, finding.Finding{ID: fmt.Sprint(i), Severity: severity})
		}
		return r
	}
	r := of(finding.Warning, finding.Note, finding.Error)
	r.Compare(of(finding.Warning, finding.Warning, finding.Warning, finding.Error))
	if r.Fails(r.Findings[0]) || r.Fails(r.Findings[1]) || !r.Fails(r.Findings[2]) ||
		*r.Summary.Baseline != (Comparison{Known: 2, Unseen: 1}) {
		t.Errorf("got %+v and %+v", r.Findings, r.Summary.Baseline)
	}
}

func TestParseRejectsInvalidReports(t *testing.T) {
	for text, want := range map[string]string{
		"": "not a JSON report", "{\n\nerror [x]": "line 3", "[]": "lacks schemaVersion",
		`{"schemaVersion": 1}`:                 "lacks schemaVersion or findings",
		`{"schemaVersion": 2, "findings": []}`: "upgrade daytwo", `{"schemaVersion": 1, "findings": [{"id": "a"}]}`: "findings[0] needs",
	} {
		_, err := Parse([]byte(text))
		wantIn(t, fmt.Sprint(err), want)
	}
}

func TestArtifactsReplaceOnlyFilesOfEarlierRuns(t *testing.T) {
	folder := Artifacts(filepath.Join(t.TempDir(), "new"))
	secrets := &evidence.Secrets{}
	secrets.Add("hunter2")
	must(0, folder.Check())
	must(0, Logs(folder).Save([]string{"it is hunter2"}, []evidence.Request{{Verb: "get", Message: "hunter2 is invalid"}}, secrets))
	must(0, folder.Save(New([]finding.Finding{{ID: "0123456789ab", Severity: finding.Note}}, nil, nil), true))
	wantIn(t, string(must(os.ReadFile(folder.path(logFile)))), "it is [redacted]")
	wantIn(t, string(must(os.ReadFile(folder.path(requestsFile)))), "[redacted] is invalid")

	mine := folder.path("findings/0123456789ab/notes.txt")
	must(0, os.WriteFile(mine, nil, 0o600))
	wantIn(t, fmt.Sprint(folder.Save(New(nil, nil, nil), false)), "notes.txt is not from an earlier run")
	must(0, os.Remove(mine))
	must(0, folder.Save(New(nil, nil, nil), false))
	if len(must(os.ReadDir(string(folder)))) != 2 {
		t.Errorf("the last run's findings or logs are left: %v", must(os.ReadDir(string(folder))))
	}

	// A run may put its other reports and its logs there too.
	var junit bytes.Buffer
	must(0, writeJUnit(&junit, New(nil, nil, nil)))
	must(0, errors.Join(
		Save(folder.path("junit.xml"), junit.Bytes()),
		Logs(folder.path("logs")).Check(),
		Logs(folder.path("logs")).Save(nil, nil, secrets),
	))
	must(0, errors.Join(folder.Save(New(nil, nil, nil), false), folder.Check()))

	for _, name := range []string{"notes.txt", "report.json", "report.html", logFile, requestsFile} {
		folder := Artifacts(t.TempDir())
		must(0, os.WriteFile(folder.path(name), []byte(`{"mine": true}`), 0o600))
		wantIn(t, fmt.Sprint(folder.Check()), name)
	}
}

func TestPathThroughDevFdIsNotAStream(t *testing.T) {
	notes := filepath.Join(t.TempDir(), "notes.txt")
	must(0, os.WriteFile(notes, []byte("precious"), 0o600))
	wantIn(t, fmt.Sprint(Save("/dev/fd/../../.."+notes, []byte("report"))), "is not a report")
	if got := string(must(os.ReadFile(notes))); got != "precious" {
		t.Errorf("the file has become %q", got)
	}
}
