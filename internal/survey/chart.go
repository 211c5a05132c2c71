package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// defaultRelease is the name that `helm template` uses.
const defaultRelease = "release-name"

// rendering is one release of a chart.
type rendering struct {
	contents
	// created lists the objects that only one release can own.
	created []evidence.Ref
	err     error
}

// readChart renders a chart with the user's options. If the chart is the current version, readChart also renders it
// as a second release and with a later version number.
func (g *gathering) readChart(ctx context.Context, path string, unit *selector.Unit, into *contents, isCurrent bool) error {
	chart, err := g.Loader.LoadChart(ctx, path, g.Values)
	if err != nil {
		return err
	}
	release := g.Release
	release.Name, release.Namespace = cmp.Or(release.Name, defaultRelease), cmp.Or(g.Namespace, metav1.NamespaceDefault)
	other, later := release, release
	// Charts truncate long names at the end, so the release names must differ at the start.
	other.Name = "second-" + release.Name
	later.Next = true

	first := g.render(ctx, chart, release, unit)
	*into = contents{slices.Clone(first.entries), first.objects}
	if first.err != nil || !isCurrent {
		return first.err
	}

	second := g.render(ctx, chart, other, unit)
	if source.IsLimit(second.err) {
		return second.err
	}
	next := g.render(ctx, chart, later, unit)
	if source.IsLimit(next.err) {
		return next.err
	}
	result := selector.Chart{Unit: unit, Second: other.Name}
	if second.err == nil {
		result.Pair, result.Clash = pair(first, second)
	} else {
		g.survey.NotChecked = append(g.survey.NotChecked,
			fmt.Sprintf("the chart could not be rendered as a second release: %v", second.err))
	}
	if next.err == nil {
		result.Next = selector.NewInventory(next.entries)
	} else {
		g.survey.NotChecked = append(g.survey.NotChecked,
			fmt.Sprintf("the chart could not be rendered with a later version: %v", next.err))
	}
	g.survey.Charts = append(g.survey.Charts, result)
	return nil
}

func (g *gathering) render(ctx context.Context, chart *source.HelmChart, release source.Release, unit *selector.Unit) (r rendering) {
	collect := r.collector(&selector.Reader{Table: g.Table}, unit)
	r.err = chart.Render(ctx, release, func(m source.Manifest) error {
		// Hooks belong to no release, and users install a second release without the CRDs.
		if m.GetAnnotations()["helm.sh/hook"] == "" && m.GetKind() != "CustomResourceDefinition" {
			ref := evidence.Ref{APIVersion: m.GetAPIVersion(), Kind: m.GetKind(), Namespace: m.GetNamespace(), Name: m.GetName()}
			r.created = append(r.created, ref)
		}
		return collect(m)
	})
	assignNamespaces(r.entries, release.Namespace)
	for _, e := range r.entries {
		e.Release = release.Name
	}
	return r
}

// pair puts two releases in one inventory, and names an object that both would create.
func pair(first, second rendering) (both *selector.Inventory, clash string) {
	created, keys := map[evidence.Ref]bool{}, map[selector.Key]bool{}
	for _, ref := range first.created {
		created[ref] = true
	}
	for _, e := range first.entries {
		keys[e.Key()] = true
	}
	if i := slices.IndexFunc(second.created, func(ref evidence.Ref) bool { return created[ref] }); i >= 0 {
		clash = second.created[i].String()
	}
	others := slices.DeleteFunc(second.entries, func(e *selector.Entry) bool { return keys[e.Key()] })
	return selector.NewInventory(slices.Concat(first.entries, others)), clash
}
