package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
)

// ChartRef names a chart that is not among the inputs.
type ChartRef struct {
	// Version may be a range, and "" stands for the newest version.
	Name, Version string
	// Repository is the address of a Helm repository, or an oci:// address to which the name is added.
	Repository string
	// Digest pins a chart in an OCI repository.
	Digest string
	// Parent is the path of the chart that depends on this chart, if any.
	Parent string
}

func (r ChartRef) String() string { return strings.TrimSpace(r.Name + " " + r.Version) }

// Supply returns the folder or the archive of a chart.
type Supply func(context.Context, ChartRef) (path string, err error)

// ErrNoChart is in the error for a chart that was not supplied.
var ErrNoChart = errors.New("could not be supplied")

// supply adds charts to a job.
func (j *job) supply(ctx context.Context, supply Supply, needs ...ChartRef) error {
	if j.Supplied == nil {
		j.Supplied = map[ChartRef]string{}
	}
	for _, ref := range needs {
		path, err := "", errors.New("run helm dependency build")
		if supply != nil {
			path, err = supply(ctx, ref)
		}
		switch {
		case err == nil:
			j.Supplied[ref] = path
			j.Bounds = append(j.Bounds, realPath(path))
		case ref.Parent != "":
			return fmt.Errorf("%s: the dependency %s is not in charts/, and %w: %w", ref.Parent, ref, ErrNoChart, err)
		default:
			return fmt.Errorf("the chart %s %w: %w", ref, ErrNoChart, err)
		}
	}
	return nil
}

// ChartIndex finds charts in folders by their names and versions.
type ChartIndex map[string][]indexedChart

type indexedChart struct {
	path    string
	version *semver.Version
}

// IndexCharts lists the charts' folders and archives in some folders, and in two levels of subfolders. It follows no
// link to a folder.
func IndexCharts(dirs ...string) ChartIndex {
	index := ChartIndex{}
	for _, dir := range dirs {
		index.add(dir, 3)
	}
	return index
}

func (x ChartIndex) add(path string, levels int) {
	var metadata struct{ Name, Version string }
	if yaml.Unmarshal(chartMetadata(path), &metadata) == nil && metadata.Name != "" {
		if version, err := semver.NewVersion(metadata.Version); err == nil {
			// An OCI repository need not have the name that is in Chart.yaml.
			fileName := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".tgz"), "-"+metadata.Version)
			x[metadata.Name] = append(x[metadata.Name], indexedChart{path, version})
			x[fileName] = append(x[fileName], indexedChart{path, version})
		}
		return
	}
	entries, _ := os.ReadDir(path) // a file has none
	for _, entry := range entries {
		if levels > 0 && !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || entry.Type().IsRegular()) {
			x.add(filepath.Join(path, entry.Name()), levels-1)
		}
	}
}

// chartMetadata returns the Chart.yaml of a folder or an archive, or nil.
func chartMetadata(path string) []byte {
	if !strings.HasSuffix(path, ".tgz") {
		if info, err := os.Stat(filepath.Join(path, chartFile)); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		text, _ := ReadText(filepath.Join(path, chartFile)) // a chart that cannot be read is not offered
		return text
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	files, _ := archive.LoadArchiveFiles(file) // an archive that is not a chart has no files
	for _, f := range files {
		if f.Name == chartFile {
			return f.Data
		}
	}
	return nil
}

// Find returns the newest chart that fits, or "". Of two charts with one version, the first folder's wins.
func (x ChartIndex) Find(ref ChartRef) string {
	var best indexedChart
	for _, c := range x[ref.Name] {
		if (ref.Digest == "" || ref.Version != "") && fitsVersion(c.version, ref.Version) &&
			(best.version == nil || c.version.GreaterThan(best.version)) {
			best = c
		}
	}
	return best.path
}

func fitsVersion(version *semver.Version, wanted string) bool {
	if wanted == "" {
		wanted = "*"
	}
	// An OCI tag has _ in the place of +.
	constraint, err := semver.NewConstraint(strings.ReplaceAll(wanted, "_", "+"))
	return err == nil && constraint.Check(version)
}
