package config

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func project(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFindProgram(t *testing.T) {
	const program, library = "package main\nfunc main() {}", "package operator"
	for want, files := range map[string]map[string]string{
		"./cmd":      {"cmd/main.go": program, "doc.go": library, "cmd/tool/main.go": program},
		".":          {"main.go": program, "cmd/tool/main.go": program},
		"./cmd/only": {"cmd/only/main.go": program, "tools.go": "package main"},
		"./cmd/shipped": {
			"cmd/shipped/run.go": program, "main.go": program,
			"Dockerfile": "RUN go build -a \\\n  -o manager cmd/shipped/run.go\nUSER 1\n",
		},
		"": {"cmd/one/main.go": program, "cmd/two/main.go": program},
	} {
		files["go.mod"] = "module example.com/operator"
		got := ""
		if build, _ := FindProgram(project(t, files)); build != nil {
			got = build[len(build)-1]
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFindSamplesTakesOneOfEachKind(t *testing.T) {
	object := func(kind, more string) string {
		return "{apiVersion: example.com/v1, kind: " + kind + ", metadata: {name: a}} #" + more
	}
	dir := project(t, map[string]string{
		"config/samples/kustomization.yaml": "resources: []", "config/samples/broken.yaml": "a: [",
		"config/samples/a.yaml": object("Cache", ""), "config/samples/db_v1_cache.yaml": object("Cache", "the one that was scaffolded"),
		"config/samples/b.yaml": object("Backup", "longer"), "config/samples/c.yml": object("Backup", ""),
		"charts/operator/Chart.yaml": "",
	})
	got, left := FindSamples(dir)
	want := []string{"config/samples/db_v1_cache.yaml", "config/samples/c.yml", "charts/operator"}
	if diff := cmp.Diff(want, append(got, FindInstall(dir)...)); diff != "" || left != 2 {
		t.Errorf("%d are left out; found (-want +got):\n%s", left, diff)
	}
}

func validate(t *testing.T, text []byte) error {
	schema, _ := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	var content any
	if err := compiler.AddResource("schema.json", schema); err != nil || yaml.Unmarshal(text, &content) != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json").Validate(content)
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	c := Defaults()
	c.Install, c.Command = []string{"my config: #1"}, []string{"./manager", "true"}
	written := Commented(c)
	if got, err := find(t, string(written)); err != nil || !cmp.Equal(got.Install, c.Install) || !cmp.Equal(got.Command, c.Command) {
		t.Errorf("got %+v and %v from:\n%s", got, err, written)
	}
	uncommented := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAll(written, []byte("$1"))
	if _, err := find(t, string(uncommented)); err != nil || validate(t, uncommented) != nil {
		t.Errorf("the examples are rejected: %v, %v", err, validate(t, uncommented))
	}
	for _, bad := range []string{"sample: [a]", "timeout: 30", "fields: some", "previous: {install: [a]}", "helm: {value: [a]}"} {
		if validate(t, []byte(bad)) == nil {
			t.Errorf("the schema allows %q", bad)
		}
	}
}

func TestStoredFilesFitTheSchema(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yaml")
	for _, file := range files {
		if text, _ := os.ReadFile(file); validate(t, text) != nil {
			t.Errorf("%s: %v", file, validate(t, text))
		}
	}
	published, _ := os.ReadFile("../../docs/daytwo.schema.json")
	if len(files) == 0 || !bytes.Equal(published, Schema()) || strings.Contains(string(published), `"description": ""`) {
		t.Error("docs/daytwo.schema.json is out of date, or a key has no doc tag; write it with daytwo init --schema")
	}
}
