package selector

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Apply says how Helm, Flux or Argo CD treats an object in an upgrade.
type Apply struct {
	// Replaced says that the tool deletes and creates the object if the update is rejected.
	Replaced bool
	// Skipped says that the tool never updates the object, and Kept that it never deletes the object.
	Skipped, Kept bool
	// ServerSide and ClientSide are both false if it is not known how the tool applies the object.
	ServerSide, ClientSide bool
	// Ignored are the fields that the tool does not write in an update. A path with no index stands for every item of a list.
	Ignored []string
}

// The labels and annotations that say how an object is applied.
const (
	FluxPrefix      = "kustomize.toolkit.fluxcd.io/"
	ArgoSyncOptions = "argocd.argoproj.io/sync-options"
)

// Ignores reports whether the tool leaves a field as it is.
func (a Apply) Ignores(field string) bool {
	return slices.ContainsFunc(a.Ignored, func(ignored string) bool {
		return evidence.Within(field, ignored) || evidence.Within(listIndex.ReplaceAllString(field, ""), ignored)
	})
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (r *reading) howApplied(metadata node) {
	annotation := func(key string) string { return metadata.peekText("annotations", key) }
	flux := func(key string) string {
		return strings.ToLower(cmp.Or(annotation(FluxPrefix+key), metadata.peekText("labels", FluxPrefix+key)))
	}
	options := annotation(ArgoSyncOptions)
	argo := func(option string) bool { return strings.Contains(options, option) }
	replaced := argo("Force=true") || flux("force") == "enabled"
	skipped := flux("ssa") == "ifnotpresent" || flux("ssa") == "ignore" || flux("reconcile") == "disabled" ||
		annotation("argocd.argoproj.io/hook") == "Skip"
	kept := skipped && flux("ssa") != "ifnotpresent" || flux("prune") == "disabled" || argo("Prune=false") ||
		annotation("helm.sh/resource-policy") == "keep"
	serverSide := flux("name") != "" || argo("ServerSideApply=true")
	clientSide := !serverSide && argo("ServerSideApply=false") || argo("Replace=true")
	if replaced || skipped || kept || serverSide || clientSide {
		r.detail().Apply = Apply{Replaced: replaced, Skipped: skipped, Kept: kept, ServerSide: serverSide, ClientSide: clientSide}
	}
}

// Own returns the entry's Detail, to be changed.
func (e *Entry) Own() *Detail {
	if e.Detail == noDetail {
		e.Detail = &Detail{}
	}
	return e.Detail
}
