// Package source reads Kubernetes objects from files, folders, kustomizations,
// Helm charts and clusters.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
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
	// Found says that the input was found in a folder that the user gave, and was not given by its own path.
	Found bool
}

// Loader reads untrusted inputs. The zero value runs no program and uses no network. The caller must call Close.
// Once Allow and Find have been called, several goroutines may render at the same time.
type Loader struct {
	// Roots are folders that links and paths may lead to, beside those that Allow adds.
	Roots []string
	// Download lets kustomize fetch remote bases, for which it runs git.
	Download bool
	// RenderTime, if set, replaces the limits on the processor time of one rendering.
	RenderTime time.Duration
	// Secrets, if set, learns the values that an error could quote.
	Secrets *evidence.Secrets

	bounds     Bounds
	paths      resolver
	renderers  renderers
	ownSecrets evidence.Secrets
	// digests and smallFiles hold what is known of each file, and temporary has the folders of TempDir as its keys.
	digests, smallFiles, temporary sync.Map
	// skipped are the links in plain folders that lead out of the bounds.
	skipped []string
}

// Close stops the renderers, and removes what they have downloaded and the temporary folders.
func (l *Loader) Close() {
	l.renderers.close()
	for dir := range l.temporary.Range {
		_ = os.RemoveAll(dir.(string))
	}
}

// TempDir makes a private folder that lasts until Close, and that links and paths may lead into. Its path has no links.
func (l *Loader) TempDir(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	l.temporary.Store(dir, true)
	l.bounds = append(l.bounds, realPath(dir))
	return realPath(dir), nil
}

func (l *Loader) secrets() *evidence.Secrets {
	return cmp.Or(l.Secrets, &l.ownSecrets)
}

// Load is [Loader.Load] with the defaults.
func Load(paths ...string) ([]Manifest, error) {
	var l Loader
	defer l.Close()
	return l.Load(context.Background(), paths...)
}

// Load reads every path into memory. A path that holds no object is an error.
func (l *Loader) Load(ctx context.Context, paths ...string) ([]Manifest, error) {
	var all []Manifest
	collect := func(m Manifest) error {
		if m.GetKind() == "CustomResourceDefinition" { // these are large, and no finding points into one
			m.find = nil
		}
		all = append(all, m)
		return nil
	}
	l.Allow(paths...)
	for _, path := range paths {
		l.skipped = nil
		inputs, err := l.find(path, false)
		if err != nil {
			return nil, err
		} else if l.skipped != nil {
			return nil, fmt.Errorf("%s: %w", l.skipped[0], errOutside)
		}
		before := len(all)
		for _, input := range inputs {
			if err := l.Read(ctx, input, collect); err != nil {
				return nil, err
			}
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s: holds no Kubernetes object", path)
		}
	}
	return all, nil
}

// Read calls visit for each object of a file or a kustomization, in order.
func (l *Loader) Read(ctx context.Context, in Input, visit func(Manifest) error) error {
	if in.Kind == Kustomization {
		_, err := l.kustomize(ctx, Recipe{Input: in}, nil, visit)
		return err
	}
	return readFile(ctx, in, l.learning(visit))
}

// ReadStream is Render for text that is not in a file.
func (l *Loader) ReadStream(ctx context.Context, name string, r io.Reader, visit func(Manifest) error) (Remarks, error) {
	var remarks Remarks
	err := parser{file: name}.stream(ctx, r, l.learning(remarks.screening(visit)))
	return remarks, err
}

// learning wraps visit to tell the redactor about each Secret, in case a Secret's value is also used as a name or a label.
func (l *Loader) learning(visit func(Manifest) error) func(Manifest) error {
	return func(m Manifest) error {
		l.secrets().AddUnguessable(m.Object)
		return visit(m)
	}
}

func readFile(ctx context.Context, in Input, visit func(Manifest) error) error {
	file, err := os.Open(in.Path)
	if err != nil {
		return pathError(in.Path, err)
	}
	defer func() { _ = file.Close() }()
	return parser{file: in.Path, skipUnrelated: in.Found}.stream(ctx, file, visit)
}

func pathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
