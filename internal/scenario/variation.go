package scenario

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// variation is one field of the owner, or one whole Kubernetes type, with two values.
type variation struct {
	field path
	// choices are the values that are left to try. The first is the one at hand.
	choices []any
	// covers are the scalar fields that it stands for.
	covers []string
	// tries counts the choices that did nothing, or broke the install.
	tries int
	// other is the sample whose spec is the value, if it is one's.
	other *subject

	// plain and varied are fresh installs without and with the value, once they have been seen.
	plain, varied *evidence.State
}

// set gives an owner the value, or else what the sample has. Either way it gets what the field needs around it.
func (v *variation) set(owner *unstructured.Unstructured, sample map[string]any, isVaried bool) {
	at := v.field.outermostOptional(sample)
	value := at.find(sample)
	if len(at) == len(v.field) {
		value = at.find(at.parent().furnished(sample))
	}
	if isVaried {
		value = at.find(v.field.put(runtime.DeepCopyJSON(sample), 0, v.choices[0]))
	}
	at.put(owner.Object, 0, runtime.DeepCopyJSONValue(value))
}

// mark puts the change into words: op is Add towards the value, and Remove back from it.
func (v *variation) mark(sample map[string]any, op evidence.Op) evidence.Mark {
	m := evidence.Mark{Source: v.field.String(), Kind: evidence.Value, New: compactJSON(v.choices[0])}
	given := v.field.find(sample)
	if madeUp := v.field.find(v.field.parent().furnished(sample)); given != nil {
		m.Old = evidence.AsInSample
	} else if madeUp != nil {
		m.Old = compactJSON(madeUp)
	}
	// The user's own values may be secret, and are not repeated.
	switch value := v.choices[0].(type) {
	case []any:
		if list, _ := given.([]any); len(list) > 0 {
			m.New = evidence.AsInSample + " followed by " + compactJSON(value[len(list):])
		}
	case map[string]any:
		if entries, _ := given.(map[string]any); len(entries) > 0 && value["daytwo"] != nil {
			m.New = evidence.AsInSample + " with " + compactJSON(map[string]any{"daytwo": value["daytwo"]})
		}
	case string:
		if text, _ := given.(string); lastNumber.MatchString(text) && value == raised(text) && (secretField.MatchString(m.Source) || !plainText.MatchString(text)) {
			m.New = evidence.AsInSample + " with its last number raised by one"
		}
	}
	if v.other != nil {
		m.New = "that of " + v.other.ref.String() + " in " + v.other.File
	}
	if needed := v.needs(sample); needed != nil {
		m.Key = compactJSON(needed)
	}
	if op == evidence.Remove {
		m.Old, m.New = m.New, m.Old
	}
	return m
}

// needs is what the sample has to be given before the field can be set, or nil.
func (v *variation) needs(sample map[string]any) any {
	plain := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(sample)}
	v.set(plain, sample, false)
	return added(sample, plain.Object)
}

// added returns the parts of a value that the original does not have.
func added(original, value any) any {
	if reflect.DeepEqual(original, value) {
		return nil
	}
	if list, isList := original.([]any); isList && len(list) > 0 {
		return []any{added(list[0], value.([]any)[0])}
	}
	before, isMap := original.(map[string]any)
	if !isMap {
		return value
	}
	fields := map[string]any{}
	for name, field := range value.(map[string]any) {
		if more := added(before[name], field); more != nil {
			fields[name] = more
		}
	}
	return fields
}

var (
	secretField = regexp.MustCompile(`(?i)pass|secret|token|key$|credential|auth`)
	// plainText is a number, a quantity or a version.
	plainText = regexp.MustCompile(`^v?[\d.]+[a-zA-Z%]{0,2}$`)
)

func compactJSON(value any) string {
	text, _ := json.Marshal(value) // it is made of JSON's own types
	return string(text)
}

// fieldSurvey finds the fields of a schema, and the variations that probe them.
type fieldSurvey struct {
	chooser
	sample     map[string]any
	offered    []string
	variations []*variation
}

func (s *fieldSurvey) walk(schema *apiextensionsv1.JSONSchemaProps, at path) {
	current := at.find(s.sample)
	if values, known := shapeValues(at.lastName(), schema, current); known {
		s.offered = append(s.offered, scalarsOf(schema, at, nil)...)
		for _, value := range values {
			s.variations = append(s.variations, &variation{field: at, choices: []any{value}, covers: scalarsOf(schema, at, []any{value})})
		}
		return
	}
	if isScalar(schema) {
		s.offered = append(s.offered, at.String())
		if _, isMetadata := mapKind(at.lastName()); isMetadata && isStringMap(schema) {
			return
		}
		if choices := s.choices(at, at.find(at.parent().furnished(s.sample))); len(choices) > 0 {
			s.variations = append(s.variations, &variation{field: at, choices: choices, covers: []string{at.String()}})
		}
		return
	}
	for _, next := range below(schema, at, current) {
		s.walk(next[len(next)-1].schema, next)
	}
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

// below lists the ways down from a field: to its properties, or to the first item or entry.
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
		if len(at) > 0 || !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
			down(step{name: name, schema: new(schema.Properties[name]), required: slices.Contains(schema.Required, name)})
		}
	}
	return paths
}

// scalarsOf lists the scalar fields of a schema, or with values those that one of them sets.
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
