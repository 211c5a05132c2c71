// Package selector knows which fields of which kinds hold label selectors, what
// they match, and by how little they miss.
package selector

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Role is what a selector does with what it matches.
type Role int

// The roles.
const (
	Routes   Role = iota // a Service
	Protects             // a disruption budget
	Governs              // a network or mesh policy
	Scrapes              // a monitor
	Owns                 // a workload; the API server makes sure that it matches, and never lets it change
)

// Target is the kind of object that a selector picks among.
type Target string

// The targets.
const (
	Pods     Target = "pod"
	Services Target = "Service"
)

type row struct {
	field  string
	role   Role
	target Target
	// plain says that the field is a map of labels and not a LabelSelector.
	plain bool
	// applies, if set, says whether the selector is in use in its own namespace.
	applies func(*evidence.Object) bool
}

var (
	workloadRow    = row{field: "spec.selector", role: Owns, target: Pods}
	istioPolicyRow = row{field: "spec.selector", role: Governs, target: Pods}
	istioProxyRow  = row{field: "spec.workloadSelector.labels", role: Governs, target: Pods, plain: true}
)

// table holds the selectors that pick among the objects of their own namespace.
var table = map[string]row{
	"Service":                                 {field: "spec.selector", role: Routes, target: Pods, plain: true, applies: hasEndpoints},
	"PodDisruptionBudget.policy":              {field: "spec.selector", role: Protects, target: Pods},
	"NetworkPolicy.networking.k8s.io":         {field: "spec.podSelector", role: Governs, target: Pods},
	"PodMonitor.monitoring.coreos.com":        {field: "spec.selector", role: Scrapes, target: Pods, applies: monitorsOwnNamespace},
	"ServiceMonitor.monitoring.coreos.com":    {field: "spec.selector", role: Scrapes, target: Services, applies: monitorsOwnNamespace},
	"AuthorizationPolicy.security.istio.io":   istioPolicyRow,
	"PeerAuthentication.security.istio.io":    istioPolicyRow,
	"RequestAuthentication.security.istio.io": istioPolicyRow,
	"Sidecar.networking.istio.io":             istioProxyRow,
	"EnvoyFilter.networking.istio.io":         istioProxyRow,
	"Deployment.apps":                         workloadRow,
	"ReplicaSet.apps":                         workloadRow,
	"StatefulSet.apps":                        workloadRow,
	"DaemonSet.apps":                          workloadRow,
}

func hasEndpoints(service *evidence.Object) bool {
	return service.Text("spec", "type") != "ExternalName"
}

func monitorsOwnNamespace(monitor *evidence.Object) bool {
	names, _ := monitor.Value("spec", "namespaceSelector", "matchNames").([]any)
	elsewhere := slices.ContainsFunc(names, func(name any) bool { return name != monitor.GetNamespace() })
	return !elsewhere && monitor.Value("spec", "namespaceSelector", "any") != true
}

// Use is one selector of one object.
type Use struct {
	Holder   *evidence.Object
	Field    string
	Role     Role
	Target   Target
	Selector labels.Selector
}

// Of returns the object's selector. A nil or empty one stands for everything or
// for nothing on purpose, so it cannot miss, and does not count.
func Of(o *evidence.Object) (Use, bool) {
	if o == nil {
		return Use{}, false
	}
	row, known := table[o.Ref.GroupKind()]
	if !known || row.applies != nil && !row.applies(o) {
		return Use{}, false
	}
	content, _ := o.Value(strings.Split(row.field, ".")...).(map[string]any)
	if row.plain {
		content = map[string]any{"matchLabels": content}
	}
	var parsed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &parsed) != nil {
		return Use{}, false
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed)
	if err != nil || selector.Empty() {
		return Use{}, false
	}
	return Use{Holder: o, Field: row.field, Role: row.role, Target: row.target, Selector: selector}, true
}

// Uses lists the selectors of a state's children.
func Uses(s *evidence.State) []Use {
	var uses []Use
	for _, child := range s.Children {
		if use, ok := Of(child); ok {
			uses = append(uses, use)
		}
	}
	return uses
}

// Known reports whether the table covers the object's kind.
func Known(ref evidence.Ref) bool {
	_, known := table[ref.GroupKind()]
	return known
}
