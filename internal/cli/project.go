package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/config"
)

// discover fills in missing settings from the project's layout, and returns what it chose. If the user gave both
// manifests and a command, it does not look for samples.
func (s *settings) discover() (chosen []string) {
	if len(s.Install) > 0 && len(s.Command) > 0 {
		return nil
	}
	take := func(what string, found []string) (paths []string) {
		for _, path := range found {
			paths = append(paths, filepath.Join(s.Dir, path))
		}
		if paths != nil {
			chosen = append(chosen, what+": "+strings.Join(paths, ", "))
		}
		return paths
	}
	if len(s.Install) == 0 {
		s.Install = take("manifests", config.FindInstall(s.Dir))
	}
	if len(s.Samples) == 0 {
		found, left := config.FindSamples(s.Dir)
		s.Samples, s.foundSamples = take("samples", found), true
		if left > 0 {
			chosen = append(chosen, fmt.Sprintf("%d more samples of those kinds are left out; name any with --sample", left))
		}
	}
	if build, command := config.FindProgram(s.Dir); len(s.Command) == 0 && len(s.Build) == 0 && command != nil {
		s.Build, s.Command = build, command
		chosen = append(chosen, "main package: "+build[len(build)-1])
	}
	return chosen
}
