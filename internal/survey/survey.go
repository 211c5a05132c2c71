// Package survey gathers the input of `daytwo check`: it renders files, charts, kustomizations and what Flux and Argo CD
// deploy, reads clusters, and keeps only the parts of each object that the rules need.
package survey

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/download"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// StdinPath stands for standard input.
const StdinPath = "-"

const stdinName = "standard input"

// Options say what to look at.
type Options struct {
	Paths []string
	// From is the earlier version of Paths. Base names a git revision that has the earlier version.
	From  []string
	Base  string
	Stdin io.Reader
	// Exclude has patterns for the paths and the names of the units to leave out.
	Exclude []string
	// Loader limits what reading may access. By default it runs no program and uses no network.
	Loader *source.Loader
	// ChartDirs supply the charts that are not in the input. Downloads, if set, supplies the rest.
	ChartDirs []string
	Downloads *download.Charts
	// Namespace is used for objects that have no namespace, and for a chart's release. If it is "", it is guessed
	// from the other objects.
	Namespace string
	Table     selector.Table

	// Values and Release are for the charts that nothing in the input deploys. Every chart sees Release's APIs.
	Values  source.Values
	Release source.Release
	// NeedsChart makes it an error if no path is a chart.
	NeedsChart bool

	// Cluster, if set, is read: all namespaces, or Namespace, or the namespaces that Paths refer to.
	Cluster       *rest.Config
	AllNamespaces bool
	// AuditLog is the audit log of the cluster that Cluster or Paths describe.
	AuditLog string
}

// Result is all that Gather has read.
type Result struct {
	// Surveys has a survey for each cluster, and at least one.
	Surveys []*selector.Survey
	// Failures say why the run does not pass, even with no finding.
	Failures []string
	Units    Units
	// MergeBase is the hash of the commit that Options.Base has led to.
	MergeBase string
}

// Units counts the things that are deployed.
type Units struct {
	// Rendered, Failed, Excluded and Unaffected add up to all units. Changed counts those that differ from the base.
	Rendered, Failed, Excluded, Unaffected, Changed int
}

// gathering is the state of one call to Gather.
type gathering struct {
	Options
	// earlier is nil if there is no earlier version in files.
	current, earlier *version

	// shared has what belongs to no cluster in particular.
	shared       selector.Survey
	auditTargets auditTargets
	auditing     sync.Mutex
	units        int
	// top returns the repository of the first path, and matched has the patterns of Exclude that have matched.
	top     func() string
	matched map[string]bool
	// pastLimit counts the units that have passed a limit. Each takes long, so reading stops after a few.
	pastLimit atomic.Int32
}

// Gather reads all inputs. An input that cannot be rendered is listed in the result, and is no error.
func Gather(ctx context.Context, options Options) (*Result, error) {
	g := &gathering{Options: options, matched: map[string]bool{}}
	g.top = sync.OnceValue(func() string { return source.Repository(g.Paths[0]) })
	if g.Loader == nil {
		g.Loader = &source.Loader{}
		defer g.Loader.Close()
	}
	g.Loader.Allow(slices.DeleteFunc(slices.Concat(g.Paths, g.From), func(path string) bool { return path == StdinPath })...)
	result := &Result{}
	if g.Base != "" {
		base, err := g.extractBase(ctx)
		if err != nil {
			return nil, err
		}
		result.MergeBase = base.hash
	}
	cluster, err := g.prepare(ctx)
	if err != nil {
		return nil, err
	}
	g.render(ctx)
	if err := cmp.Or(context.Cause(ctx), g.checkNotEmpty()); err != nil {
		return nil, err
	}
	clusters, err := g.assemble(ctx, cluster)
	if err != nil {
		return nil, err
	}
	for _, c := range clusters {
		g.renderUpgrades(ctx, c)
		result.Surveys = append(result.Surveys, c.survey())
	}
	g.account(ctx, result)
	return result, context.Cause(ctx)
}

// prepare finds the inputs, and reads what the rendering depends on.
func (g *gathering) prepare(ctx context.Context) (cluster *source.Cluster, err error) {
	if g.AuditLog != "" {
		if err := g.readAuditLog(ctx); err != nil {
			return nil, err
		}
	}
	if g.Cluster != nil {
		if cluster, err = source.Connect(ctx, g.Cluster); err != nil {
			return nil, err
		}
		g.Release.KubeVersion = cmp.Or(g.Release.KubeVersion, cluster.KubeVersion)
		g.Release.ClusterAPIs = cluster.APIVersions
	}
	g.current = &version{gathering: g, paths: g.Paths, values: g.Values}
	if len(g.From) > 0 {
		g.earlier = &version{gathering: g, paths: g.From, values: g.Values}
	}
	hasChart := false
	for _, v := range g.versions() {
		err = errors.Join(err, v.find())
		if v == g.current {
			g.Loader.Prestart(min(workers(), len(slices.DeleteFunc(slices.Clone(v.units), (*unit).isPlainFile))))
		}
		hasChart = hasChart || slices.ContainsFunc(v.units, (*unit).isLoneChart)
	}
	if err == nil && g.NeedsChart && !hasChart {
		return nil, errors.New("--values and --set are for Helm charts, but none of the paths is a chart")
	}
	g.Table.References = true
	g.Table.Compared = hasChart || len(g.Paths) > 0 && (g.earlier != nil || g.Cluster != nil)
	return cluster, err
}

func (g *gathering) versions() []*version {
	if g.earlier == nil {
		return []*version{g.current}
	}
	return []*version{g.current, g.earlier}
}

func (g *gathering) render(ctx context.Context) {
	for _, v := range g.versions() {
		v.discover(ctx)
	}
	if g.earlier != nil {
		g.dropSwitchedOff()
	}
	for _, v := range g.versions() {
		v.setUndeployedApart()
	}
	if g.Base != "" {
		g.renderAffected(ctx)
		return
	}
	for _, v := range g.versions() {
		for v.renderPending(ctx, func(*unit) bool { return true }) {
			continue // a release may deploy further releases
		}
	}
}
