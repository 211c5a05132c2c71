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
	for _, bad := range []string{"sample: [a]", "timeout: 30", "fields: some", "previous: {command: [a]}", "helm: {value: [a]}"} {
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
