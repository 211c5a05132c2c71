package source

import (
	"context"
	"errors"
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
		resolved := l.paths.real(dir)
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

// Unread lists the manifests, charts and kustomizations in the folders of some kustomizations that no input reads.
// isRead gets absolute paths.
func (l *Loader) Unread(ctx context.Context, kustomizations []string, isRead func(file string) bool) (unread []string) {
	seen := map[string]bool{}
	isUnread := func(file string) bool {
		absolute, _ := filepath.Abs(file) // the file was found, so there is a working directory
		return !isRead(absolute)
	}
	for _, root := range kustomizations {
		// Ignore errors: the user did not ask for a folder that cannot be walked.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			path = filepath.Clean(path)
			switch {
			case err != nil:
			case !entry.IsDir():
				if entry.Type().IsRegular() && isUnread(path) && holdsManifests(ctx, path) {
					unread = append(unread, path)
				}
			case seen[path] || path != filepath.Clean(root) && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			default:
				// The other files of a chart, or of a kustomization that is not used, are not listed one by one.
				seen[path] = true
				if chart := filepath.Join(path, chartFile); l.peek(chart) != nil {
					if isUnread(chart) {
						unread = append(unread, chart)
					}
					return fs.SkipDir
				}
				if file := kustomizationFile(path); file != "" && isUnread(file) {
					if l.readKustomization(path).Kind != types.ComponentKind {
						unread = append(unread, file)
					}
					return fs.SkipDir
				}
			}
			return nil
		})
	}
	return unread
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
