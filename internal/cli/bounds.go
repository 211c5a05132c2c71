package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// project returns the repository that contains daytwo.yaml, or else the folder of that file.
func (s *settings) project() string { return cmp.Or(source.Repository(s.Dir), s.Dir) }

// checkInProject rejects paths from daytwo.yaml that lead out of the project, because the file may be untrusted. Paths
// from a flag are trusted. more lists further folders to allow.
func (s *settings) checkInProject(flag, key string, more []string, paths ...string) error {
	if s.File == "" || s.flags.Changed(flag) {
		return nil
	}
	for _, path := range paths {
		if path != "" && !report.IsStandardStream(path) && !source.BoundsOf(append([]string{s.project()}, more...)...).Contain(path) {
			return s.badValue(flag, key, fmt.Errorf("%s leads out of the project; name such a path on the command line", path))
		}
	}
	return nil
}

// installLoader allows downloads, because a test runs the project's code anyway.
func (s *settings) installLoader(paths []string) *source.Loader {
	loader := &source.Loader{Download: true, Secrets: redactor, RenderTime: s.renderTime, Roots: append([]string{s.project()}, s.roots...)}
	for _, path := range paths {
		// Allow the parent folder too: outside a repository, config/default still needs config/crd.
		if found, _ := filepath.Glob(filepath.Join(path, "[kK]ustomization*")); found != nil {
			loader.Roots = append(loader.Roots, filepath.Join(path, ".."))
		}
	}
	return loader
}

// existingPaths makes paths absolute, since the controller runs in another folder.
func existingPaths(paths []string) (absolute []string, err error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s does not exist", path)
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		absolute = append(absolute, path)
	}
	return absolute, nil
}
