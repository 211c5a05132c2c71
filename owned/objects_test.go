//go:build linux

package owned_test

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo-k8s/daytwo/owned"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func template(labels set) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "main", Image: "example.com/main:1",
			Ports:     []corev1.ContainerPort{{ContainerPort: 80}, {ContainerPort: 80, Protocol: corev1.ProtocolUDP}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("0.1")}},
		}},
		Volumes: []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	}}
}

func matching(labels set) *metav1.LabelSelector {
	if labels == nil {
		return nil
	}
	return &metav1.LabelSelector{MatchLabels: labels}
}

func deployment(selector, pods set) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: matching(selector), Template: template(pods),
	}}
}

func pvc(name, size string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse(size)}},
	}}
}

func statefulSet(name string, selector, pods set) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), Selector: matching(selector), Template: template(pods),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*pvc("data", "1Gi")},
	}}
}

func service(name string, selector set) *corev1.Service {
	return &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 80}}}}
}

func pdb(name string, selector set) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: named(name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: matching(selector), MaxUnavailable: new(intstr.FromInt32(1)),
	}}
}

func configMap(name string, data set) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(name), Data: data}
}

// createAsPreviousRelease creates objects as the previous release of the operator did.
func (b *fixture) createAsPreviousRelease(objects ...client.Object) {
	for _, object := range objects {
		object.SetNamespace(b.owner.Namespace)
		must(0, controllerutil.SetControllerReference(b.owner, object, admin.Scheme()))
		must(0, admin.Create(b.Context(), object, client.FieldOwner("manager")))
	}
}

// children returns the objects that have the operator's label, by kind and name.
func (b *fixture) children(reader client.Reader) map[string]client.Object {
	children := map[string]client.Object{}
	for _, blank := range b.operator.Kinds {
		kind := must(admin.GroupVersionKindFor(blank))
		list := must(admin.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))).(client.ObjectList)
		labelled := client.MatchingLabels{owned.OperatorLabel: b.operator.Name}
		must(0, reader.List(b.Context(), list, client.InNamespace(b.owner.Namespace), labelled))
		must(0, meta.EachListItem(list, func(item runtime.Object) error {
			child := item.(client.Object)
			children[reflect.TypeOf(blank).Elem().Name()+" "+child.GetName()] = child
			return nil
		}))
	}
	return children
}
