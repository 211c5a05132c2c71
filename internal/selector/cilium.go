package selector

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	ciliumNamespace      = "io.kubernetes.pod.namespace"
	ciliumNamespaceLabel = "io.cilium.k8s.namespace.labels."
	ciliumAccount        = "io.cilium.k8s.policy.serviceaccount"
)

// ciliumIgnores has the pod labels that Cilium leaves out of a pod's identity by default.
var ciliumIgnores = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index",
	"batch.kubernetes.io/controller-uid", "controller-uid", "pod-template-hash", "pod-template-generation", "controller-revision-hash",
}

var ciliumPeers = []string{
	"ingress[*].fromEndpoints[*]", "ingressDeny[*].fromEndpoints[*]", "egress[*].toEndpoints[*]", "egressDeny[*].toEndpoints[*]",
}

func ciliumPolicy(scope Scope) row {
	return func(r *reading, root node) {
		for _, rule := range append(root.all("specs[*]"), root.key("spec")) {
			at := rule.key("endpointSelector")
			r.ciliumSelector(at, Governs, scope)
			if rule.exists() && !at.exists() && !rule.key("nodeSelector").exists() {
				r.use(at, Governs, r.labelSelector(at)).Void = "Cilium rejects a rule with neither an endpointSelector nor a nodeSelector"
			}
			for _, path := range ciliumPeers {
				for _, peer := range rule.all(path) {
					r.ciliumSelector(peer, Admits, scope)
				}
			}
		}
	}
}

// ciliumSelector separates the terms about pod labels from the terms about the pods' namespace.
func (r *reading) ciliumSelector(at node, role Role, scope Scope) {
	raw := r.rawSelector(at)
	terms := raw.MatchExpressions
	for _, key := range slices.Sorted(maps.Keys(raw.MatchLabels)) {
		terms = append(terms, metav1.LabelSelectorRequirement{
			Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{raw.MatchLabels[key]},
		})
	}
	var pods, namespaces metav1.LabelSelector
	for _, term := range terms {
		term.Key = strings.TrimPrefix(strings.TrimPrefix(term.Key, "k8s:"), "any:")
		label, ofNamespace := strings.CutPrefix(term.Key, ciliumNamespaceLabel)
		switch {
		case term.Key == ciliumAccount:
		case term.Key == ciliumNamespace:
			term.Key = corev1.LabelMetadataName
			addTerm(&namespaces, term)
		case ofNamespace:
			term.Key = label
			addTerm(&namespaces, term)
		case strings.Contains(term.Key, ":") || strings.HasPrefix(term.Key, "io.cilium."):
			return // the term selects a host, the outside world, or possibly another cluster
		default:
			addTerm(&pods, term)
		}
	}
	// A namespaced policy applies only to endpoints in its own namespace, whatever its endpointSelector says.
	if selector := r.selectorOf(at, namespaces); !selector.Empty() && (role == Admits || scope.All) {
		scope = Scope{Selector: selector}
	}
	selector := r.selectorOf(at, pods)
	if selector.Empty() {
		return
	}
	use := r.use(at, role, selector)
	use.Scope = scope
	for _, term := range TermsOf(selector) {
		if slices.Contains(ciliumIgnores, term.Key()) && !term.Matches(labels.Set{}) {
			use.Void = "by default Cilium leaves the label " + term.Key() + " out of a pod's identity"
		}
	}
}

func addTerm(to *metav1.LabelSelector, term metav1.LabelSelectorRequirement) {
	if _, taken := to.MatchLabels[term.Key]; taken || term.Operator != metav1.LabelSelectorOpIn || len(term.Values) != 1 {
		to.MatchExpressions = append(to.MatchExpressions, term)
		return
	}
	metav1.AddLabelToSelector(to, term.Key, term.Values[0])
}
