package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// replay is one run of the command.
type replay struct {
	flags      flagValues
	keep       bool
	kubeconfig string
	save       string

	stored  *report.Report
	finding finding.Finding
}

func newReplayCommand() *cobra.Command {
	var r replay
	cmd := &cobra.Command{
		Use:   "replay REPORT FINDING-ID [DIR] [flags] [-- COMMAND [ARG...]]",
		Short: "Run the smallest scenario of one finding again",
		Long: `Runs the smallest scenario that shows one finding of a JSON report. It uses the same
arguments as the test, so run it in the same folder. It builds the operator again. DIR, flags
and COMMAND override the recorded values. A report stores neither --set nor the command's
arguments, so give them again on another machine. Replay runs the command that the report
names: treat someone else's report as you would their script.

Exit status: 0 the finding is gone, 1 it is still there, 2 could not tell.`,
		Example: "  daytwo replay report.json b6a2364b20f8\n  daytwo replay report.json b6a2364b20f8 --keep\n" +
			"  daytwo replay report.json b6a2364b20f8 --save scenarios/label.yaml",
		ValidArgsFunction: completeFinding,
		RunE:              r.run,
	}
	cmd.Flags().BoolVar(&r.keep, "keep", false, "keep the sandbox running in the state that shows the finding, until you stop it")
	cmd.Flags().StringVar(&r.kubeconfig, "kubeconfig", "", "with --keep, write the kubeconfig to this new `FILE` (default a temporary one)")
	cmd.Flags().StringVar(&r.save, "save", "", "write the finding's steps to this new `FILE`, as a scenario that daytwo test can run")
	r.flags.addOperatorFlags(cmd.Flags())
	r.flags.addRunFlags(cmd.Flags())
	r.flags.AddFormatFlags(cmd.Flags())
	return cmd
}

func (r *replay) run(cmd *cobra.Command, args []string) error {
	t, err := r.plan(cmd, args)
	if err != nil {
		return err
	}
	var kubeconfig *kubeconfigFile
	if r.keep {
		if kubeconfig, err = reserveKubeconfig(r.kubeconfig); err != nil {
			return err
		}
		defer kubeconfig.remove()
	}
	result, outcome, err := t.run(cmd.Context())
	if err != nil {
		return err
	}
	original, _ := result.Find(r.finding.ID)
	result.Redact(cmdline.Redactor) // the result is compared with the stored report, which is redacted too
	seen, isThere := result.Find(r.finding.ID)
	var unsureReason string
	var kept []finding.Finding
	if isThere {
		kept = append(kept, seen)
	} else {
		unsureReason = r.whyUnsure(result, cmp.Or(outcome.PodsFail, outcome.NothingJudged))
		unsureReason = cmp.Or(unsureReason, result.UnfinishedScenario(), r.endedEarly(result))
	}
	others := len(result.Findings) + len(result.Accepted) - len(kept)
	narrowed := report.New(kept, slices.DeleteFunc(result.NotChecked, func(n finding.NotChecked) bool {
		return n.Rule != r.finding.Rule && n.Rule != finding.AnyRule && n.Field == ""
	}), slices.DeleteFunc(result.Summary.Checked, func(id string) bool { return id != r.finding.Rule }))
	narrowed.SetExtent(outcome.Extent, scenario.Names())
	narrowed.Run = result.Run
	verdict := t.out.Deliver(cmd.Context(), cmd.OutOrStdout(), narrowed, unsureReason)
	if r.save != "" && errors.Is(verdict, cmdline.ErrFindings) {
		if err := t.saveScenario(cmd.Context(), original, r.save); err != nil {
			return err
		}
	}
	switch {
	case verdict == nil && r.save != "":
		return fmt.Errorf("nothing was saved, because %s is gone; its steps can be saved only from an operator that has the fault",
			r.finding.ID)
	case verdict == nil && others > 0:
		_, _ = fmt.Fprintf(os.Stderr, "%s is gone. This scenario shows %d more, which daytwo test reports.\n",
			report.Printable(r.finding.ID), others)
	case verdict == nil:
		_, _ = fmt.Fprintf(os.Stderr, "%s is gone.\n", report.Printable(r.finding.ID))
	case r.keep && errors.Is(verdict, cmdline.ErrFindings):
		if err := t.keep(cmd.Context(), seen, kubeconfig); !errors.Is(err, evidence.ErrInterrupted) {
			return err
		}
	}
	return verdict
}

func (r *replay) plan(cmd *cobra.Command, args []string) (*test, error) {
	words, command, err := splitArgs(cmd, args, 3)
	switch {
	case err != nil:
		return nil, err
	case len(words) < 2:
		return nil, fmt.Errorf("give a JSON report and the id of one of its findings; see %s --help", cmd.CommandPath())
	case r.kubeconfig != "" && !r.keep:
		return nil, errors.New("--kubeconfig is for --keep")
	}
	if err := r.read(words[0], words[1]); err != nil {
		return nil, err
	}
	if err := r.checkSave(); err != nil {
		return nil, err
	}
	run := r.stored.Run
	if len(words) > 2 { // a different DIR has its own daytwo.yaml and command
		run.Dir, run.Command, run.FoundInstall, run.FoundSamples = words[2], nil, nil, nil
		delete(run.Flags, "config")
	}
	if command == nil {
		command, err = restoreCommand(run)
	}
	if err == nil {
		err = restoreFlags(run, cmd.Flags())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", words[0], err)
	}
	t, err := planTest(cmd, &r.flags, run.Dir, command, func(s *settings) error {
		s.FailOn, s.Require, s.Accept, s.Reports, s.Baseline, s.Budget = string(finding.Note), nil, nil, nil, "", 0
		if len(s.Install) == 0 { // another search could choose other files, in which the finding never was
			s.Install = run.FoundInstall
		}
		if len(s.Samples) == 0 {
			s.Samples = run.FoundSamples
		}
		s.Only = append([]string{string(r.finding.Replay.Scenario)}, r.finding.Replay.Fields...)
		if name := r.finding.Replay.UserScenario; name != "" {
			s.ScenarioNames = []string{name}
		}
		s.Fields = map[bool]string{true: "all", false: "metadata"}[run.AllFields]
		if !cmd.Flags().Changed("artifacts") { // keep the test's artifacts, which may include the report being replayed
			s.Artifacts = ""
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w\nThe report stores paths as they were typed, so replay it in the folder where the test ran", err)
	}
	t.resource, t.scope.Only, t.scope.Controls = r.finding.Replay.Resource, []evidence.Scenario{r.finding.Replay.Scenario}, r.controls()
	scope := cmp.Or(r.finding.Replay.UserScenario, strings.Join(t.Only, ", "))
	t.notices = append(t.notices, fmt.Sprintf("replaying %s of %s: %s", r.finding.Rule, r.finding.Object, scope))
	return t, t.out.CheckNotAnInput(words[:1])
}

func (r *replay) read(path, id string) (err error) {
	if r.stored, err = cmdline.ReadReport(path); err != nil {
		return err
	}
	var found bool
	switch r.finding, found = r.stored.Find(id); {
	case !found:
		return fmt.Errorf("%s has no finding %q; an id is 12 characters such as b6a2364b20f8", path, id)
	case r.stored.Summary.Objects > 0:
		return fmt.Errorf("%s is a report of daytwo check, which has no scenarios; run daytwo check again", path)
	case r.finding.Replay.Scenario == "":
		return fmt.Errorf("%s: the finding %s has no replay key; run daytwo test again", path, id)
	case !slices.Contains(rule.IDs(), r.finding.Rule):
		return fmt.Errorf("%s: %w", path, cmdline.UnknownRule(r.finding.Rule))
	}
	return nil
}

// controls picks a few maps whose updates were applied in the stored run. Rules need these maps to tell a controller
// that never updates a child from a controller that waits for its application. Maps that change the pod template of the
// finding's object are the most useful, so they come first.
func (r *replay) controls() []string {
	const most = 3
	distance := func(f evidence.Flow) int {
		isSameObject := f.Object == r.finding.Object
		return slices.Index([]bool{isSameObject && evidence.Within(f.Field, "spec.template"), isSameObject, true}, true)
	}
	controls := []string{}
	nearestFirst := func(a, b evidence.Flow) int { return distance(a) - distance(b) }
	for _, f := range slices.SortedStableFunc(slices.Values(r.stored.Propagation), nearestFirst) {
		isApplied := f.Change == evidence.Applied || f.Change == evidence.Late
		if isApplied && f.Resource == r.finding.Replay.Resource && !slices.Contains(controls, f.Source) && len(controls) < most {
			controls = append(controls, f.Source)
		}
	}
	return controls
}

// whyUnsure says why a finding that the replay did not see may still exist, or returns "". A field that no longer
// propagates to a child, or that the API server now rejects, counts as fixed, although nothing could be compared.
func (r *replay) whyUnsure(result *report.Report, noPass string) string {
	f := r.finding
	unsure := func(n finding.NotChecked) string {
		return fmt.Sprintf("cannot tell whether %s is gone: %s", f.ID, strings.TrimPrefix(n.Field+": ", ": ")+n.Reason)
	}
	isHarmless := false
	for _, n := range result.NotChecked {
		isOfSource := n.Object == f.Replay.Resource && slices.Contains(f.Sources, n.Field)
		isOfScenario := n.OfCase && n.Field == "" && (n.Rule == finding.AnyRule || n.Rule == f.Rule)
		wasInStoredReport := slices.ContainsFunc(r.stored.NotChecked, func(old finding.NotChecked) bool {
			oldCase, _, _ := strings.Cut(old.Reason, ": ")
			isSameCase := n.Field != "" || strings.HasPrefix(n.Reason, oldCase+": ")
			return old.Field == n.Field && old.Code == n.Code && isSameCase
		})
		switch {
		case wasInStoredReport || !isOfSource && !isOfScenario:
		case n.Code.IsHarmless():
			isHarmless = isHarmless || isOfSource
		default:
			return unsure(n)
		}
	}
	for _, n := range result.NotChecked {
		isOfFinding := n.Rule == f.Rule && (n.Field == "" || n.Field == f.Field) || slices.Contains(f.Sources, n.Field)
		// An error that was found in spite of a limit does not depend on the timing that the limit is about.
		isKnownLimit := n.Code == evidence.Unsupported || n.Code == evidence.NothingToJudge ||
			f.Severity == finding.Error && slices.Contains(r.stored.NotChecked, n)
		isOfWholeRule := n.Rule == f.Rule && n.Field == "" && !n.OfCase && !isKnownLimit && n.Object == f.Replay.Resource ||
			n.Rule == f.Rule && !slices.Contains(result.Summary.Checked, n.Rule)
		if n.Object == f.Object && n.Object != f.Replay.Resource && isOfFinding || isOfWholeRule && !isHarmless {
			return unsure(n)
		}
	}
	if isHarmless {
		return ""
	}
	return noPass
}

// endedEarly says why a user's scenario may not have got to the step of the finding, or returns "".
func (r *replay) endedEarly(result *report.Report) string {
	for _, f := range result.Findings {
		isLater := f.Location.File == r.finding.Location.File && f.Location.Line > r.finding.Location.Line
		if f.Rule == "failed-expectation" && !isLater {
			return fmt.Sprintf("cannot tell whether %s is gone: %s", r.finding.ID, f.Message)
		}
	}
	return ""
}

// keep reproduces a finding in a new, empty sandbox, and keeps that sandbox running.
func (t *test) keep(ctx context.Context, f finding.Finding, kubeconfig *kubeconfigFile) error {
	progress := startProgress(os.Stderr)
	defer progress.stop()
	run := t.loaded
	run.Local.Step, run.Local.Notice, run.Confirmed, run.Engine.Progress = progress.step, progress.notice, nil, engine.Progress{}
	progress.step("repeating the finding's steps")
	limited, cancel := t.limit(ctx)
	defer cancel()
	running, err := testrun.Reproduce(limited, run, f)
	if err != nil {
		return err
	}
	defer running.Close()
	progress.stop()
	progress.notice(fmt.Sprintf("look at %s", strings.TrimPrefix(f.Field+" of ", " of ")+f.Object.Qualified()))
	if f.Snapshots.WhilePodsPending {
		progress.notice("new pods are kept from starting, so that the faulty state lasts")
	}
	if exit := running.Env.Process.Exited(); exit != "" {
		progress.notice("the controller has ended with " + exit)
	}
	// Write to standard error, because the report is on standard output.
	if err := announce(running, kubeconfig, progress, os.Stderr); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
