//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
)

func podIs(t *testing.T, c kubernetes.Interface, ns, name, what string, holds func(corev1.PodStatus) bool) {
	t.Helper()
	eventually(t, name+" to be "+what, func() bool { return holds(must(c.CoreV1().Pods(ns).Get(t.Context(), name, get)).Status) })
}

func waitsFor(reason string) func(corev1.PodStatus) bool {
	return func(s corev1.PodStatus) bool {
		return len(s.ContainerStatuses) > 0 && s.ContainerStatuses[0].State.Waiting != nil &&
			s.ContainerStatuses[0].State.Waiting.Reason == reason
	}
}

func isReady(s corev1.PodStatus) bool {
	return slices.ContainsFunc(s.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "db:1"}}},
	}
}

func TestPodsFailAndRecover(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	pods := client.CoreV1().Pods(ns)
	setImage := func(image string) {
		patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":"main","image":%q}]}}`, image)
		must(pods.Patch(ctx, "db", types.StrategicMergePatchType, patch, metav1.PatchOptions{}))
	}
	end := box.FailPods(evidence.UnreadyPods, ns, func() {})
	must(pods.Create(ctx, newPod("db"), metav1.CreateOptions{}))
	podIs(t, client, ns, "db", "running and not ready", func(s corev1.PodStatus) bool {
		return s.Phase == corev1.PodRunning && !isReady(s) && s.HostIP != ""
	})
	end()
	podIs(t, client, ns, "db", "ready", isReady)

	end = box.FailPods(evidence.CrashingPods, ns, func() {})
	podIs(t, client, ns, "db", "crashing", waitsFor("CrashLoopBackOff"))
	end()
	podIs(t, client, ns, "db", "restarted", func(s corev1.PodStatus) bool { return isReady(s) && s.ContainerStatuses[0].RestartCount == 1 })

	end = box.FailPods(evidence.UnpullablePods, ns, func() {})
	setImage("db:mistyped")
	podIs(t, client, ns, "db", "without its image", waitsFor("ImagePullBackOff"))
	end()
	setImage("db:2")
	podIs(t, client, ns, "db", "on its new image", func(s corev1.PodStatus) bool {
		return isReady(s) && s.ContainerStatuses[0].Image == "db:2" && s.ObservedGeneration == 3
	})

	check(t, box.EvictPod(ctx, ns, "db"))
	podIs(t, client, ns, "db", "evicted", func(s corev1.PodStatus) bool { return s.Phase == corev1.PodFailed && !isReady(s) })

	task := newPod("task")
	task.Spec.RestartPolicy = corev1.RestartPolicyNever
	must(pods.Create(ctx, task, metav1.CreateOptions{}))
	podIs(t, client, ns, "task", "done", func(s corev1.PodStatus) bool { return s.Phase == corev1.PodSucceeded })
}

// A run of `daytwo test` starts all pods, so this test cannot share its sandbox.
func TestPodWaitsForItsSecret(t *testing.T) {
	t.Parallel()
	own, ctx := must(sandbox.Start(t.Context())), t.Context()
	defer own.Stop()
	c, pod := kubernetes.NewForConfigOrDie(own.Config()), newPod("db")
	pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "login"}}},
	}
	must(c.CoreV1().Pods("default").Create(ctx, pod, metav1.CreateOptions{}))
	podIs(t, c, "default", "db", "waiting", waitsFor("CreateContainerConfigError"))
	must(c.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}}, metav1.CreateOptions{}))
	podIs(t, c, "default", "db", "ready", isReady)
}

func TestPVCOfAnyClassGrows(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	apply(t, ns, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: UNIQUE},
  spec: {storageClassName: UNIQUE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	pvcs := client.CoreV1().PersistentVolumeClaims(ns)
	hasSize := func(size string) func() bool {
		return func() bool {
			return must(pvcs.Get(ctx, "data", get)).Status.Capacity.Storage().Equal(resource.MustParse(size))
		}
	}
	eventually(t, "the PVC to be bound", hasSize("1Gi"))
	must(pvcs.Patch(ctx, "data", types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`),
		metav1.PatchOptions{}))
	eventually(t, "the PVC to grow", hasSize("2Gi"))
}

func TestTokensQuotasAndJobsAreLookedAfter(t *testing.T) {
	t.Parallel()
	ns, ctx := newNamespace(t), t.Context()
	apply(t, ns, `{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {name: token, namespace: UNIQUE, annotations: {kubernetes.io/service-account.name: default}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, namespace: UNIQUE}, spec: {hard: {configmaps: "9"}}}`)
	pod := newPod("").Spec
	pod.RestartPolicy = corev1.RestartPolicyNever
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "task"}, Spec: batchv1.JobSpec{TTLSecondsAfterFinished: new(int32)}}
	job.Spec.Template.Spec = pod
	must(client.BatchV1().Jobs(ns).Create(ctx, job, metav1.CreateOptions{}))
	eventually(t, "a token", func() bool { return len(must(client.CoreV1().Secrets(ns).Get(ctx, "token", get)).Data["token"]) > 0 })
	eventually(t, "the quota's status", func() bool {
		return len(must(client.CoreV1().ResourceQuotas(ns).Get(ctx, "quota", get)).Status.Used) > 0
	})
	eventually(t, "the Job to expire", func() bool { return len(must(client.BatchV1().Jobs(ns).List(ctx, list)).Items) == 0 })
}
