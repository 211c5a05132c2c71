package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const chartFile = "Chart.yaml"

// DefaultRelease is the name that `helm template` gives a release.
const DefaultRelease = "release-name"

// isChart tells a chart from a folder of manifests that has a stray Chart.yaml.
func (l *Loader) isChart(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	var metadata struct{ Dependencies []any }
	return has(chartFile) && (has("templates") || has("charts") || has("requirements.yaml") ||
		yaml.Unmarshal(l.peek(filepath.Join(dir, chartFile)), &metadata) == nil && len(metadata.Dependencies) > 0)
}

// KindOfFolder returns File for a folder that is neither a kustomization nor a chart.
func (l *Loader) KindOfFolder(dir string) Kind {
	switch {
	case kustomizationFile(dir) != "":
		return Kustomization
	case l.isChart(dir):
		return Chart
	default:
		return File
	}
}

// Release is what Helm is told when it renders a chart.
type Release struct {
	Name, Namespace string
	// KubeVersion defaults to the sandbox's Kubernetes version.
	KubeVersion string
	// ClusterAPIs, if set, replaces Helm's own list of APIs. APIVersions adds to either list.
	ClusterAPIs, APIVersions []string
	// InCluster says that a controller installs the release. Without ClusterAPIs, the chart then sees the APIs that a
	// new cluster serves, and is given any other API without which it fails.
	InCluster bool
	// Next renders a later version of the chart and of its application.
	Next bool
	// IsUpgrade renders the release's second revision. Existing are the objects, in JSON, that lookup finds.
	IsUpgrade bool
	Existing  [][]byte
	// Installed says that an operator will use the objects, so keys and password hashes must be real.
	Installed bool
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

// helm calls visit for each object that `helm template` would print, including hooks and tests.
func (l *Loader) helm(ctx context.Context, j job, supply Supply, visit func(Manifest) error) (outcome, error) {
	name := cmp.Or(j.Path, j.Remote.String())
	isRemote := j.Path == ""
	if isRemote {
		if err := j.supply(ctx, supply, j.Remote); err != nil {
			return outcome{}, err
		}
		j.Path = j.Supplied[j.Remote]
	}
	o, err := l.renderWith(ctx, j, supply)
	if err != nil {
		return o, err
	}
	// A repository's values are mostly names and labels, so they are hidden only in the chart's own error.
	secrets := l.secrets()
	if j.Release.InCluster {
		secrets = &evidence.Secrets{}
	}
	if !j.Release.InCluster || o.Failure != "" {
		learnValues(secrets, j.Values, o.Chart)
	}
	if o.Failure != "" {
		// Redact before collapsing whitespace, because a secret value may contain that whitespace.
		message := YAMLError(errors.New(secrets.Redact(o.Failure))).Error()
		return o, fmt.Errorf("%s: %s", name, strings.Join(strings.Fields(message), " "))
	}
	for _, file := range o.Rendered {
		t := template{file: file.Path, text: file.Text}
		if isRemote {
			t.file, t.at = name+strings.TrimPrefix(file.Path, filepath.Clean(j.Path)), j.At
		}
		if err := t.read(file.Output, l.learning(visit)); err != nil {
			return o, err
		}
	}
	return o, nil
}

func learnValues(secrets *evidence.Secrets, given Values, c chartFacts) {
	if tree, err := given.merge(nil); err == nil {
		secrets.AddValues(tree)
	}
	var own any
	if json.Unmarshal(c.Values, &own) == nil {
		secrets.MarkPublic(c.Name)
		secrets.AddDefaults(own)
	}
}
