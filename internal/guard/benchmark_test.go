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
		"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{"namespace": namespace, "name": fmt.Sprint("instance-", app), "uid": "x", "labels": selectorOf(app)},
		"spec": map[string]any{"selector": selector, "ports": []any{map[string]any{"port": 80}}},
	}
}

// fill makes half of the applications StatefulSets, whose pods all differ in their labels.
func fill(s *store, namespaceOf func(app int) string) {
	d, shelves := &digester{}, map[string][]any{}
	for app := range applications {
		name, kind := fmt.Sprint("instance-", app), []string{"Deployment", "StatefulSet"}[app%2]
		template := selectorOf(app)
		for _, key := range []string{"app.kubernetes.io/version", "app.kubernetes.io/component", "app.kubernetes.io/part-of", "helm.sh/chart", "example.com/team"} {
			template[key] = fmt.Sprint("value-", app%50)
		}
		shelves["services"] = append(shelves["services"], d.digest(&unstructured.Unstructured{Object: serviceOf(namespaceOf(app), app, selectorOf(app))}))
		resource := []string{"deployments", "statefulsets"}[app%2]
		shelves[resource] = append(shelves[resource], d.digest(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": kind, "metadata": map[string]any{"namespace": namespaceOf(app), "name": name, "uid": "x", "labels": template},
			"spec": map[string]any{"selector": map[string]any{"matchLabels": selectorOf(app)}, "template": map[string]any{"metadata": map[string]any{"labels": template}}},
		}}))
		for i := range replicas {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(app), Name: fmt.Sprint(name, "-", i), Labels: map[string]string{}}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
			for key, value := range template {
				pod.Labels[key] = value.(string)
			}
			owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, Controller: new(true)}
			if hash := fmt.Sprintf("%x", app*7919); kind == "Deployment" {
				pod.Labels["pod-template-hash"], owner.Kind, owner.Name = hash, "ReplicaSet", name+"-"+hash
			} else {
				pod.Labels["controller-revision-hash"], pod.Labels[ownKeys[0]], pod.Labels[ownKeys[1]] = name+"-"+hash, pod.Name, fmt.Sprint(i)
			}
			pod.OwnerReferences = []metav1.OwnerReference{owner}
			shelves["pods"] = append(shelves["pods"], d.digest(pod))
		}
	}
	for _, resource := range resources {
		must(0, shelf{s, resource}.Replace(shelves[resource.Resource], ""))
	}
}

// BenchmarkDecision has 150,000 pods and 10,000 Services in the cache, and a look at them all every five seconds.
// Every change is one that is warned of, which is the most work. The peak is the whole process's.
func BenchmarkDecision(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(50)) // as the command has it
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

			j := &judge{store: s, metrics: m, log: logr.Discard()}
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				app := i * 7919 % applications
				changed := selectorOf(app)
				changed["example.com/new"] = "x"
				request := admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
					Operation: admissionv1.Update, DryRun: new(true), // which leaves out only the Event and the count
					OldObject: runtime.RawExtension{Raw: must(json.Marshal(serviceOf(namespaceOf(app), app, selectorOf(app))))},
					Object:    runtime.RawExtension{Raw: must(json.Marshal(serviceOf(namespaceOf(app), app, changed)))},
				}}
				began := time.Now()
				response := j.Handle(ctx, request)
				if times = append(times, time.Since(began)); len(response.Warnings) == 0 {
					b.Fatal("there is no warning")
				}
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds())/1000, "p99-ms")
			if status, err := os.ReadFile("/proc/self/status"); err == nil {
				b.ReportMetric(must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))/1024, "peak-MB")
			}
		})
	}
}
