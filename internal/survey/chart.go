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
	harvest
	// made lists every object that only one release can have.
	made []evidence.Ref
	err  error
}

// readChart renders a chart as asked. A current one is also rendered as a second
// release and as its next version.
func (g *gathering) readChart(ctx context.Context, path string, unit *selector.Unit, into *harvest, isCurrent bool) error {
	chart, err := g.Loader.LoadChart(ctx, path, g.Values)
	if err != nil {
		return err
	}
	release := g.Release
	release.Name, release.Namespace = cmp.Or(release.Name, defaultRelease), cmp.Or(g.Namespace, metav1.NamespaceDefault)
	other, later := release, release
	// Names are cut at the end, so the difference must come first.
	other.Name, later.Next = "second-"+release.Name, true

	first := g.render(ctx, chart, release, unit)
	*into = harvest{slices.Clone(first.entries), first.objects}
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
		g.survey.NotChecked = append(g.survey.NotChecked, fmt.Sprintf("the chart could not be rendered as a second release: %v", second.err))
	}
	if next.err == nil {
		result.Next = selector.NewInventory(next.entries)
	} else {
		g.survey.NotChecked = append(g.survey.NotChecked, fmt.Sprintf("the chart could not be rendered with a later version: %v", next.err))
	}
	g.survey.Charts = append(g.survey.Charts, result)
	return nil
}

func (g *gathering) render(ctx context.Context, chart *source.HelmChart, release source.Release, unit *selector.Unit) (r rendering) {
	collect := r.collector(&selector.Reader{Table: g.Table}, unit)
	r.err = chart.Render(ctx, release, func(m source.Manifest) error {
		// Hooks belong to no release, and a second one is told to leave the CRDs out.
		if m.GetAnnotations()["helm.sh/hook"] == "" && m.GetKind() != "CustomResourceDefinition" {
			r.made = append(r.made, evidence.Ref{APIVersion: m.GetAPIVersion(), Kind: m.GetKind(), Namespace: m.GetNamespace(), Name: m.GetName()})
		}
		return collect(m)
	})
	place(r.entries, release.Namespace)
	for _, e := range r.entries {
		e.Release = release.Name
	}
	return r
}

// pair puts two releases in one inventory, and names an object that both would make.
func pair(first, second rendering) (both *selector.Inventory, clash string) {
	made, keys := map[evidence.Ref]bool{}, map[selector.Key]bool{}
	for _, ref := range first.made {
		made[ref] = true
	}
	for _, e := range first.entries {
		keys[e.Key()] = true
	}
	if i := slices.IndexFunc(second.made, func(ref evidence.Ref) bool { return made[ref] }); i >= 0 {
		clash = second.made[i].String()
	}
	others := slices.DeleteFunc(second.entries, func(e *selector.Entry) bool { return keys[e.Key()] })
	return selector.NewInventory(slices.Concat(first.entries, others)), clash
}
