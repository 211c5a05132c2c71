package probe

import (
	"math"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// path leads from the root of the custom resource to one of its fields.
type path []step

// step is a field, or the first item of a list if name is "".
type step struct {
	name     string
	schema   *apiextensionsv1.JSONSchemaProps
	required bool
	// switchName, if set, is a boolean in this object, such as "enabled", that must be true for the other fields to have an effect.
	switchName string
}

func switchOf(schema *apiextensionsv1.JSONSchemaProps) string {
	for _, name := range []string{"enabled", "enable"} {
		if schema.Properties[name].Type == "boolean" {
			return name
		}
	}
	return ""
}

func (p path) parent() path { return p[:max(0, len(p)-1)] }

// lastName returns the name of the last step that is not a list item.
func (p path) lastName() string {
	for _, s := range slices.Backward(p) {
		if s.name != "" {
			return s.name
		}
	}
	return ""
}

// objectAt returns the object that the first depth steps lead to. It creates a missing object, and turns the object's switch on.
func (p path) objectAt(depth int, current any) map[string]any {
	fields, exists := current.(map[string]any)
	if depth == 0 {
		return fields
	}
	if !exists {
		fields = requiredFields(p[depth-1].schema)
	}
	if name := p[depth-1].switchName; name != "" && (depth == len(p) || p[depth].name != name) {
		fields[name] = true
	}
	return fields
}

// put sets the value at the path, or deletes the field if value is nil. It creates any missing parents.
func (p path) put(current any, depth int, value any) any {
	switch {
	case depth == len(p):
		return value
	case p[depth].name == "":
		list, _ := current.([]any)
		if len(list) == 0 {
			list = []any{nil}
		}
		list[0] = p.put(list[0], depth+1, value)
		return list
	}
	fields, name := p.objectAt(depth, current), p[depth].name
	if fields[name] = p.put(fields[name], depth+1, value); fields[name] == nil {
		delete(fields, name)
	}
	return fields
}

// withRequiredFields copies the sample. If the sample has no object at the path, the copy gets an object with the required fields.
func (p path) withRequiredFields(sample map[string]any) any {
	object := runtime.DeepCopyJSON(sample)
	if len(p) > 0 && p.find(object) == nil && p[len(p)-1].schema != nil && itemsOf(p[len(p)-1].schema) == nil {
		p.put(object, 0, requiredFields(p[len(p)-1].schema))
	}
	return object
}

// outermostOptional cuts the path at the outermost field that can be added and removed together with the value. That is
// a field which the sample lacks, and below which nothing is required or has to be switched on.
func (p path) outermostOptional(sample map[string]any) path {
	cut := len(p)
	for i := len(p) - 1; i > 0 && p[:i].find(sample) == nil; i-- {
		if s := p[i-1]; s.required || len(s.schema.Required) > 0 || s.switchName != "" && s.switchName != p[i].name {
			break
		} else if s.name != "" {
			cut = i
		}
	}
	return p[:cut]
}

func (p path) String() string {
	text := ""
	for _, s := range p {
		if s.name == "" {
			text += "[0]"
		} else {
			text = evidence.JoinPath(text, s.name)
		}
	}
	return text
}

// find returns the value at the path, or nil.
func (p path) find(value any) any {
	for _, s := range p {
		if list, _ := value.([]any); s.name == "" && len(list) > 0 {
			value = list[0]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[s.name]
		}
	}
	return value
}

// missingFrom returns the outermost ancestor that the object lacks, and whether a
// list item is among what it lacks.
func (p path) missingFrom(object map[string]any) (block string, list bool) {
	for i := 1; i < len(p); i++ {
		if p[:i].find(object) == nil {
			return p[:i].String(), slices.ContainsFunc(p[i-1:], func(s step) bool { return s.name == "" })
		}
	}
	return "", false
}

// write sets a key of the map, or deletes the key if value is "". It creates any missing parents, and removes the
// parents that end up empty and are not in the sample.
func (p path) write(object, sample map[string]any, key, value string) {
	p.writeBelow(object, 0, sample, key, value)
}

func (p path) writeBelow(current any, depth int, sample map[string]any, key, value string) any {
	if depth < len(p) && p[depth].name == "" {
		list, _ := current.([]any)
		if len(list) == 0 {
			list = []any{nil}
		}
		list[0] = p.writeBelow(list[0], depth+1, sample, key, value)
		return list
	}
	fields := p.objectAt(depth, current)
	switch {
	case depth < len(p):
		next := p[depth]
		child := p.writeBelow(fields[next.name], depth+1, sample, key, value)
		fields[next.name] = child
		if inner, isMap := child.(map[string]any); isMap && len(inner) == 0 && !next.required && p[:depth+1].find(sample) == nil {
			delete(fields, next.name)
		}
	case value == "":
		delete(fields, key)
	default:
		fields[key] = value
	}
	return fields
}

// placementValues are what the API server accepts in a pod's affinity and spread
// rules. A CRD's copy of those types says only "string" and "integer".
var placementValues = map[string]any{"topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}

// requiredFields makes the smallest object that a schema allows.
func requiredFields(schema *apiextensionsv1.JSONSchemaProps) map[string]any {
	fields := map[string]any{}
	if schema == nil {
		return fields
	}
	for _, name := range schema.Required {
		if property := schema.Properties[name]; property.Default == nil {
			fields[name] = minimalValue(name, &property)
		}
	}
	return fields
}

func minimalValue(name string, schema *apiextensionsv1.JSONSchemaProps) any {
	switch {
	case len(schema.Enum) > 0:
		return decoded(&schema.Enum[0])
	case isQuantity(schema):
		return "1Gi"
	case schema.Type == "object":
		return requiredFields(schema)
	case schema.Type == "array":
		return []any{}
	case schema.Type == "boolean":
		return false
	case schema.Type == "integer" || schema.Type == "number" || schema.XIntOrString:
		if schema.Minimum != nil && *schema.Minimum > 1 {
			return int64(math.Ceil(*schema.Minimum))
		}
		return int64(1)
	case placementValues[name] != nil:
		return placementValues[name]
	default:
		return "daytwo"
	}
}
