package survey_test

import (
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var (
	web = deployment("web", "app: web")
	db  = workload("StatefulSet", "db", "app: db", "serviceAccountName: app")
)

const (
	hook     = ", annotations: {helm.sh/hook: pre-upgrade}"
	helmTest = ", annotations: {helm.sh/hook: test}"
)

func dangles(severity string, objects ...string) (want []string) {
	for _, name := range objects {
		want = append(want, severity+" dangling-selector "+name)
	}
	return want
}

func from(peer string) string { return "ingress: [{from: [{" + peer + "}]}]" }

var danglingCases = []manifestCase{
	{
		name: "both ends and the keys are named",
		now:  deployment("shop", "app: shop, tier: back") + web + service("shop", "app: shop, tier: front, team: a"),
		want: dangles("error", "Service shop"),
		says: []string{
			"At new.yaml:3 spec.selector Nearest new.yaml:1 Deployment shop spec.template.metadata.labels",
			"It asks for team=a and tier=front, which the pod template of Deployment shop does not have; it has tier=back instead.",
		},
	},
	{
		name: "a value under the wrong key",
		now:  deployment("web", "app.kubernetes.io/name: shop") + service("front", "app: shop"),
		want: dangles("error", "Service front"), says: []string{"it has app.kubernetes.io/name=shop instead"},
	},
	{name: "nothing alike", now: web + service("mail", "tier: post"), want: dangles("warning", "Service mail")},
	{name: "no workload in sight", now: service("web", "app: web"), want: dangles("unchecked", "Service web")},
	{
		name: "kube-system has more than the input",
		now:  deployment("agent, namespace: kube-system", "app: agent") + service("dns, namespace: kube-system", "k8s-app: kube-dns"),
		want: dangles("unchecked", "Service dns"),
	},
	{name: "an external name", now: web + object("Service", "web", "type: ExternalName, selector: {app: gone}")},
	{
		name: "the wrong namespace",
		now:  deployment("web, namespace: a", "app: web") + service("web, namespace: b", "app: web"),
		want: dangles("error", "Service web"), says: []string{"but that object is in the namespace a"},
	},
	{name: "a namespace named by some objects only", now: deployment("web, namespace: a", "app: web") + service("web", "app: web")},
	{
		name: "a namespace that is given", namespace: "b",
		now: deployment("web, namespace: a", "app: web") + service("web", "app: web"), want: dangles("error", "Service web"),
	},
	{
		name: "a namespace that cannot be guessed",
		now: deployment("web, namespace: b", "app: web") + deployment("api, namespace: a", "app: api") +
			service("api, namespace: a", "app: api") + service("web", "app: web"),
		want: dangles("note", "Service web"),
	},
	{
		name: "labels added at run time",
		now: db + web + workload("DaemonSet", "agent", "app: agent", "") + job("once", "app: once") +
			object("CronJob", "nightly", "jobTemplate: {spec: {completionMode: Indexed, "+template("app: nightly", "")+"}}") +
			service("a", "statefulset.kubernetes.io/pod-name: db-7, apps.kubernetes.io/pod-index: '7'") +
			service("b", "app: web, pod-template-hash: abc") +
			service("c", "app: agent, pod-template-generation: '1'") + service("d", "job-name: once") +
			service("e", "app: nightly, batch.kubernetes.io/job-completion-index: '0'") +
			service("f", "app: web, topology.kubernetes.io/zone: a"),
		want: []string{"warning volatile-selector Service b"},
	},
	{
		name: "labels that this workload's pods never get",
		now: db + web + job("once", "app: once") + service("db-0", "statefulset.kubernetes.io/pod-name: cache-0") +
			service("db", "app: db, pod-template-hash: abc") + service("once", "job-name: twice"),
		want: append(dangles("error", "Service db-0", "Service db", "Service once"), "warning volatile-selector Service db"),
	},
	{
		name: "PDBs that cover nothing whatever the labels",
		now: web + object("PodDisruptionBudget", "nil", "minAvailable: 1") +
			strings.Replace(object("PodDisruptionBudget", "beta", "selector: {}"), "policy/v1", "policy/v1beta1", 1),
		want: dangles("error", "PodDisruptionBudget nil", "PodDisruptionBudget beta"),
	},
	{
		name: "NotIn matches a pod without the key",
		now:  web + object("PodDisruptionBudget", "web", "selector: {matchExpressions: [{key: track, operator: NotIn, values: [canary]}]}"),
	},
	{
		name: "a PDB for a part that is switched off",
		now: deployment("log-server", "app: log, part: server") + selecting("PodDisruptionBudget", "log-server", "app: log, part: server") +
			selecting("PodDisruptionBudget", "log-relay", "app: log, part: relay"),
		want: dangles("warning", "PodDisruptionBudget log-relay"),
	},
	{
		name: "a hook's pods and a test's satisfy nothing",
		now: web + job("migrate"+hook, "app: migrate") + object("Pod", "probe, labels: {app: web, part: probe}"+helmTest, "") +
			service("migrate", "app: migrate") + service("probe", "app: web, part: probe") + service("own"+hook, "app: migrate") +
			service("tested"+helmTest, "app: none") + policy("migrate", "app: migrate", ""),
		want: append(dangles("error", "Service migrate", "Service probe"), dangles("note", "NetworkPolicy migrate")...),
		says: []string{"Job migrate, a hook"},
	},
	{
		name: "an operator's resource with no template",
		now: web + object("Database", "orders", "instances: 3") + service("orders", "example.com/cluster: orders") +
			service("web", "app: web, team: a"),
		want: append(dangles("note", "Service orders"), dangles("error", "Service web")...),
		says: []string{"may come from Database orders"},
	},
	{
		name: "an operator's resource that is told the labels",
		now: deployment("shop", "app: shop, part: web") + object("Database", "main", "podLabels: {app: shop, part: data}") +
			service("shop-data", "app: shop, part: data"),
		want: dangles("note", "Service shop-data"),
	},
	{
		name: "a custom resource named as the application is no exemption",
		now:  web + object("Certificate", "web", "") + object("Dashboard", "web", "") + service("web", "app: web, team: a"),
		want: dangles("error", "Service web"),
	},
	{
		name: "a leader that labels itself",
		now:  db + granting("patch") + service("db-leader", "app: db, leader: 'true'"),
		want: dangles("note", "Service db-leader"),
	},
	{
		name: "a label that no leader sets",
		now:  db + granting("patch") + service("db", "app: db, team: a"),
		want: dangles("error", "Service db"),
	},
	{
		name: "a resource whose name extends the application's, and one that copies it",
		now: web + object("Queue", "web-mq", "") + selecting("PodDisruptionBudget", "web-mq", "app: web-mq") +
			object("Promotion", "web", "targetRef: {name: web}") + selecting("PodDisruptionBudget", "web", "app: web-primary"),
		want: dangles("note", "PodDisruptionBudget web-mq", "PodDisruptionBudget web"),
	},
	{
		name: "a resource whose children are in the input",
		now: object("Cache", "carts", "") + workload("StatefulSet", "carts", "app: carts, name: cache", "") +
			service("carts, labels: {app: carts, part: metrics}", "app: carts") +
			selecting("ServiceMonitor", "carts", "app: carts, part: cache"),
		want: dangles("error", "ServiceMonitor carts"),
	},
	{
		name: "a monitor that looks everywhere for its namesake",
		now: web + service("web", "app: web") +
			object("ServiceMonitor", "web", "namespaceSelector: {any: true}, selector: "+matching("release: prometheus")),
		want: dangles("error", "ServiceMonitor web"),
	},
	{
		name: "an upgrade takes the workload away",
		from: web + service("front", "app: web"),
		now:  service("front", "app: web"),
		want: dangles("error", "Service front"),
	},
	{
		name: "a leader that may not",
		now:  db + granting("get") + service("db-leader", "app: db, leader: 'true'"),
		want: dangles("error", "Service db-leader"),
	},
	{
		name: "pods that the application starts",
		now:  db + granting("create") + policy("sessions", "part: session", "") + service("db", "app: db, team: a"),
		want: append(dangles("note", "NetworkPolicy sessions"), dangles("error", "Service db")...),
	},
	{
		name: "a Rollout's own labels and a borrowed template",
		now: object("Rollout", "a", "strategy: {canary: {canaryMetadata: {labels: {role: canary}}}}, "+
			"selector: "+matching("app: a")+", "+template("app: a", "")) +
			service("a-canary", "app: a, role: canary, rollouts-pod-template-hash: abc") + service("a-stable", "app: a, role: stable") +
			object("Deployment", "b", "replicas: 0, selector: "+matching("app: b")+", "+template("app: b, tier: x", "")) +
			object("Rollout", "b", "workloadRef: {kind: Deployment, name: b}, selector: "+matching("app: b")) +
			service("b", "tier: x, rollouts-pod-template-hash: abc"),
		want: dangles("error", "Service a-stable"),
	},
	{
		name: "templates in kinds that are in no table",
		now: workload("Herd", "a", "app: a", "") + object("Grid", "b", "workers: [{"+template("app: b", "")+"}]") +
			service("a", "app: a") + service("b", "app: b") + service("a-metrics", "app: a, metrics: here"),
		want: dangles("error", "Service a-metrics"),
	},
	{
		name: "declared selectors and workloads",
		table: selector.Table{
			Selectors: []selector.DeclaredSelector{{Kind: "Backup.example.com", Field: "spec.plans[*].pods", Target: selector.Pods}},
			Workloads: []selector.DeclaredWorkload{{Kind: "Pool.example.com", Template: "spec.member", RuntimeLabels: []string{"slot"}}},
		},
		now: object("Pool", "pool", "member: {metadata: {labels: {app: pool}}}") + service("pool", "app: pool, slot: '1'") +
			object("Backup", "good", "plans: [{pods: {app: pool}}, {pods: "+matching("app: pool")+"}, {pods: 'app in (pool)'}]") +
			object("Backup", "bad", "plans: [{pods: {app: pool}}, {pods: {app: pool, disk: ssd}}]"),
		want: dangles("error", "Backup bad"), says: []string{"spec.plans[1].pods"},
	},
	{
		name: "monitors and their scopes",
		now: deployment("web, namespace: a", "app: web") + service("web, namespace: a, labels: {scrape: web}", "app: web") +
			object("ServiceMonitor", "any, namespace: m", "namespaceSelector: {any: true}, selector: "+matching("scrape: web")) +
			object("ServiceMonitor", "named, namespace: m", "namespaceSelector: {matchNames: [a]}, selector: "+matching("scrape: web")) +
			object("ServiceMonitor", "all, namespace: m", "selector: {}") + selecting("PodMonitor", "pods, namespace: a", "app: web") +
			object("ServiceMonitor", "api, namespace: m",
				"namespaceSelector: {matchNames: [default]}, selector: "+matching("component: apiserver")) +
			selecting("ServiceMonitor", "own, namespace: m", "scrape: web") + selecting("PodMonitor", "web, namespace: a", "scrape: web") +
			object("ServiceMonitor", "nil, namespace: a", "") +
			object("ServiceMonitor", "far, namespace: m", "namespaceSelector: {matchNames: [z]}, selector: "+matching("app: other")),
		want: append(
			dangles("error", "ServiceMonitor own", "PodMonitor web", "ServiceMonitor nil"),
			dangles("unchecked", "ServiceMonitor far")...,
		),
	},
	{
		name: "a monitor with no Service",
		now:  web + selecting("ServiceMonitor", "web", "app: web"),
		want: dangles("error", "ServiceMonitor web"),
	},
	{
		name: "peers",
		now: object("Namespace", "shop", "") + deployment("storefront, namespace: shop", "app: storefront") +
			deployment("stock, namespace: stock", "app: stock") +
			policy("anywhere, namespace: stock", "", from("namespaceSelector: {}, podSelector: "+matching("app: storefront"))) +
			policy("whole, namespace: stock", "", from("namespaceSelector: "+matching("kubernetes.io/metadata.name: shop"))) +
			policy("client, namespace: stock", "", from("podSelector: "+matching("stock-client: 'true'"))) +
			policy("team, namespace: stock", "", from("namespaceSelector: "+matching("team: a"))) +
			policy("unscoped, namespace: stock", "", from("podSelector: "+matching("app: storefront"))) +
			policy("misspelt, namespace: shop", "", "egress: [{to: [{podSelector: "+matching("app: storefrnt")+"}]}]") +
			policy("unlabelled, namespace: stock", "", from("namespaceSelector: "+matching("name: shop"))),
		want: append(
			append(dangles("warning", "NetworkPolicy unscoped", "NetworkPolicy misspelt"), dangles("error", "NetworkPolicy unlabelled")...),
			dangles("unchecked", "NetworkPolicy client", "NetworkPolicy team")...,
		),
	},
	{
		name: "a dump in which pods are about to change",
		now: workload("StatefulSet", "db, uid: a", "app: db, tier: b", "") + service("db, uid: b", "tier: a") +
			service("once, uid: c", "app: once") +
			object("Pod", "db-0, uid: d, labels: {app: db, tier: a}, "+
				"ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]", "") +
			strings.Replace(job("once, uid: e", "app: once"), "spec:",
				"status: {conditions: [{type: Complete, status: 'True'}]}, spec:", 1),
		want: append(dangles("note", "Service once"), "note selector-outage Service db"),
	},
	{
		name: "a dump names the owner and the writer",
		now: object("Cache", "carts, uid: a, labels: {team: shop, flux: x}", "") +
			workload("StatefulSet",
				"carts, uid: b, ownerReferences: [{apiVersion: example.com/v1, kind: Cache, name: carts, controller: true}]",
				"app: carts", "") +
			service("carts, uid: c, ownerReferences: [{apiVersion: example.com/v1, kind: Cache, name: carts, controller: true}], "+
				"managedFields: ["+
				"{manager: cloud, time: '2026-02-02T00:00:00Z', fieldsV1: {'f:spec': {'f:type': {}}}}, "+
				"{manager: op, time: '2026-01-01T00:00:00Z', fieldsV1: {'f:spec': {'f:selector': {}}}}]",
				"app: carts, team: shop, flux: x"),
		want: dangles("error", "Service carts"),
		says: []string{
			"These 2 keys came from the owner, Cache carts",
			`The field manager "op" owns the selector, and last wrote at 2026-01-01T00:00:00Z.`,
		},
	},
}

func routeTo(routes string) string {
	return object("VirtualService", "web", "http: [{route: ["+routes+"]}]")
}

var subsets = deployment("web, namespace: a", "app: web, track: stable") +
	deployment("api, namespace: a", "app: api, track: trial") + service("web, namespace: a", "app: web") +
	object("DestinationRule", "web, namespace: b", "host: web.a.svc.cluster.local, "+
		"subsets: [{name: stable, labels: {track: stable}}, {name: trial, labels: {track: trial}}]")

var meshCases = []manifestCase{
	{
		name: "Istio's selectors that miss",
		now: web + selecting("AuthorizationPolicy", "web", "app: web-v2") +
			selecting("PeerAuthentication", "web", "name: web") + selecting("RequestAuthentication", "web", "app: Web") +
			object("Sidecar", "web", "workloadSelector: {labels: {app: web, v: '2'}}") +
			object("EnvoyFilter", "web", "workloadSelector: {labels: {app: web, v: '2'}}"),
		want: dangles("error",
			"AuthorizationPolicy web", "PeerAuthentication web", "RequestAuthentication web", "Sidecar web", "EnvoyFilter web"),
	},
	{
		name: "Istio's wider scopes",
		now: deployment("web, namespace: a", "app: web") + selecting("AuthorizationPolicy", "root, namespace: istio-system", "app: web") +
			object("EnvoyFilter", "root, namespace: istio-system", "workloadSelector: {labels: {app: web}}") +
			object("AuthorizationPolicy", "all, namespace: b", "") +
			object("Gateway", "own, namespace: b", "selector: {app: web}") +
			object("Gateway", "stock, namespace: a", "selector: {istio: ingressgateway}") +
			object("Sidecar", "root, namespace: istio-system", "workloadSelector: {labels: {app: web}}"),
		want: append(dangles("unchecked", "Gateway stock"), dangles("error", "Sidecar root")...),
	},
	{
		name: "a subset that gets traffic has no pods behind its Service",
		now: subsets +
			routeTo("{destination: {host: web, subset: stable}, weight: 90}, {destination: {host: web, subset: trial}, weight: 10}"),
		want: dangles("error", "DestinationRule web"), says: []string{"spec.subsets[1].labels"},
	},
	{
		name: "a subset with no weight",
		now: subsets +
			routeTo("{destination: {host: web, subset: stable}, weight: 100}, {destination: {host: web, subset: trial}, weight: 0}"),
	},
	{
		name: "a subset of a host outside",
		now: web + object("DestinationRule", "far", "host: far.example.com, subsets: [{name: a, labels: {v: a}}]") +
			routeTo("{destination: {host: far.example.com, subset: a}}"),
		want: dangles("unchecked", "DestinationRule far"),
	},
	{
		name: "Cilium's keys",
		now: deployment("web, namespace: a", "app: web") + deployment("client, namespace: b", "app: client") +
			object("CiliumNetworkPolicy", "sound, namespace: a", "endpointSelector: "+matching("'k8s:app': web")+
				", ingress: [{fromEndpoints: [{}, "+
				matching("'any:app': client, 'k8s:io.kubernetes.pod.namespace': b")+", "+matching("'reserved:host': ''")+"]}]") +
			object("CiliumClusterwideNetworkPolicy", "wide", "endpointSelector: "+matching("app: client")) +
			object("CiliumClusterwideNetworkPolicy", "nodes", "nodeSelector: "+matching("role: edge")) +
			object("CiliumNetworkPolicy", "web, namespace: a", "endpointSelector: "+matching("'k8s:app': web, tier: front")) +
			object("CiliumNetworkPolicy", "unscoped, namespace: a",
				"endpointSelector: {}, egress: [{toEndpoints: ["+matching("app: client")+"]}]"),
		want: append(dangles("error", "CiliumNetworkPolicy web"), dangles("warning", "CiliumNetworkPolicy unscoped")...),
	},
}

func placed(name, podSpec string) string { return workload("Deployment", name, "app: "+name, podSpec) }
func spread(rule string) string          { return "topologySpreadConstraints: [{" + rule + "}]" }
func affinity(kind, term string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{" + term + "}]}}"
}

var placementCases = []manifestCase{
	{
		name: "rules that match nothing",
		now: placed("nil", spread("")) + placed("empty", spread("labelSelector: {}, matchLabelKeys: [absent]")) +
			placed("other", spread("labelSelector: "+matching("tier: x"))) +
			placed("keyed", affinity("podAntiAffinity", "labelSelector: "+matching("name: keyed"))) +
			placed("bare", affinity("podAffinity", "")) +
			placed("soft", "affinity: {podAntiAffinity: {"+
				"preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {labelSelector: "+matching("app: soft-old")+"}}]}}"),
		want: []string{
			"error dangling-placement Deployment nil", "error dangling-placement Deployment empty",
			"error dangling-placement Deployment other",
			"error dangling-placement Deployment keyed",
			"error dangling-placement Deployment bare", "error dangling-placement Deployment soft",
		},
	},
	{
		name: "rules that match",
		now: placed("self", affinity("podAffinity", "labelSelector: "+matching("app: self"))) +
			placed("all", affinity("podAntiAffinity", "labelSelector: {}")) +
			placed("hashed", spread("labelSelector: {}, matchLabelKeys: [pod-template-hash]")) +
			placed("tenant", affinity("podAntiAffinity",
				"labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, mismatchLabelKeys: [app]")) +
			job("hooked"+hook, "app: hooked"),
	},
	{
		name: "the namespaces of a term", namespace: "a",
		now: deployment("cache, namespace: b", "app: cache") + object("Namespace", "b, labels: {tier: data}", "") +
			placed("listed", affinity("podAffinity", "namespaces: [b], labelSelector: "+matching("app: cache"))) +
			placed("selected", affinity("podAffinity",
				"namespaces: [c], namespaceSelector: "+matching("tier: data")+", labelSelector: "+matching("app: cache"))) +
			placed("own", affinity("podAffinity", "labelSelector: "+matching("app: cache"))),
		want: []string{"error dangling-placement Deployment own"}, says: []string{"The pods stay Pending"},
	},
	{
		name: "a copy that is in the input is checked, whoever created it",
		now: object("Promotion", "web", "targetRef: {name: web}") +
			workload("Deployment", "web-primary", "app: web-primary, of: web",
				affinity("podAntiAffinity", "labelSelector: "+matching("app: web-primary, of: web-primary"))),
		want: []string{"error dangling-placement Deployment web-primary"},
	},
	{
		name: "matchLabelKeys narrows a term",
		now: deployment("cache", "app: cache, shard: one") +
			workload("Deployment", "web", "app: web, shard: two",
				affinity("podAffinity", "matchLabelKeys: [shard], labelSelector: "+matching("app: cache"))),
		want: []string{"error dangling-placement Deployment web"},
	},
	{
		name: "another application that is installed separately",
		now: placed("redis-exporter", affinity("podAffinity", "labelSelector: "+matching("app: redis"))) +
			placed("web", affinity("podAntiAffinity", "labelSelector: "+matching("app: database"))),
		want: []string{"unchecked dangling-placement Deployment redis-exporter", "warning dangling-placement Deployment web"},
	},
	{
		name: "workloads that the API server rejects",
		now: object("Deployment", "nil", template("app: a", "")) + object("DaemonSet", "empty", "selector: {}, "+template("app: b", "")) +
			object("StatefulSet", "pinned", "selector: "+matching("statefulset.kubernetes.io/pod-name: pinned-0")+", "+
				template("app: c", "")) +
			object("Job", "manual", "manualSelector: true, selector: "+matching("app: other")+", "+template("app: d", "")) +
			object("ReplicationController", "defaulted", template("app: e", "")),
		want: []string{
			"error template-mismatch Deployment nil", "error template-mismatch DaemonSet empty",
			"error template-mismatch StatefulSet pinned", "error template-mismatch Job manual",
		},
	},
}
