package evidence

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Pods lists the instance's pods that are meant to keep running, and that are not being deleted.
func (s *State) Pods() []*Object {
	return slices.DeleteFunc(s.All(), func(o *Object) bool {
		if o.Ref.GroupKind() != "Pod" {
			return true
		}
		owner := metav1.GetControllerOfNoCopy(o)
		return o.GetDeletionTimestamp() != nil || o.IsOneShot() || owner != nil && owner.Kind == "Job"
	})
}

// ReadyPods counts the pods that would get traffic.
func (s *State) ReadyPods() int {
	return len(slices.DeleteFunc(s.Pods(), func(pod *Object) bool { return !pod.IsReadyPod() }))
}

// PodsOf lists the pods of a workload. For a pod, it lists that pod.
func (s *State) PodsOf(workload *Object) []*Object {
	return slices.DeleteFunc(s.Pods(), func(pod *Object) bool { return pod.GetUID() != workload.GetUID() && !isPodOf(pod, workload) })
}

func isPodOf(pod, workload *Object) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.UID == workload.GetUID() || owner.Name == workload.GetName()+"-"+pod.GetLabels()["pod-template-hash"])
}

// WithUID returns the object that has the same UID as another version of it, or nil.
func (s *State) WithUID(like *Object) *Object {
	for _, o := range s.All() {
		if o.GetUID() == like.GetUID() {
			return o
		}
	}
	return nil
}

// PVCs lists the instance's PersistentVolumeClaims that are not being deleted.
func (s *State) PVCs() []*Object {
	return slices.DeleteFunc(s.All(), func(o *Object) bool {
		return o.Ref.GroupKind() != "PersistentVolumeClaim" || o.GetDeletionTimestamp() != nil
	})
}

// PodSpec returns the spec of a pod, or of a workload's pod template. It is empty for any other object.
func (o *Object) PodSpec() (spec corev1.PodSpec) {
	fields, _ := o.Value("spec", "template", "spec").(map[string]any)
	if o.Ref.GroupKind() == "Pod" {
		fields, _ = o.Value("spec").(map[string]any)
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) // the API server has accepted it
	return spec
}

// HasSameTemplate reports whether two versions of a workload have the same pod template.
func (o *Object) HasSameTemplate(other *Object) bool {
	return reflect.DeepEqual(o.Value("spec", "template"), other.Value("spec", "template"))
}
