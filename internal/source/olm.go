package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file does for a ClusterServiceVersion what the Operator Lifecycle Manager (OLM) does when it installs a bundle.

// IsCSV reports whether a manifest is the ClusterServiceVersion of an OLM bundle.
func (m Manifest) IsCSV() bool {
	return m.GetKind() == "ClusterServiceVersion" && m.GroupVersionKind().Group == "operators.coreos.com"
}

// Examples returns the custom resources in a ClusterServiceVersion's alm-examples annotation.
func (m Manifest) Examples() (examples []Manifest, err error) {
	var objects []map[string]any
	if err := utiljson.Unmarshal([]byte(cmp.Or(m.GetAnnotations()["alm-examples"], "[]")), &objects); err != nil {
		return nil, fmt.Errorf("%s: alm-examples is not a list of objects: %w", m.Where(), err)
	}
	for _, object := range objects {
		examples = append(examples, Manifest{Unstructured: &unstructured.Unstructured{Object: object}, File: m.File, Line: m.Line})
	}
	return examples, nil
}

// bundle turns a ClusterServiceVersion into the objects that OLM would create in a namespace.
type bundle struct {
	csv       Manifest
	namespace string
	objects   []Manifest
}

// withoutCSVs replaces each ClusterServiceVersion. The bundle's other objects go into the same namespace.
func withoutCSVs(manifests []Manifest, namespace string) (all []Manifest) {
	isBundle := slices.ContainsFunc(manifests, Manifest.IsCSV)
	for _, m := range manifests {
		if m.IsCSV() {
			all = append(all, (&bundle{csv: m, namespace: namespace}).install()...)
			continue
		}
		if isBundle && m.GetNamespace() == "" {
			m.SetNamespace(namespace)
		}
		all = append(all, m)
	}
	return all
}

func objectsAt(content map[string]any, path ...string) (objects []map[string]any) {
	list, _, _ := unstructured.NestedSlice(content, path...) // a copy
	for _, item := range list {
		if object, isObject := item.(map[string]any); isObject {
			objects = append(objects, object)
		}
	}
	return objects
}

func (b *bundle) add(apiVersion, kind, name string, content map[string]any) Manifest {
	m := Manifest{Unstructured: &unstructured.Unstructured{Object: content}, File: b.csv.File, Line: b.csv.Line}
	m.SetAPIVersion(apiVersion)
	m.SetKind(kind)
	m.SetName(name)
	m.SetNamespace(b.namespace) // the namespace is later removed from cluster-scoped objects
	b.objects = append(b.objects, m)
	return m
}

func (b *bundle) install() []Manifest {
	const rbac = "rbac.authorization.k8s.io"
	watchesAll := slices.ContainsFunc(objectsAt(b.csv.Object, "spec", "installModes"), func(mode map[string]any) bool {
		return mode["type"] == "AllNamespaces" && mode["supported"] == true
	})
	for _, field := range []string{"permissions", "clusterPermissions"} {
		kind := "ClusterRole"
		if field == "permissions" && !watchesAll {
			kind = "Role"
		}
		for i, entry := range objectsAt(b.csv.Object, "spec", "install", "spec", field) {
			account, name := fmt.Sprint(entry["serviceAccountName"]), fmt.Sprintf("%s-%s-%d", b.csv.GetName(), strings.ToLower(field), i)
			b.add("v1", "ServiceAccount", account, map[string]any{})
			b.add(rbac+"/v1", kind, name, map[string]any{"rules": entry["rules"]})
			b.add(rbac+"/v1", kind+"Binding", name, map[string]any{
				"roleRef":  map[string]any{"apiGroup": rbac, "kind": kind, "name": name},
				"subjects": []any{map[string]any{"kind": "ServiceAccount", "name": account, "namespace": b.namespace}},
			})
		}
	}
	targets := b.namespace
	if watchesAll {
		targets = ""
	}
	for _, entry := range objectsAt(b.csv.Object, "spec", "install", "spec", "deployments") {
		deployment := b.add("apps/v1", "Deployment", fmt.Sprint(entry["name"]), map[string]any{
			"metadata": map[string]any{"labels": entry["label"]}, "spec": entry["spec"],
		})
		// Here and below, the API server rejects a Deployment of the wrong shape.
		for key, value := range map[string]string{"olm.targetNamespaces": targets, "olm.operatorNamespace": b.namespace} {
			_ = unstructured.SetNestedField(deployment.Object, value, "spec", "template", "metadata", "annotations", key)
		}
		b.addWebhooks(deployment)
	}
	return b.objects
}

func (b *bundle) addWebhooks(deployment Manifest) {
	service, ports := deployment.GetName()+"-service", map[int64]any{}
	for _, definition := range objectsAt(b.csv.Object, "spec", "webhookdefinitions") {
		if definition["deploymentName"] != deployment.GetName() {
			continue
		}
		port := cmp.Or(evidence.NewObject(definition).Int("containerPort"), 443)
		ports[port] = map[string]any{"name": fmt.Sprint("port-", port), "port": port, "targetPort": definition["targetPort"]}
		kind, isAdmission := strings.CutSuffix(fmt.Sprint(definition["type"]), "AdmissionWebhook")
		if !isAdmission {
			continue
		}
		hook := map[string]any{"name": definition["generateName"], "clientConfig": map[string]any{
			"service": map[string]any{"namespace": b.namespace, "name": service, "port": port, "path": definition["webhookPath"]},
		}}
		for _, field := range []string{
			"rules", "failurePolicy", "matchPolicy", "objectSelector", "sideEffects", "timeoutSeconds", "admissionReviewVersions",
		} {
			hook[field] = definition[field]
		}
		b.add("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", fmt.Sprint(hook["name"]),
			map[string]any{"webhooks": []any{hook}})
	}
	if len(ports) == 0 {
		return
	}
	var list []any
	for _, port := range slices.Sorted(maps.Keys(ports)) {
		list = append(list, ports[port])
	}
	selector, _, _ := unstructured.NestedFieldCopy(deployment.Object, "spec", "selector", "matchLabels")
	b.add("v1", "Service", service, map[string]any{"spec": map[string]any{"selector": selector, "ports": list}})
	mountCertificate(deployment, service+"-cert")
}

// mountCertificate mounts a Secret where OLM mounts a webhook's certificate. The sandbox creates the Secret.
func mountCertificate(deployment Manifest, secret string) {
	const name, folder = "webhook-cert", "/tmp/k8s-webhook-server/serving-certs"
	put := func(parent map[string]any, field string, item map[string]any, replaces func(map[string]any) bool) {
		items := []any{item}
		for _, old := range slices.DeleteFunc(objectsAt(parent, field), replaces) {
			items = append(items, old)
		}
		parent[field] = items
	}
	pod, _ := evidence.NewObject(deployment.Object).Value("spec", "template", "spec").(map[string]any)
	containers, _ := pod["containers"].([]any)
	for _, each := range containers {
		if container, isObject := each.(map[string]any); isObject {
			put(container, "volumeMounts", map[string]any{"name": name, "mountPath": folder},
				func(old map[string]any) bool { return old["mountPath"] == folder })
			put(pod, "volumes", map[string]any{"name": name, "secret": map[string]any{"secretName": secret}},
				func(old map[string]any) bool { return old["name"] == name })
		}
	}
}
