package owned

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

var (
	podLabels      = []string{"spec", "template", "metadata", "labels"}
	podAnnotations = []string{"spec", "template", "metadata", "annotations"}
	selectorField  = []string{"spec", "selector"}
	matchLabels    = []string{"spec", "selector", "matchLabels"}

	// addedToPods are the labels that Kubernetes gives a workload's pods.
	addedToPods = []string{
		appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey, appsv1.DefaultDeploymentUniqueLabelKey,
	}
)

// SelectorError says that a child's selector would not select the pods that it is meant for.
type SelectorError struct {
	// Child is a kind and a name.
	Child, Field, Selector string
	// Problem says what is wrong, as the end of a sentence whose subject is the selector.
	Problem string
}

func (e *SelectorError) Error() string {
	return fmt.Sprintf("%s: %s (%s) %s; nothing was written", e.Child, e.Field, e.Selector, e.Problem)
}

func (p *plan) selectBy(identity labels.Set) {
	switch {
	case p.isWorkload():
		setStrings(p.wanted, labels.Merge(stringsAt(p.wanted, podLabels...), identity), podLabels...)
		unstructured.RemoveNestedField(p.wanted.Object, selectorField...)
		setStrings(p.wanted, identity, matchLabels...)
	case p.selectsPods():
		setStrings(p.wanted, labels.Merge(stringsAt(p.wanted, p.termsField()...), identity), p.termsField()...)
	}
}

func (p *plan) termsField() []string {
	if p.is("Service") {
		return selectorField
	}
	return matchLabels
}

// selectorOf returns nil for an object that has no selector. A selector that cannot be parsed selects nothing.
func selectorOf(u *unstructured.Unstructured) labels.Selector {
	written, _ := valueAt(u, selectorField...).(map[string]any)
	if u.GetKind() == "Service" && len(written) > 0 {
		return labels.SelectorFromSet(stringsAt(u, selectorField...))
	} else if u.GetKind() == "Service" || written == nil {
		return nil
	}
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &typed) != nil {
		return labels.Nothing()
	}
	return parsed(&typed)
}

func parsed(written *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// meets reports whether a selector matches a pod template. It ignores the terms on labels that are set only on running
// pods.
func meets(selector labels.Selector, template labels.Set, runtimeKeys ...string) bool {
	terms, canMatch := selector.Requirements()
	return canMatch && !slices.ContainsFunc(terms, func(term labels.Requirement) bool {
		return !term.Matches(template) && !slices.Contains(runtimeKeys, term.Key()) && !slices.Contains(addedToPods, term.Key())
	})
}

// keepImmutable keeps a live workload's selector, the pod labels that the selector requires, and the metadata of the
// workload's volumeClaimTemplates.
func (p *plan) keepImmutable() {
	if p.live == nil || !p.isWorkload() {
		return
	}
	set(p.wanted, valueAt(p.live, selectorField...), selectorField...)
	template, old := stringsAt(p.wanted, podLabels...), stringsAt(p.live, podLabels...)
	terms, _ := selectorOf(p.live).Requirements()
	for _, term := range terms {
		if key := term.Key(); !term.Matches(template) && old.Has(key) {
			template[key] = old[key]
		} else if !term.Matches(template) {
			delete(template, key)
		}
	}
	setStrings(p.wanted, template, podLabels...)

	wanted, _ := valueAt(p.wanted, "spec", "volumeClaimTemplates").([]any)
	live, _ := valueAt(p.live, "spec", "volumeClaimTemplates").([]any)
	for i := range min(len(wanted), len(live)) {
		pvcTemplate, _ := wanted[i].(map[string]any)
		now, was := &unstructured.Unstructured{Object: pvcTemplate}, &unstructured.Unstructured{Object: live[i].(map[string]any)}
		if now.GetName() == was.GetName() {
			now.SetLabels(was.GetLabels())
			now.SetAnnotations(was.GetAnnotations())
		}
	}
}

// willMeet reports whether a selector will match the workload's pods. It also checks the pods of a recreated workload,
// which will not have the labels that were kept for the old selector.
func (p *plan) willMeet(selector labels.Selector, runtimeKeys []string) bool {
	return meets(selector, stringsAt(p.wanted, podLabels...), runtimeKeys...) &&
		(!p.Recreate || meets(selector, stringsAt(p.fresh, podLabels...), runtimeKeys...))
}

func checkSelectors(plans []*plan, hasAllChildren bool) error {
	workloads := slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return !p.isWorkload() })
	for _, p := range plans {
		sameNamespace := slices.DeleteFunc(slices.Clone(workloads), func(w *plan) bool {
			return w == p || w.wanted.GetNamespace() != p.wanted.GetNamespace()
		})
		var err *SelectorError
		if p.isWorkload() {
			err = checkWorkload(p, sameNamespace)
		} else if p.selectsPods() {
			err = checkDependant(p, sameNamespace)
			hasComponent := func(other *plan) bool { return !other.selectsPods() && other.Component == p.Component }
			if hasAllChildren && p.Component != "" && !slices.ContainsFunc(plans, hasComponent) && len(sameNamespace) > 0 {
				err = &SelectorError{Field: "Component", Selector: p.Component, Problem: "is not the Component of any workload"}
			}
		}
		if err != nil {
			err.Child = p.String()
			return err
		}
	}
	return nil
}

func checkWorkload(p *plan, others []*plan) *SelectorError {
	selector, template := selectorOf(p.fresh), stringsAt(p.fresh, podLabels...)
	if selector == nil || selector.Empty() {
		return &SelectorError{Field: "spec.selector", Problem: "is missing; set the child's Component"}
	}
	fail := func(problem string) *SelectorError {
		return &SelectorError{Field: "spec.selector", Selector: selector.String(), Problem: problem}
	}
	if !selector.Matches(template) {
		return fail("misses its own pod template")
	}
	for _, other := range others {
		if selector.Matches(stringsAt(other.fresh, podLabels...)) {
			return fail(fmt.Sprintf("also selects the pods of %s; give each a Component of its own", other))
		}
	}
	var pod corev1.PodSpec
	spec, _ := valueAt(p.wanted, "spec", "template", "spec").(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &pod) // the API server reports an invalid pod spec
	for i, rule := range pod.TopologySpreadConstraints {
		if spread := parsed(rule.LabelSelector); rule.LabelSelector != nil && !p.willMeet(spread, p.RuntimeLabels) {
			field := fmt.Sprintf("topologySpreadConstraints[%d]", i)
			return &SelectorError{Field: field, Selector: spread.String(), Problem: "misses its own pods"}
		}
	}
	return nil
}

// checkDependant checks the selector of a Service or PodDisruptionBudget. It cannot check a selector whose workload is
// not among the children.
func checkDependant(p *plan, workloads []*plan) *SelectorError {
	selector := selectorOf(p.wanted)
	if p.Component != "" {
		workloads = slices.DeleteFunc(workloads, func(w *plan) bool { return w.Component != p.Component })
	}
	if selector == nil || len(workloads) == 0 || slices.ContainsFunc(workloads, func(w *plan) bool {
		return w.willMeet(selector, p.RuntimeLabels)
	}) {
		return nil
	}
	return &SelectorError{
		Field: "spec.selector", Selector: selector.String(),
		Problem: fmt.Sprintf("misses the pods of %s, which have %s", workloads[0], stringsAt(workloads[0].wanted, podLabels...)),
	}
}
