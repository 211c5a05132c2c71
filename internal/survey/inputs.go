package survey

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// input is a source.Input, and the user's path in which it was found.
type input struct {
	source.Input
	root string
}

func (g *gathering) find(paths []string) []input {
	var all []input
	seen := map[string]bool{}
	for _, path := range paths {
		inputs := []source.Input{{Path: StdinPath}}
		if path != StdinPath {
			var err error
			inputs, err = g.Loader.Find(path)
			g.note(err)
		}
		for _, in := range inputs {
			if !seen[filepath.Clean(in.Path)] {
				seen[filepath.Clean(in.Path)] = true
				all = append(all, input{in, path})
			}
		}
	}
	return all
}

// noteUnread lists as not checked the files in the given folders that no input has read.
func (g *gathering) noteUnread(ctx context.Context, inputs []input) {
	read := make([]source.Input, len(inputs))
	for i, in := range inputs {
		read[i] = in.Input
	}
	g.survey.NotChecked = append(g.survey.NotChecked, g.Loader.Unread(ctx, read)...)
}

// contents holds the entries read from some inputs, and the number of objects of any kind.
type contents struct {
	entries []*selector.Entry
	objects int
}

// collector returns a function that adds each object to the contents.
func (h *contents) collector(reader *selector.Reader, unit *selector.Unit) func(source.Manifest) error {
	return func(m source.Manifest) error {
		h.objects++
		e, err := reader.Read(m.Object, m.Find)
		if e != nil {
			e.Unit = unit
			h.entries = append(h.entries, e)
		}
		return err
	}
}

func (g *gathering) readAll(ctx context.Context, paths []string, inputs []input, isCurrent bool) contents {
	var all contents
	objects := map[string]int{}
	for i, in := range inputs {
		if ctx.Err() != nil || g.isPastLimit {
			break
		}
		name, _ := filepath.Rel(in.root, in.Path) // the name is only used to pair two versions of an input
		unit := &selector.Unit{Number: i + 1, Name: name, Alone: in.Found && in.Kind != source.File}
		var h contents
		collect := h.collector(g.reader, unit)
		visit := func(m source.Manifest) error {
			if isCurrent {
				g.auditTargets.note(m)
			}
			return collect(m)
		}
		switch {
		case in.Kind == source.Chart:
			g.note(g.readChart(ctx, in.Path, unit, &h, isCurrent))
		case in.Path == StdinPath:
			g.note(g.Loader.ReadStream(ctx, stdinName, g.Stdin, visit))
		default:
			if err := g.Loader.Read(ctx, in.Input, visit); errors.Is(err, source.ErrNeedsDownload) {
				g.survey.NotChecked = append(g.survey.NotChecked, err.Error())
				g.survey.Unbuilt = append(g.survey.Unbuilt, in.Path)
			} else {
				g.note(err)
			}
		}
		all.entries = append(all.entries, lastOfEach(h.entries)...)
		all.objects += h.objects
		objects[in.root] += h.objects
	}
	if g.problems != nil || g.survey.Unbuilt != nil {
		return all
	}
	for _, path := range paths {
		// Empty standard input usually means that the command before the pipe failed. An empty file among other
		// files is harmless.
		switch problem := cmp.Or(map[string]string{StdinPath: stdinName}[path], path) + ": holds no Kubernetes object"; {
		case objects[path] > 0 || isRepeat(path, inputs):
		case all.objects == 0 || path == StdinPath:
			g.note(errors.New(strings.Join(append([]string{problem}, g.Loader.Unread(ctx, nil)...), "\n")))
		default:
			g.survey.NotChecked = append(g.survey.NotChecked, problem)
		}
	}
	return all
}

// isRepeat reports whether the inputs under path were already found through another path.
func isRepeat(path string, inputs []input) bool {
	return slices.ContainsFunc(inputs, func(in input) bool {
		below, err := filepath.Rel(path, in.Path)
		return in.root != path && err == nil && filepath.IsLocal(below) && in.Path != StdinPath
	})
}

// lastOfEach keeps only the last definition of an object that one input defines twice, as kubectl apply would.
func lastOfEach(entries []*selector.Entry) []*selector.Entry {
	last := make(map[selector.Key]*selector.Entry, len(entries))
	for _, e := range entries {
		last[e.Key()] = e
	}
	return slices.DeleteFunc(entries, func(e *selector.Entry) bool { return last[e.Key()] != e && !strings.HasSuffix(e.Ref.Name, "*") })
}

// assignNamespaces gives a namespace to the objects that have none. `helm template -n` prints the namespace for only
// some objects, so the best guess is the most common namespace.
func assignNamespaces(entries []*selector.Entry, given string) {
	named := map[string]int{}
	for _, e := range entries {
		if !e.NamespaceGuessed && e.Namespace != "" && e.Namespace != metav1.NamespaceSystem {
			named[e.Namespace]++
		}
	}
	guess := metav1.NamespaceDefault
	if len(named) > 0 && named[guess] == 0 {
		guess = slices.MaxFunc(slices.Sorted(maps.Keys(named)), func(a, b string) int { return named[a] - named[b] })
	}
	for _, e := range entries {
		if e.NamespaceGuessed && given != "" {
			e.Namespace, e.Ref.Namespace, e.NamespaceGuessed = given, given, false
		} else if e.NamespaceGuessed {
			e.Namespace = guess
		}
	}
}
