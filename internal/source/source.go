// Package source reads Kubernetes manifests from files, folders and kustomizations.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Manifest is an object and the place that it was read from.
type Manifest struct {
	*unstructured.Unstructured
	// File is a file, or the folder of a kustomization.
	File string
	// Line is where the object begins, or 0 if it has no line in File.
	Line int
}

// Where names the manifest for an error message.
func (m Manifest) Where() string {
	return fmt.Sprintf("%s: %s %s", position(m.File, m.Line), m.GetKind(), m.GetName())
}

func position(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Load reads every path. A path that holds no object is an error.
func Load(paths ...string) ([]Manifest, error) {
	var all []Manifest
	for _, path := range paths {
		manifests, err := loadPath(path)
		if err != nil {
			return nil, err
		}
		if len(manifests) == 0 {
			return nil, fmt.Errorf("%s: holds no Kubernetes object", path)
		}
		all = append(all, manifests...)
	}
	return all, nil
}

func loadPath(path string) ([]Manifest, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, pathError(path, err)
	case info.IsDir():
		return loadFolder(path)
	case isKustomizationFile(filepath.Base(path)):
		return kustomize(filepath.Dir(path))
	default:
		return loadFile(path, false)
	}
}

// loadFolder reads a kustomization as one, and any other folder file by file,
// with its subfolders. YAML that is not a manifest is passed over.
func loadFolder(dir string) ([]Manifest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, pathError(dir, err)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isKustomizationFile(e.Name()) }) {
		return kustomize(dir)
	}
	var all []Manifest
	for _, entry := range entries {
		var manifests []Manifest
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			manifests, err = loadFolder(path)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			manifests, err = loadFile(path, true)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, manifests...)
	}
	return all, nil
}

func loadFile(path string, skipUnrelated bool) ([]Manifest, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text, skipUnrelated)
}

func parse(file string, text []byte, skipUnrelated bool) ([]Manifest, error) {
	documents, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var all []Manifest
	for _, doc := range documents {
		if doc.value == nil || skipUnrelated && !resemblesManifest(doc.value) {
			continue
		}
		objects, err := objectsOf(doc.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", position(file, doc.line), err)
		}
		for _, object := range objects {
			all = append(all, Manifest{Unstructured: object, File: file, Line: doc.line})
		}
	}
	return all, nil
}

// resemblesManifest is true of a manifest that has lost one of its three keys,
// and not of a Chart.yaml or a values file, which have one at most.
func resemblesManifest(value any) bool {
	content, _ := value.(map[string]any)
	return len(slices.DeleteFunc([]string{"apiVersion", "kind", "metadata"}, func(key string) bool { return content[key] == nil })) >= 2
}

// objectsOf checks a document, and unpacks it if it is a List.
func objectsOf(value any) ([]*unstructured.Unstructured, error) {
	content, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: content}
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, errors.New("not a Kubernetes object: it needs apiVersion and kind")
	}
	items, isList := content["items"].([]any)
	if !isList || !strings.HasSuffix(object.GetKind(), "List") {
		return []*unstructured.Unstructured{object}, checkMetadata(object)
	}
	var objects []*unstructured.Unstructured
	for i, item := range items {
		inner, err := objectsOf(item)
		if err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

// checkMetadata refuses what apimachinery's getters would silently read as empty.
func checkMetadata(object *unstructured.Unstructured) error {
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return fmt.Errorf("%s needs a metadata.name that is a string", object.GetKind())
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	for _, field := range []string{"labels", "annotations"} {
		entries, isMap := metadata[field].(map[string]any)
		if !isMap && metadata[field] != nil {
			return fmt.Errorf("%s %s: metadata.%s must be a map", object.GetKind(), object.GetName(), field)
		}
		for key, value := range entries {
			switch value.(type) {
			case string:
			case nil:
				entries[key] = ""
			default:
				return fmt.Errorf("%s %s: the value of %q in metadata.%s is not a string; put it in quotes", object.GetKind(), object.GetName(), key, field)
			}
		}
	}
	return nil
}

func pathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
