package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// This file holds the code that builds a kustomization in the renderer process.

func (w *worker) buildKustomization(j job) (o outcome) {
	disk := &tracingDisk{FileSystem: filesys.MakeFsOnDisk(), worker: w, bounds: j.Bounds}
	network := &noNetwork{}
	if j.Download {
		disk.bounds = append(disk.bounds, realPath(os.TempDir())) // the renderer's private folder for git clones
	} else {
		http.DefaultTransport = network // kustomize has no option for this
	}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, j.Path)
	o.Read, o.Outside = disk.read, disk.outside
	if err != nil {
		o.Failure = err.Error()
		o.NeedsDownload = !j.Download && (network.wasAsked || strings.Contains(o.Failure, "no 'git' program on path"))
		return o
	}
	size := 0
	for _, built := range resources.Resources() {
		var object builtObject
		if origin, _ := built.GetOrigin(); origin != nil && origin.Repo == "" { // with no origin, findings name the folder
			object.Origin = origin.Path
		}
		if disk.asked {
			err = built.SetOrigin(nil)
		}
		if err == nil {
			object.Text, err = built.MarshalJSON()
		}
		if err != nil {
			return outcome{Read: o.Read, Failure: fmt.Sprintf("%s %s: %v", built.GetKind(), built.GetName(), err)}
		}
		size += len(object.Text)
		if size > maxOutput {
			return outcome{Limit: errOutput.Error()}
		}
		o.Objects = append(o.Objects, object)
	}
	return o
}

type noNetwork struct{ wasAsked bool }

func (n *noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	n.wasAsked = true
	return nil, ErrNeedsDownload
}

// tracingDisk enforces the bounds and the limits on kustomize's reads. It also turns on origin annotations in the
// first kustomization that is read, which is the only way to learn which file an object came from.
type tracingDisk struct {
	filesys.FileSystem
	worker *worker
	bounds Bounds

	read        []string
	outside     string
	seen, asked bool
}

func (d *tracingDisk) ReadFile(path string) ([]byte, error) {
	text, err := d.readChecked(path)
	if err != nil || d.seen || !isKustomizationFile(filepath.Base(path)) {
		return text, err
	}
	d.seen = true
	var keys map[string]any
	traced := fmt.Appendf(slices.Clone(text), "\nbuildMetadata: [%s]\n", types.OriginAnnotations)
	d.asked = yaml.Unmarshal(traced, &keys) == nil && len(keys) > 1 && keys["buildMetadata"] != nil
	if d.asked {
		return traced, nil
	}
	return text, nil
}

func (d *tracingDisk) readChecked(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // kustomize tries every base as a file first
		return nil, fmt.Errorf("%s is not a file", path)
	case !d.bounds.Contain(path):
		d.outside = path
		return nil, errors.New("out of bounds")
	case info.Size() > maxDocument:
		d.worker.giveUp(limitError("%s is larger than the limit of %d MB for a file of a kustomization", path, maxDocument>>20))
	}
	d.read = append(d.read, realPath(path))
	text, err := d.FileSystem.ReadFile(path)
	// In a UTF-16 file, kustomize would read the first document and drop the rest.
	if err == nil && IsManifestFile(path) && bytes.IndexByte(text, 0) >= 0 {
		text, err = io.ReadAll(asUTF8(bytes.NewReader(text)))
	}
	if limit := checkAliases(text); limit != nil {
		d.worker.giveUp(fmt.Errorf("%s: %w", filepath.Base(path), limit))
	}
	return text, err
}
