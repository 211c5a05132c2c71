package owned

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Relabel changes the labels of a Deployment, StatefulSet or DaemonSet in place. Use it on a copy of a workload. The
// labels go into the selector, the pod template, and each affinity, anti-affinity and spread term that selected the
// workload's own pods. Terms that select other workloads stay as they are.
func Relabel(workload client.Object, changes map[string]string) error {
	var selector **metav1.LabelSelector
	var template *corev1.PodTemplateSpec
	switch w := workload.(type) {
	case *appsv1.Deployment:
		selector, template = &w.Spec.Selector, &w.Spec.Template
	case *appsv1.StatefulSet:
		selector, template = &w.Spec.Selector, &w.Spec.Template
	case *appsv1.DaemonSet:
		selector, template = &w.Spec.Selector, &w.Spec.Template
	default:
		return fmt.Errorf("owned: cannot relabel a %T, only a Deployment, StatefulSet or DaemonSet", workload)
	}
	// Selectors and labels often share one map, so every map is replaced instead of modified.
	old := labels.Set(template.Labels)
	follow := func(term **metav1.LabelSelector) {
		if *term == nil || !meets(parsed(*term), old) || namesAnotherPod(*term, workload) {
			return
		}
		*term = relabelled(*term, old, changes)
		// A term that selects only this workload needs all the new labels, or it would still select the original's pods
		// too.
		selectsOnlyWorkload := *selector != nil && parsed(*term).Matches(old) && meets(parsed(*selector), (*term).MatchLabels)
		if selectsOnlyWorkload {
			(*term).MatchLabels = labels.Merge((*term).MatchLabels, changes)
		}
	}
	*template = *template.DeepCopy()
	for _, term := range affinityTerms(template.Spec.Affinity) {
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil ||
			slices.Contains(term.Namespaces, workload.GetNamespace()) ||
			maySelectNamespace(term.NamespaceSelector, workload.GetNamespace()) {
			follow(&term.LabelSelector)
		}
	}
	for i := range template.Spec.TopologySpreadConstraints {
		follow(&template.Spec.TopologySpreadConstraints[i].LabelSelector)
	}
	if *selector == nil {
		*selector = &metav1.LabelSelector{}
	}
	*selector = relabelled(*selector, old, changes)
	(*selector).MatchLabels = labels.Merge((*selector).MatchLabels, changes)
	template.Labels = labels.Merge(old, changes)
	return nil
}

func namesAnotherPod(term *metav1.LabelSelector, workload client.Object) bool {
	pod, isNamed := term.MatchLabels[appsv1.StatefulSetPodNameLabel]
	_, isStateful := workload.(*appsv1.StatefulSet)
	return isNamed && (!isStateful || !strings.HasPrefix(pod, workload.GetName()+"-"))
}

// maySelectNamespace judges only by the name label, which is the only label that every namespace is known to have.
func maySelectNamespace(namespaces *metav1.LabelSelector, namespace string) bool {
	terms, canMatch := parsed(namespaces).Requirements()
	return canMatch && !slices.ContainsFunc(terms, func(term labels.Requirement) bool {
		return term.Key() == corev1.LabelMetadataName && !term.Matches(labels.Set{corev1.LabelMetadataName: namespace})
	})
}

func relabelled(selector *metav1.LabelSelector, old labels.Set, changes map[string]string) *metav1.LabelSelector {
	selector = selector.DeepCopy()
	for key := range selector.MatchLabels {
		if value, changed := changes[key]; changed {
			selector.MatchLabels[key] = value
		}
	}
	for i := range selector.MatchExpressions {
		term := &selector.MatchExpressions[i]
		value, changed := changes[term.Key]
		swap := func(from, to string) {
			if at := slices.Index(term.Values, from); at >= 0 {
				term.Values[at] = to
			}
		}
		switch {
		case !changed:
		case term.Operator == metav1.LabelSelectorOpIn && !slices.Contains(term.Values, value):
			swap(old[term.Key], value)
		case term.Operator == metav1.LabelSelectorOpNotIn && old.Has(term.Key):
			swap(value, old[term.Key]) // the original excluded the copy, so the copy excludes the original
		case term.Operator == metav1.LabelSelectorOpDoesNotExist,
			term.Operator == metav1.LabelSelectorOpNotIn && slices.Contains(term.Values, value):
			term.Operator, term.Values = metav1.LabelSelectorOpIn, []string{value}
		}
	}
	return selector
}

func affinityTerms(affinity *corev1.Affinity) (terms []*corev1.PodAffinityTerm) {
	add := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, &required[i])
		}
		for i := range preferred {
			terms = append(terms, &preferred[i].PodAffinityTerm)
		}
	}
	if affinity != nil && affinity.PodAffinity != nil {
		add(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		add(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}
