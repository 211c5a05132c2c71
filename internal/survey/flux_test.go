package survey_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

func fluxKustomization(name, path, more string) string {
	return object("Kustomization", name+", namespace: flux-system",
		fmt.Sprintf("path: '%s', prune: true, sourceRef: {kind: GitRepository, name: flux-system}, %s", path, more))
}

// bootstrap is a cluster's folder as flux bootstrap leaves it.
func bootstrap(cluster string) map[string]string {
	return map[string]string{
		"clusters/" + cluster + "/flux-system/kustomization.yaml": "resources: [sync.yaml]",
		"clusters/" + cluster + "/flux-system/sync.yaml": fluxKustomization("flux-system", "./clusters/"+cluster, "") +
			object("GitRepository", "flux-system, namespace: flux-system", "url: 'ssh://git@example.com/team/fleet'"),
	}
}

func helmRelease(name, namespace, more string) string {
	return object("HelmRelease", name+", namespace: "+namespace,
		"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}, "+more)
}

func remoteRelease(version string) string {
	return object("HelmRepository", "vendor, namespace: shop", "url: 'https://charts.example.com'") + object("HelmRelease",
		"carts, namespace: shop", "chart: {spec: {chart: web, version: '"+version+"', sourceRef: {kind: HelmRepository, name: vendor}}}")
}

func withData(kind, name, entries string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return strings.Replace(object(kind, name, ""), "spec: {}", field+": {"+entries+"}", 1)
}

// prod is a bootstrapped cluster with one file of its own, and a chart.
func prod(content string, more ...map[string]string) map[string]string {
	return with(with(bootstrap("prod"), chart("chart", "1.0.0"), map[string]string{"clusters/prod/a.yaml": content}), more...)
}

const (
	prodFile = "clusters/prod/a.yaml"
	inApps   = " in clusters/prod: Kustomization flux-system/apps"
	inCarts  = " in clusters/prod: HelmRelease shop/carts"
)

func TestFluxKustomizations(t *testing.T) {
	apps := func(more string) string { return fluxKustomization("apps", "./apps", "targetNamespace: shop, "+more) }
	app := map[string]string{"apps/web.yaml": deployment("web", "app: web, team: a")}
	variable := map[string]string{"apps/web.yaml": deployment("web", "app: web, team: a") + service("web", "app: web, team: '${TEAM}'")}
	const from = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	runAll(t, []pullRequest{
		{
			name: "two clusters with one folder of applications",
			files: prod(apps("postBuild: {substitute: {TEAM: a}}"), variable, bootstrap("dev"),
				map[string]string{"clusters/dev/a.yaml": apps("postBuild: {substitute: {TEAM: b}}")}),
			want: []string{"dangling-selector Service web in clusters/dev: Kustomization flux-system/apps"},
		},
		{
			name: "variables from a ConfigMap that a later Kustomization has",
			files: prod(apps(from)+fluxKustomization("outer", "./outer", ""), variable, map[string]string{
				"outer/a.yaml": fluxKustomization("inner", "./inner", ""),
				"inner/a.yaml": withData("ConfigMap", "vars, namespace: flux-system", "TEAM: a"),
			}),
			edit: []string{"inner/a.yaml", "TEAM: a", "TEAM: b"}, want: []string{"dangling-selector Service web" + inApps}, unaffected: 1,
		},
		{
			name: "variables from elsewhere", files: prod(apps(from), variable),
			says: []string{"depends on a variable whose value is not in the input"},
		},
		{
			name: "a patch", files: prod(apps("patches: []"), app), unaffected: 1,
			edit: []string{prodFile, "[]",
				`[{target: {name: web}, patch: '[{"op": "remove", "path": "/spec/selector/matchLabels/team"}]'}]`},
			want: []string{"immutable-change Deployment web" + inApps},
		},
		{
			name:  "a Helm hook, which means nothing to Flux",
			files: prod(apps(""), map[string]string{"apps/a.yaml": job("seed"+hook, "v: a")}),
			edit:  []string{"apps/a.yaml", "v: a", "v: b"}, want: []string{"immutable-change Job seed" + inApps}, unaffected: 1,
		},
		{
			name:    "a cluster that is excluded, with all that it deploys",
			options: survey.Options{Exclude: []string{"clusters/dev", "typo"}},
			files: prod("", variable, bootstrap("dev"),
				map[string]string{"clusters/dev/a.yaml": apps("postBuild: {substitute: {TEAM: b}}"), prodFile: web}),
			says: []string{"clusters/dev: Kustomization flux-system/apps", "--exclude typo matches no unit"},
		},
		{
			name:  "an application that is switched off",
			files: prod(web+apps("postBuild: {substitute: {V: 1.0.0}}"), map[string]string{"apps/a.yaml": remoteRelease("${V}")}),
			edit:  []string{prodFile, apps("postBuild: {substitute: {V: 1.0.0}}"), ""}, says: []string{"apps/a.yaml is no longer deployed"},
			unaffected: 1,
		},
		{
			name: "a cluster that is renamed", files: prod(apps("postBuild: {substitute: {TEAM: b}}"), variable), remove: "clusters/prod",
			edit: []string{
				"clusters/prod-eu/a.yaml", "", apps("postBuild: {substitute: {TEAM: b}}"),
				"clusters/prod-eu/sync.yaml", "", bootstrap("prod-eu")["clusters/prod-eu/flux-system/sync.yaml"],
			},
			want: []string{"known dangling-selector Service web in clusters/prod-eu: Kustomization flux-system/apps"}, unaffected: 1,
		},
		{
			name: "a new tag of another repository",
			files: prod(web + strings.Replace(fluxKustomization("apps", ".", ""), "name: flux-system}", "name: other}", 1) +
				object("GitRepository", "other, namespace: flux-system", "url: 'https://example.com/other', ref: {tag: v1}")),
			edit: []string{prodFile, "tag: v1", "tag: v2"}, failure: "is in another repository", unaffected: 1,
		},
		{name: "force", files: prod(apps("force: true"), app), edit: []string{"apps/web.yaml", ", team: a", ""}, unaffected: 1},
		{
			name: "a dependency that never existed", files: prod(apps("dependsOn: [{name: storage}]"), app),
			want: []string{"dangling-reference Kustomization apps in clusters/prod: Kustomization flux-system/flux-system"},
		},
		{
			name: "a path that is gone", files: prod(apps(""), app), edit: []string{prodFile, "./apps", "./gone"},
			failure: "./gone does not exist",
		},
		{
			name: "another repository, with a path that this repository has too",
			files: prod(strings.Replace(apps(""), "name: flux-system}", "name: other}", 1)+
				object("GitRepository", "other, namespace: flux-system", "url: 'https://example.com/other'"), app),
			failure: "is in another repository",
		},
		{
			name:  "a root that cannot be built",
			files: prod(apps(""), app, map[string]string{"clusters/prod/bad.yaml": "kind: ["}),
			edit:  []string{"apps/web.yaml", ", team: a", ""},
			want:  []string{"immutable-change Deployment web" + inApps}, unaffected: 1,
		},
		{
			name: "a file that Flux ignores",
			files: prod(apps(""), app, map[string]string{".sourceignore": "/apps/notes.yaml", "apps/notes.yaml": "a: b",
				"apps/.sops.yaml": "a: b"}),
		},
		{name: "a path out of the repository", files: prod(fluxKustomization("apps", "../../../etc", "")), failure: "does not exist"},
	})
}

func TestHelmReleases(t *testing.T) {
	carts := helmRelease("carts", "shop", "values: {team: a}")
	others := helmRelease("near", "shop", "") + helmRelease("far", "far", "")
	supplied := with(chart("vendor/web-1.0.0", "1.0.0"), chart("vendor/web-1.1.0", "1.1.0"),
		map[string]string{"vendor/web-1.1.0/values.yaml": "team: b"})
	folder(t, asFiles(supplied))
	outside, err := filepath.Abs("vendor")
	must(t, err)
	upgraded := []string{"immutable-change Deployment carts" + inCarts, "selector-outage Service carts" + inCarts}
	template := func(text string) map[string]string { return map[string]string{"chart/templates/more.yaml": text} }
	runAll(t, []pullRequest{
		{
			name: "a change that no other release can see", files: prod(carts + others),
			edit: []string{prodFile, "team: a", "team: a, b: c"}, unaffected: 2,
		},
		{
			name: "a change that the namespace can see", files: prod(carts + others), edit: []string{prodFile, "team: a", "team: b"},
			want: upgraded, unaffected: 1,
		},
		{
			name:  "a release that another unit's route needs is removed",
			files: prod(carts + object("HTTPRoute", "front, namespace: shop", "rules: [{backendRefs: [{name: carts}]}]")),
			edit:  []string{prodFile, carts, ""},
			want:  []string{"dangling-reference HTTPRoute front in clusters/prod: Kustomization flux-system/flux-system"},
		},
		{
			name: "values from a ConfigMap",
			files: prod(helmRelease("carts", "shop", "valuesFrom: [{kind: ConfigMap, name: v}, {kind: Secret, name: absent}]") +
				withData("ConfigMap", "v, namespace: shop", "values.yaml: 'team: c'")),
			edit: []string{prodFile, "team: c", "team: d"}, want: upgraded, says: []string{"without the values in Secret absent"},
		},
		{
			name: "a source that changes outside the release's Kustomization", options: survey.Options{ChartDirs: []string{outside}},
			files: prod(fluxKustomization("apps", "./apps", "")+fluxKustomization("other", "./other", "")+
				object("OCIRepository", "web, namespace: shop", "url: 'oci://registry.example/web', ref: {tag: 1.0.0}"), map[string]string{
				"apps/a.yaml":  object("HelmRelease", "carts, namespace: shop", "chartRef: {kind: OCIRepository, name: web}"),
				"other/a.yaml": web,
			}),
			edit: []string{prodFile, "1.0.0", "1.1.0"}, want: upgraded, unaffected: 1,
		},
		{
			name: "a release that depends on a renamed release in another namespace",
			files: prod(carts+fluxKustomization("apps", "./apps", "targetNamespace: far"), map[string]string{
				"apps/a.yaml": object("HelmRelease", "front", "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: r}}}, "+
					"dependsOn: [{name: carts, namespace: shop}]"),
			}),
			edit: []string{prodFile, "name: carts", "name: baskets"}, want: []string{"dangling-reference HelmRelease front" + inApps},
			unaffected: 1,
		},
		{
			name: "one value from a Secret",
			files: prod(helmRelease("carts", "shop", "valuesFrom: [{kind: Secret, name: v, valuesKey: k, targetPath: wanted}]") +
				withData("Secret", "v, namespace: shop", "k: b")),
			want: []string{"dangling-selector Service carts" + inCarts},
		},
		{
			name: "a post-renderer",
			files: prod(helmRelease("carts", "shop",
				`postRenderers: [{kustomize: {patches: [{target: {kind: Service}, `+
					`patch: '[{"op": "add", "path": "/spec/selector/x", "value": "z"}]'}]}}]`)),
			want: []string{"dangling-selector Service carts" + inCarts}, says: []string{"At chart/templates/app.yaml"},
		},
		{
			name: "a range of versions", files: prod(remoteRelease("1.0.x"), supplied), edit: []string{prodFile, "1.0.x", "1.x"},
			options: survey.Options{ChartDirs: []string{"vendor"}}, want: upgraded, says: []string{"At clusters/prod/a.yaml:4"},
			unaffected: 1,
		},
		{
			name: "an earlier chart that is missing", files: prod(remoteRelease("0.9.0"), supplied),
			edit:    []string{prodFile, "0.9.0", "1.0.0"},
			options: survey.Options{ChartDirs: []string{"vendor"}}, failure: "the chart web 0.9.0 could not be supplied", unaffected: 1,
		},
		{
			name: "a release that is excluded by its name", files: prod(remoteRelease("1.0.0")),
			options: survey.Options{Exclude: []string{"HelmRelease shop/*"}},
			says:    []string{"leaves out clusters/prod: HelmRelease shop/carts"},
		},
		{
			name:  "a selector that breaks only in an upgrade",
			files: prod(carts), edit: []string{"chart/templates/app.yaml", "{{ .Values.wanted", `{{ ternary "b" "" .Release.IsUpgrade`},
			want: []string{"dangling-selector Service carts" + inCarts},
		},
		{
			name:  "a chart that fails only in an upgrade",
			files: prod(carts, template(`{{ if .Release.IsUpgrade }}{{ fail "no" }}{{ end }}`)),
			edit:  []string{"chart/Chart.yaml", "1.0.0", "1.0.1"},
			says:  []string{"could not be rendered as an upgrade, so an install was checked"},
		},
		{
			name:    "an error that quotes a value",
			files:   prod(helmRelease("carts", "shop", "values: {password: hunter2}"), template(`{{ fail .Values.password }}`)),
			failure: "[redacted]",
		},
		{
			name: "objects behind tests for APIs",
			files: prod(carts, template(`{{ if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}`+"\n"+
				selecting("PodDisruptionBudget", "carts", "app: cart")+
				`{{ end }}{{ if .Capabilities.APIVersions.Has "own.example.com/v1" }}`+"\n"+
				service("carts-own", "app: cart")+`{{ end }}{{ if .Capabilities.APIVersions.Has "other.example.com/v1" }}{{ end }}`),
				map[string]string{"chart/crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, " +
					"metadata: {name: a}, spec: {group: own.example.com, names: {kind: A}, versions: [{name: v1}]}}"}),
			want: []string{"dangling-selector PodDisruptionBudget carts" + inCarts, "dangling-selector Service carts-own" + inCarts},
			says: []string{"asked for the API other.example.com/v1 in vain"},
		},
	})
}

func TestChartsOfKustomizationsAndOfCharts(t *testing.T) {
	vendor := with(chart(".vendor/web", "1.0.0"))
	options := survey.Options{ChartDirs: []string{".vendor"}}
	wrapper := func(repository string) map[string]string {
		return map[string]string{
			"outer/Chart.yaml": "{apiVersion: v2, name: outer, version: 1.0.0, dependencies: [" +
				"{name: web, alias: front, version: 1.x, repository: '" + repository +
				"'}, {name: db, version: 1.0.0, condition: db.enabled}]}",
			"outer/values.yaml": "{front: {wanted: b}, db: {enabled: false}}",
		}
	}
	dangles := []string{"dangling-selector Service release-name in outer"}
	runAll(t, []pullRequest{
		{
			name: "helmCharts", options: options,
			files: with(vendor, map[string]string{
				"stack/kustomization.yaml": "{namespace: shop, namePrefix: my-, helmCharts: [{name: web, version: 1.0.0, " +
					"repo: 'https://charts.example.com', releaseName: carts, valuesFile: v.yaml, valuesInline: {team: c}}]}",
				"stack/v.yaml": "{team: b, wanted: c}",
			}),
			edit: []string{"stack/v.yaml", "wanted: c", "wanted: b"}, want: []string{"dangling-selector Service my-carts in stack"},
		},
		{
			name: "a dependency that is supplied", files: with(vendor, wrapper("https://charts.example.com")), options: options,
			want: dangles,
		},
		{name: "a dependency in a folder", files: with(vendor, wrapper("file://../.vendor/web")), want: dangles},
		{
			name: "a dependency that is missing", files: wrapper("https://charts.example.com"),
			failure: "the dependency web 1.x is not in charts/",
		},
		{name: "a chart that depends on itself", files: wrapper("file://."), failure: "does a chart depend on itself?"},
	})
}
