package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// project is the repository that daytwo.yaml lies in, or else its folder.
func (s *settings) project() string { return cmp.Or(source.Repository(s.Dir), s.Dir) }

// checkInProject refuses paths that daytwo.yaml has given and that lead out of the project, since a
// stranger may have written that file. A flag is the user's own word. more are further folders to allow.
func (s *settings) checkInProject(flag, key string, more []string, paths ...string) error {
	if s.File == "" || s.flags.Changed(flag) {
		return nil
	}
	for _, path := range paths {
		if path != "" && !report.IsStandardStream(path) && !source.BoundsOf(append([]string{s.project()}, more...)...).Contain(path) {
			return s.blame(flag, key, fmt.Errorf("%s leads out of the project; name such a path on the command line", path))
		}
	}
	return nil
}

// installLoader may download, since a test runs the project's code anyway.
func (s *settings) installLoader(paths []string) *source.Loader {
	loader := &source.Loader{Download: true, Secrets: redactor, RenderTime: s.renderTime, Roots: append([]string{s.project()}, s.roots...)}
	for _, path := range paths {
		// Outside a repository, config/default still needs config/crd.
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
