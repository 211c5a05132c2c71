package guard

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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
	s := resourceStore{newStore(), podsResource}
	d := &digester{}
	pods := map[string]*corev1.Pod{}
	losses := 0
	running := func(selector labels.Selector) (n int) {
		for _, pod := range pods {
			if pod.Status.Phase == corev1.PodRunning && selector.Matches(labels.Set(pod.Labels)) {
				n++
			}
		}
		return n
	}
	for range 3000 {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: fmt.Sprint("p", random.IntN(8)), Labels: map[string]string{}},
		}
		pod.Status.Phase = corev1.PodPhase(pick("Running", "Running", "Pending", "Failed"))
		for range random.IntN(4) {
			pod.Labels[pick("a", "b", perReplicaKeys[1])] = pick("0", "1", "2")
		}
		pods[pod.Name] = pod
		if random.IntN(4) == 0 {
			delete(pods, pod.Name)
			must(0, s.Delete(d.digest(pod)))
		} else {
			must(0, s.Update(d.digest(pod)))
		}
		from, to := must(labels.Parse(term())), must(labels.Parse(term()+","+term()))
		want := running(from)
		if running(to) > 0 {
			want = 0
		}
		if got, _ := s.loss("n", from, to); got != want {
			t.Fatalf("from %s to %s: got a loss of %d, want %d", from, to, got, want)
		}
		losses += min(want, 1)
	}
	for _, pod := range pods {
		must(0, s.Delete(d.digest(pod)))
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
	m := newMetrics(prometheus.NewRegistry())
	m.audited(verdict)
	if testutil.CollectAndCount(m, "daytwo_findings") != maxNamespaces+1 {
		t.Errorf("got %d series", testutil.CollectAndCount(m, "daytwo_findings"))
	}
	m.audited(rule.Verdict{})
	if testutil.CollectAndCount(m, "daytwo_findings") != 0 {
		t.Error("findings that are gone keep their series")
	}
}
