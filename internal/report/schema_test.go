package report

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var update = flag.Bool("update", false, "rewrite docs/report.schema.json")

const schemaFile = "../../docs/report.schema.json"

// schemaOf allows keys that it does not know, since later releases add some.
func schemaOf(t reflect.Type, definitions object) object {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[finding.Severity]():
		return object{"enum": finding.Severities}
	case t == reflect.TypeFor[evidence.Outcome]():
		return object{"enum": []evidence.Outcome{evidence.Applied, evidence.Late, evidence.Never, evidence.Unchecked}}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), definitions)
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem(), definitions)}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem(), definitions)}
	case t.Kind() != reflect.Struct:
		return object{"type": map[reflect.Kind]string{reflect.String: "string", reflect.Int: "integer", reflect.Bool: "boolean"}[t.Kind()]}
	}
	properties, required, parts := object{}, []string{}, []object{}
	for field := range t.Fields() {
		key, omission, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			parts = append(parts, schemaOf(field.Type, definitions))
		} else if key != "-" {
			properties[key] = schemaOf(field.Type, definitions)
			if omission == "" {
				required = append(required, key)
			}
		}
	}
	schema := object{"type": "object", "properties": properties, "required": required}
	definitions[t.Name()] = schema
	if len(parts) > 0 {
		schema["allOf"] = parts
	}
	return object{"$ref": "#/$defs/" + t.Name()}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func validate(schema, document string) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(0, compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(strings.NewReader(schema)))))
	return compiler.MustCompile("schema.json").Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(document))))
}

func TestPublishedSchema(t *testing.T) {
	definitions := object{}
	schema := schemaOf(reflect.TypeFor[Report](), definitions)
	schema["$schema"], schema["title"], schema["$defs"] = "https://json-schema.org/draft/2020-12/schema", "daytwo report", definitions
	schema["description"] = "Version 1. reports.md says what each field means. Later releases may add fields."
	var text bytes.Buffer
	must(0, encodeJSON(&text, schema))
	if *update {
		must(0, os.WriteFile(schemaFile, text.Bytes(), 0o666))
	}
	if diff := cmp.Diff(string(must(os.ReadFile(schemaFile))), text.String()); diff != "" {
		t.Errorf("run make docs (-published +now):\n%s", diff)
	}

	for _, stored := range must(filepath.Glob("testdata/version1*.json")) {
		document := string(must(os.ReadFile(stored)))
		if err := validate(text.String(), document); err != nil {
			t.Errorf("%s: %v", stored, err)
		}
		if validate(text.String(), strings.Replace(document, `"severity": "`, `"severity": "x`, 1)) == nil {
			t.Errorf("%s passes with a severity that does not exist", stored)
		}
	}
}
