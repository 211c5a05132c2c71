package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/download"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

func (s *settings) loadSamples(ctx context.Context, paths []string) ([]source.Manifest, error) {
	loader := s.installLoader(paths)
	defer loader.Close()
	return cmdline.Interruptibly(ctx, func() ([]source.Manifest, error) { return loader.Load(ctx, paths...) })
}

// loadInstall reads the same inputs only once in a row, because a search reads them before the test does.
func (s *settings) loadInstall(ctx context.Context, inputs []string) ([]source.Manifest, error) {
	if s.lastRead.manifests != nil && slices.Equal(inputs, s.lastRead.inputs) {
		return s.lastRead.manifests, nil
	}
	paths, asTyped, remove, err := s.downloadAll(ctx, inputs)
	defer remove()
	if err != nil {
		return nil, err
	}
	loader := s.installLoader(paths)
	defer loader.Close()
	manifests, err := cmdline.Interruptibly(ctx, func() ([]source.Manifest, error) {
		values, err := source.ReadValues(s.Helm.Values, s.Helm.Set, nil)
		if err != nil {
			return nil, err
		}
		charts := 0
		manifests, err := loader.LoadInstall(ctx, source.Install{
			Release: source.Release{Name: s.Helm.Release, Namespace: cmp.Or(s.Helm.Namespace, metav1.NamespaceDefault)},
			Values:  values,
			Notice:  func(text string) { s.progress.notice(asTyped.Replace(text)) },
			Cluster: func() (*source.Capabilities, error) {
				charts++
				return s.spare.Capabilities(ctx)
			},
		}, paths...)
		if err == nil && charts == 0 && slices.Equal(inputs, s.Install) && (s.Flags.Changed("values") || s.Flags.Changed("set")) {
			return nil, errors.New("--values and --set are for a chart, and --install names none")
		}
		return manifests, err
	})
	if err != nil && asTyped.Replace(err.Error()) != err.Error() {
		return nil, errors.New(asTyped.Replace(err.Error()))
	} else if err != nil {
		return nil, err
	}
	for i := range manifests {
		manifests[i].File = asTyped.Replace(manifests[i].File)
	}
	s.lastRead.inputs, s.lastRead.manifests = slices.Clone(inputs), manifests
	return manifests, nil
}

// downloadAll replaces each address with a temporary file. asTyped turns such a file's path back into its address.
func (s *settings) downloadAll(ctx context.Context, inputs []string) (paths []string, asTyped *strings.Replacer, remove func(), err error) {
	var folders, pairs []string
	remove = func() {
		for _, dir := range folders {
			_ = os.RemoveAll(dir) // nothing more can be done about a failure
		}
	}
	for _, input := range inputs {
		if !download.IsAddress(input) {
			paths = append(paths, input)
			continue
		}
		dir, err := os.MkdirTemp("", "daytwo-download-")
		if err != nil {
			return nil, nil, remove, err
		}
		folders = append(folders, dir)
		path, err := download.File(ctx, input, dir, s.progress.step)
		if err != nil {
			return nil, nil, remove, cmp.Or(context.Cause(ctx), err)
		}
		paths, pairs = append(paths, path), append(pairs, path, input)
	}
	return paths, strings.NewReplacer(pairs...), remove, nil
}

// installLoader allows downloads, because a test runs the project's code anyway.
func (s *settings) installLoader(paths []string) *source.Loader {
	loader := &source.Loader{Download: true, Secrets: cmdline.Redactor, RenderTime: s.RenderTime,
		Roots: append([]string{s.Project()}, s.Roots...)}
	for _, path := range paths {
		// Allow the parent folder too: outside a repository, config/default still needs config/crd.
		if found, _ := filepath.Glob(filepath.Join(path, "[kK]ustomization*")); found != nil {
			loader.Roots = append(loader.Roots, filepath.Join(path, ".."))
		}
	}
	return loader
}
