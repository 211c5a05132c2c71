package selector

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// An empty selector that matches everything is recorded only where matching everything can do harm.

func readService(r *reading, root node) {
	isAlias := root.peekText("spec", "type") == "ExternalName"
	r.offer(&Candidate{Target: Services, Labels: r.entry.Labels, Ports: servicePorts(root), GainsPorts: isAlias},
		root.get("metadata.labels"))
	at := root.get("spec.selector")
	selector := r.plainSelector(at)
	if r.References && root.peekText("spec", "clusterIP") == "None" {
		r.detail().Headless = true
	}
	if !selector.Empty() && !isAlias {
		r.use(at, Routes, selector)
	}
}

func readPDB(r *reading, root node) {
	at := root.get("spec.selector")
	use := r.use(at, Protects, r.labelSelector(at))
	if !at.exists() {
		use.Void = "a PodDisruptionBudget without a selector covers no pod"
	} else if use.Selector.Empty() && r.entry.Ref.APIVersion == "policy/v1beta1" {
		use.Void = "in policy/v1beta1 an empty selector covers no pod"
	}
}

func readNetworkPolicy(r *reading, root node) {
	at := root.get("spec.podSelector")
	r.useUnlessEmpty(at, Governs, r.labelSelector(at), Scope{})
	for _, peer := range slices.Concat(root.all("spec.ingress[*].from[*]"), root.all("spec.egress[*].to[*]")) {
		pods, namespaces := peer.key("podSelector"), peer.key("namespaceSelector")
		scope := r.namespaceScope(namespaces)
		if selector := r.labelSelector(pods); !selector.Empty() {
			r.use(pods, Admits, selector).Scope = scope
		} else if scope.Selector != nil {
			r.use(namespaces, Admits, selector).Scope = scope
		}
	}
}

// namespaceScope reads a namespaceSelector. Nil means the holder's namespace, and empty means all namespaces.
func (r *reading) namespaceScope(at node) Scope {
	if !at.exists() {
		return Scope{}
	}
	if selector := r.labelSelector(at); !selector.Empty() {
		return Scope{Selector: selector}
	}
	return Scope{All: true}
}

func (r *reading) useUnlessEmpty(at node, role Role, selector labels.Selector, scope Scope) {
	if !selector.Empty() {
		r.use(at, role, selector).Scope = scope
	}
}

// governing reads a LabelSelector that picks the pods of a policy.
func governing(path string, scope Scope) row {
	return func(r *reading, root node) {
		at := root.get(path)
		r.useUnlessEmpty(at, Governs, r.labelSelector(at), scope)
	}
}

func monitorOf(target Target) row {
	return func(r *reading, root node) {
		at, namespaces := root.get("spec.selector"), root.get("spec.namespaceSelector")
		selector := r.labelSelector(at)
		if selector.Empty() && (at.exists() || !strings.HasSuffix(r.entry.Kind, ".coreos.com")) {
			return
		}
		use := r.use(at, Scrapes, selector)
		use.Target = target
		use.Scope.All = namespaces.peek("any") == true
		if !use.Scope.All {
			use.Scope.Names = namespaces.key("matchNames").texts()
		}
		if !at.exists() {
			use.Void = "the API server rejects a monitor without a selector"
		}
	}
}

// read takes the field as a LabelSelector or as a map of labels, whichever it is.
func (d DeclaredSelector) read(r *reading, root node) {
	for _, at := range root.all(d.Field) {
		if selector := r.eitherSelector(at); !selector.Empty() && r.entry.Use(at.field) == nil {
			use := r.use(at, Declared, selector)
			use.Target, use.Scope.All = d.Target, d.AnyNamespace
		}
	}
}

func (r *reading) eitherSelector(at node) labels.Selector {
	if text := strings.TrimSpace(at.text()); text != "" {
		selector, err := labels.Parse(text)
		if err != nil {
			r.fail(at, "%s is not a valid selector: %v", at.field, err)
			return labels.Everything()
		}
		return selector
	}
	if slices.ContainsFunc(at.keys(), func(key string) bool { return slices.Contains(selectorKeys, key) }) {
		return r.labelSelector(at)
	}
	return r.plainSelector(at)
}
