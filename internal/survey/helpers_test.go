package survey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1",
	"PodDisruptionBudget": "policy/v1", "NetworkPolicy": "networking.k8s.io/v1", "Rollout": "argoproj.io/v1alpha1",
	"ServiceMonitor": "monitoring.coreos.com/v1", "PodMonitor": "monitoring.coreos.com/v1", "Certificate": "cert-manager.io/v1",
	"AuthorizationPolicy": "security.istio.io/v1", "PeerAuthentication": "security.istio.io/v1",
	"RequestAuthentication": "security.istio.io/v1",
	"Sidecar":               "networking.istio.io/v1", "EnvoyFilter": "networking.istio.io/v1alpha3", "Gateway": "networking.istio.io/v1",
	"DestinationRule": "networking.istio.io/v1", "VirtualService": "networking.istio.io/v1",
	"CiliumNetworkPolicy": "cilium.io/v2", "CiliumClusterwideNetworkPolicy": "cilium.io/v2",
	"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	"Ingress": "networking.k8s.io/v1", "HorizontalPodAutoscaler": "autoscaling/v2", "HTTPRoute": "gateway.networking.k8s.io/v1",
	"HelmRelease": "helm.toolkit.fluxcd.io/v2", "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
	"GitRepository": "source.toolkit.fluxcd.io/v1", "HelmRepository": "source.toolkit.fluxcd.io/v1",
	"OCIRepository": "source.toolkit.fluxcd.io/v1", "Application": "argoproj.io/v1alpha1", "ApplicationSet": "argoproj.io/v1alpha1",
	"ConfigMap": "v1", "Secret": "v1", "ServiceAccount": "v1",
	"Service": "v1", "Pod": "v1", "Namespace": "v1", "PersistentVolumeClaim": "v1", "ReplicationController": "v1",
}

// object writes a manifest on one line. More metadata may follow the name, as in "web, namespace: a".
func object(kind, name, spec string) string {
	version, builtin := apiVersions[kind]
	if !builtin {
		version = "example.com/v1"
	}
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", version, kind, name, spec)
}

func template(labels, podSpec string) string {
	return fmt.Sprintf("template: {metadata: {labels: {%s}}, spec: {containers: [{name: main}], %s}}", labels, podSpec)
}

func matching(labels string) string { return "{matchLabels: {" + labels + "}}" }

// workload selects on all its pods' labels.
func workload(kind, name, labels, podSpec string) string {
	return object(kind, name, "selector: "+matching(labels)+", "+template(labels, podSpec))
}

func deployment(name, labels string) string { return workload("Deployment", name, labels, "") }
func job(name, labels string) string        { return object("Job", name, template(labels, "")) }
func service(name, selector string) string {
	return object("Service", name, "selector: {"+selector+"}")
}
func selecting(kind, name, labels string) string {
	return object(kind, name, "selector: "+matching(labels))
}

func policy(name, labels, rest string) string {
	return object("NetworkPolicy", name, "podSelector: "+matching(labels)+", "+rest)
}

func granting(verb string) string {
	return strings.Replace(object("Role", "pods", ""), "spec: {}", "rules: [{apiGroups: [''], resources: [pods], verbs: ["+verb+"]}]", 1) +
		strings.Replace(object("RoleBinding", "pods", ""), "spec: {}",
			"roleRef: {kind: Role, name: pods}, subjects: [{kind: ServiceAccount, name: app}]", 1)
}

// folder writes files and makes their folder the current one.
func folder(t testing.TB, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, files)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, files map[string]string) {
	t.Helper()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func inspect(t *testing.T, options survey.Options) rule.Verdict {
	t.Helper()
	seen, err := survey.Gather(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if seen.Failures != nil {
		t.Fatal(seen.Failures)
	}
	return rule.Inspect(seen.Surveys)
}

// failure is all that keeps a run from passing.
func failure(t *testing.T, options survey.Options) string {
	t.Helper()
	seen, err := survey.Gather(t.Context(), options)
	if err != nil {
		return err.Error()
	}
	return strings.Join(seen.Failures, "\n")
}

// wantVerdict compares the findings, and the individual selectors that were not checked.
func wantVerdict(t *testing.T, v rule.Verdict, want ...string) {
	t.Helper()
	var got []string
	for _, f := range v.Findings {
		got = append(got, fmt.Sprintf("%s %s %s", f.Severity, f.Rule, f.Object))
		if f.Reason == "" || f.Impact == "" || f.Remedy == "" || f.Location.File == "" && f.Field != "" {
			t.Errorf("a finding lacks a part: %+v", f)
		}
	}
	for _, n := range v.NotChecked {
		if n.Field != "" {
			got = append(got, fmt.Sprintf("unchecked %s %s", n.Rule, n.Object))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("verdict (-want +got):\n%s\n%s", diff, asText(v))
	}
}

// asText is the text report, with its line breaks and padding taken out.
func asText(v rule.Verdict) string {
	var text strings.Builder
	format, _ := report.FormatNamed("text")
	r := report.New(v.Findings, v.NotChecked, v.Checked)
	r.Accepted, r.Stale, r.Summary.Objects = v.Accepted, v.Stale, 1
	_ = format(&text, r) // a Builder never fails
	return strings.Join(strings.Fields(text.String()), " ")
}

func wantSaid(t *testing.T, v rule.Verdict, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := asText(v); !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}
