package selector

import (
	"slices"
	"strings"
)

var readIstioPolicy = governing("spec.selector", Scope{meshWide: true})

func readSidecar(r *reading, root node) {
	at := root.get("spec.workloadSelector.labels")
	r.useUnlessEmpty(at, Governs, r.plainSelector(at), Scope{})
}

func readEnvoyFilter(r *reading, root node) {
	at := root.get("spec.workloadSelector.labels")
	r.useUnlessEmpty(at, Governs, r.plainSelector(at), Scope{meshWide: true})
}

func readIstioGateway(r *reading, root node) {
	at := root.get("spec.selector")
	r.useUnlessEmpty(at, Exposes, r.plainSelector(at), Scope{All: true})
}

// subset names a part of a host's pods.
type subset struct{ host, name string }

func readDestinationRule(r *reading, root node) {
	for _, part := range root.all("spec.subsets[*]") {
		at := part.key("labels")
		if selector := r.plainSelector(at); !selector.Empty() {
			r.use(at, Subsets, selector).subset = subset{root.peekText("spec", "host"), part.peekText("name")}
		}
	}
}

// readVirtualService notes the subsets that get traffic.
func readVirtualService(r *reading, root node) {
	var destinations []node
	for _, rule := range slices.Concat(root.all("spec.http[*]"), root.all("spec.tcp[*]"), root.all("spec.tls[*]")) {
		routes := rule.key("route").items()
		for _, route := range routes {
			if weight := route.key("weight"); len(routes) == 1 || weight.exists() && weight.value != int64(0) {
				destinations = append(destinations, route.key("destination"))
			}
		}
		destinations = append(append(destinations, rule.key("mirror")), rule.all("mirrors[*].destination")...)
	}
	for _, destination := range destinations {
		if name := destination.peekText("subset"); name != "" {
			r.detail().routes = append(r.detail().routes, subset{destination.peekText("host"), name})
		}
	}
}

// routedSubset is a subset whose host has been resolved to a Service.
type routedSubset struct {
	service Key
	name    string
}

// in resolves the host as Istio does: only a name with no dot is relative.
func (s subset) in(namespace string) routedSubset {
	switch parts := strings.Split(s.host, "."); {
	case len(parts) == 1:
		return routedSubset{Key{"Service", namespace, s.host}, s.name}
	case len(parts) > 3 && parts[2] == "svc":
		return routedSubset{Key{"Service", parts[1], parts[0]}, s.name}
	default:
		return routedSubset{Key{Name: s.host}, s.name}
	}
}

// resolveMesh sets the scopes of Istio's selectors, which depend on other objects. It drops a subset that gets no
// traffic, because the subset's pods may be deployed later.
func (inv *Inventory) resolveMesh(uses []*Use) []*Use {
	routed := map[routedSubset]bool{}
	roots := map[string]bool{"istio-system": true}
	for _, e := range inv.Entries {
		for _, route := range e.routes {
			routed[route.in(e.Namespace)] = true
		}
		if e.Labels["app"] == "istiod" {
			roots[e.Namespace] = true
		}
	}
	resolved := uses[:0]
	for _, use := range uses {
		if use.Scope.meshWide && roots[use.Holder.Namespace] {
			use = use.with(func(u *Use) { u.Scope.All = true })
		}
		if use.Role == Subsets {
			part := use.subset.in(use.Holder.Namespace)
			if !routed[part] {
				continue
			}
			service := inv.Find(part.service)
			if service == nil || service.Use("spec.selector") == nil {
				inv.SubsetsWithoutService = append(inv.SubsetsWithoutService, use)
				continue
			}
			use = use.with(func(u *Use) {
				u.Selector = u.Selector.Add(TermsOf(service.Use("spec.selector").Selector)...)
				u.Scope = Scope{Names: []string{service.Namespace}}
			})
		}
		resolved = append(resolved, use)
	}
	return resolved
}
