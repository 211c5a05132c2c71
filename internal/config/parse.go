package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

func parse(text []byte, target any) error {
	if err := source.CheckAliases(text); err != nil {
		return err
	}
	entries, err := topLevel(text)
	if err != nil {
		return err
	}
	// Check the version first, so that a newer file's new keys are not reported as typos.
	if version, ok := entries["version"]; ok && version.Value != fmt.Sprint(Version) {
		return fmt.Errorf("line %d: this daytwo reads version %d, not %q", version.Line, Version, version.Value)
	}
	return decodeKeys(entries, target)
}

func topLevel(text []byte) (map[string]yaml.Node, error) {
	var entries map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, source.YAMLError(err)
		}
		switch root := document.Content[0]; {
		case root.Tag == "!!null":
		case entries != nil:
			return nil, errors.New("holds more than one YAML document")
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("line %d: must be a map of keys, such as install and samples", root.Line)
		default:
			if err := root.Decode(&entries); err != nil {
				return nil, source.YAMLError(err)
			}
		}
	}
}

// decodeKeys goes key by key, so that an error can name the key and what it takes.
func decodeKeys(entries map[string]yaml.Node, target any) error {
	fields := fieldsOf(target)
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(entries[a].Line-entries[b].Line, entries[a].Column-entries[b].Column)
	}) {
		node := entries[key]
		field, known := fields[key]
		if !known {
			keys := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
			return sectionError{fmt.Errorf("line %d: unknown key %q; the keys are %s", node.Line, key, keys)}
		}
		if line := emptyItem(&node); line > 0 && (key == "steps" || key == "scenarios") {
			return sectionError{fmt.Errorf("line %d: an item of %s is empty", line, key)}
		}
		err := node.Decode(field)
		if _, hasLine := errors.AsType[sectionError](err); hasLine {
			return err
		} else if err != nil {
			return sectionError{fmt.Errorf("line %d: %s must be %s", node.Line, key, describe(field))}
		}
	}
	return nil
}

// emptyItem returns the line of a list's first null, which the decoder would drop in silence, or 0.
func emptyItem(list *yaml.Node) int {
	if i := slices.IndexFunc(list.Content, func(item *yaml.Node) bool { return item.Tag == "!!null" }); i >= 0 {
		return list.Content[i].Line
	}
	return 0
}

// sectionError already names its line and its key.
type sectionError struct{ error }

// decodeSection is decodeKeys for a nested map. After decoding, problem returns what is wrong with the section, or "".
func decodeSection(node *yaml.Node, target any, problem func() string) error {
	var entries map[string]yaml.Node
	if err := node.Decode(&entries); err != nil {
		if node.Kind == yaml.MappingNode {
			return sectionError{source.YAMLError(err)}
		}
		return errors.New("not a map")
	}
	if err := decodeKeys(entries, target); err != nil {
		return err
	}
	if text := problem(); text != "" {
		return sectionError{fmt.Errorf("line %d: %s", node.Line, text)}
	}
	return nil
}

// fieldsOf maps each key to a pointer to its field.
func fieldsOf(target any) map[string]any {
	fields := map[string]any{}
	for field, value := range reflect.ValueOf(target).Elem().Fields() {
		if key := field.Tag.Get("yaml"); key != "-" {
			fields[key] = value.Addr().Interface()
		}
	}
	return fields
}

func describe(field any) string {
	switch field.(type) {
	case *[]string:
		return "a list of strings, such as [one, two]"
	case *map[string]string:
		return "a map of strings, such as {json: report.json}"
	case *time.Duration:
		return "a duration with its unit, such as 30s"
	case *int, *uint64:
		return "a number"
	case *bool:
		return "true or false"
	case *Check:
		return "a map of keys, such as paths"
	case *Helm:
		return "a map of keys, such as values"
	case *Previous:
		return "a map of keys, such as install"
	case **FailWrite:
		return "a map of keys, such as object"
	case *[]Scenario, *[]Step, *[]Controller, *[]Accept, *[]Selector, *[]Workload:
		return "a list of maps"
	default:
		return "a string"
	}
}
