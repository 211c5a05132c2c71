//go:build linux

package e2e

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// This file tests what operators expect of a cluster and its kubelets.

func TestApprovedCertificateRequestIsSigned(t *testing.T) {
	t.Parallel()
	key := must(keyutil.ParsePrivateKeyPEM(must(keyutil.MakeEllipticPrivateKeyPEM())))
	subject := &pkix.Name{CommonName: "system:node:operator", Organization: []string{"system:nodes"}}
	requests := client.CertificatesV1().CertificateSigningRequests()
	request := must(requests.Create(t.Context(), &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: uniqueName()},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    must(certutil.MakeCSR(key, subject, []string{"hooks.example"}, nil)),
			SignerName: certificatesv1.KubeletServingSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
		},
	}, metav1.CreateOptions{}))
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
		{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue},
	}
	must(requests.UpdateApproval(t.Context(), request.Name, request, metav1.UpdateOptions{}))
	eventually(t, "the certificate", func() bool {
		request = must(requests.Get(t.Context(), request.Name, get))
		return request.Status.Certificate != nil
	})
	options := x509.VerifyOptions{DNSName: "hooks.example", Roots: must(certutil.NewPoolFromBytes(box.Config().CAData))}
	_, err := must(certutil.ParseCertsPEM(request.Status.Certificate))[0].Verify(options)
	check(t, err)
}

func podWith(spec string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: mixed, namespace: UNIQUE}, data: {TEXT: a}, binaryData: {BINARY: Yg==}}
---
{apiVersion: v1, kind: Service, metadata: {name: near-by, namespace: UNIQUE}, spec: {ports: [{port: 81}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: UNIQUE},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {` + spec + `}}}}`
}

func TestCommandGetsOnlyWhatAKubeletGives(t *testing.T) {
	t.Parallel()
	pod := podWith(`automountServiceAccountToken: false, volumes: [{name: v, configMap: {name: mixed}}],
    containers: [{name: a, image: none, envFrom: [{configMapRef: {name: mixed}}], volumeMounts: [{name: v, mountPath: /mixed}],
      env: [{name: ALL, value: "$(HOSTNAME) $(HOME) $(PATH) $(NEAR_BY_SERVICE_PORT) $(KUBERNETES_SERVICE_PORT)"}]}]`)
	wantAnswers(t, apply(t, uniqueName(), pod), func(*install.OperatorContainer) map[string]string {
		return map[string]string{
			"env:ALL": "$(HOSTNAME) $(HOME) $(PATH) 81 443", "env:TEXT": "a", "env:BINARY": "", "read:/mixed/BINARY": "b",
			"user:$KUBECONFIG": "failed", "user:": "failed",
		}
	})
}

func TestMissingKeyFailsTheMount(t *testing.T) {
	t.Parallel()
	for optional, want := range map[bool]string{false: `volume v: its source has no key "absent"`, true: "<nil>"} {
		pod := podWith(fmt.Sprintf(`volumes: [{name: v, configMap: {name: mixed, optional: %t, items: [{key: absent, path: a}]}}],
    containers: [{name: a, image: none, volumeMounts: [{name: v, mountPath: /mixed}]}]`, optional))
		wantContains(t, "the error", fmt.Sprint(prepare(t, apply(t, uniqueName(), pod), self(), "inspect").Restart(t.Context())), want)
	}
}

func TestSecondDeploymentServesTheWebhook(t *testing.T) {
	t.Parallel()
	for image, want := range map[string]string{"none": "denied the request: extraLabels is fixed", "other": "no command runs behind it"} {
		c, name := webhookCases[0], uniqueName()
		args := fmt.Sprintf("args: [operator, UNIQUE.example.com, %q]", c.name)
		c.only, c.install = nil, func(text string) string {
			const server = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: webhook, namespace: UNIQUE},
  spec: {selector: {matchLabels: {app: hooks}}, template: {metadata: {labels: {app: hooks}},
    spec: {volumes: [{name: certs, secret: {secretName: hooks}}], containers: [{name: a, image: %s, %s,
      ports: [{name: hooks, containerPort: 9443}], volumeMounts: [{name: certs, mountPath: /certs}]}]}}}}
`
			hooks := strings.Replace(admissionWebhook(injected), "app: operator", "app: hooks", 1)
			text = withWebhooks(hooks + certificate + fmt.Sprintf(server, image, args))(text)
			const container = "containers: [{name: operator, "
			return strings.Replace(text, container, "initContainers: [{name: first, image: none}], "+container+args+", ", 1)
		}
		c.sample = "engine: default"
		settings := c.settings(t, name)
		settings.Local.Release.Commands[0].Words = []string{self()}
		result := testrun.Run(t.Context(), settings)
		check(t, result.CutOff)
		wantContains(t, "what was not checked", fmt.Sprint(result.NotChecked), want, "ran without its init container first")
	}
}
