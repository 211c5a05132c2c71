package update

import (
	"encoding/base64"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Keep returns what Check needs of an object, in JSON. It returns nil for a custom resource, and for an encrypted object.
func Keep(content map[string]any) []byte {
	if schemeOf((&unstructured.Unstructured{Object: content}).GroupVersionKind()) == nil || content["sops"] != nil {
		return nil
	}
	metadata, _ := content["metadata"].(object)
	kept := with(content, "metadata", without(metadata, "managedFields"))
	switch content["kind"] {
	case "Secret":
		data, _ := content["data"].(object)
		data = without(data)
		plain, _ := content["stringData"].(object)
		for key, value := range plain {
			text, _ := value.(string)
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		kept = with(without(kept, "stringData"), "data", data)
	case "CustomResourceDefinition": // a schema is large, and may change freely
		spec, _ := content["spec"].(object)
		versions, _ := spec["versions"].([]any)
		versions = slices.Clone(versions)
		for i, version := range versions {
			fields, _ := version.(object)
			versions[i] = without(fields, "schema", "selectableFields")
		}
		kept["spec"] = with(without(spec, "validation"), "versions", versions)
	}
	return encode(kept)
}

// with and without return a shallow copy.
func with(content object, key string, value any) object {
	copied := without(content)
	copied[key] = value
	return copied
}

func without(content object, keys ...string) object {
	copied := make(object, len(content))
	maps.Copy(copied, content)
	for _, key := range keys {
		delete(copied, key)
	}
	return copied
}
