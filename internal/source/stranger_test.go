package source

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"
)

func chartWith(template string) map[string]string {
	return map[string]string{"in/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "in/templates/a.yaml": template}
}

func with(files, more map[string]string) map[string]string {
	maps.Copy(files, more)
	return files
}

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func install(t *testing.T, l *Loader, paths ...string) ([]Manifest, error) {
	defer l.Close()
	return l.LoadInstall(t.Context(), Install{Cluster: func() (*Capabilities, error) { return &Capabilities{}, nil }}, paths...)
}

func aliasBomb(levels int) string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestEveryWayInHasItsLimit(t *testing.T) {
	const doubling = `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"aliases in a kustomization": {
			map[string]string{"in/kustomization.yaml": "resources: [a.yaml]", "in/a.yaml": configMap("a") + aliasBomb(9)},
			"a.yaml: aliases expand",
		},
		"aliases in many documents": {
			map[string]string{"in/a.yaml": strings.Repeat(configMap("a")+aliasBomb(5)+"---\n", 200)},
			"aliases expand",
		},
		"aliases in a chart's values": {with(chartWith(""), map[string]string{"in/values.yaml": aliasBomb(9)}), "aliases expand"},
		"aliases that are rendered":   {chartWith(configMap("a") + aliasBomb(9)), "aliases expand"},
		"nesting in a kustomization": {
			map[string]string{
				"in/kustomization.yaml": "resources: [a.yaml]",
				"in/a.yaml":             configMap("a") + "a: " + strings.Repeat("[", 600) + strings.Repeat("]", 600),
			},
			"limit of 500 levels",
		},
		"one long string": {chartWith(`{{ repeat 100000000 "x" }}`), "limit of 64 MB"},
		"much output":     {chartWith(`{{ $s := repeat 1000000 "x" }}{{ range 70 }}{{ $s }}{{ end }}`), "limit of 64 MB"},
		"much memory":     {chartWith(doubling), "limit of 1 GB"},
		"loops in loops": {
			chartWith("{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}"),
			"limit of 10 million steps",
		},
		"a template in itself": {
			with(chartWith("{{ tpl .Values.a . }}"), map[string]string{"in/values.yaml": "a: '{{ tpl .Values.a . }}'"}),
			"nests deeper than the limit",
		},
	} {
		folder(t, c.files)
		_, err := install(t, &Loader{RenderTime: time.Hour}, "in")
		_, isLimit := errors.AsType[LimitError](err)
		if !isLimit || !strings.HasPrefix(err.Error(), "in") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}

	folder(t, chartWith("{{ range 1000000000000 }}{{ end }}"))
	_, err := install(t, &Loader{RenderTime: 500 * time.Millisecond}, "in")
	if !IsLimit(err) || !strings.Contains(err.Error(), "limit of 500ms of processor time") {
		t.Errorf("a loop with no end: got %v", err)
	}

	folder(t, chartWith(configMap(`a{{ range until 2 }}{{ . }}{{ end }}{{ range until -2 }}{{ . }}{{ end }}`+
		`{{ until 0 | len }}{{ repeat 2 "z" }}`)))
	if got, err := install(t, &Loader{}, "in"); err != nil || got[0].GetName() != "a010-10zz" {
		t.Errorf("below the limits: got %v and %v", got, err)
	}
}

func TestLinksThatFanOutHaveALimit(t *testing.T) {
	for _, files := range []map[string]string{{}, chartWith("")} {
		for i := range 25 {
			files[fmt.Sprintf("in/d%d/a.txt", i)] = ""
		}
		folder(t, files)
		for i := range 24 {
			link(t, fmt.Sprint("../d", i+1), fmt.Sprintf("in/d%d/x", i))
			link(t, fmt.Sprint("../d", i+1), fmt.Sprintf("in/d%d/y", i))
		}
		if _, err := install(t, &Loader{}, "in"); !IsLimit(err) || !strings.Contains(err.Error(), "limit of 1000 times") {
			t.Errorf("got %v", err)
		}
	}
}

func TestNothingLeadsOutOfTheRepository(t *testing.T) {
	shared := map[string]string{
		"shared/name.txt":           "canary",
		"shared/kustomization.yaml": "resources: [a.yaml]",
		"shared/a.yaml":             configMap("canary"),
	}
	reader := configMap(`{{ .Files.Get "name.txt" }}{{ .Files.Get "dir/name.txt" }}`)
	for name, c := range map[string]struct {
		files        map[string]string
		target, link string
	}{
		"a chart's file":         {chartWith(reader), "../shared/name.txt", "in/name.txt"},
		"a chart's folder":       {chartWith(reader), "../shared", "in/dir"},
		"a base":                 {map[string]string{"in/kustomization.yaml": "resources: [../shared]"}, "", ""},
		"a base behind a link":   {map[string]string{"in/kustomization.yaml": "resources: [base]"}, "../shared", "in/base"},
		"a manifest in a folder": {map[string]string{"in/notes.txt": ""}, "../shared/a.yaml", "in/a.yaml"},
	} {
		folder(t, with(c.files, shared))
		if c.link != "" {
			link(t, c.target, c.link)
		}
		wantRead := func(how string, l *Loader) {
			if got, err := install(t, l, "in"); err != nil || got[0].GetName() != "canary" {
				t.Errorf("%s, %s: got %v", name, how, err)
			}
		}
		if _, err := install(t, &Loader{}, "in"); !errors.Is(err, errOutside) {
			t.Errorf("%s: got %v", name, err)
		}
		wantRead("with a further root", &Loader{Roots: []string{"shared"}})
		if err := os.Mkdir(".git", 0o700); err != nil {
			t.Fatal(err)
		}
		wantRead("in a repository", &Loader{})
	}

	folder(t, with(chartWith(reader), map[string]string{".git/config": "canary"}))
	link(t, "../.git/config", "in/name.txt")
	if _, err := install(t, &Loader{}, "in"); !errors.Is(err, errOutside) {
		t.Errorf("a link into .git: got %v", err)
	}
	folder(t, with(chartWith(configMap(`a{{ .Files.Get ".git/config" }}`)), map[string]string{
		"in/.git/config": "canary", "in/.helmignore": "ignored",
	}))
	link(t, "/", "in/ignored")
	if got, err := install(t, &Loader{}, "in"); err != nil || got[0].GetName() != "a" {
		t.Errorf("a chart at the top of its repository: got %v and %v", got, err)
	}
}

func TestLinksThatLeadInCirclesAreHarmless(t *testing.T) {
	folder(t, map[string]string{"in/a.yaml": configMap("a")})
	for name, target := range map[string]string{"a": "b/x", "b": "a/y", "c": "absent/../d/x", "d": "absent/../c/y"} {
		link(t, target, "in/"+name)
	}
	if got, err := install(t, &Loader{}, "in"); err != nil || len(got) != 1 || BoundsOf("in").Contain("in/c") {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestNamedLinkDoesNotLeadIntoAnotherRepository(t *testing.T) {
	folder(t, map[string]string{
		"ours/.git/config": "", "ours/module/.git": "", "ours/module/a.yaml": "",
		"theirs/.git/config": "", "theirs/deploy/a.yaml": "",
	})
	link(t, "../theirs", "ours/link")
	out := new(Loader).CheckNamed("ours/link/deploy")
	in := new(Loader).CheckNamed("ours/module/a.yaml")
	if !errors.Is(out, errOutside) || in != nil {
		t.Errorf("got %v and %v", out, in)
	}
}
