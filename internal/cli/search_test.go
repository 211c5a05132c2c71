//go:build linux

package cli

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// searching runs the sound example in a project that has only the given files.
func searching(t *testing.T, files map[string]string, flags ...string) *run {
	r := daytwo(t, append(append([]string{"test", "--only", "install", "--retry-period", "1s"}, flags...), "--", exampleBinary("sound"))...)
	for name, content := range files {
		r.write(name, content)
	}
	return r
}

func TestSearchTriesTheNextCandidate(t *testing.T) {
	t.Parallel()
	all := cacheManifests("none")
	crd, rest, _ := strings.Cut(all, "---\n")
	r := searching(t, map[string]string{
		"config/default/kustomization.yaml":  "resources: [../moved]",
		"config/crd/bases/caches.yaml":       crd,
		"charts/operator/Chart.yaml":         "{apiVersion: v2, name: operator, version: 1.0.0}",
		"charts/operator/templates/all.yaml": rest[:strings.LastIndex(rest, "---")],
		"deploy/a.yaml":                      strings.Replace(all, "apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1", 1),
		"deploy/bb.yaml":                     strings.Replace(all, "resources: [caches]", "resources: [others]", 1),
		"deploy/operator/all.yaml":           rest,
		"config/samples/db_v1_cache.yaml":    "{apiVersion: example.com/v1, kind: Cache, metadata: {name: stub}, spec: {foo: bar}}",
		"examples/typo.yaml":                 "{apiVersion: example.com/v1, kind: Cache, metadata: {name: a}, spec: {replica: 2}}",
		"examples/large/carts.yaml":          exampleSample() + "# This is the longest file, so it is the last to be tried.",
	}, "--start-timeout", "9s")
	r.want(exitClean,
		"not using config/default: ", "not using charts/operator: no role is bound to the service account cache-operator",
		"not using deploy/a.yaml: ", "no supported Kubernetes serves apiextensions.k8s.io/v1beta1",
		"not using deploy/bb.yaml: ", "caches (example.com/v1) got 403",
		"not using config/samples/db_v1_cache.yaml: ", "not using examples/typo.yaml: ", `unknown field "spec.replica"`,
		"manifests: config/crd/bases/caches.yaml, deploy/operator/all.yaml\n", "samples: examples/large/carts.yaml\n")
}

func TestSampleIsMadeFromTheSchema(t *testing.T) {
	t.Parallel()
	searching(t, map[string]string{"install.yaml": cacheManifests("none")}).want(exitClean, "samples: a Cache made from its schema")
}

func TestMissingVerbIsNamed(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"install.yaml": strings.ReplaceAll(cacheManifests("none"), "watch, create, update, patch,", "watch,"),
		"sample.yaml":  exampleSample(),
	}
	searching(t, files, "--start-timeout", "9s").
		want(exitUnchecked, "has not yet created anything for Cache carts: RBAC denies its request to", "would help is --ignore-rbac")
	r := searching(t, files, "--ignore-rbac").want(exitClean)
	wantContains(t, strings.Join(strings.Fields(r.stdout.String()), " "), "RBAC was not checked")
}

func TestOLMBundle(t *testing.T) {
	t.Parallel()
	part := func(text string, n int, field string) string {
		var content map[string]any
		must(0, yaml.Unmarshal([]byte(strings.Split(text, "---\n")[n]), &content))
		return string(must(yaml.YAMLToJSON(must(yaml.Marshal(content[field])))))
	}
	csv := fmt.Sprintf(`apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: cache.v1, namespace: placeholder, annotations: {alm-examples: '[%s]'}}
spec:
  installModes: [{type: AllNamespaces, supported: true}]
  webhookdefinitions:
    - {type: ValidatingAdmissionWebhook, deploymentName: operator, generateName: check.example.com, containerPort: 443, targetPort: 9443,
       webhookPath: /check, sideEffects: None, admissionReviewVersions: [v1]}
  install:
    spec:
      permissions: [{serviceAccountName: cache-operator, rules: %s}]
      deployments: [{name: operator, spec: %s}]
`, must(yaml.YAMLToJSON([]byte(exampleSample()))),
		part(textOf(example+"/config/rbac/rbac.yaml"), 1, "rules"), part(textOf(example+"/config/manager/manager.yaml"), 1, "spec"))
	files := map[string]string{"bundle/manifests/csv.yaml": csv, "bundle/manifests/crd.yaml": textOf(example + "/config/crd/caches.yaml")}
	r := searching(t, files, "--start-timeout", "5s")
	r.want(exitClean, "manifests: bundle/manifests\n", "samples: the Cache in the alm-examples of", "runs as Deployment operator")
	wantContains(t, strings.Join(strings.Fields(r.stdout.String()), " "), "check.example.com: the controller does not listen on port 9443")
}

func TestChartSeesTheSandbox(t *testing.T) {
	t.Parallel()
	const template = `{{ $apis := .Capabilities.APIVersions }}{{ fail (printf "%s %t %t %t" .Capabilities.KubeVersion.Minor
  ($apis.Has "policy/v1/PodDisruptionBudget") ($apis.Has "policy/v1beta1")
  ($apis.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")) }}`
	render := func(flags ...string) *run {
		r := daytwo(t, append([]string{"sandbox", "--install", "chart"}, flags...)...).write("chart/templates/a.yaml", template)
		return r.write("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0, kubeVersion: '<1.36.0-0'}")
	}
	render().want(exitUnchecked, "37 true false true", "chart asks for Kubernetes <1.36.0-0")
	if r := render("--kube-version", "1.34").want(exitUnchecked, "34 true false false"); strings.Contains(r.stderr.String(), "asks for") {
		t.Errorf("the chart allows this version:\n%s", &r.stderr)
	}
	render("--kube-version", "1.33").want(exitUnchecked, `--kube-version: must be a version from 1.34 to 1.37, not "1.33"`)
}

func TestOlderKubernetes(t *testing.T) {
	t.Parallel()
	flags := []string{"--kube-version", "v1.34.2", "--only", "spec.metricsAnnotations", "--retry-period", "1s"}
	daytwo(t, exampleArgs(flags, exampleBinary("faulty"))...).want(exitFindings)
}

func TestReplayUsesTheFilesThatWereFound(t *testing.T) {
	t.Parallel()
	all := cacheManifests("none")
	r := daytwo(t, "test", "--only", "spec.metricsAnnotations", "--retry-period", "1s", "-o", "json", "--", exampleBinary("faulty"))
	r.write("a.yaml", all).write("bb.yaml", all).write("sample.yaml", exampleSample()).want(exitFindings, "manifests: a.yaml\n")
	r.write("report.json", r.stdout.String()).write("a.yaml", "broken: [")
	r.after(t, "replay", "report.json", parseReport(t, r.stdout.String()).Findings[0].ID).want(exitUnchecked, "a.yaml: line 1")
}
