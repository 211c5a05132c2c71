package probe

import (
	_ "embed"
	"regexp"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed shapes.yaml
var shapesText []byte

// shape is an entry of shapes.yaml.
type shape struct {
	has    []any
	named  *regexp.Regexp
	inList bool
	values []any
}

var shapes = sync.OnceValue(func() (all []shape) {
	var entries []any
	if err := utilyaml.Unmarshal(shapesText, &entries); err != nil {
		panic(err) // the file is part of the program
	}
	for _, entry := range entries {
		fields := entry.(map[string]any)
		pattern, _ := fields["named"].(string)
		all = append(all, shape{fields["has"].([]any), regexp.MustCompile(pattern), fields["inList"] == true, fields["values"].([]any)})
	}
	return all
})

// shapeValues returns the values to try for a field that has one of Kubernetes' types,
// or is a list of such a type. current is the field's value in the sample.
func shapeValues(name string, schema *apiextensionsv1.JSONSchemaProps, current any) (values []any, known bool) {
	item := itemsOf(schema)
	object := schema
	if item != nil {
		object = item
	}
	i := slices.IndexFunc(shapes(), func(s shape) bool {
		return s.inList == (item != nil) && s.named.MatchString(name) && !slices.ContainsFunc(s.has, func(property any) bool {
			_, has := object.Properties[property.(string)]
			return !has
		})
	})
	if i < 0 {
		return nil, false
	}
	for _, value := range shapes()[i].values {
		values = append(values, prunedToSchema(value, object))
	}
	if list, _ := current.([]any); item != nil && values != nil {
		return []any{slices.Concat(list, values)}, true
	}
	return values, true
}

func itemsOf(schema *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if schema.Items == nil {
		return nil
	}
	return schema.Items.Schema
}

// prunedToSchema copies a value, without the fields that a schema lacks.
func prunedToSchema(value any, schema *apiextensionsv1.JSONSchemaProps) any {
	switch value := value.(type) {
	case []any:
		var items []any
		for _, item := range value {
			if itemsOf(schema) != nil {
				item = prunedToSchema(item, itemsOf(schema))
			}
			items = append(items, item)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for name, field := range value {
			if property, has := schema.Properties[name]; has {
				fields[name] = prunedToSchema(field, &property)
			} else if len(schema.Properties) == 0 {
				fields[name] = field
			}
		}
		return fields
	default:
		return value
	}
}
