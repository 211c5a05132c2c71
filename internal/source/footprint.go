package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"
)

// Footprint is what is known of a recipe without rendering it.
type Footprint struct {
	// Files are all the files that the rendering may read, as absolute paths. It may list more.
	Files []string
	// Namespace is the namespace that a kustomization gives to all its objects, or "".
	Namespace string
}

// FootprintOf reads the kustomizations and lists the folders that a recipe leads to.
func (l *Loader) FootprintOf(r Recipe) Footprint {
	t := &tracer{Loader: l, files: map[string]bool{}, seen: map[string]bool{}}
	path, _ := filepath.Abs(r.Path) // without a working directory nothing can be read
	var f Footprint
	switch {
	case r.Path == "":
	case r.Kind == Chart:
		t.chart(path)
	case r.Kind == File:
		t.files[path] = true
	default:
		settings := t.kustomization(path)
		f.Namespace, _ = settings["namespace"].(string)
		if settings == nil && r.Flux != nil {
			t.folder(path, true)
		}
		for _, text := range [][]byte{r.Flux, r.Edits} {
			var added any
			if json.Unmarshal(text, &added) == nil {
				t.values(path, "", added)
			}
		}
	}
	f.Files = slices.Sorted(maps.Keys(t.files))
	return f
}

type tracer struct {
	*Loader
	files, seen map[string]bool
}

// enters is true the first time that a folder within the bounds is reached.
func (t *tracer) enters(dir, purpose string) bool {
	resolved := t.paths.real(dir)
	key := purpose + resolved
	wasSeen := t.seen[key]
	t.seen[key] = true
	return !wasSeen && t.bounds.containResolved(resolved)
}

func kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// kustomization returns nil if the folder has no kustomization.
func (t *tracer) kustomization(dir string) map[string]any {
	file := kustomizationFile(dir)
	if file == "" {
		return nil
	}
	settings := map[string]any{}
	t.files[file] = true
	if !t.enters(dir, "kustomization") || yaml.Unmarshal(t.peek(file), &settings) != nil || settings == nil {
		return map[string]any{}
	}
	t.values(dir, "", settings)
	if settings["helmCharts"] != nil {
		globals, _ := settings["helmGlobals"].(map[string]any)
		home, _ := globals["chartHome"].(string)
		t.folder(filepath.Join(dir, chartHome(home)), false)
	}
	return settings
}

var (
	pluginKeys = []string{"transformers", "generators", "validators"}
	folderKeys = append([]string{"resources", "bases", "components"}, pluginKeys...)
)

// values takes every text that is the path of a file for a path, so that no field of a kustomization can be overlooked.
func (t *tracer) values(dir, key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for inner, child := range value {
			t.values(dir, inner, child)
		}
	case []any:
		for _, item := range value {
			t.values(dir, key, item)
		}
	case string:
		path := filepath.Join(dir, value)
		if key == "files" { // an entry may be KEY=PATH
			path = filepath.Join(dir, value[strings.Index(value, "=")+1:])
		}
		info, err := os.Stat(path)
		switch {
		case err != nil && slices.Contains(pluginKeys, key) && strings.Contains(value, "\n"):
			t.plugins(dir, []byte(value))
		case err != nil || t.files[path]:
		case !info.IsDir():
			t.files[path] = true
			if slices.Contains(pluginKeys, key) {
				t.plugins(dir, t.peek(path))
			}
		case slices.Contains(folderKeys, key):
			t.kustomization(path)
		}
	}
}

// plugins follows the paths in the settings of kustomize's built-in plugins.
func (t *tracer) plugins(dir string, text []byte) {
	for _, document := range helmSeparator.Split(string(text), -1) {
		var settings any
		if yaml.Unmarshal([]byte(document), &settings) == nil {
			t.values(dir, "", settings)
		}
	}
}

// folder adds every file below a folder. For a folder that Flux scans, it adds the manifests and the kustomizations.
func (t *tracer) folder(dir string, isScanned bool) {
	entries, _ := os.ReadDir(dir) // the rendering reports what cannot be read
	if len(entries) == 0 || !t.enters(dir, fmt.Sprint(isScanned)) {
		return
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		isFolder := entry.IsDir()
		if entry.Type() == os.ModeSymlink {
			info, err := os.Stat(path)
			isFolder = err == nil && info.IsDir()
		}
		switch {
		case entry.Name() == ".git":
		case isFolder && (!isScanned || t.kustomization(path) == nil):
			t.folder(path, isScanned)
		case !isFolder && (!isScanned || IsManifestFile(path) || entry.Name() == sourceIgnore):
			t.files[path] = true
		}
	}
}

func (t *tracer) chart(path string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		t.files[path] = true
		return
	}
	if !t.enters(path, "chart") {
		return
	}
	t.folder(path, false)
	var metadata struct{ Dependencies []struct{ Repository string } }
	_ = yaml.Unmarshal(t.peek(filepath.Join(path, chartFile)), &metadata) // the rendering reports the error
	for _, dependency := range metadata.Dependencies {
		if below, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
			t.chart(filepath.Join(path, below))
		}
	}
}

// Digest identifies the content of a file. It ignores the carriage returns that git may add to a work tree.
func (l *Loader) Digest(path string) [sha256.Size]byte {
	if known, isKnown := l.digests.Load(path); isKnown {
		return known.([sha256.Size]byte)
	}
	content := l.Head(path, maxDocument)
	digest := sha256.Sum256(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
	if len(content) == maxDocument { // its end is not read, so it counts as changed
		digest = sha256.Sum256([]byte(path))
	}
	l.digests.Store(path, digest)
	return digest
}

// Head returns the first bytes of a regular file within the bounds, or nil. The caller must not change them.
func (l *Loader) Head(path string, most int64) []byte {
	const small = 16 << 10
	if known, isKnown := l.smallFiles.Load(path); isKnown && most >= small {
		return known.([]byte)
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || !l.isInBounds(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, min(info.Size(), most))
	n, _ := io.ReadFull(file, head) // the rendering reports what cannot be read
	if info.Size() <= min(small, most) {
		l.smallFiles.Store(path, head[:n])
	}
	return head[:n]
}
