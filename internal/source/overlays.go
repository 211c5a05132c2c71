package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// partsOf lists the kustomize components among the inputs, and the bases that the inputs build on. Neither is
// installed by itself.
func (l *Loader) partsOf(inputs []Input) map[string]bool {
	parts, seen := map[string]bool{}, map[string]bool{}
	var mark func(dir string)
	mark = func(dir string) {
		resolved := realPath(dir)
		if seen[resolved] {
			return
		}
		seen[resolved] = true
		k := l.readKustomization(dir)
		parts[dir] = parts[dir] || k.Kind == types.ComponentKind
		for _, entry := range slices.Concat(k.Resources, k.Components) {
			if path := filepath.Join(dir, entry); path != dir {
				parts[path] = true
				mark(path)
			}
		}
	}
	for _, in := range inputs {
		if in.Kind == Kustomization {
			mark(filepath.Clean(in.Path))
		}
	}
	return parts
}

func (l *Loader) withoutParts(inputs []Input) []Input {
	parts := l.partsOf(inputs)
	kept := slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool { return in.Found && parts[in.Path] })
	if len(kept) == 0 { // they include each other, which kustomize will explain
		return inputs
	}
	return kept
}

// Unread describes the files in the given folders that no input has read. Call it after reading the inputs.
func (l *Loader) Unread(ctx context.Context, inputs []Input) (reasons []string) {
	for _, link := range l.skipped {
		reasons = append(reasons, fmt.Sprintf("%s is a link that %v", link, errOutside))
	}
	isInput, seen := map[Input]bool{}, map[string]bool{}
	for _, in := range inputs {
		isInput[Input{Path: filepath.Clean(in.Path), Kind: in.Kind}] = true
	}
	parts := l.partsOf(inputs)
	for _, root := range l.kustomizations {
		// Ignore errors: the user did not ask for a folder that cannot be walked.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			path = filepath.Clean(path)
			if err != nil {
				return nil
			}
			var unused string
			var next error
			switch {
			case entry.IsDir() && (seen[path] || path != filepath.Clean(root) && strings.HasPrefix(entry.Name(), ".")):
				return fs.SkipDir
			case entry.IsDir():
				seen[path] = true
				unused, next = l.unusedFolder(path, isInput, parts)
			case entry.Type().IsRegular() && !l.hasFailed && !isInput[Input{Path: path}] && !l.used[realPath(path)] &&
				holdsManifests(ctx, path):
				unused = path
			}
			if unused != "" {
				reasons = append(reasons, unused+" lies in the folder of a kustomization that does not use it; pass its path to check it")
			}
			return next
		})
	}
	return reasons
}

// unusedFolder returns the folder's Chart.yaml or kustomization file if nothing has read it. The folder's other
// files are then not reported one by one.
func (l *Loader) unusedFolder(dir string, isInput map[Input]bool, parts map[string]bool) (file string, next error) {
	if chart := filepath.Join(dir, chartFile); l.peek(chart) != nil {
		if isInput[Input{Path: dir, Kind: Chart}] {
			chart = ""
		}
		return chart, fs.SkipDir
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		switch file := filepath.Join(dir, name); {
		case l.peek(file) == nil || l.used[realPath(file)] || isInput[Input{Path: dir, Kind: Kustomization}]:
		case parts[dir] || l.readKustomization(dir).Kind == types.ComponentKind:
			return "", fs.SkipDir
		default:
			return file, fs.SkipDir
		}
	}
	return "", nil
}

func holdsManifests(ctx context.Context, path string) bool {
	return IsManifestFile(path) && !isKustomizationFile(filepath.Base(path)) && !strings.HasPrefix(filepath.Base(path), ".") &&
		readFile(ctx, Input{Path: path, Found: true}, func(Manifest) error { return errors.New("there is one") }) != nil
}

// readKustomization ignores errors, because the build reports them.
func (l *Loader) readKustomization(dir string) (k types.Kustomization) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if text := l.peek(filepath.Join(dir, name)); text != nil && k.Unmarshal(text) == nil {
			k.FixKustomization()
			break
		}
	}
	return k
}
