package probe

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// mapSurvey finds the label, annotation and selector maps of a schema.
type mapSurvey struct {
	sample map[string]any
	// switchesOn makes a probe turn on the features that its map lies in.
	switchesOn bool
	slots      []*Slot
	// schemaless are the objects whose fields the schema does not list, so that only the sample shows them.
	schemaless []path
}

func (s *mapSurvey) walk(schema *apiextensionsv1.JSONSchemaProps, at path) {
	if schema.Items != nil && schema.Items.Schema != nil {
		s.walk(schema.Items.Schema, append(slices.Clone(at), step{schema: schema.Items.Schema}))
		return
	}
	properties := s.propertiesOf(schema, at)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if len(at) == 0 && (name == "metadata" || name == "status") {
			continue
		}
		property := properties[name]
		next := append(slices.Clone(at), step{name: name, schema: &property, required: slices.Contains(schema.Required, name)})
		if s.switchesOn {
			next[len(at)].switchName = switchOf(&property)
		}
		if kind, named := mapKind(name); named && isStringMap(&property) && !holdsObjects(next.find(s.sample)) {
			s.slots = append(s.slots, &Slot{path: next, Kind: kind})
		} else {
			s.walk(&property, next)
		}
	}
}

// propertiesOf returns a schema's properties. Where the schema allows any name, it takes the names from the sample.
func (s *mapSurvey) propertiesOf(schema *apiextensionsv1.JSONSchemaProps, at path) map[string]apiextensionsv1.JSONSchemaProps {
	given, _ := at.find(s.sample).(map[string]any)
	if extra := schema.AdditionalProperties; extra != nil && extra.Schema != nil {
		name := append(slices.Sorted(maps.Keys(given)), "daytwo")[0]
		return map[string]apiextensionsv1.JSONSchemaProps{name: *extra.Schema}
	}
	if !keepsUnknownFields(schema) || schema.Type != "object" {
		return schema.Properties
	}
	isAncestor := func(p path) bool { return len(p) == 0 || evidence.Within(at.String(), p.String()) }
	if len(schema.Properties) == 0 && !slices.ContainsFunc(s.schemaless, isAncestor) {
		s.schemaless = append(s.schemaless, at)
	}
	properties := map[string]apiextensionsv1.JSONSchemaProps{}
	for name, value := range given {
		open := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		if list, _ := value.([]any); len(list) > 0 && holdsObjects(map[string]any{"": list[0]}) {
			properties[name] = apiextensionsv1.JSONSchemaProps{Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &open}}
		} else if _, isObject := value.(map[string]any); isObject {
			properties[name] = open
		}
	}
	maps.Copy(properties, schema.Properties)
	return properties
}

// holdsObjects tells a LabelSelector with no schema from a map of strings.
func holdsObjects(value any) bool {
	fields, _ := value.(map[string]any)
	return slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(v any) bool {
		_, isObject := v.(map[string]any)
		return isObject
	})
}

func keepsUnknownFields(schema *apiextensionsv1.JSONSchemaProps) bool {
	return schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields
}

func mapKind(name string) (evidence.MapKind, bool) {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "selector") || strings.Contains(name, "matchlabels"):
		return evidence.Selector, true
	case strings.Contains(name, "annotation"):
		return evidence.Annotations, true
	default:
		return evidence.Labels, strings.Contains(name, "label")
	}
}

func isStringMap(schema *apiextensionsv1.JSONSchemaProps) bool {
	if schema.Type != "object" || len(schema.Properties) > 0 {
		return false
	}
	if extra := schema.AdditionalProperties; extra != nil {
		return extra.Allows && (extra.Schema == nil || extra.Schema.Type == "string" || extra.Schema.Type == "")
	}
	return keepsUnknownFields(schema)
}
