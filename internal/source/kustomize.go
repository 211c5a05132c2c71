package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// After these words kustomize quotes its input, which may be a Secret's values.
var quotedInput = regexp.MustCompile(`(?s)(literal sources|invalid document separator|with config:|\[patch:|env source files|missing (?:metadata.name|kind) in object).*`)

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomize builds a kustomization with the defaults of `kubectl kustomize`.
func kustomize(dir string, visit func(Manifest) error) error {
	disk := &tracingDisk{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err != nil && strings.Contains(err.Error(), "--enable-helm") {
		return fmt.Errorf("%s: kustomize: helmCharts would download charts and run helm; pipe in the output of kustomize build --enable-helm", dir)
	} else if err != nil {
		return fmt.Errorf("%s: kustomize: %s", dir, quotedInput.ReplaceAllString(YAMLError(err).Error(), "$1 ..."))
	}
	written := originals{}
	for _, built := range resources.Resources() {
		origin, _ := built.GetOrigin() // without one, the folder stands for the file
		text, err := disk.withoutTrace(built)
		if err != nil {
			return fmt.Errorf("%s: kustomize: %s %s: %w", dir, built.GetKind(), built.GetName(), YAMLError(err))
		}
		documents, err := decodeJSON(piece{text: text})
		if err != nil {
			return fmt.Errorf("%s: kustomize: %s %s: %w", dir, built.GetKind(), built.GetName(), err)
		}
		manifests, err := manifestsOf(dir, documents[0], listType{})
		if err != nil {
			return err
		}
		for _, m := range manifests {
			if origin != nil && origin.Repo == "" && origin.Path != "" {
				m.locate = written.locator(filepath.Join(dir, origin.Path), m)
			}
			if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// tracingDisk asks for origin annotations in the first kustomization that is
// read, which is the only way to learn which file an object came from.
type tracingDisk struct {
	filesys.FileSystem
	seen, asked bool
}

func (d *tracingDisk) ReadFile(path string) ([]byte, error) {
	text, err := d.FileSystem.ReadFile(path)
	// Of UTF-16, kustomize would read the first document and drop the rest.
	if err == nil && isManifestFile(path) && bytes.IndexByte(text, 0) >= 0 {
		text, err = io.ReadAll(asUTF8(bytes.NewReader(text)))
	}
	if err != nil || d.seen || !isKustomizationFile(filepath.Base(path)) {
		return text, err
	}
	d.seen = true
	var keys map[string]any
	traced := fmt.Appendf(slices.Clone(text), "\nbuildMetadata: [%s]\n", types.OriginAnnotations)
	if d.asked = yaml.Unmarshal(traced, &keys) == nil && len(keys) > 1 && keys["buildMetadata"] != nil; d.asked {
		return traced, nil
	}
	return text, nil
}

func (d *tracingDisk) withoutTrace(built *resource.Resource) ([]byte, error) {
	if d.asked {
		if err := built.SetOrigin(nil); err != nil {
			return nil, err
		}
	}
	return built.MarshalJSON()
}

// originals holds the files of a kustomization as they are written.
type originals map[string][]Manifest

// locator points into the object that a built one was made from: the one of its
// kind whose name is the longest part of the built name.
func (o originals) locator(file string, built Manifest) locator {
	return func(path []string) evidence.Location {
		if _, read := o[file]; !read {
			o[file] = nil
			// If kustomize can read the file and we cannot, only the line is lost.
			_ = Input{Path: file, Found: true}.Read(context.Background(), func(m Manifest) error {
				o[file] = append(o[file], m)
				return nil
			})
		}
		best, length := Manifest{File: file}, -1
		for _, m := range o[file] {
			fit := 2 * len(m.GetName())
			if m.GetNamespace() == built.GetNamespace() {
				fit++
			}
			if m.GetKind() == built.GetKind() && strings.Contains(built.GetName(), m.GetName()) && fit > length {
				best, length = m, fit
			}
		}
		return best.Locate(path...)
	}
}
