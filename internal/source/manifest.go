package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Manifest is an object and the place that it was read from.
type Manifest struct {
	*unstructured.Unstructured
	// File is a file, or the folder of a kustomization. It is "" for a cluster.
	File string
	// Line is where the object begins, or 0 if it has no line in File.
	Line int

	// find returns the location of a field, or of its nearest ancestor in the text. It keeps the text in memory.
	find func(path []string) evidence.Finder
	// assumption says how the parser has read text that other tools reject.
	assumption string
}

// Where names the manifest for an error message.
func (m Manifest) Where() string {
	return fmt.Sprintf("%s: %s %s", position(m.File, m.Line), m.GetKind(), m.GetName())
}

// Locate says where a field is written. A list item is named by its number.
func (m Manifest) Locate(path ...string) evidence.Location { return m.Find(path...)() }

// Find is like Locate, but defers the work, because most fields never appear in a finding.
func (m Manifest) Find(path ...string) evidence.Finder {
	if m.find == nil {
		return evidence.Found(evidence.Location{File: m.File, Line: m.Line})
	}
	return m.find(path)
}

// Locator is like the method Find, but does not keep the object in memory.
func (m Manifest) Locator() func(path ...string) evidence.Finder {
	return Manifest{File: m.File, Line: m.Line, find: m.find}.Find
}

// finder returns a function that locates fields, and that does not keep the document's value in memory.
func (d document) finder(file string) func([]string) evidence.Finder {
	first, line, canDefer := d.first, d.line, d.canDefer
	return func(path []string) evidence.Finder {
		switch {
		case len(path) == 0:
			return evidence.Found(evidence.Location{File: file, Line: first})
		case canDefer:
			return func() evidence.Location { return evidence.Location{File: file, Line: line(path)} }
		default:
			return evidence.Found(evidence.Location{File: file, Line: line(path)})
		}
	}
}

func position(file string, line int) string {
	return evidence.Location{File: file, Line: line}.String()
}

// resemblesManifest is true for a manifest, even if one of its keys is missing. It is false for a Chart.yaml, a
// values file, or a tool's settings that have an apiVersion and a kind.
func resemblesManifest(value any) bool {
	if items, isArray := value.([]any); isArray {
		return len(items) > 0 && resemblesManifest(items[0])
	}
	content, _ := value.(map[string]any)
	has := func(keys ...string) int {
		return len(slices.DeleteFunc(keys, func(key string) bool { return content[key] == nil }))
	}
	if _, hasItems := content["items"]; hasItems && has("apiVersion") == 1 {
		return true
	}
	if version, _ := content["apiVersion"].(string); has("metadata", "items") == 0 && strings.Contains(version, ".") {
		return false
	}
	return has("apiVersion", "kind", "metadata") >= 2 && has("metadata", "items", "spec", "data") > 0
}

// manifestsOf checks a document, and unpacks it if it is a List.
func manifestsOf(file string, doc document, list listType) ([]Manifest, error) {
	if items, isArray := doc.value.([]any); isArray && resemblesManifest(items) {
		return itemsOf(file, doc, items, list)
	}
	content, _ := doc.value.(map[string]any)
	m := Manifest{Unstructured: &unstructured.Unstructured{Object: content}, File: file, Line: doc.first, find: doc.finder(file)}
	// The API server leaves the type out of the items of a PodList.
	if kind := strings.TrimSuffix(list.Kind, "List"); kind != "" && content != nil && m.GetKind() == "" {
		m.SetKind(kind)
		m.SetAPIVersion(list.APIVersion)
	}
	if m.GetAPIVersion() == "" || m.GetKind() == "" {
		return nil, fmt.Errorf("%s: not a Kubernetes object: it needs apiVersion and kind", position(file, m.Line))
	}
	items, isList := content["items"].([]any)
	if isEmpty := content["items"] == nil && m.GetName() == ""; !strings.HasSuffix(m.GetKind(), "List") || !isList && !isEmpty {
		return []Manifest{m}, checkMetadata(m)
	}
	return itemsOf(file, doc.below(items, "items"), items, listType{m.GetAPIVersion(), m.GetKind()})
}

func itemsOf(file string, doc document, items []any, list listType) ([]Manifest, error) {
	var all []Manifest
	for i, item := range items {
		inner, err := manifestsOf(file, doc.below(item, strconv.Itoa(i)), list)
		if err != nil {
			return nil, err
		}
		all = append(all, inner...)
	}
	return all, nil
}

// WithText returns the manifest with its content replaced by a YAML document.
func (m Manifest) WithText(text []byte) (Manifest, error) {
	doc, err := parser{file: m.Where(), lastKeyWins: true}.decodeYAML(piece{text: text, line: 1})
	content, isMap := doc.value.(map[string]any)
	if err != nil || !isMap {
		return m, fmt.Errorf("%s is not valid YAML once its variables are filled in", m.Where())
	}
	m.Unstructured = &unstructured.Unstructured{Object: content}
	return m, checkMetadata(m)
}

// checkMetadata rejects metadata that apimachinery's getters would silently read as empty.
func checkMetadata(m Manifest) error {
	if m.GetName() == "" && m.GetGenerateName() == "" {
		return fmt.Errorf("%s: %s needs a metadata.name that is a string", position(m.File, m.Line), m.GetKind())
	}
	fail := func(cause error, path ...string) error {
		return fmt.Errorf("%s: %s %s: %w", m.Locate(path...), m.GetKind(), m.GetName(), cause)
	}
	metadata, _ := m.Object["metadata"].(map[string]any)
	if _, isText := metadata["namespace"].(string); !isText && metadata["namespace"] != nil {
		return fail(errors.New("metadata.namespace is not a string; put it in quotes"), "metadata", "namespace")
	}
	for _, field := range []string{"labels", "annotations"} {
		entries, isMap := metadata[field].(map[string]any)
		if !isMap && metadata[field] != nil {
			return fail(fmt.Errorf("metadata.%s must be a map", field), "metadata", field)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			switch entries[key].(type) {
			case string:
			case nil:
				entries[key] = ""
			default:
				cause := fmt.Errorf("the value of %q in metadata.%s is not a string; put it in quotes", key, field)
				return fail(cause, "metadata", field, key)
			}
		}
	}
	return nil
}

// AsWritten returns a copy of an object without what only the API server sets, which a copy from `kubectl get` has.
func AsWritten(object map[string]any) map[string]any {
	written := runtime.DeepCopyJSON(object)
	delete(written, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink",
		"managedFields",
	} {
		unstructured.RemoveNestedField(written, "metadata", field)
	}
	return written
}
