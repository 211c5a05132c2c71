// Package survey gathers what `daytwo check` judges: it reads files, charts and
// clusters, and keeps of each object only what bears on selectors.
package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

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
	// Loader says what reading may reach. By default it runs no program and uses no network.
	Loader *source.Loader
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
	// AuditLog is a log of the cluster that Cluster or Paths stand for.
	AuditLog string
}

// gathering is a survey in the making.
type gathering struct {
	Options
	survey *selector.Survey
	reader *selector.Reader
	sought sought
	// problems are collected, so that one run names every bad file.
	problems []error
	// isPastLimit ends the reading, since each further input could take as long to refuse.
	isPastLimit bool
}

// Gather reads everything. Any bad input is an error, since without it a
// neighbour's selector could seem to dangle.
func Gather(ctx context.Context, options Options) (*selector.Survey, error) {
	g := &gathering{Options: options, survey: &selector.Survey{}}
	if g.Loader == nil {
		g.Loader = &source.Loader{}
		defer g.Loader.Close()
	}
	g.Loader.Allow(slices.DeleteFunc(slices.Concat(g.Paths, g.From), func(path string) bool { return path == StdinPath })...)
	now, before := g.find(g.Paths), g.find(g.From)
	hasChart := slices.ContainsFunc(slices.Concat(now, before), func(in input) bool { return in.Kind == source.Chart })
	if g.NeedsChart && !hasChart && g.problems == nil {
		return nil, errors.New("--values and --set are for Helm charts, and no path is one")
	}
	g.Table.Compared = hasChart || len(g.Paths) > 0 && (len(g.From) > 0 || g.Cluster != nil)
	g.reader = &selector.Reader{Table: g.Table}

	if g.AuditLog != "" {
		g.note(g.readAuditLog(ctx))
	}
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
	g.noteUnread(ctx, slices.Concat(now, before))
	place(slices.Concat(current.entries, earlier.entries), g.Namespace)
	g.survey.Objects = current.objects

	if cluster != nil {
		if err := g.fetchSought(ctx, cluster); err != nil {
			return nil, err
		}
		return g.survey, g.addCluster(ctx, cluster, current.entries)
	}
	if g.survey.Now = selector.NewInventory(current.entries); len(g.From) > 0 {
		g.survey.Before = selector.NewInventory(earlier.entries)
	}
	return g.survey, nil
}

func (g *gathering) note(problem error) {
	if problem != nil {
		g.problems, g.isPastLimit = append(g.problems, problem), g.isPastLimit || source.IsLimit(problem)
	}
}

func (g *gathering) failure() error {
	const most = 20
	if len(g.problems) > most {
		return errors.Join(append(g.problems[:most:most], fmt.Errorf("and %d more files", len(g.problems)-most))...)
	}
	return errors.Join(g.problems...)
}
