package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Struct tags describe the keys: doc is a sentence, enum lists the allowed values, and need marks a required key.

// Schema returns the JSON Schema of daytwo.yaml.
func Schema() []byte {
	schema := schemaOf(reflect.TypeFor[Config]())
	schema["$schema"], schema["title"] = "https://json-schema.org/draft/2020-12/schema", FileName
	text, _ := json.MarshalIndent(schema, "", "  ") // maps, lists and strings always encode
	return append(text, '\n')
}

func schemaOf(t reflect.Type) map[string]any {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return map[string]any{"type": "string", "pattern": `^(\d+(\.\d+)?(ns|us|µs|ms|s|m|h))+$`}
	case t == reflect.TypeFor[*Content]():
		return map[string]any{"type": []string{"object", "string"}}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case t.Kind() == reflect.Slice:
		items := schemaOf(t.Elem())
		if t.Elem().Kind() == reflect.String { // the words of a command need no quotes
			items["type"] = []string{"string", "number", "boolean"}
		}
		return map[string]any{"type": "array", "items": items}
	case t.Kind() == reflect.Map:
		return map[string]any{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case t.Kind() == reflect.Bool:
		return map[string]any{"type": "boolean"}
	case t.Kind() == reflect.Int || t.Kind() == reflect.Uint64:
		return map[string]any{"type": "integer", "minimum": 0}
	case t.Kind() == reflect.String:
		return map[string]any{"type": []string{"string", "number"}}
	}
	properties, required := map[string]any{}, []string{}
	var acts []map[string]any
	for field := range t.Fields() {
		key := field.Tag.Get("yaml")
		if key == "-" {
			continue
		}
		property := schemaOf(field.Type)
		properties[key] = property
		property["description"] = field.Tag.Get("doc")
		if field.Tag.Get("enum") != "" {
			property["enum"] = strings.Fields(field.Tag.Get("enum"))
		}
		if forms := field.Tag.Get("act"); forms != "" {
			acts = append(acts, map[string]any{"required": []string{key}})
			if forms == "map" {
				property["type"] = "object"
			}
		}
		if field.Tag.Get("need") != "" {
			required = append(required, key)
		}
	}
	schema := map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
	if acts != nil {
		schema["oneOf"] = acts
	}
	return schema
}

// Commented writes a daytwo.yaml with the keys that say how to run the operator, and with every other key as a comment.
func Commented(c Config) []byte {
	var text strings.Builder
	text.WriteString("# Settings for daytwo. Paths are relative to this file. `daytwo init --schema` prints its JSON Schema.\n")
	for field, value := range reflect.ValueOf(c).Fields() {
		key := field.Tag.Get("yaml")
		if key == "-" {
			continue
		}
		fmt.Fprintf(&text, "\n# %s\n", field.Tag.Get("doc"))
		if words, _ := value.Interface().([]string); len(words) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", key, flowList(words))
		} else if key == "version" {
			fmt.Fprintf(&text, "%s: %d\n", key, c.Version)
		} else {
			fmt.Fprintf(&text, "#%s: %s\n", key, examples[key])
		}
	}
	return []byte(text.String())
}

func flowList(words []string) string {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, word := range words {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word})
	}
	text, _ := yaml.Marshal(node) // strings always encode
	return strings.TrimSpace(string(text))
}
