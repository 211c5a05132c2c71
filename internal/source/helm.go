package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"sigs.k8s.io/yaml"
)

const chartFile = "Chart.yaml"

// isChart tells a chart from a folder of manifests that has a stray Chart.yaml.
func (l *Loader) isChart(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	var metadata struct{ Dependencies []any }
	return has(chartFile) && (has("templates") || has("charts") ||
		yaml.Unmarshal(l.peek(filepath.Join(dir, chartFile)), &metadata) == nil && len(metadata.Dependencies) > 0)
}

func isChartArchive(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	files, _ := archive.LoadArchiveFiles(file) // an archive that is not a chart has no files
	return slices.ContainsFunc(files, func(f *archive.BufferedFile) bool { return f.Name == chartFile })
}

// Release is what Helm is told when it renders a chart.
type Release struct {
	Name, Namespace string
	// KubeVersion defaults to the sandbox's Kubernetes version.
	KubeVersion string
	// ClusterAPIs, if set, replaces Helm's own list of APIs. APIVersions adds to either list.
	ClusterAPIs, APIVersions []string
	// Next renders the upgrade to a later version of the chart and of its application.
	Next bool
	// Installed says that an operator will use the objects, so keys and password hashes must be real.
	Installed bool
}

// HelmChart is a chart with its values.
type HelmChart struct {
	loader *Loader
	job    job
	chartFacts
}

// chartFacts is what is known of a chart before it is rendered.
type chartFacts struct {
	Name string
	// KubeVersion is the range of versions that Chart.yaml allows. It may be "".
	KubeVersion string
	// Values are the chart's default values, in JSON.
	Values []byte
	CRDs   []renderedFile
}

// renderedFile is a file of a chart. For a template, Output is the rendered text.
type renderedFile struct {
	Path   string
	Text   []byte
	Output string
}

// LoadChart reads a chart's folder or archive. It downloads nothing. values may be nil.
func (l *Loader) LoadChart(ctx context.Context, path string, values *Values) (*HelmChart, error) {
	l.renderer.charts++
	c := &HelmChart{loader: l, job: job{Path: path, Chart: l.renderer.charts, Time: chartTime}}
	if values != nil {
		c.job.Values = values.sources
		l.secrets().AddValues(values.tree)
	}
	o, err := c.run(ctx, nil)
	c.chartFacts = o.Chart
	return c, err
}

func (c *HelmChart) run(ctx context.Context, release *Release) (outcome, error) {
	c.job.Release = release
	o, err := c.loader.render(ctx, c.job)
	var own any
	if json.Unmarshal(o.Chart.Values, &own) == nil {
		c.loader.secrets().MarkPublic(o.Chart.Name)
		c.loader.secrets().AddDefaults(own)
	}
	if err == nil && o.Failure != "" {
		// Redact before collapsing whitespace, because a secret value may contain that whitespace.
		message := YAMLError(errors.New(c.loader.secrets().Redact(o.Failure))).Error()
		err = fmt.Errorf("%s: %s", c.job.Path, strings.Join(strings.Fields(message), " "))
	}
	return o, err
}

// Render calls visit for each object that `helm template` would print, including hooks and tests.
func (c *HelmChart) Render(ctx context.Context, release Release, visit func(Manifest) error) error {
	o, err := c.run(ctx, &release)
	if err != nil {
		return err
	}
	for _, file := range o.Rendered {
		if err := (template{file: file.Path, text: file.Text}).read(file.Output, c.loader.learning(visit)); err != nil {
			return err
		}
	}
	return nil
}
