package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// holder is a Service, PodDisruptionBudget or NetworkPolicy.
type holder struct {
	kind, name string
	// needs begins with the object's own selector.
	needs []need
	// owner is the controlling owner, or "".
	owner    types.UID
	excepted bool
}

// need is something that at least one pod must have, or else a holder stops working.
type need struct {
	// id is the same in two versions of a holder. It is "" for the holder's own selector.
	id       string
	role     selector.Role
	selector labels.Selector
	// port is a container port that the pod must declare too, or "".
	port port
	// countsUnready is set for a Service with publishNotReadyAddresses.
	countsUnready bool
}

// port is a name or a number, and a protocol, as in "http/TCP".
type port string

func portOf(nameOrNumber string, protocol corev1.Protocol) port {
	return port(nameOrNumber + "/" + string(cmp.Or(protocol, corev1.ProtocolTCP)))
}

func (p port) String() string { return strings.TrimSuffix(string(p), "/TCP") }

func (p port) isNumber() bool {
	nameOrNumber, _, _ := strings.Cut(string(p), "/")
	return p != "" && selector.IsNumber(nameOrNumber)
}

// pods counts the pods of a group that meet the need.
func (n need) pods(g *group) int {
	if counts := g.ready || n.countsUnready && g.running; !counts || n.port != "" && !slices.Contains(g.declared, n.port) {
		return 0
	}
	return g.matching(n.selector)
}

// holderOf returns nil for an object that needs no pod.
func holderOf(object metav1.Object) *holder {
	h := &holder{name: object.GetName(), owner: ownerOf(object), excepted: isExcepted(object)}
	switch o := object.(type) {
	case *corev1.Service:
		h.kind, h.needs = serviceKind, needsOfService(&o.Spec)
	case *policyv1.PodDisruptionBudget:
		h.kind, h.needs = pdbKind, []need{{role: selector.Protects, selector: parsed(o.Spec.Selector)}}
	case *networkingv1.NetworkPolicy:
		h.kind, h.needs = policyKind, needsOfPolicy(&o.Spec)
	}
	if h.needs == nil || object.GetDeletionTimestamp() != nil {
		return nil
	}
	return h
}

func needsOfService(spec *corev1.ServiceSpec) []need {
	if len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	own := need{role: selector.Routes, selector: labels.SelectorFromSet(spec.Selector), countsUnready: spec.PublishNotReadyAddresses}
	needs := []need{own}
	for _, p := range spec.Ports {
		target := own
		target.id, target.port = "port "+portOf(fmt.Sprint(p.Port), p.Protocol).String(), portOf(p.TargetPort.String(), p.Protocol)
		needs = append(needs, target)
	}
	return needs
}

// needsOfPolicy leaves out peers in other namespaces, and the ports of egress rules, which belong to such peers.
func needsOfPolicy(spec *networkingv1.NetworkPolicySpec) []need {
	own := need{role: selector.Governs, selector: parsed(&spec.PodSelector)}
	needs := []need{own}
	var peers []networkingv1.NetworkPolicyPeer
	for _, rule := range spec.Ingress {
		peers = append(peers, rule.From...)
		for _, p := range rule.Ports {
			if p.Port != nil && p.Port.Type == intstr.String {
				name := portOf(p.Port.StrVal, *cmp.Or(p.Protocol, new(corev1.ProtocolTCP)))
				needs = append(needs, need{id: "port " + name.String(), role: selector.Admits, selector: own.selector, port: name})
			}
		}
	}
	for _, rule := range spec.Egress {
		peers = append(peers, rule.To...)
	}
	for _, peer := range peers {
		if peer.PodSelector != nil && peer.NamespaceSelector == nil {
			pods := parsed(peer.PodSelector)
			needs = append(needs, need{id: "the peer " + pods.String(), role: selector.Admits, selector: pods})
		}
	}
	return needs
}

// parsed treats an invalid selector as Kubernetes' controllers do: it matches nothing.
func parsed(written *metav1.LabelSelector) labels.Selector {
	if s, err := metav1.LabelSelectorAsSelector(written); err == nil {
		return s
	}
	return labels.Nothing()
}

func ownerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}

const outageRule = "selector-outage"

func isExcepted(object metav1.Object) bool {
	reasons := selector.Accepts(object.GetAnnotations())
	return reasons[outageRule] != "" || reasons["dangling-selector"] != ""
}

// indexLabels returns labels of which every pod that meets any of the needs has at least one. The empty label stands for all pods.
func (h *holder) indexLabels() (found []label) {
	for _, n := range h.needs {
		terms := selector.TermsOf(n.selector)
		i := slices.IndexFunc(terms, func(term labels.Requirement) bool {
			return selector.Wanted(&term) != nil && !slices.Contains(perReplicaKeys, term.Key())
		})
		if i < 0 {
			return []label{{}}
		}
		for _, value := range selector.Wanted(&terms[i]) {
			found = append(found, label{terms[i].Key(), value})
		}
	}
	return found
}
