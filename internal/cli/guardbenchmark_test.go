//go:build linux

package cli

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"
)

// BenchmarkGuardBurst sends 500 breaking updates at once, each for a Service of the same 150 pods.
func BenchmarkGuardBurst(b *testing.B) {
	const pods, updates = 150, 500
	g := startGuard(b, "interval=1m", "[./kubelet]")
	g.optIn()
	wantOutcome(b, "scaling", g.patch("deployment/blue", fmt.Sprintf(`{"spec": {"replicas": %d}}`, pods)), "silent")
	for i := range updates {
		must(g.client.CoreV1().Services("default").Create(b.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("s", i)},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"app": "blue"}},
		}, metav1.CreateOptions{}))
	}
	g.eventually("the endpoints", func() bool {
		last := fmt.Sprint("s", updates-1)
		return endpointsOf(b, g.cluster, last) == pods && strings.Contains(g.try("service/"+last, typo), denied)
	})
	var passed atomic.Int32
	for b.Loop() {
		var burst sync.WaitGroup
		for i := range updates {
			burst.Go(func() {
				patch := fmt.Appendf(nil, `{"spec": {"selector": {"team": "t%d"}}}`, i)
				_, err := g.client.CoreV1().Services("default").Patch(b.Context(), fmt.Sprint("s", i), types.MergePatchType, patch,
					metav1.PatchOptions{})
				if err == nil || !strings.Contains(err.Error(), denied) {
					passed.Add(1)
				}
			})
		}
		if burst.Wait(); passed.Load() > 0 {
			b.Fatalf("%d of %d updates were not refused", passed.Load(), updates)
		}
	}
	g.stop()
}

// BenchmarkGuardAtScale runs daytwo-lite behind a proxy, which adds generated objects to the sandbox's own.
func BenchmarkGuardAtScale(b *testing.B) {
	build := exec.Command("go", "build", "-o", filepath.Join(binaries, liteName), "../../cmd/"+liteName)
	build.Stderr = os.Stderr
	must(0, build.Run())
	for _, namespaces := range []int{500, 1} {
		b.Run(fmt.Sprint(namespaces, " namespaces"), func(b *testing.B) {
			g := startGuard(b, "interval=1m", fmt.Sprintf(`[%s, %s, "%d"]`, loaderName, filepath.Join(binaries, liteName), namespaces))
			for b.Loop() {
				var text []byte
				for ; len(text) == 0; time.Sleep(time.Second) {
					text, _ = os.ReadFile(filepath.Join(g.Dir, "figures"))
					if strings.Contains(g.stderr.String(), "panic:") {
						b.Fatal(&g.stderr)
					}
				}
				var figures map[string]float64
				must(0, json.Unmarshal(text, &figures))
				for unit, value := range figures {
					b.ReportMetric(value, unit)
				}
			}
			g.stop()
		})
	}
}

const (
	loaderName             = "./loader"
	applications, replicas = 10000, 15
	podChangesPerSecond    = 100
	// loadTime includes two audits.
	loadTime = 70 * time.Second
)

// generatedCluster is its number of namespaces. Half of its applications are StatefulSets, whose pods all differ in their labels.
type generatedCluster int

func (c generatedCluster) meta(app int, suffix string) metav1.ObjectMeta {
	set := selectorOfApp(app)
	for _, key := range []string{"app.kubernetes.io/version", "app.kubernetes.io/component", "helm.sh/chart", "example.com/team"} {
		set[key] = fmt.Sprint("value-", app%50)
	}
	name := fmt.Sprint("instance-", app, suffix)
	return metav1.ObjectMeta{Namespace: fmt.Sprint("team-", app%int(c)), Name: name, UID: types.UID(name), ResourceVersion: "1",
		Labels: set}
}

func selectorOfApp(app int) map[string]string {
	return map[string]string{"app.kubernetes.io/name": fmt.Sprint("app-", app%200),
		"app.kubernetes.io/instance": fmt.Sprint("instance-", app)}
}

func (c generatedCluster) service(app int) *corev1.Service {
	return &corev1.Service{ObjectMeta: c.meta(app, ""), Spec: corev1.ServiceSpec{
		Selector: selectorOfApp(app), Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}},
	}}
}

func (c generatedCluster) template(app int) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "a", Image: "example.com/a:1", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}}
	for i := range 20 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("v", 60)})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: c.meta(app, "").Labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}},
	}
}

func (c generatedCluster) deployment(app int) *appsv1.Deployment {
	own := &metav1.LabelSelector{MatchLabels: selectorOfApp(app)}
	return &appsv1.Deployment{ObjectMeta: c.meta(app, ""), Spec: appsv1.DeploymentSpec{Selector: own, Template: c.template(app)}}
}

func (c generatedCluster) pod(app, replica int, ready corev1.ConditionStatus) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: c.meta(app, fmt.Sprint("-", replica)), Spec: c.template(app).Spec}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: fmt.Sprint("instance-", app), Controller: new(true)}
	if hash := fmt.Sprintf("%x", app*7919); app%2 == 0 {
		pod.Labels["pod-template-hash"], owner.Kind, owner.Name = hash, "ReplicaSet", owner.Name+"-"+hash
	} else {
		pod.Labels["controller-revision-hash"] = owner.Name + "-" + hash
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, fmt.Sprint(replica)
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// serveWatch sends every object and then the changes, as an API server does for a watch with sendInitialEvents.
func (c generatedCluster) serveWatch(w http.ResponseWriter, request *http.Request, resource string) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	frames := streaming.NewEncoder(protobuf.LengthDelimitedFramer.NewFrameWriter(w),
		protobuf.NewRawSerializer(scheme.Scheme, scheme.Scheme))
	objects := scheme.Codecs.WithoutConversion().EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), nil)
	encoder := restwatch.NewEncoder(frames, objects)
	var last runtime.Object
	send := func(kind watch.EventType, object runtime.Object) {
		last = object
		_ = encoder.Encode(&watch.Event{Type: kind, Object: object}) // the loop below ends when the guard has gone
	}
	for app := range applications {
		switch d := c.deployment(app); {
		case resource == "pods":
			for replica := range replicas {
				send(watch.Added, c.pod(app, replica, corev1.ConditionTrue))
			}
		case resource == "services":
			send(watch.Added, c.service(app))
		case resource == "deployments" && app%2 == 0:
			send(watch.Added, d)
		case resource == "statefulsets" && app%2 == 1:
			spec := appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}
			send(watch.Added, &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: spec})
		}
	}
	last.(metav1.Object).SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	send(watch.Bookmark, last)
	for i := 0; request.Context().Err() == nil; i++ {
		w.(http.Flusher).Flush()
		time.Sleep(time.Second / podChangesPerSecond)
		if ready := []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue}[i%2]; resource == "pods" {
			send(watch.Modified, c.pod(i/2*7919%applications, 0, ready))
		}
	}
}

// isOutageReview is false for every tenth review, which has a sound pod template that the guard has to work through.
func isOutageReview(i int) bool { return i%10 > 0 }

func (c generatedCluster) review(i int) []byte {
	app := i * 7919 % applications &^ 1
	service, deployment := c.service(app), c.deployment(app)
	service.Spec.Selector["example.com/new"], deployment.Spec.Template.Labels["helm.sh/chart"] = "x", "next"
	request := &admissionv1.AdmissionRequest{
		UID: "1", Operation: admissionv1.Update, Namespace: service.Namespace,
		Kind:      metav1.GroupVersionKind{Version: "v1", Kind: "Service"},
		OldObject: runtime.RawExtension{Object: c.service(app)}, Object: runtime.RawExtension{Object: service},
	}
	if !isOutageReview(i) {
		request.Kind = metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
		request.OldObject.Object, request.Object.Object = c.deployment(app), deployment
	}
	kind := metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}
	return must(json.Marshal(admissionv1.AdmissionReview{TypeMeta: kind, Request: request}))
}

// loadGuard runs in the guard's place and network namespace. It starts the guard, calls the webhook, and writes the file "figures".
func loadGuard(program string, c generatedCluster) {
	cluster := must(rest.InClusterConfig())
	toSandbox := httputil.NewSingleHostReverseProxy(must(url.Parse(cluster.Host)))
	toSandbox.Transport, toSandbox.FlushInterval = must(rest.TransportFor(cluster)), -1
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch resource := path.Base(request.URL.Path); {
		case slices.Contains([]string{"pods", "services", "deployments", "statefulsets"}, resource):
			c.serveWatch(w, request, resource)
		case strings.Contains(request.URL.Path, "/namespaces/team-"): // an Event, in a namespace that the sandbox does not have
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_, _ = io.WriteString(w, `{"apiVersion": "events.k8s.io/v1", "kind": "Event"}`)
		default:
			toSandbox.ServeHTTP(w, request)
		}
	}))
	const kubeconfig = `{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`
	must(0, os.WriteFile("proxied", fmt.Appendf(nil, kubeconfig, proxy.URL), 0o600))
	guard := exec.Command(program, "guard", "--namespace=daytwo", "--webhook-port=10250", "--kubeconfig=proxied")
	guard.Stderr = os.Stderr
	must(0, guard.Start())

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	bodies := make([][]byte, applications)
	call := func(i int) (took time.Duration, isRight bool) {
		if i %= len(bodies); bodies[i] == nil {
			bodies[i] = c.review(i)
		}
		body, isOutage := bodies[i], isOutageReview(i)
		began := time.Now()
		response, err := client.Post("https://127.0.0.1:10250/validate", "application/json", bytes.NewReader(body))
		if err != nil {
			return 0, false
		}
		defer func() { _ = response.Body.Close() }()
		answer := must(io.ReadAll(response.Body))
		return time.Since(began), bytes.Contains(answer, []byte("ready pods to none")) == isOutage
	}
	for _, isWarm := call(1); !isWarm; _, isWarm = call(1) {
		time.Sleep(time.Second)
	}
	var times []time.Duration
	for end := time.Now().Add(loadTime); time.Now().Before(end); {
		took, isRight := call(len(times))
		if times = append(times, took); !isRight {
			panic(fmt.Sprint("a wrong answer to request ", len(times)))
		}
	}
	slices.Sort(times)
	figure := func(text []byte, name string) float64 {
		return must(strconv.ParseFloat(string(regexp.MustCompile(regexp.QuoteMeta(name) + `\s+(\d+)`).FindSubmatch(text)[1]), 64))
	}
	status := must(os.ReadFile(fmt.Sprint("/proc/", guard.Process.Pid, "/status")))
	scraped, err := client.Get("http://127.0.0.1:8080/metrics")
	must(0, err)
	metrics := must(io.ReadAll(scraped.Body))
	must(0, scraped.Body.Close())
	must(0, os.WriteFile("figures", must(json.Marshal(map[string]float64{
		"requests": float64(len(times)), "peak-MB": figure(status, "VmHWM:") / 1024,
		"%-decided-in-1ms":  100 * figure(metrics, `decision_seconds_bucket{le="0.001"}`) / figure(metrics, "decision_seconds_count"),
		"round-trip-p50-ms": times[len(times)/2].Seconds() * 1000, "round-trip-p99-ms": times[len(times)*99/100].Seconds() * 1000,
	})), 0o600))
	_ = guard.Wait() // the sandbox ends both processes
}
