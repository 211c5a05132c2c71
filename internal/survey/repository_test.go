package survey_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

const remote = "https://example.com/team/fleet.git"

func git(t testing.TB, args ...string) {
	t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"},
		args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

// repository commits files on main in a new current folder, and starts a branch.
func repository(t testing.TB, files map[string]string) {
	t.Helper()
	folder(t, asFiles(files))
	git(t, "init", "-qb", "main")
	git(t, "remote", "add", "origin", remote)
	commit(t)
	git(t, "checkout", "-qb", "change")
}

func commit(t testing.TB) {
	t.Helper()
	git(t, "add", "-A")
	git(t, "commit", "-qm", "step", "--allow-empty")
}

func replaceWorkTree(t *testing.T, files map[string]string) {
	git(t, "rm", "-qr", ".")
	write(t, files)
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(content)
		}
		return err
	}))
	return files
}

// asFiles puts each document marker on a line of its own, as kustomize and Helm need it.
func asFiles(files map[string]string) map[string]string {
	files = maps.Clone(files)
	for name, content := range files {
		files[name] = strings.ReplaceAll(content, "--- ", "---\n")
	}
	return files
}

func with(files map[string]string, more ...map[string]string) map[string]string {
	files = maps.Clone(files)
	for _, each := range more {
		maps.Copy(files, each)
	}
	return files
}

// pullRequest is a repository, and a change to it.
type pullRequest struct {
	name  string
	files map[string]string
	// edit has a file, a text in the file and the text's replacement, any number of times. A new file has "" as its text.
	edit    []string
	remove  string
	options survey.Options
	// want has the errors and warnings, as "RULE Kind name in UNIT". A known finding starts with "known".
	want, says []string
	// failure is a part of the reason why the run does not pass.
	failure    string
	unaffected int
}

func (p pullRequest) run(t *testing.T) {
	repository(t, p.files)
	for edit := range slices.Chunk(p.edit, 3) {
		text, _ := os.ReadFile(edit[0]) // the file may be new
		old := strings.ReplaceAll(edit[1], "--- ", "---\n")
		if !strings.Contains(string(text), old) {
			t.Fatalf("%s does not have %q", edit[0], old)
		}
		write(t, asFiles(map[string]string{edit[0]: strings.Replace(string(text), old, edit[2], 1)}))
	}
	must(t, os.RemoveAll(p.remove))
	if p.options.Paths = []string{"."}; p.edit != nil {
		p.options.Base = "main"
	}
	seen, err := survey.Gather(t.Context(), p.options)
	must(t, err)
	v := rule.Inspect(seen.Surveys)
	var got []string
	for _, f := range v.Findings {
		if f.Severity != finding.Note {
			got = append(got, fmt.Sprintf("%s%s %s in %s", map[bool]string{true: "known "}[f.Known], f.Rule, f.Object, f.Unit))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(p.want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%s", diff, asText(v))
	}
	failures := strings.Join(seen.Failures, "\n")
	if !strings.Contains(failures, p.failure) || p.failure == "" && failures != "" {
		t.Errorf("got the failures %q, want %q", failures, p.failure)
	}
	if seen.Units.Unaffected != p.unaffected || p.failure == "" && len(v.Checked) == 0 {
		t.Errorf("got %+v and checked %v, want %d unaffected", seen.Units, v.Checked, p.unaffected)
	}
	if text := asText(v); strings.Contains(text, "daytwo-base-") || strings.Contains(text+failures, "hunter2") {
		t.Errorf("the report has a temporary path or a password:\n%s", text)
	}
	wantSaid(t, v, p.says...)
}

func runAll(t *testing.T, requests []pullRequest) {
	for _, p := range requests {
		t.Run(p.name, p.run)
	}
}

// chart has a Deployment that selects on the value team, and a Service that selects on the value wanted.
func chart(dir, version string) map[string]string {
	return map[string]string{
		dir + "/Chart.yaml":  "{apiVersion: v2, name: web, version: " + version + "}",
		dir + "/values.yaml": "team: a",
		dir + "/templates/app.yaml": deployment(`"{{ .Release.Name }}"`, `app: "{{ .Release.Name }}", team: "{{ .Values.team }}"`) +
			service(`"{{ .Release.Name }}"`, `app: "{{ .Release.Name }}", team: "{{ .Values.wanted | default .Values.team }}"`),
	}
}

var overlays = map[string]string{
	"base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": web + service("web", "app: web"),
	"dev/kustomization.yaml":  "{namespace: dev, resources: [../base]}",
	"prod/kustomization.yaml": "{namespace: prod, resources: [../base]}",
}

func TestBase(t *testing.T) {
	broken := service("web", "app: web, team: a")
	runAll(t, []pullRequest{
		{name: "only a README changes", files: overlays, edit: []string{"README.md", "", "hello"}, unaffected: 1},
		{
			name: "one overlay changes", files: overlays, unaffected: 1,
			edit: []string{"prod/kustomization.yaml", "{", "{commonLabels: {team: a}, "},
			want: []string{"immutable-change Deployment web in prod", "selector-outage Service web in prod"},
			says: []string{"Before main:base/app.yaml:2", "Unit prod"},
		},
		{
			name: "a base changes", files: overlays, edit: []string{"base/app.yaml", service("web", "app: web"), broken},
			want: []string{"dangling-selector Service web in dev", "dangling-selector Service web in prod"},
		},
		{
			name: "an old fault moves to another file", files: map[string]string{"a.yaml": web + broken},
			edit: []string{"a.yaml", broken, "", "b.yaml", "", broken}, want: []string{"known dangling-selector Service web in b.yaml"},
		},
		{
			name:  "an old fault moves down its list",
			files: map[string]string{"a.yaml": exposed("http") + routing("web", "{port: 80, targetPort: htp}")},
			edit:  []string{"a.yaml", "ports: [{port", "ports: [{name: a, port: 1}, {port"},
			want:  []string{"known dangling-reference Service web in a.yaml"},
		},
		{
			name:  "an old fault of a chart",
			files: with(chart("web", "1.0.0"), map[string]string{"web/values.yaml": "{team: a, wanted: b}"}),
			edit:  []string{"web/Chart.yaml", "1.0.0", "1.0.1"}, want: []string{"known dangling-selector Service release-name in web"},
		},
		{
			name: "one chart goes and another comes", files: chart("web", "1.0.0"),
			remove: "web",
			edit: []string{"db/Chart.yaml", "", "{apiVersion: v2, name: db, version: 1.0.0}", "db/templates/a.yaml", "",
				deployment("release-name", "app: db")},
		},
		{
			name: "two overlays move, and one changes", remove: "envs",
			files: map[string]string{
				"base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": web,
				"envs/prod/kustomization.yaml": "resources: [../../base]",
				"envs/qa/kustomization.yaml":   "{resources: [../../base], commonLabels: {a: b}}",
			},
			edit: []string{"new/prod/kustomization.yaml", "", "resources: [../../base]", "new/qa/kustomization.yaml", "",
				"resources: [../../base]"},
			want: []string{"immutable-change Deployment web in new/qa"},
		},
		{
			name: "a broken file is mended", files: map[string]string{"a.yaml": web + "kind: ["}, edit: []string{"a.yaml", "kind: [", ""},
			says: []string{"the earlier version was not compared: main:a.yaml: line"},
		},
		{
			name: "a file breaks", files: map[string]string{"pods.yaml": web, "service.yaml": service("web", "app: web")},
			edit: []string{"pods.yaml", "{apiVersion", "{{apiVersion"}, failure: "pods.yaml: line",
			says: []string{"but pods.yaml was not rendered"},
		},
		{
			name: "a file that was broken stays so", files: map[string]string{"a.yaml": web, "b.yaml": "kind: ["},
			edit: []string{"a.yaml", "{name: main}", "{name: other}"}, says: []string{"b.yaml: line 1:"},
		},
		{
			name: "only the line endings change", files: with(overlays, map[string]string{"x/kustomization.yaml": "resources: [absent]\n"}),
			edit: []string{"x/kustomization.yaml", "\n", "\r\n"}, unaffected: 2,
		},
		{name: "without a base every unit counts", files: with(overlays, map[string]string{"x/a.yaml": "kind: ["}), failure: "x/a.yaml"},
		{
			name: "an excluded folder", files: with(overlays, map[string]string{"x/y/a.yaml": "kind: ["}),
			options: survey.Options{Exclude: []string{"./x"}}, says: []string{"--exclude leaves out x/y/a.yaml"},
		},
		{
			name: "a repeated key", files: map[string]string{"a.yaml": web + service("web", "app: db, app: web")},
			says: []string{`a.yaml: line 4: key "app" already set in map; the last value was used`},
		},
	})
}

func TestBaseIsTheMergeBase(t *testing.T) {
	repository(t, map[string]string{"a.yaml": web})
	git(t, "checkout", "-q", "main")
	write(t, map[string]string{"a.yaml": deployment("web", "app: web, team: a")})
	commit(t)
	git(t, "checkout", "-q", "change")
	commit(t)
	options := survey.Options{Paths: []string{"."}, Base: "main"}
	wantVerdict(t, inspect(t, options))

	top, err := os.Getwd()
	must(t, err)
	linked, shallow := t.TempDir(), t.TempDir()
	git(t, "gc", "-q")
	git(t, "worktree", "add", "-q", "--detach", linked, "main")
	git(t, "clone", "-q", "--depth=1", "--branch=change", "file://"+top, shallow)

	t.Chdir(linked)
	wantVerdict(t, inspect(t, survey.Options{Paths: []string{"a.yaml"}, Base: "HEAD~1"}), "error immutable-change Deployment web")

	git(t, "clone", "-q", "--shared", "--branch=change", top, "borrowing")
	t.Chdir("borrowing")
	wantVerdict(t, inspect(t, options))

	t.Chdir(linked)
	write(t, map[string]string{"below/a.yaml": web})
	commit(t)
	write(t, map[string]string{"below/a.yaml": deployment("web", "app: web, team: b")})
	t.Chdir("below")
	wantVerdict(t, inspect(t, survey.Options{Paths: []string{"."}, Base: "HEAD"}), "error immutable-change Deployment web")

	t.Chdir(shallow)
	_, advice, _ := strings.Cut(failure(t, options), "run: git ")
	git(t, strings.Fields(advice)...)
	wantVerdict(t, inspect(t, options))

	folder(t, map[string]string{"a.yaml": web})
	if got := failure(t, options); !strings.Contains(got, "must be in one git repository") {
		t.Errorf("outside a repository: got %q", got)
	}
}
