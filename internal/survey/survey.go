// Package survey gathers the input of `daytwo check`: it reads files, charts and clusters, and keeps only the parts
// of each object that matter to selectors.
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
	// Loader limits what reading may access. By default it runs no program and uses no network.
	Loader *source.Loader
	// Namespace is used for objects that have no namespace, and for a chart's release. If it is "", it is guessed
	// from the other objects.
	Namespace string
	Table     selector.Table

	// Values may be nil. Release gives the rest of what charts are rendered with.
	Values  *source.Values
	Release source.Release
	// NeedsChart makes it an error if no path is a chart.
	NeedsChart bool

	// Cluster, if set, is read: all namespaces, or Namespace, or the namespaces that Paths refer to.
	Cluster       *rest.Config
	AllNamespaces bool
	// AuditLog is the audit log of the cluster that Cluster or Paths describe.
	AuditLog string
}

// gathering is the state of one call to Gather.
type gathering struct {
	Options
	survey       *selector.Survey
	reader       *selector.Reader
	auditTargets auditTargets
	// problems are collected, so that one run names every bad file.
	problems []error
	// isPastLimit stops the reading, because each further input could take as long to hit a limit.
	isPastLimit bool
}

// Gather reads all inputs. Any bad input is an error, because skipping it could make a selector in another input
// seem to match nothing.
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
		return nil, errors.New("--values and --set are for Helm charts, but none of the paths is a chart")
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
		g.Release.KubeVersion = cmp.Or(g.Release.KubeVersion, cluster.KubeVersion)
		g.Release.ClusterAPIs = cluster.APIVersions
	}
	current := g.readAll(ctx, g.Paths, now, true)
	earlier := g.readAll(ctx, g.From, before, false)
	if err := cmp.Or(context.Cause(ctx), g.failure()); err != nil {
		return nil, err
	}
	g.noteUnread(ctx, slices.Concat(now, before))
	assignNamespaces(slices.Concat(current.entries, earlier.entries), g.Namespace)
	g.survey.Objects = current.objects

	if cluster != nil {
		if err := g.fetchAuditTargets(ctx, cluster); err != nil {
			return nil, err
		}
		return g.survey, g.addCluster(ctx, cluster, current.entries)
	}
	g.survey.Now = selector.NewInventory(current.entries)
	if len(g.From) > 0 {
		g.survey.Before = selector.NewInventory(earlier.entries)
	}
	return g.survey, nil
}

func (g *gathering) note(problem error) {
	if problem != nil {
		g.problems = append(g.problems, problem)
		g.isPastLimit = g.isPastLimit || source.IsLimit(problem)
	}
}

func (g *gathering) failure() error {
	const most = 20
	if len(g.problems) > most {
		return errors.Join(append(g.problems[:most:most], fmt.Errorf("and %d more files", len(g.problems)-most))...)
	}
	return errors.Join(g.problems...)
}
