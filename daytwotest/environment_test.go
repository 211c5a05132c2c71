package daytwotest_test

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

func TestPodsWritesAndRules(t *testing.T) {
	t.Parallel()
	env := daytwotest.Start(t)
	core, namespace := coreclient.NewForConfigOrDie(env.Config), env.Namespace(t)
	deployments := appsclient.NewForConfigOrDie(env.Config).Deployments(namespace)
	pods := func() []corev1.Pod { return must(core.Pods(namespace).List(ctx, metav1.ListOptions{})).Items }
	ready := func() int32 { return must(deployments.Get(ctx, "web", metav1.GetOptions{})).Status.ReadyReplicas }

	if err := env.Check(namespace); err == nil || errors.Is(err, daytwotest.ErrFindings) {
		t.Errorf("an empty namespace gives %v, want an error that says that nothing was checked", err)
	}
	hold := must(env.HoldPods(namespace))
	must(deployments.Create(ctx, webDeployment(), metav1.CreateOptions{}))
	// A pod that is created later, and starts, shows that the held pod has had its turn.
	elsewhere := core.Pods(env.Namespace(t))
	must(elsewhere.Create(ctx, &corev1.Pod{ObjectMeta: named("free"), Spec: webDeployment().Spec.Template.Spec}, metav1.CreateOptions{}))
	eventually(func() bool {
		return len(pods()) == 1 && must(elsewhere.Get(ctx, "free", metav1.GetOptions{})).Status.Phase == corev1.PodRunning
	})
	if phase := pods()[0].Status.Phase; phase != corev1.PodPending {
		t.Errorf("the held pod is %s", phase)
	}
	must(0, hold.End())
	eventually(func() bool { return ready() == 1 })

	crash := must(env.FailPods(namespace, "web-", daytwotest.Crashing))
	eventually(func() bool { return ready() == 0 })
	must(0, errors.Join(crash.End(), crash.End(), env.EvictPod(namespace, pods()[0].Name)))
	eventually(func() bool { return len(pods()) == 2 && ready() == 1 })

	service := must(core.Services(namespace).Create(ctx, webService(map[string]string{"app": "web"}), metav1.CreateOptions{}))
	if err := env.Check(namespace); err != nil {
		t.Errorf("a sound namespace gives %v", err)
	}
	service.Spec.Selector["team"] = "books"
	for _, how := range []daytwotest.WriteFailure{daytwotest.ServerError, daytwotest.Conflict} {
		fault := must(env.FailWrites(daytwotest.Write{Resource: "services", Namespace: namespace}, how))
		_, err := core.Services(namespace).Update(ctx, service, metav1.UpdateOptions{})
		if apierrors.IsConflict(err) != (how == daytwotest.Conflict) || err == nil || must(fault.Count()) != 1 {
			t.Errorf("%s gives %v", how, err)
		}
		must(0, fault.End())
	}
	service.ResourceVersion = ""
	must(core.Services(namespace).Update(ctx, service, metav1.UpdateOptions{}))
	wantError(t, env.Check(namespace), "[dangling-selector]", "team=books")

	must(0, core.Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{}))
	eventually(func() bool {
		_, err := core.Namespaces().Get(ctx, namespace, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})

	_, err := env.FailWrites(daytwotest.Write{Resource: "services", Verb: "patch"}, daytwotest.ServerError)
	wantError(t, err, "create, update or delete")
	_, err = env.FailPods("default", "", "sleepy")
	wantError(t, err, "cannot do failPods sleepy")
	wantError(t, env.EvictPod("default", "absent"), "not found")
	must(0, env.Stop())
	wantError(t, hold.End(), "not running")
	if _, err := os.Stat(env.Kubeconfig); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the kubeconfig is left: %v", err)
	}
}

type widget struct{ metav1.PartialObjectMetadata }

type hubWidget struct{ metav1.PartialObjectMetadata }

func (*hubWidget) Hub() {}

const webhookConfiguration = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: widgets.example.com
    clientConfig: {service: {name: webhook, namespace: system, path: /validate}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
    sideEffects: None
    admissionReviewVersions: [v1]
`

// serveWebhook denies a Widget named bad, and marks each Widget that it converts.
func serveWebhook(w http.ResponseWriter, r *http.Request) {
	var review map[string]any
	must(0, json.NewDecoder(r.Body).Decode(&review))
	request := review["request"].(map[string]any)
	response := map[string]any{"uid": request["uid"], "allowed": request["name"] != "bad"}
	if r.URL.Path == "/convert" {
		for _, object := range request["objects"].([]any) {
			object.(map[string]any)["apiVersion"], object.(map[string]any)["converted"] = request["desiredAPIVersion"], true
		}
		response["convertedObjects"], response["result"] = request["objects"], map[string]any{"status": "Success"}
	}
	review["response"] = response
	w.Header().Set("Content-Type", "application/json")
	must(0, json.NewEncoder(w).Encode(review))
}

func TestCRDsAndWebhooksAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	dir, crd := t.TempDir(), string(must(os.ReadFile("testdata/crds/widgets.yaml")))
	for name, content := range map[string]string{
		"webhook.yml":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(webhookConfiguration)),
		"widgets.yaml":       "\ufeff---\r\n# generated\r\n---\r\n" + strings.ReplaceAll(crd, "\n", "\r\n"),
		"again.yaml":         crd,
		"kustomization.yaml": "resources: [widgets.yaml]",
		"patch.yaml":         "- {op: remove, path: /spec}",
		"README.md":          ": not YAML :",
	} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	types := runtime.NewScheme()
	types.AddKnownTypeWithName(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, &hubWidget{})
	types.AddKnownTypeWithName(schema.GroupVersionKind{Group: "example.com", Version: "v2", Kind: "Widget"}, &widget{})
	env := &daytwotest.Environment{
		CRDDirectoryPaths: []string{dir, "absent"}, Scheme: types,
		WebhookInstallOptions: daytwotest.WebhookInstallOptions{Paths: []string{dir}},
	}
	client := dynamic.NewForConfigOrDie(must(env.Start()))
	defer func() { must(0, env.Stop()) }()

	options := env.WebhookInstallOptions
	listener := must(net.Listen("tcp", net.JoinHostPort(options.LocalServingHost, strconv.Itoa(options.LocalServingPort))))
	server := &http.Server{Handler: http.HandlerFunc(serveWebhook), ReadHeaderTimeout: time.Minute}
	defer func() { _ = server.Close() }()
	go func() {
		_ = server.ServeTLS(listener, options.LocalServingCertDir+"/tls.crt", options.LocalServingCertDir+"/tls.key")
	}()
	widgets := func(version string) dynamic.ResourceInterface {
		return client.Resource(schema.GroupVersionResource{Group: "example.com", Version: version, Resource: "widgets"}).
			Namespace("default")
	}
	create := func(name string) error {
		content := map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": name}}
		_, err := widgets("v1").Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
		return err
	}
	wantError(t, create("bad"), `admission webhook "widgets.example.com" denied the request`)
	must(0, create("good"))
	if got := must(widgets("v2").Get(ctx, "good", metav1.GetOptions{})); got.Object["converted"] != true {
		t.Errorf("the conversion webhook was not called: %v", got)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	file := func(content string) []string {
		path := filepath.Join(t.TempDir(), "crd.yaml")
		must(0, os.WriteFile(path, []byte(content), 0o600))
		return []string{path}
	}
	for phrase, env := range map[string]*daytwotest.Environment{
		"absent: no such file":       {CRDDirectoryPaths: []string{"absent"}, ErrorIfCRDPathMissing: true},
		"crd.yaml: error converting": {CRDDirectoryPaths: file("a: [")},
		"must be a loopback address": {WebhookInstallOptions: daytwotest.WebhookInstallOptions{LocalServingHost: "0.0.0.0"}},
		"--kube-version":             {KubeVersion: "1.2"},
		"crd.yaml: CustomResourceDefinition a": {
			CRDDirectoryPaths: file("---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}"),
		},
	} {
		_, err := env.Start()
		wantError(t, err, phrase)
		wantError(t, env.Check("default"), "not running")
	}
}
