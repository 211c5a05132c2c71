package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// partsOf lists the components among inputs, and the bases that they build on.
// Neither is installed as it stands.
func partsOf(inputs []Input) map[string]bool {
	parts := map[string]bool{}
	var mark func(dir string)
	mark = func(dir string) {
		k := readKustomization(dir)
		parts[dir] = parts[dir] || k.Kind == types.ComponentKind
		for _, entry := range slices.Concat(k.Resources, k.Components) {
			if path := filepath.Join(dir, entry); !parts[path] && path != dir {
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

func withoutParts(inputs []Input) []Input {
	parts := partsOf(inputs)
	kept := slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool { return in.Found && parts[in.Path] })
	if len(kept) == 0 { // they include each other, which kustomize will explain
		return inputs
	}
	return kept
}

// Unused lists the charts and kustomizations inside the folders of kustomizations that do not use them.
func Unused(inputs []Input) []string {
	parts := partsOf(inputs)
	var unused []string
	for _, in := range inputs {
		if in.Kind != Kustomization {
			continue
		}
		// What cannot be walked was not asked for either.
		_ = filepath.WalkDir(in.Path, func(path string, entry fs.DirEntry, err error) error {
			dir := filepath.Dir(path)
			switch {
			case err != nil:
			case entry.IsDir() && path != in.Path && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case slices.ContainsFunc(inputs, func(other Input) bool {
				return filepath.Clean(other.Path) == dir && (other.Kind == Chart) == (entry.Name() == chartFile)
			}):
			case entry.Name() == chartFile, isKustomizationFile(entry.Name()) && !parts[dir] && readKustomization(dir).Kind != types.ComponentKind:
				unused = append(unused, path)
			}
			return nil
		})
	}
	return unused
}

// readKustomization leaves it to the build to report a fault.
func readKustomization(dir string) (k types.Kustomization) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && k.Unmarshal(text) == nil {
			k.FixKustomization()
			break
		}
	}
	return k
}
