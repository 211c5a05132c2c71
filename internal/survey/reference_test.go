package survey_test

import (
	"fmt"
	"strings"
)

// running is the Deployment web, with more fields in its container and in its pod's spec.
func running(container, podSpec string) string {
	return strings.Replace(workload("Deployment", "web", "app: web", podSpec), "{name: main}", "{name: main, "+container+"}", 1)
}

func exposed(name string) string {
	return running("ports: [{name: "+name+", containerPort: 8080}]", "")
}

func routing(name, ports string) string {
	return object("Service", name, "selector: {app: web}, ports: ["+ports+"]")
}

func ingress(service, port string) string {
	return object("Ingress", "front", "defaultBackend: {service: {name: "+service+", port: {"+port+"}}}")
}

func autoscaler(target string) string {
	return object("HorizontalPodAutoscaler", "web",
		fmt.Sprintf("scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, minReplicas: 2, maxReplicas: 5", target))
}

func refers(severity, object string) []string {
	return []string{severity + " dangling-reference " + object}
}

var (
	served      = exposed("http") + routing("web", "{name: front, port: 80, targetPort: http}")
	readsSecret = running("env: [{name: A, valueFrom: {secretKeyRef: {name: web-login, key: user}}}]", "")
	gateway     = strings.Replace(object("HTTPRoute", "door, namespace: edge", "listeners: [{name: http}]"), "HTTPRoute", "Gateway", 1)
)

func httpRoute(parent string) string {
	return object("HTTPRoute", "web, namespace: shop", "parentRefs: [{name: door, namespace: edge, "+parent+"}]")
}

var referenceCases = []manifestCase{
	{
		name: "an autoscaler's misspelt target", now: strings.ReplaceAll(served+autoscaler("storefornt"), "web", "storefront"),
		want: refers("error", "HorizontalPodAutoscaler storefront"),
	},
	{name: "references that hold", now: served + ingress("web", "number: 80") + autoscaler("web")},
	{
		name: "an Ingress with the container's port", now: served + ingress("web", "number: 8080"),
		want: refers("error", "Ingress front"), says: []string{"Service web has only front (80)."},
	},
	{name: "a Service with a suffix", now: served + ingress("web-svc", "number: 80"), want: refers("error", "Ingress front")},
	{
		name: "a Service that is installed separately", now: served + ingress("web-sign-in", "number: 4180"),
		says: []string{"dangling-reference (in part): some objects name"},
	},
	{
		name: "a Service that an operator creates", now: served + ingress("db-web", "number: 80") + object("Database", "db", ""),
	},
	{
		name: "a Service that is removed", from: served + ingress("web", "number: 80"), now: exposed("http") + ingress("web", "number: 80"),
		want: refers("error", "Ingress front"), says: []string{"The earlier version has Service web"},
	},
	{
		name: "a container's port that moves", from: exposed("http") + routing("web", "{port: 8080}"),
		now: strings.Replace(exposed("http"), "8080", "9090", 1) + routing("web", "{port: 8080}"), want: refers("error", "Service web"),
	},
	{
		name: "a port for a feature that is switched off",
		now:  exposed("http") + routing("web", "{port: 80, targetPort: http}, {port: 90, targetPort: metrics}"),
		want: refers("warning", "Service web"),
	},
	{name: "a port of a mesh's proxy", now: exposed("http") + routing("web", "{port: 80, targetPort: http-envoy-prom}")},
	{
		name: "a probe", now: running("ports: [{name: web, containerPort: 80}], readinessProbe: {httpGet: {port: http}}", ""),
		want: refers("error", "Deployment web"),
	},
	{name: "a probe by number", now: running("readinessProbe: {httpGet: {port: 80}}", "")},
	{name: "a Secret that the user supplies", now: readsSecret + withData("Secret", "web", "token: a")},
	{
		name: "a Secret's misspelt name", now: readsSecret + withData("Secret", "web-logni", "user: a"),
		want: refers("error", "Deployment web"),
	},
	{name: "a Secret that a program fills in", now: readsSecret + withData("Secret", "web-login", "")},
	{
		name: "a Secret that a controller takes over", from: readsSecret + withData("Secret", "web-login", "user: a"),
		now: readsSecret + object("Certificate", "login", "secretName: web-login"),
	},
	{
		name: "a file that a ConfigMap does not have",
		now: running("volumeMounts: [{name: c, mountPath: /a, subPath: a.conf}]", "volumes: [{name: c, configMap: {name: c}}]") +
			withData("ConfigMap", "c", "b.conf: ''"),
		want: refers("warning", "Deployment web"),
	},
	{
		name: "a pod's account", now: running("", "serviceAccountName: web") + object("ServiceAccount", "shop-web", ""),
		want: refers("error", "Deployment web"),
	},
	{
		name: "a StatefulSet's Service",
		now: object("StatefulSet", "web", "serviceName: web-headless, selector: "+matching("app: web")+", "+template("app: web", "")) +
			routing("shop-web-headless", ""),
		want: refers("warning", "StatefulSet web"),
	},
	{
		name: "a binding to the wrong kind of role",
		now:  strings.Replace(granting("get"), "kind: Role, name", "kind: ClusterRole, name", 1),
		want: refers("error", "RoleBinding pods"), says: []string{"The object of that name is a Role."},
	},
	{
		name: "a Gateway for its own namespace", now: gateway + httpRoute(""),
		want: refers("error", "HTTPRoute web"), says: []string{"does not admit the routes of its namespace"},
	},
	{name: "a listener that is missing", now: gateway + httpRoute("sectionName: https"), want: refers("error", "HTTPRoute web")},
	{
		name: "a mesh gateway in another namespace",
		now:  object("Gateway", "door, namespace: edge", "") + object("VirtualService", "web, namespace: shop", "gateways: [door, mesh]"),
		want: refers("error", "VirtualService web"), says: []string{"is in the namespace edge, and not in shop"},
	},
	{
		name: "a policy's named port", now: served + policy("web", "app: web", "ingress: [{ports: [{port: web}]}]"),
		want: refers("error", "NetworkPolicy web"),
	},
	{
		name: "a policy's egress to a Service's port",
		now: served + deployment("client", "app: client") +
			policy("client", "app: client", "egress: [{to: [{podSelector: "+matching("app: web")+"}], ports: [{port: 80}]}]"),
		want: refers("error", "NetworkPolicy client"),
	},
	{
		name: "a port with another protocol", now: exposed("dns") + routing("web", "{port: 53, targetPort: dns, protocol: UDP}"),
		want: refers("error", "Service web"), says: []string{"has another protocol"},
	},
	{
		name: "a monitor's port as a number",
		now: exposed("http") + routing("web, labels: {app: web}", "{name: a, port: 80}") +
			object("ServiceMonitor", "web", "selector: "+matching("app: web")+", endpoints: [{port: '80'}]"),
		want: refers("error", "ServiceMonitor web"),
	},
	{
		name: "a mesh host with a namespace and no domain",
		now: served + object("VirtualService", "web",
			"http: [{route: [{destination: {host: web.default}}]}, {route: [{destination: {host: web.example.com}}]}]"),
		want: refers("error", "VirtualService web"), says: []string{"The full name is web.default.svc.cluster.local."},
	},
	{
		name: "a volume that no container mounts",
		now:  running("", "volumes: [{name: c, configMap: {name: c, items: [{key: a}]}}]") + withData("ConfigMap", "c", "b: ''"),
		want: refers("warning", "Deployment web"),
	},
	{name: "a policy's range", now: served + policy("web", "app: web", "ingress: [{ports: [{port: 80, endPort: 9000}]}]")},
	{
		name: "replicas within an autoscaler's range", now: relabelled("app: web", "replicas: 2, ") + autoscaler("web"),
		want: []string{"warning controller-fight Deployment web"},
	},
	{name: "no replicas, which stops the autoscaler", now: relabelled("app: web", "replicas: 0, ") + autoscaler("web")},
}

func mounting(claim string) string {
	return running("volumeMounts: [{name: data, mountPath: /data}]",
		"volumes: [{name: data, persistentVolumeClaim: {claimName: "+claim+"}}]")
}

func claim(name, spec string) string { return object("PersistentVolumeClaim", name, spec) }

func database(name string) string {
	set := strings.Replace(withClaim("metadata: {name: data}"), "{name: main}",
		"{name: main, volumeMounts: [{name: data, mountPath: /data}]}", 1)
	return strings.Replace(set, "name: db", "name: "+name, 1)
}

func annotated(annotations string) string {
	return strings.Replace(web, "template: {metadata: {", "template: {metadata: {annotations: {"+annotations+"}, ", 1)
}

const (
	kept   = ", annotations: {helm.sh/resource-policy: keep}"
	forced = ", annotations: {kustomize.toolkit.fluxcd.io/force: enabled}"
)

var volumeCases = []manifestCase{
	{name: "a claim that stays", from: mounting("a") + claim("a", ""), now: mounting("a") + claim("a", "")},
	{
		name: "a claim that leaves the manifests", from: mounting("a") + claim("a", ""), now: mounting("a"),
		want: []string{"error lost-volume Deployment web"}, says: []string{"The pods still mount the claim"},
	},
	{
		name: "a kept claim that is abandoned", from: mounting("a") + claim("a"+kept, ""), now: mounting("b") + claim("b", ""),
		want: []string{"error lost-volume Deployment web"}, says: []string{"leaves its data behind in PersistentVolumeClaim a"},
	},
	{
		name: "a claim that moves to another namespace", from: mounting("a") + claim("a", ""),
		now: strings.Replace(mounting("a"), "name: web", "name: web, namespace: b", 1) + claim("a, namespace: b", ""), namespace: "default",
		want: []string{"error lost-volume Deployment web"}, says: []string{"mounts PersistentVolumeClaim b/a, which is new and empty"},
	},
	{name: "a claim that is copied", from: mounting("a") + claim("a"+kept, ""), now: mounting("b") + claim("b", "dataSource: {name: a}")},
	{name: "another claim that the user supplies", from: mounting("a"), now: mounting("b")},
	{
		name: "a StatefulSet that is renamed", from: database("db"), now: database("shop-db"),
		want: []string{"error lost-volume StatefulSet shop-db"}, says: []string{"data-db-0"},
	},
	{
		name: "an application that is removed", from: mounting("a") + claim("a", ""), now: deployment("other", "app: other"),
		want: []string{"note lost-volume PersistentVolumeClaim a"},
	},
	{
		name: "a claim that is replaced by force", from: claim("a"+forced, "storageClassName: a"),
		now:  claim("a"+forced, "storageClassName: b"),
		want: []string{"error lost-volume PersistentVolumeClaim a"},
	},
	{
		name: "the time of rendering", from: annotated("at: '2026-03-02 09:14:07'"), now: annotated("at: '2026-03-02 09:31:55'"),
		want: []string{"warning needless-rollout Deployment web"},
	},
	{
		name: "a restart on purpose", from: annotated("restartedAt: '2026-03-02T09:14:07Z'"),
		now: annotated("restartedAt: '2026-03-03T09:14:07Z'"),
	},
	{
		name: "a checksum of something that is not in the input",
		from: annotated("sum: " + strings.Repeat("a", 64)), now: annotated("sum: " + strings.Repeat("b", 64)),
	},
	{
		name: "a chart's version on the pods", from: relabelled("app: web, chart: a-1.0.0", ""),
		now:  relabelled("app: web, chart: a-1.0.1", ""),
		want: []string{"note needless-rollout Deployment web"},
	},
	{
		name: "an object that Flux applies only once",
		from: job("a, labels: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", "v: a"),
		now:  job("a, labels: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", "v: b"),
	},
}
