// Package daytwotest gives a Go test a real Kubernetes control plane with its controllers: pods start, Deployments roll out, the
// garbage collector deletes children, and a deleted namespace goes away. No container runs.
//
// It runs the program daytwo as a child process, and depends only on client-go, so it works with the Kubernetes version that your
// module already has. [Environment] has the main fields and methods of controller-runtime's envtest. It can also make pods and writes
// fail, and apply daytwo's rules to a namespace. [RunTest] runs a whole `daytwo test` as subtests.
package daytwotest

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Environment is a control plane for tests. Its zero value is ready to start. Once it has started, several goroutines may use it.
type Environment struct {
	// CRDDirectoryPaths are files, or folders of YAML and JSON files, whose CRDs are installed. Other objects in them are ignored.
	CRDDirectoryPaths []string
	// ErrorIfCRDPathMissing makes a path that does not exist an error.
	ErrorIfCRDPathMissing bool
	// CRDs are more CRDs to install, of any Go type.
	CRDs []runtime.Object
	// Scheme says which kinds have a conversion webhook: those with a type that has a Hub method. The default is client-go's scheme.
	Scheme *runtime.Scheme
	// WebhookInstallOptions say which webhooks to install, and tell the test where to serve them.
	WebhookInstallOptions WebhookInstallOptions
	// KubeVersion is an older Kubernetes version to emulate, such as "1.35".
	KubeVersion string

	// Start sets Config, which is an administrator's, and Kubeconfig, the path of a file with the same credentials for kubectl.
	Config     *rest.Config
	Kubeconfig string

	sandbox *sandbox
	client  dynamic.Interface
}

// T is the part of [testing.TB] that this package uses. Ginkgo's GinkgoT() is one too.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Start starts a control plane with the CRDs of some files or folders, and stops it when the test ends.
func Start(t T, crdPaths ...string) *Environment {
	t.Helper()
	e := &Environment{CRDDirectoryPaths: crdPaths, ErrorIfCRDPathMissing: true}
	if _, err := e.Start(); err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		if err := e.Stop(); err != nil {
			t.Errorf("%v", err)
		}
	})
	return e
}

// waitLimit is generous: each wait takes milliseconds on an idle machine.
const waitLimit = 2 * time.Minute

// Start returns once the CRDs are served. If the test process ends in any way before [Environment.Stop], so does the control plane.
func (e *Environment) Start() (*rest.Config, error) {
	if e.sandbox.isRunning() {
		return nil, errors.New("daytwotest: the environment has already been started")
	}
	// Reading the files first reports a mistake at once.
	crds, err := e.readCRDs()
	if err != nil {
		return nil, fmt.Errorf("daytwotest: %w", err)
	}
	webhooks, err := e.WebhookInstallOptions.read()
	if err != nil {
		return nil, fmt.Errorf("daytwotest: %w", err)
	}
	if e.sandbox, err = startSandbox(e.KubeVersion); err != nil {
		return nil, fmt.Errorf("daytwotest: %w", err)
	}
	if err := e.install(crds, webhooks); err != nil {
		return nil, errors.Join(fmt.Errorf("daytwotest: %w", err), e.Stop())
	}
	return e.Config, nil
}

func (e *Environment) install(crds, webhooks []object) (err error) {
	e.Kubeconfig = e.sandbox.Kubeconfig
	if e.Config, err = clientcmd.BuildConfigFromFlags("", e.Kubeconfig); err != nil {
		return err
	}
	e.Config.QPS, e.Config.Burst = 1000, 2000
	if e.client, err = dynamic.NewForConfig(e.Config); err != nil {
		return err
	}
	if err := e.WebhookInstallOptions.prepare(e.sandbox.Dir); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	if err := e.installCRDs(ctx, crds); err != nil {
		return err
	}
	return e.installWebhooks(ctx, webhooks)
}

// Stop ends the control plane and removes its files. It does nothing if the control plane is not running.
func (e *Environment) Stop() error {
	if err := e.sandbox.stop(); err != nil {
		return fmt.Errorf("daytwotest: %w", err)
	}
	return nil
}

var errNotRunning = errors.New("the environment is not running")

// Namespace creates a namespace in which pods can start, and deletes it when the test ends.
func (e *Environment) Namespace(t T) string {
	t.Helper()
	if !e.sandbox.isRunning() {
		t.Fatalf("daytwotest: %v", errNotRunning)
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	namespaces := e.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	content := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"generateName": "test-"}}
	namespace, err := namespaces.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("daytwotest: creating a namespace: %v", err)
	}
	// The test may have deleted the namespace, or stopped the environment.
	t.Cleanup(func() { _ = namespaces.Delete(context.Background(), namespace.GetName(), metav1.DeleteOptions{}) })
	accounts := e.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}).Namespace(namespace.GetName())
	err = poll(ctx, func() error {
		_, err := accounts.Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		t.Fatalf("daytwotest: waiting for the namespace's service account: %v", err)
	}
	return namespace.GetName()
}

var errNotYet = errors.New("not yet")

// poll tries again after errNotYet, and for as long as something is not found.
func poll(ctx context.Context, try func() error) error {
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		if err := try(); !apierrors.IsNotFound(err) && !errors.Is(err, errNotYet) {
			return true, err
		}
		return false, nil
	})
}
