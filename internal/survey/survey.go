// Package survey gathers what `daytwo check` judges: it reads files, charts and
// clusters, and keeps of each object only what bears on selectors.
package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// StdinPath stands for standard input.
const StdinPath = "-"

const stdinName = "standard input"

// Options say what to look at.
type Options struct {
	Paths []string
	// From is the earlier version of Paths.
	From  []string
	Stdin io.Reader
	// Namespace is that of objects which name none, and of a chart's release. If
	// it is "", it is guessed from the other objects.
	Namespace string
	Table     selector.Table

	// Values may be nil. Release gives the rest of what charts are rendered with.
	Values  *source.Values
	Release source.Release
	// NeedsChart says that it is a mistake if no path is a chart.
	NeedsChart bool

	// Cluster, if set, is read: all of it, or Namespace, or those namespaces that Paths touch.
	Cluster       *rest.Config
	AllNamespaces bool
}

// gathering is a survey in the making.
type gathering struct {
	Options
	survey *selector.Survey
	reader *selector.Reader
	// problems are collected, so that one run names every bad file.
	problems []error
}

// Gather reads everything. Any bad input is an error, since without it a
// neighbour's selector could seem to dangle.
func Gather(ctx context.Context, options Options) (*selector.Survey, error) {
	g := &gathering{Options: options, survey: &selector.Survey{}}
	now, before := g.find(g.Paths), g.find(g.From)
	hasChart := slices.ContainsFunc(slices.Concat(now, before), func(in source.Input) bool { return in.Kind == source.Chart })
	if g.NeedsChart && !hasChart && g.problems == nil {
		return nil, errors.New("--values and --set are for Helm charts, and no path is one")
	}
	g.Table.Compared = hasChart || len(g.Paths) > 0 && (len(g.From) > 0 || g.Cluster != nil)
	g.reader = &selector.Reader{Table: g.Table}

	var cluster *source.Cluster
	if g.Cluster != nil && g.problems == nil {
		var err error
		if cluster, err = source.Connect(ctx, g.Cluster); err != nil {
			return nil, err
		}
		g.Release.KubeVersion, g.Release.APIVersions = cmp.Or(g.Release.KubeVersion, cluster.Version), slices.Concat(g.Release.APIVersions, cluster.APIVersions)
	}
	current, earlier := g.readAll(ctx, g.Paths, now, true), g.readAll(ctx, g.From, before, false)
	if err := cmp.Or(context.Cause(ctx), g.failure()); err != nil {
		return nil, err
	}
	place(slices.Concat(current.entries, earlier.entries), g.Namespace)
	g.survey.Objects = current.objects

	if cluster != nil {
		return g.survey, g.addCluster(ctx, cluster, current.entries)
	}
	if g.survey.Now = selector.NewInventory(current.entries); len(g.From) > 0 {
		g.survey.Before = selector.NewInventory(earlier.entries)
	}
	return g.survey, nil
}

func (g *gathering) find(paths []string) []source.Input {
	var all []source.Input
	seen := map[string]bool{}
	for _, path := range paths {
		inputs := []source.Input{{Path: StdinPath}}
		if path != StdinPath {
			var err error
			inputs, err = source.Find(path)
			g.note(err)
		}
		for _, in := range inputs {
			if !seen[in.Path] {
				seen[in.Path], all = true, append(all, in)
			}
		}
	}
	return all
}

func (g *gathering) note(problem error) {
	if problem != nil {
		g.problems = append(g.problems, problem)
	}
}

func (g *gathering) failure() error {
	const most = 20
	if len(g.problems) > most {
		return errors.Join(append(g.problems[:most:most], fmt.Errorf("and %d more files", len(g.problems)-most))...)
	}
	return errors.Join(g.problems...)
}

// harvest is what some inputs hold.
type harvest struct {
	entries []*selector.Entry
	objects int
}

// collector adds each object that it is given to the harvest.
func (h *harvest) collector(reader *selector.Reader, unit *selector.Unit) func(source.Manifest) error {
	return func(m source.Manifest) error {
		h.objects++
		e, err := reader.Read(m.Object, m.Locate)
		if e != nil {
			e.Unit, h.entries = unit, append(h.entries, e)
		}
		return err
	}
}

func (g *gathering) readAll(ctx context.Context, paths []string, inputs []source.Input, isCurrent bool) harvest {
	var h harvest
	for _, in := range inputs {
		if ctx.Err() != nil {
			break
		}
		unit := &selector.Unit{Alone: in.Found && in.Kind != source.File}
		switch {
		case in.Kind == source.Chart:
			g.note(g.readChart(ctx, in.Path, unit, &h, isCurrent))
		case in.Path == StdinPath:
			g.note(source.ReadStream(ctx, stdinName, g.Stdin, h.collector(g.reader, unit)))
		default:
			g.note(in.Read(ctx, h.collector(g.reader, unit)))
		}
	}
	if len(paths) > 0 && h.objects == 0 && g.problems == nil {
		for _, path := range paths {
			g.note(fmt.Errorf("%s: holds no Kubernetes object", cmp.Or(map[string]string{StdinPath: stdinName}[path], path)))
		}
	}
	return h
}

// place gives a namespace to the objects that name none. `helm template -n` prints
// it for some objects and not for others, so the best guess is the one most named.
func place(entries []*selector.Entry, given string) {
	named := map[string]int{}
	for _, e := range entries {
		if !e.Unplaced && e.Namespace != "" && e.Namespace != metav1.NamespaceSystem {
			named[e.Namespace]++
		}
	}
	guess := metav1.NamespaceDefault
	if len(named) > 0 && named[guess] == 0 {
		guess = slices.MaxFunc(slices.Sorted(maps.Keys(named)), func(a, b string) int { return named[a] - named[b] })
	}
	for _, e := range entries {
		if e.Unplaced && given != "" {
			e.Namespace, e.Ref.Namespace, e.Unplaced = given, given, false
		} else if e.Unplaced {
			e.Namespace = guess
		}
	}
}
