package selector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// The alphabets are small, so that terms collide, repeat and contradict each other.
var (
	someKeys   = []string{"a", "b", "example.com/c", "topology.kubernetes.io/zone", corev1.LabelMetadataName}
	someValues = []string{"", "x", "y", "z"}
	operators  = []metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomLabels(r *rand.Rand, most int) map[string]string {
	set := map[string]string{}
	for range r.IntN(most + 1) {
		set[pick(r, someKeys)] = pick(r, someValues)
	}
	return set
}

func randomSelector(r *rand.Rand) *metav1.LabelSelector {
	s := &metav1.LabelSelector{MatchLabels: randomLabels(r, 1)}
	for range r.IntN(3) {
		term := metav1.LabelSelectorRequirement{Key: pick(r, someKeys), Operator: pick(r, operators)}
		for i := r.IntN(3); i >= 0 && (term.Operator == "In" || term.Operator == "NotIn"); i-- {
			term.Values = append(term.Values, pick(r, someValues))
		}
		s.MatchExpressions = append(s.MatchExpressions, term)
	}
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestIndexAgreesWithApimachinery(t *testing.T) {
	matched := 0
	for seed := range uint64(200) {
		r, reader, unit := rand.New(rand.NewPCG(seed, 1)), &Reader{}, &Unit{}
		var entries []*Entry
		add := func(object any) {
			e := must(reader.Read(must(runtime.DefaultUnstructuredConverter.ToUnstructured(object)), nil))
			e.Unit = unit
			entries = append(entries, e)
		}
		namespaces := map[string]labels.Set{}
		for _, name := range someValues[1:] {
			namespaces[name] = labels.Merge(randomLabels(r, 3), labels.Set{corev1.LabelMetadataName: name})
			add(&corev1.Namespace{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: namespaces[name]},
			})
		}
		var pods []metav1.ObjectMeta
		for i := range 40 {
			pods = append(pods, metav1.ObjectMeta{
				Name: fmt.Sprint(i), UID: "u", Namespace: pick(r, someValues[1:]), Labels: randomLabels(r, 5),
			})
			add(&corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: pods[i]})
		}
		peers := map[string]networkingv1.NetworkPolicyPeer{}
		for i := range 40 {
			peer := networkingv1.NetworkPolicyPeer{
				PodSelector:       randomSelector(r),
				NamespaceSelector: pick(r, []*metav1.LabelSelector{nil, {}, randomSelector(r)}),
			}
			peers[fmt.Sprint(i)] = peer
			add(&networkingv1.NetworkPolicy{
				TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Namespace: pick(r, someValues[1:])},
				Spec: networkingv1.NetworkPolicySpec{
					Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{peer}}},
				},
			})
		}

		inv := NewInventory(entries)
		for _, use := range inv.Uses {
			var want, got []string
			peer := peers[use.Holder.Ref.Name]
			for _, pod := range pods {
				inScope := peer.NamespaceSelector == nil && pod.Namespace == use.Holder.Namespace ||
					must(metav1.LabelSelectorAsSelector(peer.NamespaceSelector)).Matches(namespaces[pod.Namespace])
				if inScope && must(metav1.LabelSelectorAsSelector(peer.PodSelector)).Matches(labels.Set(pod.Labels)) {
					want = append(want, pod.Name)
				}
			}
			for c := range inv.Matches(use) {
				got = append(got, c.Object.Ref.Name)
			}
			slices.Sort(want)
			slices.Sort(got)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d, peer %v (-want +got):\n%s", seed, &peer, diff)
			}
			matched += len(got)
		}
	}
	if matched < 10000 {
		t.Errorf("only %d matches were compared", matched)
	}
}
