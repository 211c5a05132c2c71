package source

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Found is what lies under a path.
type Found struct {
	// Inputs leaves out the kustomizations that are only bases or components of other kustomizations.
	Inputs []Input
	// Kustomizations are the folders of all kustomizations.
	Kustomizations []string
	// Notes has a sentence for each link that was not followed.
	Notes []string
}

// Find lists what lies under a path. Call Allow first, with all the paths.
func (l *Loader) Find(path string) (Found, error) {
	l.skipped = nil
	inputs, err := l.find(path, true)
	found := Found{Inputs: l.withoutParts(inputs)}
	for _, in := range inputs {
		if in.Kind == Kustomization {
			found.Kustomizations = append(found.Kustomizations, in.Path)
		}
	}
	for _, link := range l.skipped {
		found.Notes = append(found.Notes, fmt.Sprintf("%s is a link that %v", link, errOutside))
	}
	return found, err
}

func (l *Loader) find(path string, charts bool) ([]Input, error) {
	info, err := os.Stat(path)
	switch name := filepath.Base(path); {
	case err != nil:
		return nil, pathError(path, err)
	case info.IsDir():
		return (&walker{Loader: l, charts: charts, visits: map[string]int{}}).folder(path, realPath(path), false)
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
	*Loader
	charts bool
	// above are the ancestors of the current folder. A symlink back to an ancestor is skipped.
	above  []string
	visits map[string]int
}

// folder returns a chart or a kustomization as one input. For any other folder, it returns each manifest file,
// including the files in subfolders. resolved is dir with its symlinks resolved.
func (w *walker) folder(dir, resolved string, found bool) ([]Input, error) {
	w.visits[resolved]++
	if w.visits[resolved] > maxVisits {
		return nil, fmt.Errorf("%s: %w", dir, errVisits)
	}
	w.above = append(w.above, resolved)
	defer func() { w.above = w.above[:len(w.above)-1] }()

	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return nil, pathError(dir, err)
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isKustomizationFile(e.Name()) }):
		return []Input{{Path: dir, Kind: Kustomization, Found: found}}, nil
	case w.charts && w.isChart(dir):
		return []Input{{Path: dir, Kind: Chart, Found: found}}, nil
	}
	var all []Input
	for _, entry := range entries {
		path, target := filepath.Join(dir, entry.Name()), filepath.Join(resolved, entry.Name())
		isLink := entry.Type() == fs.ModeSymlink
		if isLink {
			target = realPath(target)
		}
		info, err := os.Stat(path)
		isFolder, isArchive := err == nil && info.IsDir(), w.charts && strings.HasSuffix(path, ".tgz")
		switch {
		case strings.HasPrefix(entry.Name(), "."), !isFolder && !isArchive && !IsManifestFile(path),
			isFolder && slices.Contains(w.above, target):
		case isLink && !w.bounds.Contain(target):
			w.skipped = append(w.skipped, path)
		case isFolder:
			inner, err := w.folder(path, target, true)
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		case err == nil && !info.Mode().IsRegular(): // a pipe would block for ever
		case !isArchive:
			all = append(all, Input{Path: path, Found: true})
		case chartMetadata(path) != nil:
			all = append(all, Input{Path: path, Kind: Chart, Found: true})
		}
	}
	return all, nil
}

// MainFile returns an input's Chart.yaml or kustomization file, or else the input itself.
func MainFile(in Input) string {
	if info, err := os.Stat(in.Path); in.Kind == File || err != nil || !info.IsDir() {
		return in.Path
	} else if in.Kind == Chart {
		return filepath.Join(in.Path, chartFile)
	}
	return kustomizationFile(in.Path)
}

// IsMainFile reports whether a file makes its folder a chart or a kustomization.
func IsMainFile(path string) bool {
	return filepath.Base(path) == chartFile || isKustomizationFile(filepath.Base(path))
}

// IsManifestFile says whether a file in a folder is read.
func IsManifestFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// peek reads a small file such as Chart.yaml or kustomization.yaml. On any error it returns nil, and the renderer
// reports the error later.
func (l *Loader) peek(path string) []byte {
	content := l.Head(path, maxDocument)
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if content == nil || err != nil || CheckAliases(text) != nil {
		return nil
	}
	return text
}
