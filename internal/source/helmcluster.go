package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// This file holds what a chart learns of its cluster, in the renderer process.

// capabilities is Helm's .Capabilities, with a list of APIs that notes the questions.
type capabilities struct {
	KubeVersion common.KubeVersion
	APIVersions askedAPIs
	HelmVersion any
}

type askedAPIs []string

// absentAPIs is global because charts copy their whole context. The renderer does one job at a time.
var absentAPIs map[string]bool

// Has is what a template calls.
func (a askedAPIs) Has(api string) bool {
	has := slices.Contains(a, api)
	if !has && isOfCRD(api) {
		absentAPIs[api] = true
	}
	return has
}

// isOfCRD is false for Kubernetes' own APIs, and for the APIs by which a chart tells a distribution.
func isOfCRD(api string) bool {
	group, _, _ := strings.Cut(api, "/")
	return strings.Contains(group, ".") && !scheme.Scheme.IsGroupRegistered(group) && !strings.HasSuffix(group, "openshift.io") &&
		!slices.Contains(extensionGroups, group)
}

var (
	extensionGroups = []string{"apiextensions.k8s.io", "apiregistration.k8s.io"}
	stableVersion   = regexp.MustCompile(`^v\d+$`)
)

// stableAPIs lists what a new cluster serves. Helm's own list has every beta version, and no kinds.
var stableAPIs = sync.OnceValue(func() []string {
	apis := map[string]bool{}
	kinds := slices.AppendSeq([]schema.GroupVersionKind{
		{Group: extensionGroups[0], Version: "v1", Kind: "CustomResourceDefinition"},
		{Group: extensionGroups[1], Version: "v1", Kind: "APIService"},
	}, maps.Keys(scheme.Scheme.AllKnownTypes()))
	for _, kind := range kinds {
		if stableVersion.MatchString(kind.Version) {
			apis[kind.GroupVersion().String()] = true
			apis[kind.GroupVersion().String()+"/"+kind.Kind] = true
		}
	}
	return slices.Sorted(maps.Keys(apis))
})

// lookup is Helm's function of that name, for the objects that exist before an upgrade.
func (r Release) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	items := []any{}
	for _, text := range r.Existing {
		var o unstructured.Unstructured
		if !strings.Contains(string(text), `"kind":"`+kind+`"`) || kjson.Unmarshal(text, &o.Object) != nil {
			continue
		}
		isThere := namespace == "" || namespace == o.GetNamespace() || o.GetNamespace() == "" && namespace == r.Namespace
		switch {
		case !isThere || o.GetKind() != kind || o.GetAPIVersion() != apiVersion:
		case name == "":
			items = append(items, o.Object)
		case name == o.GetName():
			return o.Object, nil
		}
	}
	if name == "" && len(items) > 0 {
		return map[string]any{"items": items}, nil
	}
	return map[string]any{}, nil
}
