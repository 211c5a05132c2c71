package owned

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The keys have the library's own prefix, so that no chart, GitOps tool or older selector uses them for something else.
const (
	ownPrefix = "owned.daytwo/"

	// OperatorLabel is on every child, and is what the cache filters on.
	OperatorLabel = ownPrefix + "operator"
	// InstanceLabel has the owner's kind and name.
	InstanceLabel = ownPrefix + "instance"
	// ComponentLabel has the Component of a [Child].
	ComponentLabel = ownPrefix + "component"

	appliedAnnotation = ownPrefix + "applied"
)

// Selector returns labels that match the pods of one component of an owner, and no other pods in their namespace. Use
// it in affinity and spread rules, policies and monitors. If component is empty, the labels select all of the owner's
// components.
func (o Operator) Selector(owner client.Object, component string) map[string]string {
	selector := map[string]string{OperatorLabel: o.Name, InstanceLabel: labelValue(strings.ToLower(kindOf(owner)) + "." + owner.GetName())}
	if component != "" {
		selector[ComponentLabel] = labelValue(component)
	}
	return selector
}

func kindOf(object client.Object) string {
	if kind := object.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	return reflect.TypeOf(object).Elem().Name() // a typed object often lacks its kind
}

var unfitForLabel = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// labelValue turns text into a valid label value. If it has to shorten the text or replace characters, it appends a
// digest to keep the value unique.
func labelValue(text string) string {
	const digestLength = 12
	if validation.IsValidLabelValue(text) == nil {
		return text
	}
	head := unfitForLabel.ReplaceAllString(text, "-")
	head = head[:min(len(head), validation.LabelValueMaxLength-digestLength-1)]
	return strings.TrimLeft(head+"_", "._-") + digest(text)[:digestLength]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

var (
	domainsCopiedByVersion1 = []string{
		"objectset.rio.cattle.io", "kapp.k14s.io", "configmanagement.gke.io", "configsync.gke.io", "config.k8s.io",
	}
	bookkeepingDomains = append([]string{
		"kubectl.kubernetes.io", "applyset.kubernetes.io", "deployment.kubernetes.io", "helm.sh", "fluxcd.io", "argocd.argoproj.io",
	}, domainsCopiedByVersion1...)
	bookkeepingKeys = []string{"app.kubernetes.io/managed-by", "app.kubernetes.io/instance", "kubernetes.io/change-cause"}
)

// IsUsers reports whether a label or annotation key belongs to the user. It is false for the keys that kubectl, Helm,
// Flux, Argo CD, Rancher, k3s, kapp and Config Sync use to track what they have deployed. If a child had such a key,
// the tool would treat the child as its own and prune it.
func IsUsers(key string) bool {
	return !slices.Contains(bookkeepingKeys, key) && !isInDomains(key, bookkeepingDomains)
}

func isInDomains(key string, domains []string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	return hasDomain && slices.ContainsFunc(domains, func(tool string) bool { return strings.HasSuffix("."+domain, "."+tool) })
}

// inherit merges a child's own labels or annotations with the owner's entries that may be copied.
func (o Operator) inherit(own, owners map[string]string) map[string]string {
	merged := map[string]string{}
	for key, value := range owners {
		// The owner may be another operator's child.
		if !strings.HasPrefix(key, ownPrefix) && o.Copies(key) {
			merged[key] = value
		}
	}
	for key, value := range own {
		merged[key] = value
	}
	return merged
}
