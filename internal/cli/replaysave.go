package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
	"github.com/daytwo-k8s/daytwo/internal/userscenario"
)

// checkSave finds what would keep --save from working before the replay runs.
func (r *replay) checkSave() error {
	if r.save == "" {
		return nil
	}
	if replay := r.finding.Replay; replay.UserScenario != "" {
		return fmt.Errorf("--save: the scenario %q in %s already has the steps of this finding", replay.UserScenario, replay.Location.File)
	}
	if _, err := os.Lstat(r.save); !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("--save: %s exists; name a new file", r.save)
	}
	if info, err := os.Stat(filepath.Dir(r.save)); err != nil || !info.IsDir() {
		return fmt.Errorf("--save: there is no folder %s", filepath.Dir(r.save))
	}
	return nil
}

// saveScenario writes a finding's steps to a new file, and then runs that file, since a test that cannot fail is worse than none.
func (t *test) saveScenario(ctx context.Context, f finding.Finding, path string) error {
	text, err := userscenario.Write(f, t.loaded.Engine.Samples)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(fmt.Errorf("--save: %w", err), os.Remove(path))
	}
	progress := startProgress(os.Stderr)
	defer progress.stop()
	result, err := t.runSaved(ctx, path, progress)
	if err != nil {
		return fmt.Errorf("%s was saved, but could not be tried: %w", path, err)
	}
	shown := slices.IndexFunc(result.Findings, func(other finding.Finding) bool { return other.ID == f.ID })
	if shown < 0 { // another rule may explain the same fault, or its effect on another object
		shown = slices.IndexFunc(result.Findings, func(other finding.Finding) bool {
			return other.Replay.UserScenario != "" && other.Severity != finding.Note && other.Rule != "failed-expectation"
		})
	}
	if shown < 0 {
		return fmt.Errorf("%s was saved, but its steps alone do not show the finding; end them with an expect that fails", path)
	}
	progress.stop()
	seen := result.Findings[shown]
	progress.notice(fmt.Sprintf("saved %s, which gives the %s %s of %s; add the file to scenarioFiles in %s",
		path, seen.Severity, seen.Rule, seen.Object, config.FileName))
	return nil
}

func (t *test) runSaved(ctx context.Context, path string, progress *progress) (*testrun.Result, error) {
	written, err := config.LoadScenarios(path)
	if err != nil {
		return nil, err
	}
	saved, err := userscenario.Read(written, nil)
	if err != nil {
		return nil, err
	}
	run := t.loaded
	run.Local.Step, run.Local.Notice, run.Confirmed, run.Engine.Progress = progress.step, progress.notice, nil, engine.Progress{}
	run.Engine.Scope = scenario.Scope{Only: []evidence.Scenario{evidence.Install, evidence.UserSteps}}
	run.Engine.Scope.User = []*evidence.UserScenario{saved[0].UserScenario}
	progress.step("trying the saved scenario")
	ctx, cancel := t.limit(ctx)
	defer cancel()
	result := testrun.Run(ctx, run)
	return result, result.CutOff
}
