// Package source reads Kubernetes objects from files, folders, kustomizations,
// Helm charts and clusters.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Kind says how an input is read.
type Kind int

// The kinds of input.
const (
	File Kind = iota
	Kustomization
	Chart
)

// Input is one thing that is read as a whole.
type Input struct {
	Path string
	Kind Kind
	// Found says that the input lies in a folder that was named, and was not named itself.
	Found bool
}

// Load reads every path into memory. A path that holds no object is an error.
func Load(paths ...string) ([]Manifest, error) {
	var all []Manifest
	keep := func(m Manifest) error {
		if m.GetKind() == "CustomResourceDefinition" { // these are large, and no finding points into one
			m.locate = nil
		}
		all = append(all, m)
		return nil
	}
	for _, path := range paths {
		inputs, err := find(path, false)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, input := range inputs {
			if err := input.Read(context.Background(), keep); err != nil {
				return nil, err
			}
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s: holds no Kubernetes object", path)
		}
	}
	return all, nil
}

// Read hands over the objects of a file or a kustomization, one by one and in order.
func (in Input) Read(ctx context.Context, visit func(Manifest) error) error {
	if in.Kind == Kustomization {
		return kustomize(in.Path, visit)
	}
	file, err := os.Open(in.Path)
	if err != nil {
		return pathError(in.Path, err)
	}
	defer func() { _ = file.Close() }()
	return parser{file: in.Path, skipUnrelated: in.Found}.stream(ctx, file, visit)
}

// Find lists what a path holds. Of the kustomizations in a folder it leaves out
// those that are only parts of others.
func Find(path string) ([]Input, error) {
	inputs, err := find(path, true)
	return withoutParts(inputs), err
}

func find(path string, charts bool) ([]Input, error) {
	info, err := os.Stat(path)
	switch name := filepath.Base(path); {
	case err != nil:
		return nil, pathError(path, err)
	case info.IsDir():
		return (&walker{charts: charts}).folder(path, info, false)
	case isKustomizationFile(name):
		return []Input{{Path: filepath.Dir(path), Kind: Kustomization}}, nil
	case charts && name == chartFile:
		return []Input{{Path: filepath.Dir(path), Kind: Chart}}, nil
	case charts && (strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")):
		return []Input{{Path: path, Kind: Chart}}, nil
	default:
		return []Input{{Path: path}}, nil
	}
}

type walker struct {
	charts bool
	// above are the folders on the way here, to which a link must not lead back.
	above []fs.FileInfo
}

// folder takes a chart or a kustomization as one input, and any other folder
// file by file, with its subfolders.
func (w *walker) folder(dir string, self fs.FileInfo, found bool) ([]Input, error) {
	if slices.ContainsFunc(w.above, func(info fs.FileInfo) bool { return os.SameFile(info, self) }) {
		return nil, nil
	}
	w.above = append(w.above, self)
	defer func() { w.above = w.above[:len(w.above)-1] }()

	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return nil, pathError(dir, err)
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isKustomizationFile(e.Name()) }):
		return []Input{{Path: dir, Kind: Kustomization, Found: found}}, nil
	case w.charts && isChart(dir):
		return []Input{{Path: dir, Kind: Chart, Found: found}}, nil
	}
	var all []Input
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.IsDir():
			inner, err := w.folder(path, info, true)
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		case err == nil && !info.Mode().IsRegular(): // a pipe would block for ever
		case w.charts && strings.HasSuffix(path, ".tgz") && isChartArchive(path):
			all = append(all, Input{Path: path, Kind: Chart, Found: true})
		case isManifestFile(path):
			all = append(all, Input{Path: path, Found: true})
		}
	}
	return all, nil
}

func isManifestFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func pathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
