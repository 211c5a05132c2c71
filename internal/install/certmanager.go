package install

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// daytwo simulates cert-manager when the manifests need it.

const certManager = "cert-manager.io"

var certManagerKinds = []string{"Certificate", "Issuer", "ClusterIssuer"}

func certManagerResource(kind string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: certManager, Version: "v1", Resource: strings.ToLower(kind) + "s"}
}

// needsCertManager reports whether the manifests have cert-manager objects, or a role that grants access to such
// objects.
func needsCertManager(manifests []source.Manifest) bool {
	return slices.ContainsFunc(manifests, func(m source.Manifest) bool {
		return m.GroupVersionKind().Group == certManager ||
			strings.HasSuffix(m.GetKind(), "Role") && strings.Contains(fmt.Sprint(m.Object["rules"]), certManager)
	})
}

// certManagerCRDs returns the cert-manager CRDs that are missing from the manifests.
func certManagerCRDs(manifests []source.Manifest) (crds []source.Manifest) {
	for _, kind := range certManagerKinds {
		resource := certManagerResource(kind)
		if slices.ContainsFunc(manifests, func(m source.Manifest) bool { return m.GetName() == resource.GroupResource().String() }) {
			continue
		}
		var versions []any
		for _, name := range []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"} {
			versions = append(versions, map[string]any{
				"name": name, "served": true, "storage": name == resource.Version,
				"subresources": map[string]any{"status": map[string]any{}},
				"schema":       map[string]any{"openAPIV3Schema": certManagerSchema(kind)},
			})
		}
		scope := map[bool]string{false: "Namespaced", true: "Cluster"}[kind == "ClusterIssuer"]
		crd := map[string]any{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": crdKind, "metadata": map[string]any{"name": resource.GroupResource().String()},
			"spec": map[string]any{
				"group": certManager, "scope": scope, "versions": versions,
				"names": map[string]any{"kind": kind, "plural": resource.Resource},
			},
		}
		crds = append(crds, source.Manifest{File: "the stand-in for cert-manager", Unstructured: &unstructured.Unstructured{Object: crd}})
	}
	return crds
}

// certManagerSchema requires only what cert-manager cannot do without, so that a made-up value fails here as it would on a cluster.
func certManagerSchema(kind string) map[string]any {
	object := func(properties map[string]any, required ...any) map[string]any {
		return map[string]any{
			"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties, "required": required,
		}
	}
	if kind != "Certificate" {
		return object(nil)
	}
	name := map[string]any{"type": "string", "minLength": int64(1)}
	issuer := object(map[string]any{"name": name}, "name")
	spec := object(map[string]any{"secretName": name, "issuerRef": issuer}, "issuerRef", "secretName")
	return object(map[string]any{"spec": spec}, "spec")
}

// simulateCertManager marks every issuer and certificate ready, until the context ends. It returns once the objects
// that already exist have been handled.
func (in *Installation) simulateCertManager(ctx context.Context) error {
	var synced []cache.DoneChecker
	for _, kind := range certManagerKinds {
		// A failure is retried at the next resync.
		handle := func(object any) {
			_ = in.makeReady(ctx, evidence.NewObject(object.(*unstructured.Unstructured).Object))
		}
		informer := dynamicinformer.NewFilteredDynamicInformer(
			in.dynamic, certManagerResource(kind), metav1.NamespaceAll, 2*time.Second, nil, nil,
		).Informer()
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: handle, UpdateFunc: func(_, now any) { handle(now) },
		})
		if err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
		synced = append(synced, handler.HasSyncedChecker())
	}
	cache.WaitFor(ctx, "", synced...)
	return context.Cause(ctx)
}

func (in *Installation) makeReady(ctx context.Context, o *evidence.Object) error {
	conditions, _ := o.Value("status", "conditions").([]any)
	if o.Condition("Ready") && conditions[0].(map[string]any)["observedGeneration"] == o.GetGeneration() {
		return nil
	}
	if o.Ref.Kind == "Certificate" {
		if err := in.writeCertificate(ctx, o); err != nil {
			return err
		}
	}
	const readyStatus = `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"Simulated","observedGeneration":%d}]}}`
	ready := fmt.Sprintf(readyStatus, o.GetGeneration())
	objects := in.dynamic.Resource(certManagerResource(o.Ref.Kind)).Namespace(o.GetNamespace())
	_, err := objects.Patch(ctx, o.GetName(), types.MergePatchType, []byte(ready), metav1.PatchOptions{}, "status")
	return err
}

func (in *Installation) writeCertificate(ctx context.Context, o *evidence.Object) error {
	template := &x509.Certificate{IsCA: o.Value("spec", "isCA") == true}
	template.DNSNames, _, _ = unstructured.NestedStringSlice(o.Object, "spec", "dnsNames")
	addresses, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "ipAddresses")
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	data, err := issue(template, o.Text("spec", "commonName"))
	if err != nil {
		return err
	}
	labels, _, _ := unstructured.NestedStringMap(o.Object, "spec", "secretTemplate", "labels")
	annotations, _, _ := unstructured.NestedStringMap(o.Object, "spec", "secretTemplate", "annotations")
	secret := coreapply.Secret(o.Text("spec", "secretName"), o.GetNamespace()).
		WithType(corev1.SecretTypeTLS).WithData(data).WithLabels(labels).WithAnnotations(annotations)
	_, err = in.client.CoreV1().Secrets(o.GetNamespace()).Apply(ctx, secret, metav1.ApplyOptions{FieldManager: "cert-manager", Force: true})
	return err
}

// injectedCA returns the CA certificate that an object's cert-manager annotations ask for, or nil if it is not
// available.
func (in *Installation) injectedCA(ctx context.Context, annotations map[string]string) []byte {
	if annotations[certManager+"/inject-ca-from"] != "" {
		data, _ := issue(&x509.Certificate{}, "") // on an error the webhook gets no CA, and is reported as unreachable
		return data[caKey]
	}
	if namespace, name, named := strings.Cut(annotations[certManager+"/inject-ca-from-secret"], "/"); named {
		if secret, err := in.client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			return secret.Data[caKey]
		}
	}
	return nil
}
