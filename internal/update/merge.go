package update

import (
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// An apply removes what only the previous manifest had, and keeps what the server or other writers have added.

// asManifest leaves out what a server sets, and takes the namespace of the stored object.
func asManifest(content, stored object) object {
	metadata, _ := content["metadata"].(object)
	metadata = without(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "namespace")
	if namespace := (&unstructured.Unstructured{Object: stored}).GetNamespace(); namespace != "" {
		metadata["namespace"] = namespace
	}
	return with(without(content, "status"), "metadata", metadata)
}

// previousManifest is a guess for a live object that kubectl has not annotated: the maps to which no other writer adds.
func (u *update) previousManifest() object {
	if !u.isLive {
		return asManifest(u.old, u.old)
	}
	manifest := object{}
	applied := (&unstructured.Unstructured{Object: u.old}).GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	if kjson.Unmarshal([]byte(applied), &manifest) == nil {
		return asManifest(manifest, u.old)
	}
	manifest = object{}
	for _, path := range []string{"spec.selector", "spec.nodeSelector", "spec.template.metadata.labels", "data", "binaryData",
		"parameters"} {
		entries, _, _ := unstructured.NestedMap(u.old, strings.Split(path, ".")...) // a field that is no map has no entries
		entries = without(entries, "job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid")
		if len(entries) > 0 && (u.old["kind"] != "Job" || path != "spec.selector") {
			_ = unstructured.SetNestedMap(manifest, entries, strings.Split(path, ".")...) // manifest has only maps
		}
	}
	return manifest
}

// mergedByField merges maps and replaces lists.
func (u *update) mergedByField() object {
	if u.replacesWhole() {
		return with(u.next, "metadata", u.old["metadata"])
	}
	stored := encode(u.stored)
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(encode(u.previousManifest()), encode(u.next), stored)
	if err == nil {
		stored, err = jsonpatch.MergePatch(stored, patch)
	}
	var merged object
	if err != nil || kjson.Unmarshal(stored, &merged) != nil {
		return u.next
	}
	return merged
}

// mergedStrategically merges as kubectl apply does. That fails for a list in which two items have the same merge key.
func (u *update) mergedStrategically() (merged object, isMerged bool) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(u.stored)
	if err != nil || u.replacesWhole() {
		return nil, false
	}
	stored := encode(u.stored)
	patch, err := strategicpatch.CreateThreeWayMergePatch(encode(u.previousManifest()), encode(u.next), stored, schema, true)
	if err == nil {
		stored, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(stored, patch, schema)
	}
	return merged, err == nil && kjson.Unmarshal(stored, &merged) == nil
}

// replacesWhole is true of a Service, from which the server drops the defaults that no longer fit its type.
func (u *update) replacesWhole() bool { return u.next["kind"] == "Service" }

func asObject(typed runtime.Object) (content object) {
	_ = kjson.Unmarshal(encode(typed), &content) // encode has written it
	return content
}
