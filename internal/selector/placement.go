package selector

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// placement records the affinity, anti-affinity and spread rules of a pod.
func (r *reading) placement(spec node, pod *Candidate) {
	if affinity := spec.key("affinity"); affinity.exists() {
		r.affinity(affinity.key("podAffinity"), Attracts, pod)
		r.affinity(affinity.key("podAntiAffinity"), Repels, pod)
	}
	for _, constraint := range spec.key("topologySpreadConstraints").items() {
		use, narrowed := r.placementRule(constraint, Spreads, pod)
		use.Required = constraint.peekText("whenUnsatisfiable") == "DoNotSchedule"
		if use.Void == "" && use.Selector.Empty() && !narrowed {
			use.Void = "a topology spread constraint with an empty labelSelector counts no pod"
		}
	}
}

func (r *reading) affinity(at node, role Role, pod *Candidate) {
	required := at.all("requiredDuringSchedulingIgnoredDuringExecution[*]")
	for i, term := range append(required, at.all("preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm")...) {
		use, _ := r.placementRule(term, role, pod)
		use.Required = i < len(required)
		use.Scope = r.namespaceScope(term.key("namespaceSelector"))
		if !use.Scope.All {
			use.Scope.Names = term.key("namespaces").texts()
		}
	}
}

// placementRule records a rule, and reports whether matchLabelKeys adds a term to it. It ignores mismatchLabelKeys,
// which selects the pods of other tenants, and those pods need not exist yet.
func (r *reading) placementRule(term node, role Role, pod *Candidate) (use *Use, narrowed bool) {
	at := term.key("labelSelector")
	use = r.use(at, role, r.labelSelector(at))
	use.Template = pod
	if !at.exists() {
		use.Void = "a rule without a labelSelector matches no pod"
	}
	for _, key := range term.key("matchLabelKeys").texts() {
		narrowed = narrowed || pod.runtime[key] != nil || pod.Labels.Has(key)
		if own, err := labels.NewRequirement(key, selection.In, []string{pod.Labels[key]}); err == nil && pod.Labels.Has(key) {
			use.Selector = use.Selector.Add(*own)
		}
	}
	return use, narrowed
}
