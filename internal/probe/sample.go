package probe

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// MakeSpec makes up a spec for a CRD that has no sample. The spec has the required fields, and an image if the schema
// has a field for it, because most controllers cannot create a pod without an image.
func MakeSpec(schema *apiextensionsv1.JSONSchemaProps) map[string]any {
	spec := schema.Properties["spec"]
	return makeObject(&spec, path{{name: "spec", schema: &spec}})
}

func makeObject(schema *apiextensionsv1.JSONSchemaProps, at path) map[string]any {
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		property := schema.Properties[name]
		isImage := strings.EqualFold(name, "image") && property.Type == "string"
		if property.Default == nil && (isImage || slices.Contains(schema.Required, name)) {
			fields[name] = makeValue(append(slices.Clone(at), step{name: name, schema: &property}))
		}
	}
	return fields
}

func makeValue(at path) any {
	schema := at[len(at)-1].schema
	switch {
	case schema.Type == "object":
		return makeObject(schema, at)
	case itemsOf(schema) != nil:
		return []any{makeValue(append(slices.Clone(at), step{schema: itemsOf(schema)}))}
	case schema.Type == "string" || schema.Type == "integer":
		if choices := (chooser{}).choices(at, nil); len(choices) > 0 {
			return choices[0]
		}
	}
	return minimalValue(at.lastName(), schema)
}
