package selector

import (
	"cmp"
	"slices"
	"strings"
)

// Reference is a field in which one object names another, or names a port or a key of another.
type Reference struct {
	// Effect says what happens if the reference leads nowhere.
	Effect string
	// Outward says that the target is often installed separately, so a similar name means little.
	Outward bool
	// Mild says that the application usually works without the target.
	Mild bool

	// path leads to the reference, and may hold [*]. The other paths start there.
	path string
	// kind is the target's kind. If isTyped, the reference may name another kind.
	kind    string
	isTyped bool
	// name defaults to "name". parts are the paths of the ports or keys, and noun says which they are.
	name, noun string
	parts      []string
	// defaultPart is the path that counts if no part is given.
	defaultPart string
	// via, if set, is the holder's selector that finds the target.
	via string
	// amend handles what the fields above cannot say. It returns false to drop the link.
	amend func(at node, l *Link) bool
}

// The kinds that rules treat in their own way.
const (
	ClaimKind           = "PersistentVolumeClaim"
	gatewayKind         = "Gateway.gateway.networking.k8s.io"
	destinationRuleKind = "DestinationRule.networking.istio.io"
	fluxKustomization   = "Kustomization.kustomize.toolkit.fluxcd.io"
	fluxRelease         = "HelmRelease.helm.toolkit.fluxcd.io"
)

const (
	noStart    = "The pods do not start."
	noBackend  = "Requests for this backend fail."
	noScaling  = "Nothing is scaled."
	noAnswer   = "The API server cannot reach the Service, so the requests that need it fail."
	noMetrics  = "No metrics are collected from this endpoint."
	noRights   = "The binding does not give the pods their permissions."
	neverReady = "Flux waits for the dependency, and applies no further change."
)

// podReferences start at a pod's spec.
var podReferences = slices.Concat(
	forEach([]string{"containers[*].", "initContainers[*]."},
		Reference{path: "env[*].valueFrom.secretKeyRef", kind: "Secret", noun: "key", parts: []string{"key"}, Effect: noStart},
		Reference{path: "env[*].valueFrom.configMapKeyRef", kind: "ConfigMap", noun: "key", parts: []string{"key"}, Effect: noStart},
		Reference{path: "envFrom[*].secretRef", kind: "Secret", Effect: noStart},
		Reference{path: "envFrom[*].configMapRef", kind: "ConfigMap", Effect: noStart},
	),
	forEach([]string{"volumes[*].", "volumes[*].projected.sources[*]."},
		Reference{path: "secret", kind: "Secret", noun: "key", parts: []string{"items[*].key"}, Effect: noStart, amend: orSecretName},
		Reference{path: "configMap", kind: "ConfigMap", noun: "key", parts: []string{"items[*].key"}, Effect: noStart},
	),
	[]*Reference{
		{path: "volumes[*].persistentVolumeClaim", kind: ClaimKind, name: "claimName", Effect: noStart},
		{path: "serviceAccountName", kind: "ServiceAccount", Effect: "No pod is created.", amend: namedByText},
	},
)

// These references are read by code, since they compare several fields of a pod.
var (
	subPathReference = &Reference{Effect: "The container gets an empty folder in the place of the file.", Mild: true}
	unmountedVolume  = &Reference{Effect: "No container mounts the volume now. Once a container does, the pods do not start.", Mild: true}
	readinessProbe   = &Reference{Effect: "The probe cannot run, so the pods never become ready."}
	livenessProbe    = &Reference{Effect: "The probe cannot run, so a container that hangs is never restarted.", Mild: true}
)

var (
	ingressReferences = forEach([]string{"spec.rules[*].http.paths[*].backend", "spec.defaultBackend"},
		Reference{
			path: ".service", kind: "Service", noun: "port", parts: []string{"port.name", "port.number"}, Effect: noBackend,
			amend: func(at node, _ *Link) bool { return at.peekText("port", "name") != "use-annotation" },
		},
		Reference{
			kind: "Service", name: "serviceName", noun: "port", parts: []string{"servicePort"}, Effect: noBackend,
			amend: func(at node, _ *Link) bool { return at.peekText("servicePort") != "use-annotation" },
		},
	)
	routeReferences = []*Reference{
		{path: "spec.rules[*].backendRefs[*]", kind: "Service", isTyped: true, noun: "port", parts: []string{"port"}, Effect: noBackend},
		{
			path: "spec.parentRefs[*]", kind: gatewayKind, isTyped: true, noun: "listener", parts: []string{"sectionName"},
			Effect: "The Gateway does not serve the route.", Outward: true,
			amend: func(_ node, l *Link) bool { return l.To.Kind == gatewayKind },
		},
	}
	bindingReferences = []*Reference{
		{path: "roleRef", kind: "Role.rbac.authorization.k8s.io", isTyped: true, Effect: noRights, amend: isOwnRole},
		{
			path: "subjects[*]", kind: "ServiceAccount", Effect: noRights,
			amend: func(at node, _ *Link) bool { return at.peekText("kind") == "ServiceAccount" },
		},
	}
	webhookReferences = []*Reference{serviceAt("webhooks[*].clientConfig.service")}
	meshDestinations  = []string{"spec.http[*].route[*].destination", "spec.tcp[*].route[*].destination",
		"spec.tls[*].route[*].destination"}
)

// references has every field that dangling-reference follows, by the kind that has the field.
var references = map[string][]*Reference{
	"Service": {{
		path: "spec.ports[*]", via: "spec.selector", noun: "port", parts: []string{"targetPort"}, defaultPart: "port",
		Effect: "Connections to this port of the Service fail.",
	}},
	"StatefulSet.apps": {{
		path: "spec.serviceName", kind: "Service", amend: namedByText, Mild: true,
		Effect: "The pods have no DNS names of their own, so members cannot find each other by name.",
	}},
	"Ingress.networking.k8s.io": ingressReferences,

	"HTTPRoute.gateway.networking.k8s.io": routeReferences,
	"GRPCRoute.gateway.networking.k8s.io": routeReferences,
	"TLSRoute.gateway.networking.k8s.io":  routeReferences,
	"TCPRoute.gateway.networking.k8s.io":  routeReferences,
	"UDPRoute.gateway.networking.k8s.io":  routeReferences,

	"HorizontalPodAutoscaler.autoscaling":      {{path: "spec.scaleTargetRef", kind: "Deployment.apps", isTyped: true, Effect: noScaling}},
	"VerticalPodAutoscaler.autoscaling.k8s.io": {{path: "spec.targetRef", kind: "Deployment.apps", isTyped: true, Effect: noScaling}},
	"ScaledObject.keda.sh":                     {{path: "spec.scaleTargetRef", kind: "Deployment.apps", isTyped: true, Effect: noScaling}},

	"RoleBinding.rbac.authorization.k8s.io":        bindingReferences,
	"ClusterRoleBinding.rbac.authorization.k8s.io": bindingReferences,

	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": webhookReferences,
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":   webhookReferences,
	"CustomResourceDefinition.apiextensions.k8s.io":               {serviceAt("spec.conversion.webhook.clientConfig.service")},
	"APIService.apiregistration.k8s.io":                           {serviceAt("spec.service")},

	"ServiceMonitor.monitoring.coreos.com":         {portsAt("spec.endpoints[*]")},
	"PodMonitor.monitoring.coreos.com":             {portsAt("spec.podMetricsEndpoints[*]")},
	"VMServiceScrape.operator.victoriametrics.com": {portsAt("spec.endpoints[*]")},
	"VMPodScrape.operator.victoriametrics.com":     {portsAt("spec.podMetricsEndpoints[*]")},

	"VirtualService.networking.istio.io": append(forEach(meshDestinations,
		Reference{kind: "Service", name: "host", noun: "port", parts: []string{"port.number"}, Effect: noBackend, amend: namedByHost},
		Reference{kind: destinationRuleKind, name: "host", noun: "subset", parts: []string{"subset"}, Effect: noBackend,
			amend: namedByHost},
	), &Reference{
		path: "spec.gateways[*]", kind: "Gateway.networking.istio.io", Outward: true, amend: namedWithNamespace,
		Effect: "No gateway serves these routes.",
	}),

	fluxKustomization: {{path: "spec.dependsOn[*]", kind: fluxKustomization, Effect: neverReady, Outward: true}},
	fluxRelease:       {{path: "spec.dependsOn[*]", kind: fluxRelease, Effect: neverReady, Outward: true}},
}

func forEach(prefixes []string, rows ...Reference) (all []*Reference) {
	for _, prefix := range prefixes {
		for _, row := range rows {
			row.path = prefix + row.path
			all = append(all, &row)
		}
	}
	return all
}

// serviceAt is a Service that the API server calls, by default on port 443.
func serviceAt(path string) *Reference {
	return &Reference{path: path, kind: "Service", noun: "port", parts: []string{"port"}, Effect: noAnswer,
		amend: func(_ node, l *Link) bool {
			l.Part.Name = cmp.Or(l.Part.Name, "443")
			return true
		}}
}

func portsAt(path string) *Reference {
	return &Reference{path: path, via: "spec.selector", noun: "port", parts: []string{"port"}, Effect: noMetrics}
}

func orSecretName(at node, l *Link) bool {
	l.To.Name = cmp.Or(l.To.Name, at.peekText("secretName"))
	return true
}

func namedByText(at node, l *Link) bool {
	l.To.Name = at.text()
	return true
}

func namedWithNamespace(at node, l *Link) bool {
	l.To.Name = at.text()
	if namespace, name, isQualified := strings.Cut(at.text(), "/"); isQualified {
		l.To.Namespace, l.To.Name = strings.TrimPrefix(namespace, "."), name
	}
	return l.To.Name != "mesh" && !strings.Contains(l.To.Name, ".")
}

// namedByHost turns the host of a Service into its name. Any other host stays as it is.
func namedByHost(at node, l *Link) bool {
	service := subset{host: l.To.Name}.in("").service
	l.To.Namespace, l.To.Name = service.Namespace, service.Name
	return l.To.Kind == "Service" || service.Kind != "" && at.peekText("subset") != ""
}

// isOwnRole is false for the roles that every cluster has.
func isOwnRole(_ node, l *Link) bool {
	return !strings.HasPrefix(l.To.Name, "system:") &&
		!slices.Contains([]string{"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"}, l.To.Name)
}
