package guard

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

// What the guard does in a cluster is tested through its chart, in internal/cli.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestIndexAgreesWithLookingAtEveryPod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	term := func() string {
		key := pick("a", "b", perReplicaKeys[1])
		return pick(key+"="+pick("0", "1", "2"), key+" in (0,2)", key+"!=1", key, "!"+key)
	}
	s := kindStore{newStore(), podKind}
	pods := map[string]*corev1.Pod{}
	losses := 0
	ready := func(selector labels.Selector, portName string) (n int) {
		for _, pod := range pods {
			isReady := pod.Status.Phase == corev1.PodRunning && pod.Status.Conditions[0].Status == corev1.ConditionTrue
			hasPort := portName == "" || pod.Spec.Containers[0].Ports[0].Name == portName
			if isReady && hasPort && selector.Matches(labels.Set(pod.Labels)) {
				n++
			}
		}
		return n
	}
	needing := func(selector labels.Selector, portName string) *holder {
		if portName == "" {
			return &holder{needs: []need{{selector: selector}}}
		}
		return &holder{needs: []need{{selector: selector, port: portOf(portName, "")}}}
	}
	for range 3000 {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: fmt.Sprint("p", random.IntN(8)), Labels: map[string]string{}},
		}
		pod.Status.Phase = corev1.PodPhase(pick("Running", "Running", "Pending", "Failed"))
		readiness := corev1.ConditionStatus(pick("True", "True", "False"))
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: readiness}}
		pod.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{Name: pick("http", "web"), ContainerPort: 80}}}}
		for range random.IntN(4) {
			pod.Labels[pick("a", "b", perReplicaKeys[1])] = pick("0", "1", "2")
		}
		pods[pod.Name] = pod
		if random.IntN(4) == 0 {
			delete(pods, pod.Name)
			must(0, s.Delete(digestOf(pod)))
		} else {
			must(0, s.Update(digestOf(pod)))
		}
		from, to := must(labels.Parse(term())), must(labels.Parse(term()+","+term()))
		fromPort, toPort := pick("", "http"), pick("", "http", "web")
		want, got := ready(from, fromPort), 0
		if ready(to, toPort) > 0 {
			want = 0
		}
		for _, l := range s.losses(&change{namespace: "n", holderBefore: needing(from, fromPort), holderAfter: needing(to, toPort)}) {
			got += l.had
		}
		if got != want {
			t.Fatalf("from %s to %s: got a loss of %d, want %d", from, to, got, want)
		}
		losses += min(want, 1)
	}
	for _, pod := range pods {
		must(0, s.Delete(digestOf(pod)))
	}
	if losses < 100 || len(s.pods) > 0 {
		t.Errorf("%d changes were losses, and %d namespaces are left", losses, len(s.pods))
	}
}

func TestSeriesAreBounded(t *testing.T) {
	var verdict rule.Verdict
	for i := range 5000 {
		verdict.Findings = append(verdict.Findings, finding.Finding{
			Rule: "dangling-selector", Severity: finding.Error, Object: evidence.Ref{Namespace: fmt.Sprint("n", i)},
		})
	}
	m := newMetrics(prometheus.NewRegistry(), newStore())
	m.audited(verdict)
	if testutil.CollectAndCount(m, "daytwo_findings") != maxNamespaces+1 {
		t.Errorf("got %d series", testutil.CollectAndCount(m, "daytwo_findings"))
	}
	m.audited(rule.Verdict{})
	if testutil.CollectAndCount(m, "daytwo_findings") != 0 {
		t.Error("findings that are gone keep their series")
	}
}

// The server only counts lists. What the guard decides from them is tested against the real API server.
func TestCallersShareLists(t *testing.T) {
	const callers = 200
	var lists atomic.Int32
	arrived, proceed := make(chan struct{}, callers), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		lists.Add(1)
		arrived <- struct{}{}
		<-proceed
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"kind": "PodList", "apiVersion": "v1"}`))
	}))
	defer server.Close()
	c := &confirmer{clients: must(newClients(&rest.Config{Host: server.URL, QPS: -1})), limit: time.Hour, next: map[string]*batch{}}
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() { must(c.read(t.Context(), "n", []query{{kind: podKind, labels: fmt.Sprint("app=", i)}})) })
		if i == 0 {
			<-arrived
		}
	}
	for waiting := 0; waiting < callers-1; runtime.Gosched() {
		c.mu.Lock()
		if b := c.next["n"]; b != nil {
			waiting = len(b.queries)
		}
		c.mu.Unlock()
	}
	close(proceed)
	running.Wait()
	// The first list began before the later callers arrived, so they must not use it.
	if lists.Load() != 2 {
		t.Errorf("got %d lists, want 2", lists.Load())
	}
}
