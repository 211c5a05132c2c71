package source

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Install says how an operator's charts and bundles are installed.
type Install struct {
	Release Release
	Values  Values
	// Cluster is called for each chart, and returns what the cluster serves before the install.
	Cluster func() (*Capabilities, error)
	Notice  func(string)
}

// LoadInstall is like Load, but also accepts Helm charts and OLM bundles. It renders a chart as `helm install` would:
// with its CRDs, and without the hooks for tests, upgrades and deletions.
func (l *Loader) LoadInstall(ctx context.Context, install Install, paths ...string) (all []Manifest, err error) {
	l.Allow(paths...)
	for _, path := range paths {
		var manifests []Manifest
		if inputs, _ := l.find(path, true); len(inputs) == 1 && inputs[0].Kind == Chart {
			manifests, err = l.installChart(ctx, inputs[0].Path, install, servedBy(all))
		} else {
			manifests, err = l.Load(ctx, path)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, withoutCSVs(manifests, install.Release.Namespace)...)
	}
	return all, nil
}

func (l *Loader) installChart(ctx context.Context, path string, install Install, served []string) ([]Manifest, error) {
	j := job{Recipe: Recipe{Input: Input{Path: path, Kind: Chart}, Values: install.Values}, OnlyLoads: true, Time: installedChartTime}
	loaded, err := l.helm(ctx, j, nil, nil)
	if err != nil {
		return nil, err
	}
	c := loaded.Chart
	cluster, err := install.Cluster()
	if err != nil {
		return nil, err
	}
	if c.KubeVersion != "" && !chartutil.IsCompatibleRange(c.KubeVersion, cluster.KubeVersion) {
		install.Notice(fmt.Sprintf("%s asks for Kubernetes %s, so Helm would not install it on %s; --kube-version picks an older version",
			path, c.KubeVersion, cluster.KubeVersion))
	}
	release := install.Release
	release.Installed, release.KubeVersion, release.ClusterAPIs = true, cluster.KubeVersion, cluster.APIVersions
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
	release.APIVersions = served
	j.Release, j.OnlyLoads = release, false
	if _, err := l.helm(ctx, j, nil, collect); err != nil {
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
