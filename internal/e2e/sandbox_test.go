//go:build linux

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var (
	get  = metav1.GetOptions{}
	list = metav1.ListOptions{}
)

func workload(kind, name, spec string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s, namespace: UNIQUE}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: none}]}
  %s
`, kind, name, spec)
}

func TestKubeconfigReachesAServerWithARealVersion(t *testing.T) {
	config := must(clientcmd.RESTConfigFromKubeConfig(must(box.Kubeconfig())))
	if !strings.HasPrefix(config.Host, "https://127.0.0.1:") {
		t.Errorf("the server is %s, not on loopback", config.Host)
	}
	info := must(kubernetes.NewForConfigOrDie(config).Discovery().ServerVersion())
	if parsed, err := version.ParseSemantic(info.GitVersion); err != nil ||
		parsed.Major() != 1 || fmt.Sprint(parsed.Minor()) != info.Minor {
		t.Errorf("version %q of minor %s: %v", info.GitVersion, info.Minor, err)
	}
}

func TestStrangersAreTurnedAway(t *testing.T) {
	_, err := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(box.Config())).CoreV1().Namespaces().List(t.Context(), list)
	if !apierrors.IsUnauthorized(err) {
		t.Errorf("got %v, want 401", err)
	}
}

func TestDeploymentGetsEndpointsAndAPDB(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	apply(t, ns, workload("Deployment", "web", "replicas: 3")+`---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: UNIQUE},
  spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: UNIQUE},
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
`)
	eventually(t, "three ready endpoints in a slice", func() bool {
		ready := 0
		for _, slice := range must(client.DiscoveryV1().EndpointSlices(ns).List(ctx, list)).Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready && strings.HasPrefix(endpoint.Addresses[0], "240.") {
					ready++
				}
			}
		}
		return ready == 3
	})
	eventually(t, "three addresses in the Endpoints", func() bool {
		endpoints, err := client.CoreV1().Endpoints(ns).Get(ctx, "web", get)
		return err == nil && len(endpoints.Subsets) == 1 && len(endpoints.Subsets[0].Addresses) == 3
	})
	eventually(t, "the PDB to allow one disruption", func() bool {
		return must(client.PolicyV1().PodDisruptionBudgets(ns).Get(ctx, "web", get)).Status.DisruptionsAllowed == 1
	})
	eventually(t, "the load balancer's address", func() bool {
		return len(must(client.CoreV1().Services(ns).Get(ctx, "web", get)).Status.LoadBalancer.Ingress) == 1
	})
	pod := must(client.CoreV1().Pods(ns).List(ctx, list)).Items[0]
	containersReady := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.ContainersReady && c.Status == corev1.ConditionTrue
	})
	if statuses := pod.Status.ContainerStatuses; !containersReady ||
		len(statuses) != 1 || !statuses[0].Ready || statuses[0].State.Running == nil {
		t.Errorf("the pod's containers do not look ready: %+v", pod.Status)
	}

	check(t, client.AppsV1().Deployments(ns).Delete(ctx, "web", metav1.DeleteOptions{}))
	eventually(t, "the garbage collector and the nodes to remove the pods", func() bool {
		return len(must(client.CoreV1().Pods(ns).List(ctx, list)).Items) == 0
	})
}

func TestStatefulSetSpreadsOverZonesAndKeepsItsClaims(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	apply(t, ns, workload("StatefulSet", "db", `replicas: 3
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`))
	eventually(t, "three ready pods", func() bool {
		return must(client.AppsV1().StatefulSets(ns).Get(ctx, "db", get)).Status.ReadyReplicas == 3
	})
	zones := map[string]bool{}
	for _, pod := range must(client.CoreV1().Pods(ns).List(ctx, list)).Items {
		zones[pod.Labels[corev1.LabelTopologyZone]] = true
	}
	if len(zones) != 3 {
		t.Errorf("the pods are in the zones %v, want three", zones)
	}

	claims := client.CoreV1().PersistentVolumeClaims(ns)
	hasSize := func(size string) func() bool {
		return func() bool {
			status := must(claims.Get(ctx, "data-db-0", get)).Status
			return status.Phase == corev1.ClaimBound && status.Capacity.Storage().String() == size
		}
	}
	eventually(t, "the claim to be bound", hasSize("1Gi"))
	claim := must(claims.Patch(ctx, "data-db-0", types.MergePatchType,
		[]byte(`{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`), metav1.PatchOptions{}))
	eventually(t, "the claim to grow", hasSize("2Gi"))

	check(t, claims.Delete(ctx, claim.Name, metav1.DeleteOptions{}))
	if _, err := claims.Get(ctx, claim.Name, get); err != nil {
		t.Errorf("a claim in use was not protected: %v", err)
	}
	check(t, client.AppsV1().StatefulSets(ns).Delete(ctx, "db", metav1.DeleteOptions{}))
	eventually(t, "the volume to go with its claim", func() bool {
		_, err := client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, get)
		return apierrors.IsNotFound(err)
	})
}

func TestJobsFinishAndDaemonsRunOnEveryNode(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	apply(t, ns, workload("DaemonSet", "agent", "")+`---
{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: UNIQUE},
  spec: {completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}
`)
	eventually(t, "the Job to complete", func() bool {
		status := must(client.BatchV1().Jobs(ns).Get(ctx, "once", get)).Status
		return status.Succeeded == 2 && status.CompletionTime != nil
	})
	eventually(t, "three daemons", func() bool {
		return must(client.AppsV1().DaemonSets(ns).Get(ctx, "agent", get)).Status.NumberReady == 3
	})
}

func TestNamespacesAreFurnishedAndRemoved(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	eventually(t, "the root certificate", func() bool {
		published, err := client.CoreV1().ConfigMaps(ns).Get(ctx, "kube-root-ca.crt", get)
		return err == nil && published.Data["ca.crt"] == string(box.Config().CAData)
	})
	eventually(t, "the view role to be aggregated", func() bool {
		return len(must(client.RbacV1().ClusterRoles().Get(ctx, "view", get)).Rules) > 0
	})
	check(t, client.CoreV1().Namespaces().Delete(ctx, ns, metav1.DeleteOptions{}))
	eventually(t, "the namespace to go", func() bool {
		_, err := client.CoreV1().Namespaces().Get(ctx, ns, get)
		return apierrors.IsNotFound(err)
	})
}

func TestHeldPodsStartOnRelease(t *testing.T) {
	t.Parallel()
	held, free, ctx := newNamespace(t), newNamespace(t), t.Context()
	ready := func(ns string) bool {
		return must(client.AppsV1().Deployments(ns).Get(ctx, "web", get)).Status.ReadyReplicas == 1
	}
	release := box.FailPods(evidence.PendingPods, held, func() {})
	apply(t, held, workload("Deployment", "web", ""))
	eventually(t, "the held pod", func() bool { return len(must(client.CoreV1().Pods(held).List(ctx, list)).Items) == 1 })
	apply(t, free, workload("Deployment", "web", ""))
	eventually(t, "a later pod elsewhere", func() bool { return ready(free) })
	if ready(held) {
		t.Fatal("a held pod became ready")
	}
	release()
	eventually(t, "the released pod", func() bool { return ready(held) })
}

func TestAuditShowsOneUsersRequests(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t)
	config := box.Config()
	config.BearerToken = tokenFor(t, ns)
	config.CertData, config.KeyData = nil, nil
	requests := &evidence.RequestLog{}
	box.Audit("system:serviceaccount:"+ns+":default", requests)

	must(client.CoreV1().Pods(ns).List(t.Context(), list))
	if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(ns).Get(t.Context(), "key", get); !apierrors.IsForbidden(err) {
		t.Fatalf("got %v, want RBAC's refusal", err)
	}
	eventually(t, "the audit event", func() bool { return requests.Len() > 0 })
	got := requests.Since(0)
	describe := func(r evidence.Request) string {
		return fmt.Sprintln(r.Verb, r.Resource.Resource, r.Namespace, r.Name, r.Code, r.DeniedByRBAC)
	}
	if want := "get secrets " + ns + " key 403 true\n"; len(got) != 1 || describe(got[0]) != want {
		t.Errorf("got %+v, want only %s", got, want)
	}
}

func TestAPIServerDialsNothing(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.StartTLS()
	defer server.Close()

	ns, ctx := newNamespace(t), t.Context()
	hook := manifests(t, ns, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: UNIQUE}
webhooks:
  - name: hook.example.com
    clientConfig: {url: "`+server.URL+`"}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: UNIQUE}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]
    sideEffects: None
    admissionReviewVersions: [v1]
`)[0]
	check(t, client.AdmissionregistrationV1().RESTClient().Post().Resource("validatingwebhookconfigurations").
		SetHeader("Content-Type", "application/json").Body(must(hook.MarshalJSON())).Do(ctx).Error())
	var err error
	eventually(t, "the webhook to take effect", func() bool {
		_, err = client.CoreV1().Secrets(ns).Create(ctx,
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "s-"}}, metav1.CreateOptions{})
		return err != nil
	})
	wantContains(t, "the error", err.Error(), "dials nothing")
	if n := connections.Load(); n > 0 {
		t.Errorf("the webhook's server saw %d connections", n)
	}
	for _, node := range must(client.CoreV1().Nodes().List(ctx, list)).Items {
		if len(node.Status.Addresses) > 0 {
			t.Errorf("node %s has the addresses %v", node.Name, node.Status.Addresses)
		}
	}
}
