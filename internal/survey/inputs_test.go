package survey_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

const (
	chartDeployment = `{{- if .Values.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-wiki
spec:
  selector:
    matchLabels:
      app: wiki
      of: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: wiki
        app: wiki
        of: {{ .Release.Name }}
        build: {{ .Chart.AppVersion | sha256sum | trunc 8 | quote }}
{{- end }}
`
	chartServices = `{{/* Two of a kind, so that each must be told from the other. */}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-headless
spec:
  clusterIP: None
  selector:
    of: {{ .Release.Name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.name | default .Release.Name }}
spec:
  type: ClusterIP
  selector:
    {{- tpl (toYaml .Values.selector) . | nindent 4 }}
`
)

var chartFiles = map[string]string{
	"wiki/Chart.yaml":                "{apiVersion: v2, name: wiki, version: 1.0.0, appVersion: v3.1.0}",
	"wiki/values.yaml":               "enabled: true\nselector: {app: wiki, of: '{{ .Release.Name }}'}",
	"wiki/templates/deployment.yaml": chartDeployment,
	"wiki/templates/services.yaml":   chartServices,
	"wiki/templates/NOTES.txt":       "not: [yaml",
	"wiki/templates/secret.yaml": `{{ $ca := genCA "ca" 1 }}{{ $cert := genSignedCert "a" nil nil 1 $ca }}
{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }} }, data: {a: {{ $cert.Key | b64enc }}, ` +
		`b: {{ htpasswd "a" "b" | b64enc }} } }`,
	"hashed.yaml": `selector: {build: "{{ .Chart.AppVersion | sha256sum | trunc 8 }}"}`,
}

func values(t *testing.T, files []string, set ...string) source.Values {
	t.Helper()
	v, err := source.ReadValues(files, set, nil)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestCharts(t *testing.T) {
	folder(t, chartFiles)
	chart := func(files []string, set ...string) rule.Verdict {
		return inspect(t, survey.Options{Paths: []string{"."}, Values: values(t, files, set...), Release: source.Release{Name: "one"}})
	}
	wantVerdict(t, chart(nil))

	v := chart(nil, "selector.team=a")
	wantVerdict(t, v, "error dangling-selector Service one")
	wantSaid(t, v, "At wiki/templates/services.yaml:17 spec.selector Nearest wiki/templates/deployment.yaml:13 Deployment one-wiki")

	v = chart(nil, "selector.of=null")
	wantVerdict(t, v, "error selector-overlap Service one")
	wantSaid(t, v, "would also select the pods of a second release", "of=one would tell them apart")

	v = chart(nil, "selector.of=null,name=fixed")
	wantVerdict(t, v, "note selector-overlap Service fixed")
	wantSaid(t, v, "both releases create Service fixed")

	// The key's name does not show that this label changes with the version.
	v = chart([]string{"hashed.yaml"})
	wantVerdict(t, v, "warning volatile-selector Service one")
	wantSaid(t, v, "one patch later")
}

func TestUpgradeOfAChart(t *testing.T) {
	files := map[string]string{}
	for name, content := range chartFiles {
		files["old/"+name], files["new/"+name] = strings.Replace(content, "v3.1.0", "v3.0.0", 1), content
	}
	folder(t, files)
	v := inspect(t, survey.Options{
		Paths: []string{"new/wiki/Chart.yaml"}, From: []string{"old/wiki"}, Values: values(t, []string{"new/hashed.yaml"}),
	})
	wantVerdict(t, v, "error selector-outage Service release-name", "warning volatile-selector Service release-name")
}

func TestOverlaysAreJudgedApart(t *testing.T) {
	folder(t, map[string]string{
		"base/kustomization.yaml":      "resources: [app.yaml]",
		"base/app.yaml":                strings.ReplaceAll(web+service("web", "app: web, env: dev"), "--- ", "---\n"),
		"dev/kustomization.yaml":       "resources: [../base]\nlabels: [{pairs: {env: dev}, includeTemplates: true}]",
		"prod/kustomization.yaml":      "resources: [../base]\nlabels: [{pairs: {env: prod}, includeTemplates: true}]",
		"preview/kustomization.yaml":   "resources: [../dev]\nnamePrefix: pr-",
		"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [absent.yaml]}",
	})
	v := inspect(t, survey.Options{Paths: []string{"."}})
	wantVerdict(t, v, "error dangling-selector Service web")
	wantSaid(t, v, "At base/app.yaml:4 spec.selector Nearest base/app.yaml:2", "it has env=prod instead")
}

func TestOneStageDoesNotHideAnother(t *testing.T) {
	const accepted = ", annotations: {daytwo/accept-dangling-selector: known}"
	folder(t, map[string]string{
		"old/dev/pods.yaml": deployment("web", "app: web-2"), "old/prod/pods.yaml": web,
		"new/dev/pods.yaml": deployment("web", "app: web-2"), "new/prod/pods.yaml": deployment("web", "app: web-2"),
		"stages/dev/pods.yaml": web, "stages/dev/service.yaml": service("web", "app: web"),
		"stages/prod/pods.yaml": web + deployment("web", "app: web-2"), "stages/prod/service.yaml": service("web", "app: web"),
		"both/a.yaml": web + service("web"+accepted, "app: web, a: b"), "both/b.yaml": web + service("web", "app: web, a: b"),
		"root/kustomization.yaml": "resources: [a.json]", "root/more/kustomization.yaml": "",
		"root/a.json": `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}`,
	})
	wantVerdict(t, inspect(t, survey.Options{Paths: []string{"new"}, From: []string{"old"}}), "error immutable-change Deployment web")
	wantSaid(t, inspect(t, survey.Options{Paths: []string{"stages"}}),
		"At stages/prod/service.yaml:1 spec.selector Nearest stages/prod/pods.yaml:2")
	wantSaid(t, inspect(t, survey.Options{Paths: []string{"both"}}), "At both/b.yaml:2", "1 error, 0 warnings, 0 notes, 1 accepted")
	wantSaid(t, inspect(t, survey.Options{Paths: []string{"root"}}),
		"root/more/kustomization.yaml lies in the folder of a kustomization that does not use it")
}

func TestManyStagesAndManyResourcesHideNothing(t *testing.T) {
	files := map[string]string{"databases.yaml": service("orders, namespace: data", "cluster: db-150")}
	for i := range 200 {
		files[fmt.Sprintf("stage%03d/pods.yaml", i)] = web
		files[fmt.Sprintf("stage%03d/service.yaml", i)] = service("web", "app: web")
		files["databases.yaml"] += object("Database", fmt.Sprint("db-", i, ", namespace: data"), "replicas: 1")
	}
	files["stage150/pods.yaml"] = deployment("web", "app: web-2")
	folder(t, files)
	v := inspect(t, survey.Options{Paths: []string{"."}, Namespace: "default"})
	wantVerdict(t, v, "error dangling-selector Service web", "note dangling-selector Service orders")
	wantSaid(t, v, "At stage150/service.yaml:1", "may come from Database db-150")
}

func TestWhatAKustomizationLeavesOutIsSaid(t *testing.T) {
	plain := func(text string) string { return strings.TrimPrefix(text, "--- ") }
	folder(t, map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": plain(web),
		"base/extra/service.yaml": service("a", "app: wbe"),
		"prod/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]", "prod/patch.yaml": plain(web),
		"prod/forgotten.yaml": service("b", "app: wbe"), "prod/settings.yaml": "colour: green",
	})
	var unused []string
	for _, n := range inspect(t, survey.Options{Paths: []string{"."}}).NotChecked {
		const suffix = " lies in the folder of a kustomization that does not use it; pass its path to check it"
		if file, isUnused := strings.CutSuffix(n.Reason, suffix); isUnused {
			unused = append(unused, file)
		}
	}
	if got := strings.Join(unused, " "); got != "base/extra/service.yaml prod/forgotten.yaml" {
		t.Errorf("got %s", got)
	}
}

func TestBadInputIsNamedAndIsNoPass(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"# only a comment\n", "in: holds no Kubernetes object"},
		{
			"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\n" +
				"spec:\n  template:\n    metadata:\n      labels:\n        a: b\n        v: 1.10\n",
			`in/bad.yaml:9: Deployment a: the value of "v" in spec.template.metadata.labels is not a string`,
		},
		{service("a", "leader: yes"), `in/bad.yaml:1: Service a: the value of "leader" in spec.selector is not a string`},
		{service("a", "matchLabels: {app: a}"), "spec.selector takes the labels themselves, with no matchLabels"},
		{strings.Replace(web, "Deployment", "Deployment.", 1), `"Deployment." is not the name of a kind`},
		{strings.Replace(web, "apps/v1", "v1", 1), "there is no such kind in v1; Deployment is in apps/v1"},
		{strings.Replace(service("a", "app: a"), "Service", "service", 1), "there is no such kind in v1; Service is in v1"},
		{strings.Replace(service("a", "app: a"), "spec: {", "selector: {", 1), "selector belongs under spec"},
		{"apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: cut-short}}", "in/bad.yaml:1: not a Kubernetes object"},
		{
			"apiVersion: v1\nkind: Service\nspec:\n  a: b\n  c:\n    d: e\n   f: g\n  h: i\n",
			"in/bad.yaml: line 7: did not find expected key",
		},
		{
			web + service("a", "app: '{{ .Values.name }}'"),
			`in/bad.yaml:2: Service a: "app" in spec.selector holds a placeholder; is this a template`,
		},
		{service("a", "app: 'two words'"), "spec.selector is not a valid selector"},
		{object("PodDisruptionBudget", "a", "selector: {app: a}"), `spec.selector has the unknown key "app"; labels go under matchLabels`},
		{object("PodDisruptionBudget", "a", "selector: app=a"), "spec.selector must be a map"},
		{
			object("PodDisruptionBudget", "a", "selector: {matchExpressions: [{key: a, operator: Is}]}"),
			`"Is" is not a valid label selector operator`,
		},
	} {
		folder(t, map[string]string{"in/bad.yaml": c.content})
		if got := failure(t, survey.Options{Paths: []string{"in"}}); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %s", got, c.want)
		}
	}

	folder(t, map[string]string{"a.yaml": "kind: [", "b.yaml": service("web", "app: web"), "c.yaml": "kind: A\nkind: B"})
	got := failure(t, survey.Options{Paths: []string{"."}}) + failure(t, survey.Options{Paths: []string{".", "d.yaml"}})
	for _, want := range []string{"a.yaml: line 1:", "c.yaml: line 2:", "d.yaml: no such file"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestBadChartsAreNamedWithoutTheirSecrets(t *testing.T) {
	for want, change := range map[string]map[string]string{
		"wiki: the dependency db 1.0.0 is not in charts/": {
			"wiki/Chart.yaml": "{apiVersion: v2, name: wiki, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}",
		},
		"bad.yaml:1:3): [redacted] is too short": {
			"wiki/templates/bad.yaml": `{{ fail (print .Values.auth.password " is too short") }}`,
		},
		"wiki/templates/bad.yaml, as rendered: line": {"wiki/templates/bad.yaml": "kind: Secret\ndata: {a: *{{ .Values.auth.password }} }"},
	} {
		files := maps.Clone(chartFiles)
		maps.Copy(files, change)
		folder(t, files)
		got := failure(t, survey.Options{Paths: []string{"wiki"}, Values: values(t, nil, "auth.password=hunter2")})
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	for _, value := range []string{
		`password: "hunter2 two  spaces"`, `token: "hunter2\tand a tab"`, "pwd: hunter2", "pin: 20242024",
		"dsn: postgres://u:hunter2@db", "apiKeys: [hunter2]", "anything: Hunter2!", "anything: hunter-gatherer",
	} {
		files := maps.Clone(chartFiles)
		files["wiki/templates/bad.yaml"] = `{{ fail (print "bad " (values .Values.db | first) " " ` +
			`(values .Values.db | first | toString | b64enc)) }}`
		files["mine.yaml"] = "db: {" + value + "}"
		folder(t, files)
		got := failure(t, survey.Options{Paths: []string{"wiki"}, Values: values(t, []string{"mine.yaml"})})
		_, said, _ := strings.Cut(got, "): bad ")
		if !strings.Contains(said, "[redacted]") ||
			strings.Contains(said, "unter") || strings.Contains(said, "2024") || strings.Contains(said, "aHVudGVy") {
			t.Errorf("%s: got %q", value, got)
		}
	}
	folder(t, map[string]string{"a.yaml": "password: {{hunter2}}", "b.yaml": "null: hunter2"})
	for _, c := range [][2][]string{{nil, {"password=a,hunter2"}}, {nil, {"password:hunter2"}}, {{"a.yaml"}}, {{"b.yaml"}}} {
		if _, err := source.ReadValues(c[0], c[1], nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAccepting(t *testing.T) {
	accepts := func(id, reason string) string { return ", annotations: {daytwo/accept-" + id + ": '" + reason + "'}" }
	folder(t, map[string]string{"app.yaml": web +
		service("web-annotated"+accepts("dangling-selector", "until May"), "app: web, a: b") +
		service("web-mute"+accepts("dangling-selector", " "), "app: web, a: b") +
		service("web-mended"+accepts("dangling-selector", "once"), "app: web") +
		service("web-misspelt"+accepts("dangling", "why"), "app: web, a: b") +
		service("listed-1", "app: web, a: b") + service("far, namespace: far"+accepts("dangling-selector", "unseen"), "app: far"),
	})
	seen, err := survey.Gather(t.Context(), survey.Options{Paths: []string{"app.yaml"}, Namespace: "default"})
	if err != nil {
		t.Fatal(err)
	}
	v := rule.Inspect(seen.Surveys,
		finding.Acceptance{Rule: "dangling-selector", Kind: "service", Name: "listed-*", Reason: "known", Where: "here:1"},
		finding.Acceptance{Rule: "dangling-selector", Name: "web-mute", Field: "spec.other", Reason: "gone", Where: "here:2"},
		finding.Acceptance{Rule: "immutable-change", Reason: "not checked without --from", Where: "here:3"},
	)
	wantVerdict(t, v, "error dangling-selector Service web-mute", "error dangling-selector Service web-misspelt",
		"unchecked dangling-selector Service far")
	wantSaid(t, v, "until May (app.yaml:2, annotation daytwo/accept-dangling-selector)", "known (here:1)", "2 accepted",
		"web-mute): it gives no reason", "web-mended): it matches no finding",
		`there is no rule "dangling"`, "spec.other): it matches no finding")
	if len(v.Stale) != 4 {
		t.Errorf("got the stale entries %+v", v.Stale)
	}
}

// FuzzCheck requires that `daytwo check` always ends in an error or a verdict.
func FuzzCheck(f *testing.F) {
	for _, cases := range [][]manifestCase{danglingCases, meshCases, placementCases, overlapCases, upgradeCases} {
		for _, c := range cases {
			f.Add(c.from, c.now)
		}
	}
	f.Fuzz(func(t *testing.T, old, now string) {
		folder(t, map[string]string{"old.yaml": web + old})
		seen, err := survey.Gather(t.Context(), survey.Options{
			Paths: []string{survey.StdinPath}, From: []string{"old.yaml"}, Stdin: strings.NewReader(now),
		})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "standard input") && !strings.HasPrefix(err.Error(), "old.yaml") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for _, found := range rule.Inspect(seen.Surveys).Findings {
			if found.Reason == "" || found.Location.Line == 0 {
				t.Errorf("a finding lacks its reason or its line: %+v", found)
			}
		}
	})
}
