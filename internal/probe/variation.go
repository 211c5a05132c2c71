package probe

import (
	"cmp"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Variation is one field of the custom resource, or one whole Kubernetes type, with the values to try there.
type Variation struct {
	field path
	// choices are the values that are left to try. The first is tried next.
	choices []any
	// Covers are the scalar fields that the variation stands for.
	Covers []string
	// IsStructural says that the variation removes a field of the sample, or adds a block with only its required fields.
	IsStructural bool
	// description, if set, is printed in the place of the value.
	description string
}

// OtherSpec is the variation that replaces the whole spec.
func OtherSpec(spec any, description string) *Variation {
	return &Variation{field: path{{name: "spec"}}, choices: []any{spec}, description: description}
}

// Source is the field's path.
func (v *Variation) Source() string { return v.field.String() }

// Next is the same variation with its next value, or nil if there is none.
func (v *Variation) Next() *Variation {
	if len(v.choices) < 2 {
		return nil
	}
	next := *v
	next.choices = v.choices[1:]
	return &next
}

// Apply returns a copy of the sample with or without the value. Both copies have the other fields that the field needs.
func (v *Variation) Apply(sample map[string]any, withValue bool) map[string]any {
	at := v.field.outermostOptional(sample)
	value := at.find(sample)
	if len(at) == len(v.field) {
		value = at.find(at.parent().withRequiredFields(sample))
	}
	if withValue {
		value = at.find(v.field.put(runtime.DeepCopyJSON(sample), 0, runtime.DeepCopyJSONValue(v.choices[0])))
	}
	object := runtime.DeepCopyJSON(sample)
	at.put(object, 0, runtime.DeepCopyJSONValue(value))
	return object
}

// Needs returns, as JSON, what must be added to the sample before the field can be set. It returns "" if nothing is needed.
func (v *Variation) Needs(sample map[string]any) string {
	if needed := added(sample, v.Apply(sample, false)); needed != nil {
		return compactJSON(needed)
	}
	return ""
}

// Mark describes the change. op is Remove for the update that takes the value away again.
func (v *Variation) Mark(sample map[string]any, op evidence.Op) evidence.Mark {
	m := evidence.Mark{Source: v.Source(), Kind: evidence.Value, Key: v.Needs(sample)}
	m.Block, _ = v.field.missingFrom(sample)
	given := v.field.find(sample)
	if v.choices[0] != nil {
		m.New = cmp.Or(v.description, describeNew(m.Source, given, v.choices[0]))
	}
	switch madeUp := v.field.find(v.field.parent().withRequiredFields(sample)); {
	case given != nil && evidence.IsPrintable(m.Source, given):
		m.Old = compactJSON(given)
	case given != nil:
		m.Old = evidence.AsInSample
	case madeUp != nil:
		m.Old = compactJSON(madeUp)
	}
	if op == evidence.Remove {
		m.Old, m.New = m.New, m.Old
	}
	return m
}

// describeNew describes the new value without quoting any part of the sample that may be secret.
func describeNew(field string, given, value any) string {
	if evidence.IsPrintable(field, given) {
		return compactJSON(value)
	}
	switch value := value.(type) {
	case []any:
		if list, _ := given.([]any); len(list) > 0 {
			return evidence.AsInSample + " followed by " + compactJSON(value[len(list):])
		}
	case map[string]any:
		if entries, _ := given.(map[string]any); len(entries) > 0 && value["daytwo"] != nil {
			return evidence.AsInSample + " with " + compactJSON(map[string]any{"daytwo": value["daytwo"]})
		}
	case string:
		if text, _ := given.(string); lastNumber.MatchString(text) && value == incrementLastNumber(text) {
			return evidence.AsInSample + " with its last number raised by one"
		}
	}
	return compactJSON(value)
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

func compactJSON(value any) string {
	text, _ := json.Marshal(value) // it is made of JSON's own types
	return string(text)
}
