package gitops

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Unit is what one deployer applies.
type Unit struct {
	Deployer *Object
	// Destination is the cluster that an Application names, or "" for the deployer's own cluster.
	Destination string
	// Namespace is for the objects that have none.
	Namespace string
	Recipes   []source.Recipe
	// Source is the address and the revision, in JSON, of a Flux source that the unit reads paths from.
	Source []byte
	// Err says why the unit cannot be rendered, and Notes what the rendering leaves out.
	Err   error
	Notes []string
	// Upgrades says that Helm upgrades the release. Argo CD renders every revision as an install.
	Upgrades bool

	labels, annotations map[string]string
	ignored             []ignoredFields
	postBuild           *postBuild
}

// Planner turns deployers into units.
type Planner struct {
	Catalog
	Loader *source.Loader
	// Release has the Kubernetes version and the APIs that charts see.
	Release source.Release
}

// Plan returns the units of a deployer: one, or for an ApplicationSet one for each Application.
func (p *Planner) Plan(ctx context.Context, deployer *Object) []Unit {
	u := Unit{Deployer: deployer}
	switch deployer.Kind {
	case kustomizationKind:
		u.Err = p.planKustomization(&u)
	case releaseKind:
		u.Err = p.planRelease(&u)
	case applicationKind:
		u.Err = p.planApplication(&u)
	default:
		var applications []*Object
		if applications, u.Err = p.generateApplications(ctx, deployer); u.Err == nil {
			units := []Unit{}
			for _, application := range applications {
				units = append(units, p.Plan(ctx, application)...)
			}
			return units
		}
	}
	return []Unit{u}
}

func (p *Planner) release(name, namespace string) source.Release {
	release := p.Release
	release.Name, release.Namespace, release.InCluster = name, namespace, true
	return release
}

// IsKustomization is true of a Flux Kustomization.
func (u *Unit) IsKustomization() bool {
	return u.Deployer != nil && u.Deployer.Kind == kustomizationKind
}

var (
	fluxKeys = []string{fluxPrefix + "force", fluxPrefix + "ssa", fluxPrefix + "reconcile", fluxPrefix + "prune"}
	argoKeys = []string{syncOptions, "argocd.argoproj.io/hook"}
	// meaningless has, by deployer, the annotations that only another tool obeys.
	meaningless = map[string][]string{
		kustomizationKind: append([]string{"helm.sh/hook", "helm.sh/resource-policy"}, argoKeys...),
		releaseKind:       slices.Concat(fluxKeys, argoKeys),
		applicationKind:   fluxKeys,
	}
)

// Mark adds the labels and annotations that the deployer gives to each object. The deployer's settings for all objects
// become the annotations that mean the same for one object.
func (u *Unit) Mark(m source.Manifest) {
	if u.Deployer == nil {
		return
	}
	for _, key := range meaningless[u.Deployer.Kind] {
		unstructured.RemoveNestedField(m.Object, "metadata", "annotations", key)
		unstructured.RemoveNestedField(m.Object, "metadata", "labels", key)
	}
	if len(u.labels) > 0 {
		labels := map[string]string{}
		maps.Copy(labels, m.GetLabels())
		maps.Copy(labels, u.labels)
		m.SetLabels(labels)
	}
	if len(u.annotations) > 0 {
		annotations := maps.Clone(u.annotations)
		for key, own := range m.GetAnnotations() {
			if common, isCommon := annotations[key]; isCommon && key == syncOptions {
				own = strings.Join([]string{own, common}, ",")
			}
			annotations[key] = own
		}
		m.SetAnnotations(annotations)
	}
}
