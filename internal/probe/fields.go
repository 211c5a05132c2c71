package probe

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Fields lists the scalar fields of a schema, and the variations that try them. A seed other than 0 varies order and values.
func Fields(sample map[string]any, schema *apiextensionsv1.JSONSchemaProps, seed uint64) (fields []string, variations []*Variation) {
	if schema == nil {
		return nil, nil
	}
	s := fieldSurvey{sample: sample}
	if seed != 0 {
		s.random = rand.New(rand.NewPCG(seed, 0))
	}
	s.walk(schema, nil)
	if s.random != nil {
		s.random.Shuffle(len(s.variations), reflect.Swapper(s.variations))
	} else {
		sortByPriority(s.variations, sample)
	}
	return s.offered, s.variations
}

// FieldNames lists the scalar fields of a schema. It is quicker than Fields.
func FieldNames(schema *apiextensionsv1.JSONSchemaProps) []string {
	if schema == nil {
		return nil
	}
	return scalarsOf(schema, nil, nil)
}

// fieldSurvey finds the fields of a schema, and the variations that probe them.
type fieldSurvey struct {
	chooser
	sample     map[string]any
	offered    []string
	variations []*Variation
}

func (s *fieldSurvey) walk(schema *apiextensionsv1.JSONSchemaProps, at path) {
	current := at.find(s.sample)
	values, known := shapeValues(at.lastName(), schema, current)
	s.addStructural(schema, at, current, known)
	if known {
		s.offered = append(s.offered, scalarsOf(schema, at, nil)...)
		for _, value := range values {
			s.variations = append(s.variations, &Variation{field: at, choices: []any{value}, Covers: scalarsOf(schema, at, []any{value})})
		}
		return
	}
	if isScalar(schema) {
		s.offered = append(s.offered, at.String())
		if _, isMetadata := mapKind(at.lastName()); isMetadata && isStringMap(schema) {
			return
		}
		if choices := s.choices(at, at.find(at.parent().withRequiredFields(s.sample))); len(choices) > 0 {
			s.variations = append(s.variations, &Variation{field: at, choices: choices, Covers: []string{at.String()}})
		}
		return
	}
	for _, next := range below(schema, at, current) {
		s.walk(next[len(next)-1].schema, next)
	}
}

// deepestBlock is how far below a block of the sample daytwo adds empty blocks.
const deepestBlock = 2

// addStructural removes an optional field that the sample sets, or adds an optional block that the sample lacks.
func (s *fieldSurvey) addStructural(schema *apiextensionsv1.JSONSchemaProps, at path, current any, isKubernetesType bool) {
	if len(at) < 2 || at[len(at)-1].required || at[len(at)-1].name == "" {
		return
	}
	_, isMetadata := mapKind(at.lastName())
	isNear := len(at) <= deepestBlock || at[:len(at)-deepestBlock].find(s.sample) != nil
	switch {
	case isMetadata && isStringMap(schema), reflect.DeepEqual(current, decoded(schema.Default)) && current != nil:
	case current != nil && isMeantToBeFixed(schema):
	case current != nil:
		s.variations = append(s.variations, &Variation{field: at, choices: []any{nil}, IsStructural: true})
	case len(schema.Properties) > 0 && schema.Default == nil && isNear && !isKubernetesType:
		s.variations = append(s.variations, &Variation{field: at, choices: []any{requiredFields(schema)}, IsStructural: true})
	}
}

// isMeantToBeFixed is true of a field that has, or contains, a transition rule. Such a rule does not stop a removal.
func isMeantToBeFixed(schema *apiextensionsv1.JSONSchemaProps) bool {
	for _, property := range schema.Properties {
		if isMeantToBeFixed(&property) {
			return true
		}
	}
	return slices.ContainsFunc(schema.XValidations, func(v apiextensionsv1.ValidationRule) bool {
		return strings.Contains(v.Rule, "oldSelf")
	})
}

// isScalar is also true of a list or a map of scalars.
func isScalar(schema *apiextensionsv1.JSONSchemaProps) bool {
	if itemsOf(schema) != nil {
		schema = itemsOf(schema)
	} else if schema.AdditionalProperties != nil {
		schema = entriesOf(schema)
	}
	return schema.XIntOrString || schema.Type != "" && schema.Type != "object" && schema.Type != "array"
}

// below lists the paths one level below a field: to its properties, or to its first item or entry.
func below(schema *apiextensionsv1.JSONSchemaProps, at path, current any) (paths []path) {
	down := func(s step) {
		s.switchName = switchOf(s.schema)
		paths = append(paths, append(slices.Clone(at), s))
	}
	if given, _ := current.(map[string]any); itemsOf(schema) != nil {
		down(step{schema: itemsOf(schema)})
	} else if schema.AdditionalProperties != nil {
		down(step{name: append(slices.Sorted(maps.Keys(given)), "daytwo")[0], schema: entriesOf(schema)})
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		// In an embedded object, such as a PersistentVolumeClaim, a user sets only the metadata and the spec.
		_, isObject := schema.Properties["spec"]
		isUsers := !slices.Contains([]string{"apiVersion", "kind", "status"}, name) || len(at) > 0 && !isObject
		if isUsers && (len(at) > 0 || name != "metadata") {
			down(step{name: name, schema: new(schema.Properties[name]), required: slices.Contains(schema.Required, name)})
		}
	}
	return paths
}

// scalarsOf lists the scalar fields of a schema. If values is not nil, it lists only the fields that those values set.
func scalarsOf(schema *apiextensionsv1.JSONSchemaProps, at path, values []any) (fields []string) {
	if isScalar(schema) {
		return []string{at.String()}
	}
	for _, next := range below(schema, at, nil) {
		last := next[len(next)-1]
		var inner []any
		for _, value := range values {
			if items, isList := value.([]any); isList {
				inner = append(inner, items...)
			} else if field := (path{last}).find(value); field != nil {
				inner = append(inner, field)
			}
		}
		if values == nil || inner != nil {
			fields = append(fields, scalarsOf(last.schema, next, inner)...)
		}
	}
	return fields
}
