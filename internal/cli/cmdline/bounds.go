package cmdline

import (
	"cmp"
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// Project returns the repository that contains daytwo.yaml, or else the folder of that file.
func (s *Settings) Project() string { return cmp.Or(source.Repository(s.Dir), s.Dir) }

// CheckInProject rejects paths from daytwo.yaml that lead out of the project, because the file may be untrusted. Paths
// from a flag are trusted. more lists further folders to allow.
func (s *Settings) CheckInProject(flag, key string, more []string, paths ...string) error {
	if s.File == "" || s.Flags.Changed(flag) {
		return nil
	}
	for _, path := range paths {
		if path != "" && !report.IsStandardStream(path) && !source.BoundsOf(append([]string{s.Project()}, more...)...).Contain(path) {
			return s.BadValue(flag, key, fmt.Errorf("%s leads out of the project; name such a path on the command line", path))
		}
	}
	return nil
}
