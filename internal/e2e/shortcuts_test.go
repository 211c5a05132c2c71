//go:build linux

package e2e

import (
	"context"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/install"
)

// What a test's sandbox does to save time must not show to a client.
func TestShortcutsDoNotShow(t *testing.T) {
	t.Parallel()
	ctx, ns := t.Context(), uniqueName()
	sibling := must(box.StartSibling(ctx))
	defer sibling.Stop()
	sibling.DeferEndpoints()
	client := kubernetes.NewForConfigOrDie(sibling.Config())
	must(install.Apply(ctx, sibling.DirectConfig(), manifests(t, ns, workload("Deployment", "web", "replicas: 3")+`---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: UNIQUE}, spec: {selector: {app: web}, ports: [{port: 80}]}}
`)))
	eventually(t, "three ready pods", func() bool {
		return must(client.AppsV1().Deployments(ns).Get(ctx, "web", get)).Status.ReadyReplicas == 3
	})

	if endpoints := must(client.CoreV1().Endpoints(ns).Get(ctx, "web", get)); len(endpoints.Subsets) != 1 {
		t.Errorf("the first request for Endpoints gets %v", endpoints.Subsets)
	}
	if paths := must(client.Discovery().OpenAPIV3().Paths()); paths["apis/apps/v1"] == nil {
		t.Errorf("the OpenAPI documents lack apps/v1")
	} else {
		wantContains(t, "the OpenAPI document", string(must(paths["apis/apps/v1"].Schema("application/json"))), "DeploymentSpec")
	}
	if len(must(client.Discovery().OpenAPISchema()).Definitions.AdditionalProperties) == 0 {
		t.Error("the OpenAPI v2 document has no definition")
	}

	address := must(client.CoreV1().Services(ns).Get(ctx, "web", get)).Spec.ClusterIP
	since := metav1.ListOptions{ResourceVersion: must(client.CoreV1().Pods(ns).List(ctx, list)).ResourceVersion}
	events := must(kubernetes.NewForConfigOrDie(sibling.DirectConfig()).CoreV1().Pods(ns).Watch(ctx, since))
	defer events.Stop()
	check(t, sibling.Purge(ctx, []string{ns}))
	for range 3 {
		if event := <-events.ResultChan(); event.Type != watch.Deleted {
			t.Fatalf("after the purge a watch on pods gets %v", event)
		}
	}
	if _, err := client.NetworkingV1().IPAddresses().Get(ctx, address, get); err == nil {
		t.Error("the Service's address is still taken")
	}
	if len(must(client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).List(ctx, list)).Items) == 0 {
		t.Error("the purge has emptied another namespace")
	}
}

// A goroutine that stays would keep its sandbox in memory.
func TestStopEndsTheDeferredWritesOfEndpoints(t *testing.T) {
	pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("test", t.Name()))) // the sandbox's goroutines inherit the label
	isWriteDeferred := func() bool {
		var stacks strings.Builder
		check(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return slices.ContainsFunc(strings.Split(stacks.String(), "\n\n"), func(stack string) bool {
			return strings.Contains(stack, t.Name()) && strings.Contains(stack, "gatedTransport.RoundTrip")
		})
	}
	sibling := must(box.StartSibling(t.Context()))
	defer sibling.Stop()
	sibling.DeferEndpoints()
	must(install.Apply(t.Context(), sibling.DirectConfig(), manifests(t, uniqueName(), `
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: UNIQUE}, spec: {selector: {app: web}, ports: [{port: 80}]}}
`)))
	eventually(t, "a deferred write", isWriteDeferred)
	sibling.Stop()
	eventually(t, "the deferred writes to end", func() bool { return !isWriteDeferred() })
}

// A worker sandbox serves many cases and samples after the work that has started it.
func TestCertificatesAreIssuedAfterTheStart(t *testing.T) {
	t.Parallel()
	ctx, ns := t.Context(), uniqueName()
	starting, started := context.WithCancel(ctx)
	worker, err := local.Open(starting, local.Options{
		Release: local.Release{Manifests: manifests(t, ns, certificate)}, Step: func(string) {},
	}, false)
	t.Cleanup(worker.Close)
	started()
	check(t, err)

	certificates := dynamic.NewForConfigOrDie(worker.Env.Admin).
		Resource(schema.GroupVersionResource{Group: "cert-manager.io", Version: "v1", Resource: "certificates"}).Namespace(ns)
	issued := must(certificates.Get(ctx, "hooks", get))
	issued.Object["spec"].(map[string]any)["secretName"] = "later"
	must(certificates.Update(ctx, issued, metav1.UpdateOptions{}))
	const noIssuer = `{"spec":{"issuerRef":{"name":""}}}`
	_, err = certificates.Patch(ctx, "hooks", types.MergePatchType, []byte(noIssuer), metav1.PatchOptions{})
	if !apierrors.IsInvalid(err) {
		t.Errorf("a Certificate with no issuer gets %v", err)
	}
	eventually(t, "the new Secret", func() bool {
		_, err := kubernetes.NewForConfigOrDie(worker.Env.Admin).CoreV1().Secrets(ns).Get(ctx, "later", get)
		return err == nil
	})
}

func TestWorkerDoesNotWaitForARemovedWebhook(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), operatorCase{install: withWebhooks(admissionWebhook("")), ownSandbox: true}
	main, err := local.Open(ctx, c.settings(t, uniqueName()).Local, false)
	t.Cleanup(main.Close)
	check(t, err)
	worker := must(main.Env.Clone(ctx))
	defer worker.Close()
	if must(worker.Webhooks.AreReachable(ctx)) {
		t.Fatal("a webhook is reachable although no controller runs")
	}
	check(t, main.Env.Webhooks.RemoveUnreachable(ctx, nil))
	if !must(worker.Webhooks.AreReachable(ctx)) {
		t.Error("the worker still waits for the webhook that the main sandbox has removed")
	}
}
