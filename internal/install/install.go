// Package install applies an operator's manifests to a cluster and finds the
// workload that its controller runs in.
package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

const (
	crdKind = "CustomResourceDefinition"
	// waitLimit bounds waits on the cluster's own controllers, which take milliseconds.
	waitLimit = 20 * time.Second
)

// Installation is a set of manifests that has been applied.
type Installation struct {
	mu      sync.Mutex
	leftOut []evidence.NotChecked

	client    kubernetes.Interface
	dynamic   dynamic.Interface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	workloads []source.Manifest
	// deferred are the manifests with webhooks, which ConnectWebhooks installs later.
	deferred []source.Manifest
}

// Apply creates the objects in dependency order. If the manifests need cert-manager, Apply simulates cert-manager until
// the context ends.
func Apply(ctx context.Context, config *rest.Config, manifests []source.Manifest) (*Installation, error) {
	if err := CheckCRDs(manifests); err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	in := &Installation{
		client: client, dynamic: dynamicClient,
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
	}
	needsCertificates := needsCertManager(manifests)
	if needsCertificates {
		manifests = slices.Concat(manifests, certManagerCRDs(manifests))
	}
	for stage := range stages {
		err := in.applyStage(ctx, manifests, stage)
		if err == nil && stage == 1 && needsCertificates {
			err = in.simulateCertManager(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return in, nil
}

// CheckCRDs refuses the CRDs that no version of the sandbox can install.
func CheckCRDs(manifests []source.Manifest) error {
	for _, m := range manifests {
		if m.GetKind() == crdKind && m.GetAPIVersion() == "apiextensions.k8s.io/v1beta1" {
			return fmt.Errorf("%s: no supported Kubernetes serves %s, which was removed in 1.22; generate the CRD as v1",
				m.Where(), m.GetAPIVersion())
		}
	}
	return nil
}

const stages = 3

// stageOf puts workloads last, so that everything their pods mount already exists.
func stageOf(m source.Manifest) int {
	switch {
	case m.GetKind() == crdKind || m.GetKind() == "Namespace":
		return 0
	case isWorkload(m):
		return 2
	default:
		return 1
	}
}

func (in *Installation) applyStage(ctx context.Context, manifests []source.Manifest, stage int) error {
	manifests = slices.DeleteFunc(slices.Clone(manifests), func(m source.Manifest) bool { return stageOf(m) != stage })
	for _, m := range manifests {
		if err := in.apply(ctx, m); err != nil {
			return fmt.Errorf("%s: %w", m.Where(), err)
		}
	}
	for _, m := range manifests {
		if m.GetKind() != crdKind {
			continue
		}
		if err := in.awaitServed(ctx, m); err != nil {
			return fmt.Errorf("%s: %w", m.Where(), err)
		}
		if err := in.backdate(ctx, m); err != nil {
			return fmt.Errorf("%s: %w", m.Where(), err)
		}
	}
	return nil
}

func (in *Installation) apply(ctx context.Context, m source.Manifest) error {
	m.Unstructured = m.DeepCopy()
	if !in.adapt(m) {
		return nil
	}
	return in.store(ctx, m)
}

func (in *Installation) store(ctx context.Context, m source.Manifest) error {
	kind := m.GroupVersionKind()
	mapping, err := in.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) && stageOf(m) == 1 {
		in.leaveOut(m, "was not installed: no CRD for "+kind.GroupVersion().String()+" serves its kind; add that CRD's file with --install")
		return nil
	}
	if err != nil {
		return err
	}

	namespace := ""
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(m.GetNamespace(), metav1.NamespaceDefault)
		if err := in.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	m.SetNamespace(namespace)
	m.SetResourceVersion("")
	m.SetUID("")
	m.SetManagedFields(nil)
	objects := in.dynamic.Resource(mapping.Resource).Namespace(namespace)
	stored, err := objects.Create(ctx, m.Unstructured, metav1.CreateOptions{FieldManager: "daytwo"})
	if apierrors.IsAlreadyExists(err) {
		stored, err = objects.Apply(ctx, m.GetName(), m.Unstructured, metav1.ApplyOptions{FieldManager: "daytwo", Force: true})
	}
	if err == nil && isWorkload(m) {
		m.Unstructured = stored
		in.workloads = append(slices.DeleteFunc(in.workloads, func(w source.Manifest) bool { return w.GetUID() == m.GetUID() }), m)
	}
	return err
}

// adapt defers or removes the parts of a manifest that would make the API server call the controller. It reports
// whether anything is left to install now.
func (in *Installation) adapt(m source.Manifest) bool {
	switch m.GetKind() {
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		in.deferred = append(in.deferred, m)
		return false
	case "APIService":
		in.leaveOut(m, "was not installed: the sandbox calls no aggregated API server")
		return false
	case crdKind:
		if strategy, _, _ := unstructured.NestedString(m.Object, "spec", "conversion", "strategy"); strategy == "Webhook" {
			whole := m
			whole.Unstructured = m.DeepCopy()
			in.deferred = append(in.deferred, whole)
			unstructured.RemoveNestedField(m.Object, "spec", "conversion")
		}
	case "Deployment", "StatefulSet":
		if replicas, found, _ := unstructured.NestedInt64(m.Object, "spec", "replicas"); found && replicas == 0 {
			unstructured.RemoveNestedField(m.Object, "spec", "replicas") // the command needs a pod whose place it can take
		}
	}
	return true
}

// LeftOut lists the objects and webhooks that could not be installed. Any goroutine may call it.
func (in *Installation) LeftOut() []evidence.NotChecked {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.leftOut)
}

func (in *Installation) leaveOut(m source.Manifest, reason string) {
	in.addLeftOut(evidence.NewObject(m.Object).Ref, reason)
}

func (in *Installation) addLeftOut(ref evidence.Ref, reason string) {
	entry := evidence.NotChecked{Code: evidence.LeftOut, Object: ref, Reason: ref.String() + " " + reason}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.ContainsFunc(in.leftOut, func(old evidence.NotChecked) bool { return old.Reason == entry.Reason }) {
		in.leftOut = append(in.leftOut, entry)
	}
}

// backdate makes a CRD look older, so that creating the first samples is not delayed. While a CRD is new, the API
// server delays each create by 2 s to let other API servers catch up, and the sandbox has no other API servers.
func (in *Installation) backdate(ctx context.Context, crd source.Manifest) error {
	crds := in.dynamic.Resource(crd.GroupVersionKind().GroupVersion().WithResource("customresourcedefinitions"))
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := crds.Get(ctx, crd.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions, _ := evidence.NewObject(stored.Object).Value("status", "conditions").([]any)
		for _, condition := range conditions {
			condition.(map[string]any)["lastTransitionTime"] = time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
		}
		_, err = crds.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

// awaitServed waits until discovery lists the CRD, because the controller depends on discovery.
func (in *Installation) awaitServed(ctx context.Context, crd source.Manifest) error {
	object := evidence.NewObject(crd.Object)
	kind := schema.GroupKind{Group: object.Text("spec", "group"), Kind: object.Text("spec", "names", "kind")}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, waitLimit, true, func(context.Context) (bool, error) {
		if _, last = in.mapper.RESTMapping(kind); last != nil {
			in.mapper.Reset()
		}
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the API server does not serve this CRD: %w", cmp.Or(context.Cause(ctx), last))
	}
	return nil
}
