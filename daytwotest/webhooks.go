package daytwotest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WebhookInstallOptions are as in envtest. The API server calls each webhook that names a Service at a local address instead.
type WebhookInstallOptions struct {
	// Paths are files, or folders of YAML and JSON files, whose webhook configurations are installed.
	Paths []string
	// IgnoreErrorIfPathMissing skips a path that does not exist.
	IgnoreErrorIfPathMissing bool
	// MutatingWebhooks and ValidatingWebhooks are more configurations to install.
	MutatingWebhooks   []*admissionv1.MutatingWebhookConfiguration
	ValidatingWebhooks []*admissionv1.ValidatingWebhookConfiguration

	// LocalServingHost and LocalServingPort are where the test must serve the webhooks. Start fills in those that are not set.
	// The host must be a loopback address.
	LocalServingHost string
	LocalServingPort int
	// Start sets LocalServingCertDir, which has tls.crt and tls.key, and LocalServingCAData, the certificate to trust.
	LocalServingCertDir string
	LocalServingCAData  []byte
}

const mutatingKind, validatingKind = "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"

func (o *WebhookInstallOptions) read() ([]object, error) {
	if o.LocalServingHost == "" || o.LocalServingHost == "localhost" {
		o.LocalServingHost = "127.0.0.1"
	}
	if !net.ParseIP(o.LocalServingHost).IsLoopback() {
		return nil, fmt.Errorf("LocalServingHost must be a loopback address, not %s", o.LocalServingHost)
	}
	mutating, badMutating := convertObjects(o.MutatingWebhooks, admissionv1.SchemeGroupVersion.WithKind(mutatingKind), "MutatingWebhooks")
	validating, badValidating := convertObjects(o.ValidatingWebhooks, admissionv1.SchemeGroupVersion.WithKind(validatingKind),
		"ValidatingWebhooks")
	read, err := readObjects(o.Paths, !o.IgnoreErrorIfPathMissing, mutatingKind, validatingKind)
	return append(append(mutating, validating...), read...), errors.Join(badMutating, badValidating, err)
}

func (o *WebhookInstallOptions) prepare(dir string) error {
	if o.LocalServingPort == 0 {
		listener, err := net.Listen("tcp", net.JoinHostPort(o.LocalServingHost, "0"))
		if err != nil {
			return err
		}
		o.LocalServingPort = listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return err
		}
	}
	chain, key, err := selfSigned(o.LocalServingHost)
	if err != nil {
		return err
	}
	o.LocalServingCertDir, o.LocalServingCAData = dir, chain
	return errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
}

func (o *WebhookInstallOptions) clientConfig(path string) map[string]any {
	address := net.JoinHostPort(o.LocalServingHost, strconv.Itoa(o.LocalServingPort))
	return map[string]any{
		"url":      "https://" + address + "/" + strings.TrimPrefix(path, "/"),
		"caBundle": base64.StdEncoding.EncodeToString(o.LocalServingCAData),
	}
}

func (e *Environment) installWebhooks(ctx context.Context, configurations []object) error {
	for _, configuration := range configurations {
		webhooks, _ := configuration.Object["webhooks"].([]any)
		for _, each := range webhooks {
			webhook, _ := each.(map[string]any)
			if service, _, _ := unstructured.NestedMap(webhook, "clientConfig", "service"); service != nil {
				path, _ := service["path"].(string)
				webhook["clientConfig"] = e.WebhookInstallOptions.clientConfig(path)
			}
		}
	}
	created, err := e.create(ctx, configurations, webhookResources)
	if err != nil || len(created) == 0 {
		return err
	}
	return errors.Join(e.awaitWebhooks(ctx, mutatingKind), e.awaitWebhooks(ctx, validatingKind))
}

var webhookResources = map[string]string{mutatingKind: "mutatingwebhookconfigurations", validatingKind: "validatingwebhookconfigurations"}

// awaitWebhooks returns once the API server calls the webhooks of a kind. It learns of configurations in order, so it knows them all
// once it calls a later webhook. That webhook is for one probing object, and cannot be reached.
func (e *Environment) awaitWebhooks(ctx context.Context, kind string) error {
	const name = "ready.daytwotest.example.com"
	rule := map[string]any{
		"operations": []any{"CREATE"}, "apiGroups": []any{""}, "apiVersions": []any{"v1"}, "resources": []any{"podtemplates"},
	}
	marker := &unstructured.Unstructured{Object: map[string]any{"webhooks": []any{map[string]any{
		"name": name, "rules": []any{rule}, "sideEffects": "None", "admissionReviewVersions": []any{"v1"},
		"objectSelector": map[string]any{"matchLabels": map[string]any{name: kind}},
		"clientConfig":   map[string]any{"service": map[string]any{"namespace": "default", "name": "daytwotest-absent"}},
	}}}}
	marker.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind))
	marker.SetName("0." + name) // mutating webhooks are called in the order of their names
	configurations := e.client.Resource(admissionv1.SchemeGroupVersion.WithResource(webhookResources[kind]))
	if _, err := configurations.Create(ctx, marker, metav1.CreateOptions{}); err != nil {
		return err
	}
	pod := map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": "probe", "image": "none"}}}}
	probe := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "PodTemplate", "template": pod}}
	probe.SetName("probe")
	probe.SetLabels(map[string]string{name: kind})
	templates := e.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "podtemplates"}).Namespace("default")
	err := poll(ctx, func() error {
		_, err := templates.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errNotYet
		} else if strings.Contains(err.Error(), "failed calling webhook") {
			return nil
		}
		return err
	})
	return errors.Join(err, configurations.Delete(ctx, marker.GetName(), metav1.DeleteOptions{}))
}
