package survey_test

import (
	"fmt"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

func application(name, source, more string) string {
	return object("Application", name+", namespace: argocd",
		fmt.Sprintf("destination: {name: in-cluster, namespace: shop}, source: {repoURL: '%s', %s}, %s", remote, source, more))
}

func applicationSet(generators, template, more string) string {
	return object("ApplicationSet", "set, namespace: argocd",
		fmt.Sprintf("generators: [%s], template: {%s}, %s", generators, template, more))
}

func TestApplications(t *testing.T) {
	const inCarts = " in Application argocd/carts"
	withChart := func(content string, more ...map[string]string) map[string]string {
		return with(with(chart("chart", "1.0.0"), map[string]string{"apps/a.yaml": content}), more...)
	}
	plain := map[string]string{"plain/web.yaml": deployment("web", "app: web, team: a"),
		"plain/kustomization.yaml": "resources: [web.yaml]"}
	scaled := map[string]string{"plain/a.yaml": relabelled("app: web", "replicas: 1, ") + autoscaler("web")}
	dangles := []string{"dangling-selector Service carts" + inCarts}
	runAll(t, []pullRequest{
		{
			name: "an application of applications",
			files: withChart(application("carts", "path: chart, helm: {parameters: [{name: wanted, value: a}]}", "") +
				application("root", "path: apps", "")),
			edit: []string{"apps/a.yaml", "value: a", "value: b"}, want: dangles,
		},
		{
			name: "a chart from elsewhere, with values from this repository", options: survey.Options{ChartDirs: []string{".vendor"}},
			files: with(chart(".vendor/web", "1.0.0"), map[string]string{
				"envs/prod.yaml": "wanted: a",
				"a.yaml": object("Application", "carts, namespace: argocd",
					"destination: {namespace: shop}, sources: [{repoURL: '"+remote+"', ref: v}, "+
						"{repoURL: registry.example/charts, chart: web, targetRevision: 1.0.0, helm: {valueFiles: [$v/envs/prod.yaml]}}]"),
			}),
			edit: []string{"envs/prod.yaml", "wanted: a", "wanted: b"}, want: dangles,
		},
		{
			name: "kustomize's options",
			files: with(plain, map[string]string{"a.yaml": application("carts",
				"path: plain, kustomize: {namePrefix: my-, images: ['a:2']}", "")}),
			edit: []string{"a.yaml", "namePrefix", "commonLabels: {tier: front}, namePrefix"},
			want: []string{"immutable-change Deployment my-web" + inCarts},
		},
		{
			name: "a forced sync",
			files: with(plain, map[string]string{"a.yaml": application("carts", "path: plain",
				"syncPolicy: {syncOptions: [Force=true, Replace=true]}")}),
			edit: []string{"plain/web.yaml", ", team: a", ""},
		},
		{
			name: "replicas under an autoscaler", files: with(scaled, map[string]string{"a.yaml": application("carts", "path: plain", "")}),
			want: []string{"controller-fight Deployment web" + inCarts},
		},
		{
			name: "replicas that Argo CD ignores",
			files: with(scaled, map[string]string{
				"a.yaml": application("carts", "path: plain",
					"ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"),
			}),
		},
		{
			name: "a directory's patterns",
			files: map[string]string{
				"a.yaml": application("carts", "path: plain, directory: {recurse: true, exclude: 'old/*'}", ""), "plain/old/a.yaml": web,
				"plain/a/b/a.yaml": deployment("carts", "app: carts") + service("carts", "app: cart"),
			},
			want: dangles,
		},
		{
			name: "a workload that moves to where nothing deploys it",
			files: map[string]string{
				"apps/a.yaml": application("carts", "path: plain", ""), "plain/service.yaml": service("carts", "app: carts"),
				"plain/pods.yaml": deployment("carts", "app: carts"),
			},
			remove: "plain/pods.yaml", edit: []string{"archive/pods.yaml", "", deployment("carts, namespace: shop", "app: carts")},
			want: dangles,
		},
		{
			name:  "a Job that nothing deploys",
			files: withChart(application("carts", "path: chart", ""), map[string]string{"bootstrap/a.yaml": job("seed", "v: a")}),
			edit:  []string{"bootstrap/a.yaml", "v: a", "v: b"}, want: []string{"immutable-change Job seed in bootstrap/a.yaml"},
			says: []string{"warning [immutable-change]"}, unaffected: 1,
		},
		{
			name: "a tag", files: withChart(application("carts", "path: chart, targetRevision: v1.2.0", "")),
			failure: "deploys the revision v1.2.0",
		},
		{
			name: "values from outside the repository", failure: "leads out of the repository",
			files: withChart(application("carts", "path: chart, helm: {valueFiles: [../../../../../../../../etc/passwd]}", "")),
		},
	})
}

func TestApplicationSets(t *testing.T) {
	set := func(generators, name, cluster, wanted, more string) map[string]string {
		template := fmt.Sprintf("metadata: {name: '%s'}, spec: {destination: {name: '%s', namespace: shop}, "+
			"source: {repoURL: '%s', path: chart, helm: {releaseName: carts, values: 'wanted: %s'}}}", name, cluster, remote, wanted)
		return with(chart("chart", "1.0.0"), map[string]string{
			"set.yaml": applicationSet(generators, template, more), "envs/dev/config.json": `{"app": {"team": "a"}}`,
			"envs/prod/config.json": `{"app": {"team": "a"}}`,
		})
	}
	git := func(kind, pattern string) string {
		return fmt.Sprintf("{git: {repoURL: '%s', %s: [{path: '%s'}, {path: envs/old, exclude: true}]}}", remote, kind, pattern)
	}
	const list = "{list: {elements: [{env: dev, team: a}, {env: prod, team: a}]}}"
	inProd := []string{"dangling-selector Service carts in prod: Application argocd/carts-prod"}
	breakProd := []string{"envs/prod/config.json", `"a"`, `"b"`}
	runAll(t, []pullRequest{
		{
			name: "a list", files: set(list, "carts-{{env}}", "{{ env }}", "{{team}}", ""),
			edit: []string{"set.yaml", "prod, team: a", "prod, team: b"}, want: inProd, unaffected: 1,
		},
		{
			name: "files", files: set(git("files", "envs/**/config.json"), "carts-{{path.basename}}", "{{path[1]}}", "{{app.team}}", ""),
			edit: breakProd, want: inProd, unaffected: 1,
		},
		{
			name: "a matrix with Go templates",
			files: set("{matrix: {generators: ["+list+", "+git("files", "envs/{{ .env }}/config.json")+"]}}",
				"carts-{{ .path.basename }}", "{{ .env | lower }}", "{{ .app.team }}", "goTemplate: true"),
			edit: breakProd, want: inProd, unaffected: 1,
		},
		{
			name: "directories", files: set(git("directories", "envs/*"), "carts-{{path.basename}}", "{{path.basename}}",
				"{{path.basename}}", ""),
			edit: []string{"envs/old/a.txt", "", "a", "envs/a/a.txt", "", "a", "envs/b/a.txt", "", "a"}, unaffected: 2,
			want: []string{"dangling-selector Service carts in b: Application argocd/carts-b"},
		},
		{name: "clusters", files: set("{clusters: {}}", "a", "a", "a", ""), failure: "it has a clusters generator"},
		{
			name: "a template that loops", failure: "limit of 10 million steps",
			files: set(list, "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}", "a", "a", "goTemplate: true"),
		},
		{
			name: "a template that reads the environment", files: set(list, `{{ env "HOME" }}`, "a", "a", "goTemplate: true"),
			failure: `"env" not defined`,
		},
	})
}
