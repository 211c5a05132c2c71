package scenario

import (
	"encoding/json"
	"math"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// path leads from the root of the owner to one of its maps.
type path []step

// step is a field, or with no name the first item of a list.
type step struct {
	name     string
	schema   *apiextensionsv1.JSONSchemaProps
	required bool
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

// write sets a key of the map, or deletes it if the value is "". It makes what the
// path needs, and takes away again what is left empty and is not in the sample.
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
	fields, exists := current.(map[string]any)
	if !exists {
		fields = requiredFields(p[depth-1].schema)
	}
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

// requiredFields makes the least object that a schema allows.
func requiredFields(schema *apiextensionsv1.JSONSchemaProps) map[string]any {
	fields := map[string]any{}
	if schema == nil {
		return fields
	}
	for _, name := range schema.Required {
		if property := schema.Properties[name]; property.Default == nil {
			fields[name] = leastValue(name, &property)
		}
	}
	return fields
}

func leastValue(name string, schema *apiextensionsv1.JSONSchemaProps) any {
	var listed any
	if len(schema.Enum) > 0 && json.Unmarshal(schema.Enum[0].Raw, &listed) == nil {
		return listed
	}
	switch {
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
