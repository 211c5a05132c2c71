//go:build linux

package cli

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// shopService and shopDeployment have placeholders for what a release changes.
const (
	shopService = `{apiVersion: v1, kind: Service, metadata: {name: shop},
  spec: {selector: {%s}, ports: [{name: web, port: 80, targetPort: http}, {name: admin, port: 81, targetPort: 9000}]}}`
	shopDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop},
  spec: {replicas: 3, selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {%s}}, spec: {containers: [{name: a, image: a,
    ports: [{name: http, containerPort: 8080}, {containerPort: 9000}, {name: metrics, containerPort: 9100}]}]}}}}`
)

const shopLabels = "app: shop, team: a, tier: web, zone: in, peer: of, spare: x"

var shopObjects = fmt.Sprintf(shopService, "app: shop, team: a") + "\n---\n" +
	fmt.Sprintf(shopDeployment, shopLabels) + `
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {tier: web}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: shop}, spec: {podSelector: {matchLabels: {zone: in}},
  ingress: [{ports: [{port: metrics}], from: [{podSelector: {matchLabels: {peer: of}}}]}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: unready}, spec: {selector: {matchLabels: {app: unready}},
  template: {metadata: {labels: {app: unready}},
    spec: {readinessGates: [{conditionType: example.com/never}], containers: [{name: a, image: a}]}}}}
`

const denied = "denied the request: "

// apply makes a server-side dry run of the Service or the Deployment with other labels.
func (g *guarded) apply(manager, object, labels string) string {
	text := fmt.Sprintf(shopService, labels)
	if object == "deployment" {
		text = fmt.Sprintf(shopDeployment, labels)
	}
	var manifest unstructured.Unstructured
	must(0, yaml.Unmarshal([]byte(text), &manifest))
	return g.ask(object, func(objects dynamic.ResourceInterface) error {
		options := metav1.ApplyOptions{FieldManager: manager, Force: true, DryRun: []string{metav1.DryRunAll}}
		_, err := objects.Apply(g.t.Context(), "shop", &manifest, options)
		return err
	})
}

func (g *guarded) remove(object string, options metav1.DeleteOptions) string {
	kind, name, _ := strings.Cut(object, "/")
	return g.ask(kind, func(objects dynamic.ResourceInterface) error { return objects.Delete(g.t.Context(), name, options) })
}

func (g *guarded) createShopService(app string) string {
	service := &unstructured.Unstructured{}
	must(0, yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Service, metadata: {name: shop},
  spec: {selector: {app: `+app+`}, ports: [{port: 80, targetPort: 8080}]}}`), service))
	return g.ask("service", func(objects dynamic.ResourceInterface) error {
		_, err := objects.Create(g.t.Context(), service, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

func podLabels(changes string) string {
	return `{"spec": {"template": {"metadata": {"labels": {` + changes + `}}}}}`
}

func podPorts(ports ...string) string {
	return `{"spec": {"template": {"spec": {"containers": [{"name": "a", "image": "a", "ports": [` + strings.Join(ports, ",") + `]}]}}}}`
}

// wantOutcome takes "refused", "warned" or "silent".
func wantOutcome(t testing.TB, what, answer, outcome string, phrases ...string) {
	t.Helper()
	got := "warned"
	switch {
	case answer == "":
		got = "silent"
	case strings.Contains(answer, denied):
		got = "refused"
	case strings.HasPrefix(answer, "error"):
		got = "failed"
	}
	if got != outcome {
		t.Errorf("%s: got %s, want %s: %s", what, got, outcome, answer)
	}
	wantContains(t, answer, phrases...)
}

// checkBothEnds needs a namespace that has opted in to refusals.
func (g *guarded) checkBothEnds(t *testing.T) {
	g.write("shop.yaml", shopObjects)
	applyFile(t, g.cluster, g.Dir+"/shop.yaml")
	const web, admin = `{"name": "http", "containerPort": 8080}`, `{"containerPort": 9000}`
	const metrics = `{"name": "metrics", "containerPort": 9100}`
	target := func(web, admin string) string {
		return `{"spec": {"ports": [{"name": "web", "port": 80, "targetPort": ` + web + `}, {"name": "admin", "port": 81, "targetPort": ` +
			admin + `}]}}`
	}
	for key, holder := range map[string]string{"team": "Service", "tier": "PodDisruptionBudget", "zone": "NetworkPolicy"} {
		g.eventually("the guard to know the "+holder, func() bool {
			return strings.Contains(g.try("deployment/shop", podLabels(`"`+key+`": null`)),
				denied+holder+" shop would go from 3 ready pods")
		})
	}
	g.eventually("the guard to know the unready pod", func() bool {
		return strings.Contains(g.try("service/web", `{"spec": {"selector": {"app": "unready"}}}`), "which is not ready")
	})
	for _, c := range []struct{ what, object, patch, outcome, says string }{
		{"a dropped label", "deployment/shop", podLabels(`"team": null`), "refused",
			"once Deployment shop has replaced its pods. It asks for team=a, which the new pod template does not have."},
		{"a changed label", "deployment/shop", podLabels(`"team": "b"`), "refused", "it has team=b instead"},
		{"a label that nothing needs", "deployment/shop", podLabels(`"spare": null`), "silent", ""},
		{"a label of a policy's peer", "deployment/shop", podLabels(`"peer": null`), "warned", "for the peer peer=of"},
		{"a dropped label with no replicas", "deployment/shop",
			`{"spec": {"replicas": 0, "template": {"metadata": {"labels": {"team": null}}}}}`, "silent", ""},
		{"a dropped label while paused", "deployment/shop",
			`{"spec": {"paused": true, "template": {"metadata": {"labels": {"team": null}}}}}`, "warned", "does not replace all its pods"},
		{"a dropped label with an exception", "deployment/shop", `{"metadata": {"annotations": {"daytwo/accept-selector-outage": "x"}},
			"spec": {"template": {"metadata": {"labels": {"team": null}}}}}`, "silent", ""},
		{"a renamed port", "deployment/shop", podPorts(`{"name": "web", "containerPort": 8080}`, admin, metrics), "refused",
			"the container port http, which the new pod template does not have; it has web, metrics."},
		{"a named port with a new number", "deployment/shop", podPorts(`{"name": "http", "containerPort": 80}`, admin, metrics), "silent",
			""},
		{"a policy's port", "deployment/shop", podPorts(web, admin), "refused",
			"NetworkPolicy shop would go from 3 ready pods to none for port"},
		{"a number that is no longer declared", "deployment/shop", podPorts(web, metrics), "silent", ""},
		{"a number that moves", "deployment/shop", podPorts(web, `{"containerPort": 9001}`, metrics), "warned", "for port 81"},
		{"a misspelt targetPort", "service/shop", target(`"htp"`, "9000"), "refused",
			"to none for port 80. It asks for the container port htp"},
		{"a misspelt targetPort after an undeclared number", "service/shop", target("8081", `"admn"`), "refused", "for port 81"},
		{"a targetPort by number", "service/shop", target("8080", "9000"), "silent", ""},
		{"an undeclared targetPort", "service/shop", target(`"http"`, "9001"), "warned", "without declaring it"},
		{"a name for pods that declare none", "service/web", `{"spec": {"ports": [{"port": 80, "targetPort": "http"}]}}`, "refused",
			"port 80"},
		{"a number for pods that declare none", "service/web", `{"spec": {"ports": [{"port": 80, "targetPort": 8080}]}}`, "silent", ""},
		{"a switch to an unready pod", "service/web", `{"spec": {"selector": {"app": "unready"}}}`, "refused", "which is not ready"},
		{"a switch to an unready pod that is published", "service/web",
			`{"spec": {"publishNotReadyAddresses": true, "selector": {"app": "unready"}}}`, "silent", ""},
		{"a step of Argo Rollouts", "service/web", `{"metadata": {"annotations": {"argo-rollouts.argoproj.io/managed-by-rollouts": "r"}},
			"spec": {"selector": {"rollouts-pod-template-hash": "1"}}}`, "silent", ""},
		{"the same step by hand", "service/web", `{"spec": {"selector": {"rollouts-pod-template-hash": "1"}}}`, "refused", ""},
		{"a typo in a Service of Argo Rollouts", "service/web", `{"metadata": {"annotations":
			{"argo-rollouts.argoproj.io/managed-by-rollouts": "r"}},
	"spec": {"selector": {"app": "x", "rollouts-pod-template-hash": "1"}}}`,
			"refused", ""},
	} {
		wantOutcome(t, c.what, g.try(c.object, c.patch), c.outcome, c.says)
	}

	relabelled := strings.Replace(shopLabels, "team: a", "team: b", 1)
	for _, c := range []struct{ manager, object, labels, outcome string }{
		{"kustomize-controller", "service", "app: shop, team: b", "warned"},
		{"kustomize-controller", "service", "app: renamed", "warned"},
		{"kustomize-controller", "deployment", relabelled, "warned"},
		{"kubectl", "service", "app: shop, team: b", "warned"},
		{"kubectl", "deployment", relabelled, "warned"},
		{"kubectl", "deployment", strings.Replace(shopLabels, "team: a", "squad: a", 1), "warned"},
		{"kubectl", "service", "app: shpo, team: a", "refused"},
		{"kubectl", "deployment", strings.Replace(shopLabels, "team: a, ", "", 1), "refused"},
	} {
		wantOutcome(t, fmt.Sprint(c), g.apply(c.manager, c.object, c.labels), c.outcome)
	}
	for manager, outcome := range map[string]string{
		"kubectl-client-side-apply": "warned", "argocd-controller": "warned", "kubectl-edit": "refused",
	} {
		patch := `{"metadata": {"annotations": {"` + corev1.LastAppliedConfigAnnotation + `": "{}"}}, "spec": {"selector": {"team": "b"}}}`
		wantOutcome(t, manager, g.patchAs(manager, "service/shop", patch, metav1.DryRunAll), outcome)
	}
	const ofRelease = `{"metadata": {"annotations": {"meta.helm.sh/release-name": "r"}}}`
	wantOutcome(t, "adoption by Helm", g.patchAs("helm", "service/shop", ofRelease), "silent")
	for manager, outcome := range map[string]string{"helm": "warned", "helm-controller": "warned", "kubectl-patch": "refused"} {
		wantOutcome(t, manager, g.patchAs(manager, "service/shop", `{"spec": {"selector": {"team": "b"}}}`, metav1.DryRunAll), outcome)
	}

	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	wantOutcome(t, "deleting a workload", g.remove("deployment/shop", dryRun), "warned", "All those pods belong to Deployment shop.")
	wantOutcome(t, "deleting a workload that serves nothing", g.remove("deployment/green", dryRun), "silent")
	dryRun.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	wantOutcome(t, "deleting a workload and not its pods", g.remove("deployment/shop", dryRun), "silent")

	// An apply writes the Deployment first, and the Service once the first new pod exists. That pod never gets ready.
	gated := `{"spec": {"template": {"metadata": {"labels": {"new": "x"}},
		"spec": {"readinessGates": [{"conditionType": "example.com/never"}]}}}}`
	wantOutcome(t, "a new label", g.patch("deployment/shop", gated), "silent")
	var answer string
	g.eventually("the guard to know the new pod", func() bool {
		answer = g.apply("kubectl", "service", "app: shop, team: a, new: x")
		return strings.Contains(answer, "which is not ready")
	})
	wantOutcome(t, "the Service of the same apply", answer, "warned")

	wantOutcome(t, "creating a Service that exists", g.createShopService("shpo"), "failed", "already exists")
	wantOutcome(t, "deleting a Service", g.remove("service/shop", metav1.DeleteOptions{}), "silent")
	wantOutcome(t, "replacing a Service", g.createShopService("shpo"), "warned", "Service shop had 3 ready pods before it was deleted")
	wantOutcome(t, "replacing a Service soundly", g.createShopService("shop"), "silent")
}
