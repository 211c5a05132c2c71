// Package selector knows which fields of which kinds hold label selectors, what
// they match, and by how little they miss.
package selector

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Role is what a selector does with what it matches.
type Role int

// The roles.
const (
	Routes   Role = iota // a Service
	Protects             // a PodDisruptionBudget
	Governs              // a network or mesh policy
	Scrapes              // a monitor
	Owns                 // a workload, which must match its own template
	Admits               // a peer in a network policy
	Exposes              // a mesh gateway
	Subsets              // a part of a Service's pods, to which a mesh routes
	Attracts             // pod affinity
	Repels               // pod anti-affinity
	Spreads              // a topology spread constraint
	Declared             // a selector that the user declared in daytwo.yaml
)

// Places reports whether the role is a rule for the scheduler.
func (r Role) Places() bool { return r == Attracts || r == Repels || r == Spreads }

// Target is the kind of object that a selector picks among.
type Target string

// The targets.
const (
	Pods     Target = "pod"
	Services Target = "Service"
)

// A row reads the relevant fields of one kind into an entry.
type row func(r *reading, root node)

var builtin = map[string]row{
	"Service":                         readService,
	"PodDisruptionBudget.policy":      readPDB,
	"NetworkPolicy.networking.k8s.io": readNetworkPolicy,

	"ServiceMonitor.monitoring.coreos.com": monitorOf(Services),
	"PodMonitor.monitoring.coreos.com":     monitorOf(Pods),

	"AuthorizationPolicy.security.istio.io":   readIstioPolicy,
	"PeerAuthentication.security.istio.io":    readIstioPolicy,
	"RequestAuthentication.security.istio.io": readIstioPolicy,
	"Sidecar.networking.istio.io":             readSidecar,
	"EnvoyFilter.networking.istio.io":         readEnvoyFilter,
	"Gateway.networking.istio.io":             readIstioGateway,
	"DestinationRule.networking.istio.io":     readDestinationRule,
	"VirtualService.networking.istio.io":      readVirtualService,

	"CiliumNetworkPolicy.cilium.io":            ciliumPolicy(Scope{}),
	"CiliumClusterwideNetworkPolicy.cilium.io": ciliumPolicy(Scope{All: true}),

	"Pod":                                readPod,
	"ReplicationController":              workload{plain: true, optional: true}.read,
	"ReplicaSet.apps":                    workload{fixed: []string{"spec.selector"}}.read,
	"Deployment.apps":                    workload{fixed: []string{"spec.selector"}, runtime: deploymentLabels}.read,
	"DaemonSet.apps":                     workload{fixed: []string{"spec.selector"}, runtime: daemonSetLabels}.read,
	"StatefulSet.apps":                   readStatefulSet,
	"Job.batch":                          readJob,
	"CronJob.batch":                      readCronJob,
	"Rollout.argoproj.io":                readRollout,
	"DeploymentConfig.apps.openshift.io": workload{plain: true, optional: true, runtime: anyValue("deployment", "deploymentconfig")}.read,
	"CloneSet.apps.kruise.io":            workload{runtime: cloneSetLabels}.read,
	"DaemonSet.apps.kruise.io":           workload{runtime: daemonSetLabels}.read,
	"StatefulSet.apps.kruise.io":         workload{runtime: statefulSetLabels}.read,

	"PersistentVolumeClaim":             fixedOnly("spec.selector"),
	"CSIStorageCapacity.storage.k8s.io": fixedOnly("nodeTopology"),

	"Namespace":                                    func(*reading, node) {},
	"Role.rbac.authorization.k8s.io":               readRole,
	"ClusterRole.rbac.authorization.k8s.io":        readRole,
	"RoleBinding.rbac.authorization.k8s.io":        readBinding,
	"ClusterRoleBinding.rbac.authorization.k8s.io": readBinding,
}

// formerKinds maps the old name of a kind that moved to another API group to its current name.
var formerKinds = map[string]string{
	"Deployment.extensions": "Deployment.apps", "DaemonSet.extensions": "DaemonSet.apps", "ReplicaSet.extensions": "ReplicaSet.apps",
	"NetworkPolicy.extensions": "NetworkPolicy.networking.k8s.io", "DeploymentConfig": "DeploymentConfig.apps.openshift.io",
}

// coreKinds are the kinds of Kubernetes itself, by their names in lower case.
var coreKinds = sync.OnceValue(func() map[string]string {
	kinds := map[string]string{}
	for kind := range builtin {
		if name, group, _ := strings.Cut(kind, "."); !strings.Contains(group, ".") || group == "networking.k8s.io" {
			kinds[strings.ToLower(name)] = kind
		}
	}
	return kinds
})

var (
	clusterScoped = []string{
		"Namespace", "CiliumClusterwideNetworkPolicy.cilium.io",
		"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
	}
	policyGroups = []string{"networking.k8s.io", "monitoring.coreos.com", "security.istio.io", "networking.istio.io", "cilium.io"}
	podCreators  = []string{
		"ReplicationController", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "CronJob.batch", "Job.batch", "ReplicaSet.apps",
		"Rollout.argoproj.io", "DeploymentConfig.apps.openshift.io",
		"CloneSet.apps.kruise.io", "DaemonSet.apps.kruise.io", "StatefulSet.apps.kruise.io",
		"Pod",
	}
)

// DeclaredSelector is a selector in a kind that daytwo does not know.
type DeclaredSelector struct {
	// Kind has its group, as in "Backup.example.com". Field may hold [*].
	Kind, Field  string
	Target       Target
	AnyNamespace bool
}

// DeclaredWorkload is a kind that makes pods from a template.
type DeclaredWorkload struct {
	Kind, Template, Selector string
	RuntimeLabels            []string
}

// Table says how objects are read. The zero value knows the built-in kinds.
type Table struct {
	Selectors []DeclaredSelector
	Workloads []DeclaredWorkload
	// Compared says that two versions will be compared, which needs the immutable fields.
	Compared bool
}

// Kinds lists the kinds to fetch from a cluster. Kinds with selectors come before the kinds that they select, so
// that an application created between two requests is not reported as a miss.
func (t *Table) Kinds() []string {
	kinds := slices.Sorted(maps.Keys(builtin))
	if !t.Compared {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool {
			return kind == "PersistentVolumeClaim" || strings.HasPrefix(kind, "CSIStorageCapacity.")
		})
	}
	kinds = append(kinds, t.Declared()...)
	rank := func(kind string) int {
		switch {
		case kind == "Pod":
			return 3
		case t.Supplies(kind, Pods):
			return 2
		case t.Supplies(kind, Services):
			return 1
		default:
			return 0
		}
	}
	slices.SortFunc(kinds, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
	return slices.Compact(kinds)
}

// Declared lists, sorted, the kinds that the user has declared.
func (t *Table) Declared() []string {
	var kinds []string
	for _, declared := range t.Selectors {
		kinds = append(kinds, declared.Kind)
	}
	for _, declared := range t.Workloads {
		kinds = append(kinds, declared.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Supplies reports whether a selector of the target could match an object of the kind.
func (t *Table) Supplies(kind string, target Target) bool {
	if target == Services {
		return kind == "Service"
	}
	return slices.Contains(podCreators, kind) || slices.ContainsFunc(t.Workloads, func(w DeclaredWorkload) bool { return w.Kind == kind })
}
