package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/userscenario"
)

// readUserScenarios reads the scenarios of daytwo.yaml and of the files beside it, and keeps those that are asked for.
func (t *test) readUserScenarios(ctx context.Context) (err error) {
	written, files := t.Scenarios, []string{}
	for _, pattern := range t.ScenarioFiles {
		matches, _ := filepath.Glob(pattern)
		if matches == nil {
			matches = []string{pattern} // the name may have a bracket in it, and otherwise reading it gives the error
		}
		files = append(files, slices.DeleteFunc(matches, func(file string) bool { return slices.Contains(files, file) })...)
	}
	if err := t.CheckInProject("scenario-file", "scenarioFiles", t.Roots, files...); err != nil {
		return err
	}
	for _, file := range files {
		more, err := config.LoadScenarios(file)
		if err != nil {
			return err
		}
		written = slices.Concat(written, more)
	}
	t.ScenarioFiles = files
	if t.userScenarios, err = userscenario.Read(written, t.loaderForSteps(ctx, files)); err != nil {
		return err
	}
	userscenario.LearnSecrets(t.userScenarios, cmdline.Redactor)
	return t.pickUserScenarios()
}

func (t *test) loaderForSteps(ctx context.Context, files []string) userscenario.Loader {
	folders := append([]string{t.Project()}, t.Roots...)
	for _, file := range files {
		folders = append(folders, filepath.Dir(file))
	}
	return func(path string) ([]source.Manifest, error) {
		if !source.BoundsOf(folders...).Contain(path) {
			return nil, fmt.Errorf("%s leads out of the project; allow its folder with --root", path)
		}
		return t.loadSamples(ctx, []string{path})
	}
}

func (t *test) pickUserScenarios() error {
	var names []string
	for _, s := range t.userScenarios {
		names = append(names, s.Name)
	}
	if names == nil && slices.Contains(t.Only, string(evidence.UserSteps)) {
		return errors.New("you have no scenario; add some with --scenario-file, or with the key scenarios or scenarioFiles")
	}
	for _, name := range t.ScenarioNames {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no scenario named %q; the names are: %s", name, strings.Join(names, ", "))
		}
	}
	t.userScenarios = slices.DeleteFunc(t.userScenarios, func(s *userscenario.Scenario) bool {
		return !t.scope.Asks(evidence.UserSteps) || t.ScenarioNames != nil && !slices.Contains(t.ScenarioNames, s.Name)
	})
	upgrades := false
	for _, s := range t.userScenarios {
		t.scope.User = append(t.scope.User, s.UserScenario)
		if i := slices.IndexFunc(s.Steps, func(step evidence.Step) bool { return step.Act == evidence.Upgrades }); i >= 0 {
			if at := s.Steps[i].User.At; len(t.Previous.Install) == 0 && t.needsController {
				return fmt.Errorf("%s: line %d: an upgrade needs --previous, or the key previous in %s", at.File, at.Line, config.FileName)
			}
			upgrades = true
		}
	}
	if !upgrades && !t.scope.Asks(evidence.Upgrading) {
		t.Previous = config.Previous{}
	}
	return nil
}

func (t *test) validateUserScenarios() error {
	local := t.loaded.Local
	project := userscenario.Project{Samples: t.loaded.Engine.Samples, Install: local.Release.Manifests, IsOnCluster: t.cluster != nil}
	if local.Previous != nil {
		project.Install = slices.Concat(local.Previous.Manifests, project.Install)
	}
	return userscenario.Validate(t.userScenarios, project)
}
