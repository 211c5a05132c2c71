//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	certutil "k8s.io/client-go/util/cert"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
)

const (
	webhookService = `---
{apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: UNIQUE},
  spec: {selector: {app: operator}, ports: [{port: 443, targetPort: hooks}]}}
`
	injected    = "annotations: {cert-manager.io/inject-ca-from: UNIQUE/hooks}"
	certificate = `---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own, namespace: UNIQUE}, spec: {selfSigned: {}}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: hooks, namespace: UNIQUE},
  spec: {secretName: hooks, dnsNames: [hooks.UNIQUE.svc], issuerRef: {name: own}}}
`
	emptySecret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: hooks, namespace: UNIQUE}}\n"
)

func admissionWebhook(metadata string) string {
	return webhookService + `---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: UNIQUE, ` + metadata + `}
webhooks:
  - name: widgets.example.com
    clientConfig: {service: {name: hooks, namespace: UNIQUE, path: /admit}, caBundle: Cg==}
    rules: [{apiGroups: [UNIQUE.example.com], apiVersions: [v1], resources: [widgets], operations: ["*"]}]
    admissionReviewVersions: [v1]
    sideEffects: None
`
}

// withWebhooks gives the operator's pod a port and a certificate.
func withWebhooks(more string) func(string) string {
	return func(text string) string {
		return strings.Replace(text, "containers: [{name: operator, image: none}]", `volumes: [{name: certs, secret: {secretName: hooks}}],
      containers: [{name: operator, image: none, ports: [{name: hooks, containerPort: 9443}],
          volumeMounts: [{name: certs, mountPath: /certs}]}]`, 1) + more
	}
}

// serveWebhooks sets a default, rejects a change of extraLabels, and
// converts to and from a version in which extraLabels has another name.
func serveWebhooks(*reconciliation) {
	http.HandleFunc("/admit", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var before, now struct{ Spec struct{ ExtraLabels set } }
		_ = json.NewDecoder(r.Body).Decode(&review)
		_, _ = json.Unmarshal(review.Request.OldObject.Raw, &before), json.Unmarshal(review.Request.Object.Raw, &now)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: review.Request.Operation != admissionv1.Update || fmt.Sprint(before) == fmt.Sprint(now),
			Result: &metav1.Status{Message: "extraLabels is fixed"},
			Patch:  []byte(`[{"op": "add", "path": "/spec/engine", "value": "default"}]`), PatchType: new(admissionv1.PatchTypeJSONPatch),
		}
		_ = json.NewEncoder(w).Encode(review)
	})
	http.HandleFunc("/convert", func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			var o fields
			_ = json.Unmarshal(raw.Raw, &o)
			from, to := "extraLabels", "tags"
			if o["apiVersion"] = review.Request.DesiredAPIVersion; strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1") {
				from, to = to, from
			}
			if spec, _ := o["spec"].(fields); spec[from] != nil {
				spec[to] = spec[from]
				delete(spec, from)
			}
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(o))})
		}
		_ = json.NewEncoder(w).Encode(review)
	})
	go func() { panic(http.ListenAndServeTLS(":9443", "/certs/tls.crt", "/certs/tls.key", nil)) }()
}

// makeOwnCertificate writes the certificate's Secret, waits until
// the Secret is mounted, and patches the webhook's caBundle.
func makeOwnCertificate(p *reconciliation) {
	if _, err := os.Stat("/certs/tls.key"); err != nil {
		cert, key, _ := certutil.GenerateSelfSignedCertKey("hooks."+p.GetNamespace()+".svc", nil, nil)
		secret := p.child("v1", "Secret", "hooks", fields{"stringData": set{"tls.crt": string(cert), "tls.key": string(key)}})
		secret.SetOwnerReferences(nil)
		p.apply(secret)
		patch := fmt.Sprintf(`[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": %q}]`,
			base64.StdEncoding.EncodeToString(cert))
		configurations := schema.GroupVersionResource{
			Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations",
		}
		must(p.client.Resource(configurations).Patch(context.Background(),
			p.GetNamespace(), types.JSONPatchType, []byte(patch), metav1.PatchOptions{}))
	}
	for _, file := range []string{"/certs/tls.crt", "/certs/tls.key"} {
		for _, err := os.Stat(file); err != nil; _, err = os.Stat(file) {
			time.Sleep(10 * time.Millisecond)
		}
	}
	serveWebhooks(p)
}

// needsItsWebhook is an operator that creates nothing unless its webhook sets
// the default, and that would have a bug if the webhook did not reject updates.
func needsItsWebhook(name string, start func(*reconciliation), more string, only ...evidence.Scenario) operatorCase {
	return operatorCase{
		name: name, schema: "engine: {type: string}, extraLabels: MAP", start: start, install: withWebhooks(more), only: only,
		reconcile: func(p *reconciliation) {
			if p.value("engine") == "default" {
				p.createOnly(p.settings(nil))
				p.apply(with(p.configMap("other", nil), "metadata.labels", p.labels()))
			}
		},
		silent: []string{"stale-field"}, says: []string{"denied the request: extraLabels is fixed"},
		hides: []string{"is without", "failed calling"},
	}
}

var webhookCases = []operatorCase{
	needsItsWebhook("has its certificate from cert-manager", serveWebhooks, admissionWebhook(injected)+certificate, "restarts"),
	needsItsWebhook("makes its own certificate", makeOwnCertificate, admissionWebhook("")+emptySecret),
	needsItsWebhook("has its certificate from a Job", serveWebhooks, admissionWebhook("")),
	{
		name:    "has its webhooks switched off",
		install: withWebhooks(admissionWebhook(injected) + certificate), startTimeout: 5 * time.Second,
		reconcile: func(p *reconciliation) { p.apply(p.settings(p.labels())) },
		silent:    []string{"stale-field"},
		says:      []string{"is without its webhook widgets.example.com: the controller does not listen on port 9443"},
	},
	{
		name: "exits on an update, and its webhook with it", schema: "engine: {type: string}",
		start: serveWebhooks, install: withWebhooks(admissionWebhook(injected) + certificate),
		reconcile: func(p *reconciliation) {
			if stored := p.stored(p.settings(nil)); stored != nil && len(stored.GetAnnotations()) > len(p.GetAnnotations()) {
				os.Exit(3)
			}
			p.apply(with(p.settings(nil), "metadata.annotations", union(p.GetAnnotations())))
		},
		want: []string{"error controller-crash Widget one metadata.annotations"},
	},
	{
		name: "has a conversion webhook, and only one version",
		install: func(text string) string {
			return withWebhooks(webhookService + emptySecret)(strings.Replace(text, "  versions:\n",
				`  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], `+
					`clientConfig: {service: {name: hooks, namespace: UNIQUE}}}}`+"\n  versions:\n", 1))
		},
		reconcile: func(p *reconciliation) { p.apply(p.settings(p.labels())) },
		fields:    []string{"metadata.labels"}, silent: []string{"stale-field"}, hides: []string{"is without"},
	},
	{
		name: "stores another version", schema: "extraLabels: MAP", start: serveWebhooks,
		install: func(text string) string {
			return withWebhooks(webhookService + certificate)(strings.NewReplacer(
				"metadata: {name: widgets.UNIQUE.example.com}", "metadata: {name: widgets.UNIQUE.example.com, "+injected+"}",
				"storage: true", "storage: false",
				"  versions:\n", `  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], `+
					`clientConfig: {service: {name: hooks, namespace: UNIQUE, path: /convert}}}}
  versions:
    - {name: v2, served: true, storage: true,
        schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
          properties: {tags: {type: object, additionalProperties: {type: string}}}}}}}}
`).Replace(text))
		},
		reconcile: func(p *reconciliation) { p.apply(p.settings(nil)) },
		says:      []string{"spec.extraLabels yes yes yes yes"},
	},
}

func TestSecretIsLeftToTheControllerThatMakesIt(t *testing.T) {
	t.Parallel()
	for argument, wantMade := range map[string]bool{"--secret-name=hooks": false, "--service-name=other-hooks": true} {
		name := uniqueName()
		beside := strings.NewReplacer("operator", "beside", "image: none", "image: none, args: ["+argument+"]").Replace(operatorWorkload)
		installation := apply(t, name, withWebhooks(admissionWebhook("")+beside)(widgetInstall(operatorCase{})))
		seat := func(workload string) *install.OperatorContainer {
			return must(installation.FindContainer(t.Context(), install.Hints{Workload: workload}))
		}
		must(installation.ConnectWebhooks(t.Context(), box.DialService, seat("operator"), seat("beside")))
		if _, err := client.CoreV1().Secrets(name).Get(t.Context(), "hooks", get); (err == nil) != wantMade {
			t.Errorf("with %s, reading the Secret gives %v", argument, err)
		}
	}
}

func TestWebhooks(t *testing.T) {
	runInParallel(t, webhookCases)
}
