package guard

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// workload is one version of a Deployment, StatefulSet or DaemonSet.
type workload struct {
	kind, name string
	selector   labels.Selector
	// labels and ports are those of the pod template.
	labels labels.Set
	ports  []port
	// keepsPods says that a new template does not replace every pod by itself.
	keepsPods      bool
	isScaledToZero bool
}

// workloadOf returns nil for any other kind.
func workloadOf(object metav1.Object) *workload {
	w := &workload{name: object.GetName()}
	var template *corev1.PodTemplateSpec
	var replicas *int32
	switch o := object.(type) {
	case *appsv1.Deployment:
		w.kind, w.selector, template, replicas = deploymentKind, parsed(o.Spec.Selector), &o.Spec.Template, o.Spec.Replicas
		w.keepsPods = o.Spec.Paused
	case *appsv1.StatefulSet:
		w.kind, w.selector, template, replicas = statefulSetKind, parsed(o.Spec.Selector), &o.Spec.Template, o.Spec.Replicas
		rolling := o.Spec.UpdateStrategy.RollingUpdate
		isPartitioned := rolling != nil && rolling.Partition != nil && *rolling.Partition > 0
		w.keepsPods = isPartitioned || o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		w.kind, w.selector, template = daemonSetKind, parsed(o.Spec.Selector), &o.Spec.Template
		w.keepsPods = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	default:
		return nil
	}
	w.labels, w.ports, w.isScaledToZero = template.Labels, portsOf(&template.Spec), replicas != nil && *replicas == 0
	return w
}

func (w *workload) owns(g *group) bool {
	kind, name := g.workload()
	return kind == w.kind && name == w.name
}

// replacement is the group as it will be once its pods have the template of next. The pods keep whatever they did not get
// from this template, such as a label that an operator sets, or the port of an injected sidecar.
func (w *workload) replacement(g *group, next *workload) *group {
	replaced := *g
	replaced.shared = maps.Clone(g.shared)
	maps.DeleteFunc(replaced.shared, func(key, _ string) bool { return w.labels.Has(key) })
	maps.Copy(replaced.shared, next.labels)
	replaced.declared = slices.DeleteFunc(slices.Clone(g.declared), func(p port) bool { return slices.Contains(w.ports, p) })
	replaced.declared = append(replaced.declared, next.ports...)
	return &replaced
}

// gainsPort reports whether next declares a new port number or, if byNumber is false, a new port name.
func (w *workload) gainsPort(next *workload, byNumber bool) bool {
	return slices.ContainsFunc(next.ports, func(p port) bool { return p.isNumber() == byNumber && !slices.Contains(w.ports, p) })
}
