package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/component-base/version"
)

// This file holds the code that renders a chart in the renderer process.

func (w *worker) renderChart(r Recipe) (files []renderedFile, err error) {
	c, err := w.prepareChart(r.Path, r.Values)
	if err != nil || c.Metadata.Type == "library" {
		return nil, err
	}
	if w.job.OnlyLoads {
		for _, crd := range c.CRDObjects() {
			w.outcome.Chart.CRDs = append(w.outcome.Chart.CRDs, renderedFile{Path: filepath.Join(r.Path, crd.Name), Text: crd.File.Data})
		}
		return nil, nil
	}
	rendered, err := w.renderWithAPIs(c, r.Release)
	if err != nil {
		return nil, fmt.Errorf("helm: %w", err)
	}
	templates, size := map[string]template{}, 0
	collectTemplates(c.Chart, r.Path, templates)
	w.outcome.KnowsUpgrades = w.job.Kind == Chart && knowsUpgrades(c.Chart)
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		size += len(rendered[name])
		if size > maxOutput {
			w.giveUp(errOutput)
		}
		if !strings.HasSuffix(name, "NOTES.txt") && strings.TrimSpace(rendered[name]) != "" {
			files = append(files, renderedFile{templates[name].file, templates[name].text, rendered[name]})
		}
	}
	for _, kustomization := range r.PostRenderers {
		if len(files) > 0 && err == nil {
			err = postRender(files, kustomization)
		}
	}
	return files, err
}

func knowsUpgrades(top *chart.Chart) (knows bool) {
	eachChart(top, func(c *chart.Chart) {
		for _, word := range []string{"lookup", "IsUpgrade", "IsInstall", ".Revision"} {
			knows = knows || slices.ContainsFunc(c.Templates, func(f *common.File) bool { return bytes.Contains(f.Data, []byte(word)) })
		}
	})
	return knows
}

// renderWithAPIs renders again if the chart has asked in vain for an API of its own crds/, which Helm installs first.
// Reading the CRDs only then saves time, since they can be most of a chart.
func (w *worker) renderWithAPIs(c preparedChart, release Release) (map[string]string, error) {
	earlier := absentAPIs
	defer func() { maps.Copy(absentAPIs, earlier) }()
	const mostTries = 5
	for try := 1; ; try++ {
		absentAPIs = map[string]bool{}
		rendered, err := w.renderRelease(c, release)
		added := slices.Sorted(maps.Keys(absentAPIs))
		if err == nil || !release.InCluster || release.ClusterAPIs != nil {
			added = slices.DeleteFunc(added, func(api string) bool { return !definesAPI(c.Chart, api) })
		}
		if len(added) == 0 || try == mostTries {
			return rendered, err
		}
		release.APIVersions = slices.Concat(release.APIVersions, added)
	}
}

func definesAPI(c *chart.Chart, api string) bool {
	parts := strings.Split(api, "/")
	return slices.ContainsFunc(c.CRDObjects(), func(crd chart.CRD) bool {
		if slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(crd.File.Data, []byte(part)) }) {
			return false
		}
		var manifests []Manifest
		// A CRD that cannot be read defines nothing.
		_ = parser{lastKeyWins: true}.stream(context.Background(), bytes.NewReader(crd.File.Data), func(m Manifest) error {
			manifests = append(manifests, m)
			return nil
		})
		return slices.Contains(servedBy(manifests), api)
	})
}

func (w *worker) renderRelease(c preparedChart, release Release) (map[string]string, error) {
	apis := []string(common.DefaultCapabilities.APIVersions)
	if len(release.ClusterAPIs) > 0 {
		apis = release.ClusterAPIs
	} else if release.InCluster {
		apis = stableAPIs()
	}
	kube, err := common.ParseKubeVersion(cmp.Or(release.KubeVersion, version.DefaultKubeBinaryVersion+".0"))
	if err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{
		Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: !release.IsUpgrade, IsUpgrade: release.IsUpgrade,
	}
	if release.IsUpgrade {
		options.Revision++
	}
	toRender := c.Chart
	if release.Next {
		toRender = copyChart(toRender)
		eachChart(toRender, func(c *chart.Chart) {
			c.Metadata.Version, c.Metadata.AppVersion = nextVersion(c.Metadata.Version), nextVersion(c.Metadata.AppVersion)
		})
		options.Revision++
	}
	// A values schema may refer to other schemas on the network, so it is not applied.
	values, err := commonutil.ToRenderValuesWithSchemaValidation(toRender, c.values, options, common.DefaultCapabilities, true)
	if err != nil {
		return nil, err
	}
	values["Capabilities"] = &capabilities{*kube, slices.Concat(apis, release.APIVersions), common.DefaultCapabilities.HelmVersion}
	return engine.Engine{CustomTemplateFuncs: w.limitedFuncs(release)}.RenderWithContext(context.Background(), toRender, values)
}

func nextVersion(text string) string {
	parsed, err := semver.NewVersion(text)
	switch {
	case text == "":
		return ""
	case err != nil:
		return text + "1"
	default:
		next := parsed.IncPatch()
		return next.Original()
	}
}

// collectTemplates lists the templates under the names that the engine gives them.
func collectTemplates(c *chart.Chart, dir string, into map[string]template) {
	for _, file := range c.Templates {
		into[path.Join(c.ChartFullPath(), file.Name)] = template{file: filepath.Join(dir, file.Name), text: file.Data}
	}
	for _, dependency := range c.Dependencies() {
		collectTemplates(dependency, filepath.Join(dir, "charts", unaliased(dependency)), into)
	}
}

// unaliased is the name in a subchart's own Chart.yaml, which an alias replaces in memory.
func unaliased(c *chart.Chart) string {
	var metadata struct{ Name string }
	for _, file := range c.Raw {
		if file.Name == chartFile && yaml.Unmarshal(file.Data, &metadata) == nil {
			return metadata.Name
		}
	}
	return c.Name()
}
