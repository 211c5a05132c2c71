// Package selector knows which fields of which kinds hold label selectors or name other objects, what they match, and by
// how little they miss.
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

	"VMServiceScrape.operator.victoriametrics.com": monitorOf(Services),
	"VMPodScrape.operator.victoriametrics.com":     monitorOf(Pods),

	"Server.policy.linkerd.io": governing("spec.podSelector", Scope{}),

	// Istio applies no PeerAuthentication with a selector across namespaces.
	"PeerAuthentication.security.istio.io":    governing("spec.selector", Scope{}),
	"AuthorizationPolicy.security.istio.io":   readIstioPolicy,
	"Telemetry.telemetry.istio.io":            governing("spec.selector", Scope{}),
	"WasmPlugin.extensions.istio.io":          readIstioPolicy,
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
	"ReplicaSet.apps":                    workload{}.read,
	"Deployment.apps":                    workload{runtime: deploymentLabels}.read,
	"DaemonSet.apps":                     workload{runtime: daemonSetLabels}.read,
	"StatefulSet.apps":                   readStatefulSet,
	"Job.batch":                          readJob,
	"CronJob.batch":                      readCronJob,
	"Rollout.argoproj.io":                readRollout,
	"DeploymentConfig.apps.openshift.io": workload{plain: true, optional: true, runtime: anyValue("deployment", "deploymentconfig")}.read,
	"CloneSet.apps.kruise.io":            workload{runtime: cloneSetLabels}.read,
	"DaemonSet.apps.kruise.io":           workload{runtime: daemonSetLabels}.read,
	"StatefulSet.apps.kruise.io":         workload{runtime: statefulSetLabels}.read,

	"Namespace":                                    func(*reading, node) {},
	"Role.rbac.authorization.k8s.io":               readRole,
	"ClusterRole.rbac.authorization.k8s.io":        readRole,
	"RoleBinding.rbac.authorization.k8s.io":        readBinding,
	"ClusterRoleBinding.rbac.authorization.k8s.io": readBinding,
}

// formerKinds maps the old name of a kind that moved to another API group to its current name.
var formerKinds = map[string]string{
	"Deployment.extensions": "Deployment.apps", "DaemonSet.extensions": "DaemonSet.apps", "ReplicaSet.extensions": "ReplicaSet.apps",
	"NetworkPolicy.extensions": "NetworkPolicy.networking.k8s.io", "Ingress.extensions": "Ingress.networking.k8s.io",
	"DeploymentConfig": "DeploymentConfig.apps.openshift.io",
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
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io",
		"ValidatingAdmissionPolicy.admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
		"CustomResourceDefinition.apiextensions.k8s.io", "APIService.apiregistration.k8s.io", "Node", "PersistentVolume",
		"StorageClass.storage.k8s.io", "CSIDriver.storage.k8s.io", "VolumeAttributesClass.storage.k8s.io",
		"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "IngressClass.networking.k8s.io", "ServiceCIDR.networking.k8s.io",
		"DeviceClass.resource.k8s.io", "ClusterTrustBundle.certificates.k8s.io",
	}
	policyGroups = []string{
		"networking.k8s.io", "monitoring.coreos.com", "security.istio.io", "networking.istio.io", "cilium.io", "policy.linkerd.io",
	}
	podCreators = []string{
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
	// References says that every object is read, with the names and ports that it refers to.
	References bool
	// Compared says that two versions will be compared.
	Compared bool
}

// Kinds lists the kinds to fetch from a cluster. Kinds with selectors come before the kinds that they select, so
// that an application created between two requests is not reported as a miss.
func (t *Table) Kinds() []string {
	kinds := slices.Sorted(maps.Keys(builtin))
	if t.References {
		// CRDs are left out for their size. Flux's kinds are listed only if they own something.
		kinds = append(kinds, "ConfigMap", "ServiceAccount", ClaimKind, gatewayKind)
		kinds = append(kinds, slices.DeleteFunc(slices.Collect(maps.Keys(references)), func(kind string) bool {
			return strings.HasPrefix(kind, "CustomResourceDefinition.") || strings.HasSuffix(kind, ".fluxcd.io")
		})...)
	}
	kinds = append(kinds, t.Declared()...)
	rank := func(kind string) int {
		switch {
		case kind == "Pod" || kind == "ConfigMap" || kind == "ServiceAccount" || kind == ClaimKind:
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
