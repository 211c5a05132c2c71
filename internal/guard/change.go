package guard

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change is a write that the API server has not stored yet.
type change struct {
	operation       admissionv1.Operation
	kind, namespace string
	// object is the new version or, for a deletion, the last version.
	object client.Object
	// Either the holders or the workloads are set. A creation has no version before, and a deletion no version after.
	holderBefore, holderAfter     *holder
	workloadBefore, workloadAfter *workload
	applier                       applier
}

// applier is a tool that writes the objects of one release, one after the other.
type applier int

const (
	noApplier applier = iota
	// kubectlApply goes on after a rejection, so the other objects are stored, and a second apply can succeed.
	kubectlApply
	// otherApplier may stop or roll back at a rejection, as Flux and Helm do, and then never gets any further.
	otherApplier
)

// readChange returns nil for a write that can take no pod from any holder.
func readChange(request *admissionv1.AdmissionRequest) (*change, error) {
	kind := schema.GroupVersionKind(request.Kind)
	before, errBefore := decode(kind, request.OldObject)
	after, errAfter := decode(kind, request.Object)
	var options struct {
		metav1.DeleteOptions `json:",inline"`
		FieldManager         string `json:"fieldManager"`
	}
	_ = json.Unmarshal(request.Options.Raw, &options) // a request need not have options
	c := &change{operation: request.Operation, kind: kind.Kind, namespace: request.Namespace}
	if before != nil {
		c.object, c.holderBefore, c.workloadBefore = before, holderOf(before), workloadOf(before)
	}
	if after != nil {
		c.object, c.holderAfter, c.workloadAfter = after, holderOf(after), workloadOf(after)
	}
	if errBefore != nil || errAfter != nil || c.object == nil {
		return nil, errors.New("the request does not contain a valid object")
	}
	orphansPods := options.PropagationPolicy != nil && *options.PropagationPolicy == metav1.DeletePropagationOrphan
	if orphansPods || c.object.GetDeletionTimestamp() != nil || isRolloutsStep(before, after) {
		return nil, nil
	}
	if before != nil && after != nil {
		c.applier = applierOf(options.FieldManager, before, after)
	}
	return c, nil
}

// decode returns nil if the request has no such object.
func decode(kind schema.GroupVersionKind, raw runtime.RawExtension) (client.Object, error) {
	object, err := scheme.Scheme.New(kind)
	if err != nil || len(raw.Raw) == 0 {
		return nil, err
	}
	return object.(client.Object), json.Unmarshal(raw.Raw, object)
}

// isRolloutsStep is true when Argo Rollouts points a Service at another ReplicaSet. Argo Rollouts does that before it scales
// up a preview, and waits for ready pods itself where traffic is at stake.
func isRolloutsStep(before, after client.Object) bool {
	const hashKey, managedBy = "rollouts-pod-template-hash", "argo-rollouts.argoproj.io/managed-by-rollouts"
	old, wasService := before.(*corev1.Service)
	now, isService := after.(*corev1.Service)
	if !wasService || !isService || now.Annotations[managedBy] == "" || old.Spec.Selector[hashKey] == now.Spec.Selector[hashKey] {
		return false
	}
	from, to := maps.Clone(old.Spec.Selector), maps.Clone(now.Spec.Selector)
	delete(from, hashKey)
	delete(to, hashKey)
	return maps.Equal(from, to)
}

// applierOf returns noApplier for an operator, even if the operator uses server-side apply.
func applierOf(manager string, before, after client.Object) applier {
	wrote := func(matches func(metav1.ManagedFieldsEntry) bool) bool {
		return slices.ContainsFunc(after.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == manager && matches(e)
		})
	}
	// The manager of a program that embeds Helm is the program's name. It owns the annotation if it installed the release.
	const releaseName = "meta.helm.sh/release-name"
	isHelm := after.GetAnnotations()[releaseName] != "" && strings.Contains(manager, "helm")
	isHelm = isHelm || wrote(func(e metav1.ManagedFieldsEntry) bool {
		return e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(releaseName))
	})
	isServerSide := wrote(func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply })
	const lastApplied = corev1.LastAppliedConfigAnnotation
	isClientSide := after.GetAnnotations()[lastApplied] != "" && after.GetAnnotations()[lastApplied] != before.GetAnnotations()[lastApplied]
	switch {
	case isHelm:
		return otherApplier
	case ownerOf(after) != "" || !isServerSide && !isClientSide || manager == "kubectl-edit": // an edit updates the annotation too
		return noApplier
	case strings.HasPrefix(manager, "kubectl"):
		return kubectlApply
	default:
		return otherApplier
	}
}
