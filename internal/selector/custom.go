package selector

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// podless lists common API groups and kinds that never result in pods. Any other custom resource may result in pods.
var podless = []string{
	"cert-manager.io", "external-secrets.io", "bitnami.com", "traefik.io", "traefik.containo.us",
	"route.openshift.io", "security.openshift.io", "projectcalico.org", "projectcontour.io", "configuration.konghq.com",
	"cilium.io", "kyverno.io", "gatekeeper.sh", "linkerd.io", "metallb.io",
	"source.toolkit.fluxcd.io", "notification.toolkit.fluxcd.io", "image.toolkit.fluxcd.io", "secrets-store.csi.x-k8s.io",
	"cloud.google.com", "networking.gke.io", "monitoring.googleapis.com",
	"telemetry.istio.io", "extensions.istio.io", "kustomize.config.k8s.io",
	"PrometheusRule.monitoring.coreos.com", "Probe.monitoring.coreos.com",
	"AlertmanagerConfig.monitoring.coreos.com", "ScrapeConfig.monitoring.coreos.com",
	"ServiceEntry.networking.istio.io", "ScaledObject.keda.sh", "TriggerAuthentication.keda.sh",
	"AnalysisTemplate.argoproj.io", "AppProject.argoproj.io",
}

func mayMakePods(kind string) bool {
	group := schema.ParseGroupKind(kind).Group
	if kind == gatewayKind {
		return true
	}
	return isCustom(kind) &&
		!slices.ContainsFunc(podless, func(name string) bool { return kind == name || strings.HasSuffix("."+group, "."+name) })
}

// readCustom reads a kind that is neither built in nor declared. Its schema is unknown, so nothing in it is an error.
func readCustom(r *reading, root node) {
	defer func(before error) { r.err = before }(r.err)
	spec := root.key("spec")
	if isPodTemplate(spec.key("template")) && spec.key("selector").exists() {
		r.entry.Idle = spec.peek("replicas") == int64(0)
		r.template(spec.key("template"), anyValue("pod-template-hash", "controller-revision-hash"))
		return
	}
	r.detail().Operated = true
	r.detail().Targets = spec.peekText("targetRef", "name")
	r.searchSpec(spec, 0)
	// Drop the templates' placement rules and links: they may rely on what the operator adds.
	r.entry.Uses, r.entry.Links, r.entry.Mounts = nil, nil, nil
}

func isPodTemplate(at node) bool { return len(at.get("spec.containers").items()) > 0 }

// searchSpec finds pod templates and label maps.
func (r *reading) searchSpec(at node, depth int) {
	const deepest = 8
	if depth > deepest {
		return
	}
	if isPodTemplate(at) && at.get("metadata.labels").exists() {
		r.template(at, nil)
	}
	for _, item := range at.items() {
		r.searchSpec(item, depth+1)
	}
	for _, key := range at.keys() {
		child := at.key(key)
		if key == "matchLabels" || !strings.HasSuffix(strings.ToLower(key), "labels") {
			r.searchSpec(child, depth+1)
			continue
		}
		for label, value := range r.labels(child) {
			if r.detail().SpecLabels == nil {
				r.detail().SpecLabels = map[string][]string{}
			}
			r.detail().SpecLabels[label] = append(r.detail().SpecLabels[label], value)
		}
	}
}
