package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// This file holds the code that builds a kustomization in the renderer process.

func (w *worker) buildKustomization(j job) error {
	o := &w.outcome
	disk := &tracingDisk{FileSystem: filesys.MakeFsOnDisk(), worker: w, bounds: j.Bounds, inMemory: map[string][]byte{}}
	network := &noNetwork{}
	if j.Download {
		disk.bounds = append(disk.bounds, realPath(os.TempDir())) // the renderer's private folder for git clones
	} else {
		http.DefaultTransport = network // kustomize has no option for this
	}
	if err := disk.prepareTop(j.Recipe); err != nil {
		return err
	}
	resources, err := disk.build(j.Path)
	if err != nil {
		o.NeedsDownload = !j.Download && (network.wasAsked || strings.Contains(err.Error(), "no 'git' program on path"))
		return cmp.Or(disk.chartError, err)
	}
	size := 0
	for _, built := range resources {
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
			return fmt.Errorf("%s %s: %w", built.GetKind(), built.GetName(), err)
		}
		size += len(object.Text)
		if size > maxOutput {
			w.giveUp(errOutput)
		}
		o.Objects = append(o.Objects, object)
	}
	return nil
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

	// inMemory holds the files that add to or replace the files on disk.
	inMemory map[string][]byte
	// chartError is kept because kustomize drops the error from reading a kustomization.
	chartError  error
	seen, asked bool
	// top is the file of the kustomization that is built. entanglement is set while that is built in parts.
	top          string
	entanglement *entanglement
}

func (d *tracingDisk) ReadFile(path string) (text []byte, err error) {
	text, isInMemory := d.inMemory[path]
	if !isInMemory {
		text, err = d.readChecked(path)
	}
	if d.entanglement != nil {
		d.entanglement.note(text, isKustomizationFile(filepath.Base(path)))
	}
	if err != nil || !isKustomizationFile(filepath.Base(path)) {
		return text, err
	}
	if bytes.Contains(text, []byte("helmCharts")) {
		text, err = d.withCharts(path, text)
	}
	if err != nil || d.seen {
		return text, err
	}
	d.seen = true
	var settings map[string]any
	if yaml.Unmarshal(text, &settings) != nil || len(settings) == 0 {
		return text, nil // kustomize reports the error
	}
	own, _ := settings["buildMetadata"].([]any)
	if d.asked = !slices.Contains(own, any(types.OriginAnnotations)); d.asked {
		settings["buildMetadata"] = append(own, types.OriginAnnotations)
	}
	return yaml.Marshal(settings)
}

func (d *tracingDisk) readChecked(path string) ([]byte, error) {
	info, err := os.Stat(path)
	resolved := ""
	if err == nil {
		resolved = d.worker.paths.real(path)
	}
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // kustomize tries every base as a file first
		return nil, fmt.Errorf("%s is not a file", path)
	case !d.bounds.containResolved(resolved):
		d.worker.outcome.Outside = path
		return nil, errors.New("out of bounds")
	case info.Size() > maxDocument:
		d.worker.giveUp(limitError("%s is larger than the limit of %d MB for a file of a kustomization", path, maxDocument>>20))
	}
	d.worker.outcome.Read = append(d.worker.outcome.Read, resolved)
	text, err := d.FileSystem.ReadFile(path)
	// In a UTF-16 file, kustomize would read the first document and drop the rest.
	if err == nil && IsManifestFile(path) && bytes.IndexByte(text, 0) >= 0 {
		text, err = io.ReadAll(asUTF8(bytes.NewReader(text)))
	}
	if limit := CheckAliases(text); limit != nil {
		d.worker.giveUp(fmt.Errorf("%s: %w", filepath.Base(path), limit))
	}
	return text, err
}
