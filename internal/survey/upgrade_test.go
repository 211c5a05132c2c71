package survey_test

import "strings"

func withClaim(claim string) string {
	return object("StatefulSet", "db", "selector: "+matching("app: db")+", "+template("app: db", "")+
		", volumeClaimTemplates: [{"+claim+"}]")
}

func withImage(manifest, image string) string {
	return strings.Replace(manifest, "{name: main}", "{name: main, image: "+image+"}", 1)
}

func relabelled(labels, more string) string {
	return object("Deployment", "web", more+"selector: "+matching("app: web")+", "+template(labels, ""))
}

var upgradeCases = []manifestCase{
	{
		name: "labels of a release",
		now: deployment("a", "app: a, chart: a-1.2.3") + service("a", "chart: a-1.2.3") +
			withClaim("metadata: {labels: {app.kubernetes.io/version: '16'}}") +
			object("Deployment", "b", "selector: "+matching("app: b")+", "+
				template("app: b, appVersion: 2.0.1", spread("labelSelector: "+matching("appVersion: 2.0.1")))),
		want: []string{
			"warning volatile-selector Deployment a",
			"warning volatile-selector Service a",
			"warning volatile-selector StatefulSet db",
			"note volatile-selector Deployment b",
		},
	},
	{
		name: "versions that are names",
		now: deployment("reviews", "app: reviews, version: v1") + deployment("dns-1-8-2", "app: dns, version: 1.8.2") +
			deployment("pinned", "helm.sh/chart: pinned") +
			deployment("blue", "app: shop, app.kubernetes.io/version: 1.0.0") +
			deployment("green", "app: shop, app.kubernetes.io/version: 1.1.0") +
			service("shop", "app: shop, app.kubernetes.io/version: 1.0.0") +
			deployment("puller"+hook, "app: puller, helm.sh/chart: a-1.0.0"),
	},
	{
		name: "a PersistentVolumeClaim template grows",
		from: withClaim("spec: {resources: {requests: {storage: 1Gi}}}"), now: withClaim("spec: {resources: {requests: {storage: 2Gi}}}"),
		want: []string{"error immutable-change StatefulSet db"},
		says: []string{"changes spec.volumeClaimTemplates[0].spec.resources.requests.storage", "Before old.yaml:1"},
	},
	{
		name: "a PersistentVolumeClaim template is only spelt differently",
		from: withClaim("metadata: {name: data, annotations: {}}, spec: {resources: {requests: {storage: 1Gi}}}"),
		now: withClaim("apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: null}, " +
			"spec: {volumeMode: Filesystem, resources: {requests: {storage: 1024Mi}}}"),
	},
	{
		name: "a selector loses a key",
		from: deployment("web, namespace: a", "app: web, tier: ''"),
		now:  relabelled("app: web, tier: ''", ""),
		want: []string{"error immutable-change Deployment web"}, says: []string{"The new version drops tier=."},
	},
	{
		name: "a Job's template, which is not shown",
		from: withImage(job("seed", "app: seed"), "a"), now: withImage(job("seed", "app: seed"), "hunter2"),
		want: []string{"error immutable-change Job seed"},
		says: []string{"The new version changes spec.template.spec.containers[0].image. Effect"},
	},
	{
		name: "objects that are recreated, or may change",
		from: job("a"+hook, "v: a") + job("b, annotations: {argocd.argoproj.io/hook: Sync}", "v: a") +
			object("CronJob", "c", "jobTemplate: {spec: {"+template("v: a", "")+"}}") +
			object("Job", "d", "suspend: true, "+template("v: a", "")) + deployment("old", "app: old"),
		now: job("a"+hook, "v: b") + job("b, annotations: {argocd.argoproj.io/hook: Sync}", "v: b") +
			object("CronJob", "c", "jobTemplate: {spec: {"+template("v: b", "")+"}}") +
			object("Job", "d", "suspend: true, "+template("v: b", "")) + deployment("new", "app: new"),
	},
	{
		name: "a PersistentVolumeClaim's own selector",
		from: web + selecting("PersistentVolumeClaim", "data", "disk: a"), now: web + selecting("PersistentVolumeClaim", "data", "disk: b"),
		want: []string{"error immutable-change PersistentVolumeClaim data"},
	},
	{
		name: "selectors change before their pods do",
		from: web + service("web", "app: web") + selecting("PodDisruptionBudget", "web", "app: web") + policy("web", "app: web", ""),
		now: relabelled("app: web, team: a", "") + service("web", "app: web, team: a") +
			selecting("PodDisruptionBudget", "web", "team: a") + policy("web", "team: a", "") +
			service("new", "team: a"),
		want: []string{
			"error selector-outage Service web",
			"error selector-outage PodDisruptionBudget web",
			"error selector-outage NetworkPolicy web",
		},
		says: []string{"It asks for team=a, which the pod template of Deployment web does not have before the upgrade."},
	},
	{
		name: "an old API's default selector",
		from: strings.Replace(object("Deployment", "web", template("app: web", "")), "apps/v1", "extensions/v1beta1", 1),
		now:  web,
	},
	{
		name: "the pods had the label first",
		from: relabelled("app: web, team: a", "") + service("web", "app: web"),
		now:  relabelled("app: web, team: a", "") + service("web", "team: a"),
	},
	{
		name: "no pod was running",
		from: relabelled("app: web", "replicas: 0, ") + service("web", "app: web"),
		now:  relabelled("app: web, team: a", "") + service("web", "team: a"),
	},
	{
		name: "a switch to other running pods",
		from: deployment("blue", "slot: blue") + deployment("green", "slot: green") + service("web", "slot: blue"),
		now:  deployment("blue", "slot: blue") + deployment("green", "slot: green") + service("web", "slot: green"),
	},
	{
		name: "a miss for good is no outage",
		from: web + service("web", "app: web"),
		now:  web + service("web", "app: web, team: a"),
		want: dangles("error", "Service web"),
	},
}
