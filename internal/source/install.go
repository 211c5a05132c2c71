package source

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// LoadInstall is like Load, but also accepts Helm charts. It renders a chart as `helm install` would: with its CRDs,
// and without the hooks for tests, upgrades and deletions.
func (l *Loader) LoadInstall(
	ctx context.Context, release Release, values *Values, paths ...string,
) (all []Manifest, charts int, err error) {
	l.Allow(paths...)
	for _, path := range paths {
		var manifests []Manifest
		if inputs, _ := l.find(path, true); len(inputs) == 1 && inputs[0].Kind == Chart {
			charts++
			manifests, err = l.installChart(ctx, inputs[0].Path, release, values, servedBy(all))
		} else {
			manifests, err = l.Load(ctx, path)
		}
		all = append(all, manifests...)
		if err != nil {
			return nil, 0, err
		}
	}
	return all, charts, nil
}

func (l *Loader) installChart(ctx context.Context, path string, release Release, values *Values, served []string) ([]Manifest, error) {
	c, err := l.LoadChart(ctx, path, values)
	if err != nil {
		return nil, err
	}
	release.Installed = true
	c.job.Time = installedChartTime
	var manifests []Manifest
	collect := func(m Manifest) error {
		if hook, isHook := m.GetAnnotations()["helm.sh/hook"]; !isHook || strings.Contains(hook, "install") && m.GetKind() != "Job" {
			m.find = nil
			if m.GetNamespace() == "" {
				m.SetNamespace(release.Namespace) // the namespace is later removed from cluster-scoped objects
			}
			manifests = append(manifests, m)
		}
		return nil
	}
	for _, crd := range c.CRDs {
		if err := (parser{file: crd.Path}).stream(ctx, bytes.NewReader(crd.Text), collect); err != nil {
			return nil, err
		}
	}
	if release.Name == "" {
		release.Name = c.Name
	}
	release.APIVersions = slices.Concat(served, servedBy(manifests))
	if err := c.Render(ctx, release, collect); err != nil {
		return nil, err
	}
	if len(manifests) == 0 {
		return nil, fmt.Errorf("%s: renders no Kubernetes object", path)
	}
	return manifests, nil
}

// servedBy lists the APIs that some CRDs define, in the form of Helm's .Capabilities.APIVersions.
func servedBy(manifests []Manifest) (apis []string) {
	for _, m := range manifests {
		crd := evidence.NewObject(m.Object)
		versions, _ := crd.Value("spec", "versions").([]any)
		for _, version := range versions {
			fields, _ := version.(map[string]any)
			api := schema.GroupVersion{Group: crd.Text("spec", "group"), Version: fmt.Sprint(fields["name"])}.String()
			apis = append(apis, api, api+"/"+crd.Text("spec", "names", "kind"))
		}
	}
	return apis
}
