package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const applications, replicas = 10000, 15

func selectorOf(app int) map[string]any {
	return map[string]any{"app.kubernetes.io/name": fmt.Sprint("app-", app%200), "app.kubernetes.io/instance": fmt.Sprint("instance-", app)}
}

func serviceOf(namespace string, app int, selector map[string]any) map[string]any {
	return map[string]any{
		"apiVersion": "v1", "kind": "Service",
		"metadata": map[string]any{"namespace": namespace, "name": fmt.Sprint("instance-", app), "uid": "x", "labels": selectorOf(app)},
		"spec":     map[string]any{"selector": selector, "ports": []any{map[string]any{"port": 80}}},
	}
}

// fill makes half of the applications StatefulSets, whose pods all differ in their labels.
func fill(s *store, namespaceOf func(app int) string) {
	d, byResource := &digester{}, map[string][]any{}
	for app := range applications {
		name, kind := fmt.Sprint("instance-", app), []string{"Deployment", "StatefulSet"}[app%2]
		template := selectorOf(app)
		for _, key := range []string{
			"app.kubernetes.io/version", "app.kubernetes.io/component", "app.kubernetes.io/part-of", "helm.sh/chart", "example.com/team",
		} {
			template[key] = fmt.Sprint("value-", app%50)
		}
		service := &unstructured.Unstructured{Object: serviceOf(namespaceOf(app), app, selectorOf(app))}
		byResource["services"] = append(byResource["services"], d.digest(service))
		resource := []string{"deployments", "statefulsets"}[app%2]
		byResource[resource] = append(byResource[resource], d.digest(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": kind,
			"metadata": map[string]any{"namespace": namespaceOf(app), "name": name, "uid": "x", "labels": template},
			"spec": map[string]any{
				"selector": map[string]any{"matchLabels": selectorOf(app)},
				"template": map[string]any{"metadata": map[string]any{"labels": template}},
			},
		}}))
		for i := range replicas {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(app), Name: fmt.Sprint(name, "-", i), Labels: map[string]string{}},
				Status:     corev1.PodStatus{Phase: corev1.PodRunning},
			}
			for key, value := range template {
				pod.Labels[key] = value.(string)
			}
			owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, Controller: new(true)}
			if hash := fmt.Sprintf("%x", app*7919); kind == "Deployment" {
				pod.Labels["pod-template-hash"] = hash
				owner.Kind, owner.Name = "ReplicaSet", name+"-"+hash
			} else {
				pod.Labels["controller-revision-hash"] = name + "-" + hash
				pod.Labels[perReplicaKeys[0]] = pod.Name
				pod.Labels[perReplicaKeys[1]] = fmt.Sprint(i)
			}
			pod.OwnerReferences = []metav1.OwnerReference{owner}
			byResource["pods"] = append(byResource["pods"], d.digest(pod))
		}
	}
	for _, resource := range resources {
		must(0, resourceStore{s, resource}.Replace(byResource[resource.Resource], ""))
	}
}

// BenchmarkDecision has 150,000 pods and 10,000 Services in the cache, and audits them all every five seconds. Every
// change gets a warning, which is the most expensive decision. The peak memory is measured for the whole process.
func BenchmarkDecision(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(50)) // the same setting as the guard command
	for _, namespaces := range []int{500, 1} {
		b.Run(fmt.Sprint(namespaces, " namespaces"), func(b *testing.B) {
			namespaceOf := func(app int) string { return fmt.Sprint("team-", app%namespaces) }
			s, m := newStore(), newMetrics(prometheus.NewRegistry())
			fill(s, namespaceOf)
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			go func() {
				_ = (&auditor{store: s, metrics: m, log: logr.Discard(), interval: 5 * time.Second}).Start(ctx)
			}()

			v := &validator{store: s, metrics: m, log: logr.Discard()}
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				app := i * 7919 % applications
				changed := selectorOf(app)
				changed["example.com/new"] = "x"
				request := admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
					Operation: admissionv1.Update, DryRun: new(true), // a dry run skips only the Event and the metrics
					OldObject: runtime.RawExtension{Raw: must(json.Marshal(serviceOf(namespaceOf(app), app, selectorOf(app))))},
					Object:    runtime.RawExtension{Raw: must(json.Marshal(serviceOf(namespaceOf(app), app, changed)))},
				}}
				began := time.Now()
				response := v.Handle(ctx, request)
				times = append(times, time.Since(began))
				if len(response.Warnings) == 0 {
					b.Fatal("there is no warning")
				}
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds())/1000, "p99-ms")
			if status, err := os.ReadFile("/proc/self/status"); err == nil {
				peakKB := string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])
				b.ReportMetric(must(strconv.ParseFloat(peakKB, 64))/1024, "peak-MB")
			}
		})
	}
}
