// Package exhibit turns what a finding rests on into things to show: the steps that
// bring it about, the object on both sides, the selectors' links, and who wrote what.
// Nothing that it returns holds a Secret's value.
package exhibit

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// naming are the keys whose values say what an object is. Findings show those anyway.
var naming = []string{"apiVersion", "kind"}

// redacted copies an object. Of a Secret it keeps the keys and the probes' own values, and
// nothing else of its data or annotations, where tools keep a packed copy of the data.
func redacted(o *evidence.Object, secrets *evidence.Secrets) *unstructured.Unstructured {
	copied := &unstructured.Unstructured{Object: redactValue(o.Object, secrets).(map[string]any)}
	for _, key := range naming {
		copied.Object[key] = o.Object[key]
	}
	copied.SetName(o.GetName())
	copied.SetNamespace(o.GetNamespace())
	if o.Ref.GroupKind() != "Secret" {
		return copied
	}
	for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
		entries, _ := evidence.NewObject(copied.Object).Value(path...).(map[string]any)
		for key, value := range entries {
			if text, _ := value.(string); !slices.Equal(evidence.FindTokens(text), []string{text}) {
				entries[key] = evidence.Redacted
			}
		}
	}
	return copied
}

func redactValue(value any, secrets *evidence.Secrets) any {
	switch value := value.(type) {
	case string:
		return secrets.Redact(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = redactValue(item, secrets)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			if item == nil { // a create drops it, and an apply refuses it
				continue
			}
			if secrets.Redact(key) == evidence.Redacted && isText(item) { // as in a map of user names
				key = evidence.Redacted
			}
			fields[key] = redactValue(item, secrets)
		}
		return fields
	default:
		return value
	}
}

func isText(value any) bool {
	_, is := value.(string)
	return is
}

func asYAML(value any) string {
	text, _ := yaml.Marshal(value) // it came from JSON
	return string(text)
}

func find(s *evidence.State, ref evidence.Ref) *evidence.Object {
	if s == nil {
		return nil
	}
	all := s.All()
	if i := slices.IndexFunc(all, func(o *evidence.Object) bool { return o.Ref == ref }); i >= 0 {
		return all[i]
	}
	return nil
}
