package local

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// dropDescriptions is for a worker sandbox. Descriptions are most of a large CRD, and change nothing that the API server does.
func dropDescriptions(manifest *unstructured.Unstructured) {
	if manifest.GetKind() != "CustomResourceDefinition" {
		return
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		fields, _ := version.(map[string]any)
		schema, _, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema")
		dropFromSchema(schema)
	}
}

func dropFromSchema(value any) {
	schema, isSchema := value.(map[string]any)
	if !isSchema {
		return
	}
	delete(schema, "description")
	dropFromSchema(schema["items"])
	dropFromSchema(schema["additionalProperties"])
	properties, _ := schema["properties"].(map[string]any)
	for _, property := range properties {
		dropFromSchema(property)
	}
}
