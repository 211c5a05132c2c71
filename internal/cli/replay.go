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

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// replay is one run of the command.
type replay struct {
	flags      flagValues
	keep       bool
	kubeconfig string

	stored  *report.Report
	finding finding.Finding
}

func newReplayCommand() *cobra.Command {
	var r replay
	cmd := &cobra.Command{
		Use:   "replay REPORT FINDING-ID [DIR] [flags] [-- COMMAND [ARG...]]",
		Short: "Run the smallest scenario of one finding again",
		Long: `Runs the smallest scenario that shows one finding of a JSON report, with the arguments
that the test had, so run it in the same folder. It builds the operator again. DIR, flags
and COMMAND replace the recorded ones. A report holds neither --set nor the command's arguments:
on another machine, give those again. Replay runs the command that the report names: treat
someone else's report as you would their script.

Exit status: 0 the finding is gone, 1 it is still there, 2 could not tell.`,
		Example:           "  daytwo replay report.json b6a2364b20f8\n  daytwo replay report.json b6a2364b20f8 --keep",
		ValidArgsFunction: completeFinding,
		RunE:              r.run,
	}
	cmd.Flags().BoolVar(&r.keep, "keep", false, "leave the sandbox up at the broken moment, until it is stopped")
	cmd.Flags().StringVar(&r.kubeconfig, "kubeconfig", "", "with --keep, write the kubeconfig to this new `FILE` (default a temporary one)")
	r.flags.addOperatorFlags(cmd.Flags())
	r.flags.addRunFlags(cmd.Flags())
	r.flags.addFormatFlags(cmd.Flags())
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
	result, experiments, err := t.run(cmd.Context())
	if err != nil {
		return err
	}
	result.Redact(redactor) // as the stored report is, with which it is compared
	seen, isThere := result.Find(r.finding.ID)
	var doubt error
	var kept []finding.Finding
	if isThere {
		kept = append(kept, seen)
	} else {
		doubt = r.doubt(result, experiments, len(t.Samples) > 0)
	}
	others := len(result.Findings) + len(result.Accepted) - len(kept)
	narrowed := report.New(kept, slices.DeleteFunc(result.NotChecked, func(n finding.NotChecked) bool {
		return n.Rule != r.finding.Rule && n.Rule != finding.AnyRule && n.Field == ""
	}), slices.DeleteFunc(result.Summary.Checked, func(id string) bool { return id != r.finding.Rule }), experiments)
	narrowed.Run = result.Run
	verdict := t.out.deliver(cmd.Context(), cmd.OutOrStdout(), narrowed, doubt)
	switch {
	case verdict == nil && others > 0:
		_, _ = fmt.Fprintf(os.Stderr, "%s is gone. This scenario shows %d more, which daytwo test reports.\n", report.Printable(r.finding.ID), others)
	case verdict == nil:
		_, _ = fmt.Fprintf(os.Stderr, "%s is gone.\n", report.Printable(r.finding.ID))
	case r.keep && errors.Is(verdict, errFindings):
		if err := t.keep(cmd.Context(), seen, kubeconfig); !errors.Is(err, errInterrupted) {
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
	run := r.stored.Run
	if len(words) > 2 { // another project has its own file and command
		run.Dir, run.Command = words[2], nil
		delete(run.Flags, "config")
	}
	if command == nil {
		command, err = restoreCommand(run)
	}
	if err := cmp.Or(err, restoreFlags(run, cmd.Flags())); err != nil {
		return nil, fmt.Errorf("%s: %w", words[0], err)
	}
	t, err := planTest(cmd, &r.flags, run.Dir, command, func(s *settings) error {
		s.FailOn, s.Require, s.Accept, s.Reports, s.Baseline, s.Budget = string(finding.Note), nil, nil, nil, "", 0
		s.Only = append([]string{string(r.finding.Replay.Scenario)}, r.finding.Replay.Fields...)
		s.Fields = map[bool]string{true: "all", false: "metadata"}[run.AllFields]
		if !cmd.Flags().Changed("artifacts") { // they are the test's, and may hold this very report
			s.Artifacts = ""
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w\nThe report has its paths as they were typed, so replay it in the folder where the test ran", err)
	}
	t.options.Owner = r.finding.Replay.Owner
	t.chosen = append(t.chosen, fmt.Sprintf("replaying %s of %s: %s", r.finding.Rule, r.finding.Object, strings.Join(t.Only, ", ")))
	return t, t.out.spare(words[:1])
}

func (r *replay) read(path, id string) (err error) {
	if r.stored, err = readReport(path); err != nil {
		return err
	}
	var found bool
	switch r.finding, found = r.stored.Find(id); {
	case !found:
		return fmt.Errorf("%s has no finding %q; an id is 12 characters such as b6a2364b20f8", path, id)
	case r.stored.Summary.Objects > 0:
		return fmt.Errorf("%s is a report of daytwo check, which has no scenarios; run that again", path)
	case r.finding.Replay.Scenario == "":
		return fmt.Errorf("%s: the finding %s has no replay key; run daytwo test again", path, id)
	case !slices.Contains(rule.IDs(), r.finding.Rule):
		return fmt.Errorf("%s: %w", path, unknownRule(r.finding.Rule))
	}
	return nil
}

// doubt says why a finding that was not seen may still be there, or is nil. A field that no
// longer reaches a child, or that the API server now refuses, is mended, though nothing could be compared.
func (r *replay) doubt(result *report.Report, experiments []*evidence.Experiment, hasSamples bool) error {
	f := r.finding
	unsure := func(reason string) error { return fmt.Errorf("cannot tell whether %s is gone: %s", f.ID, reason) }
	wasSaid := func(field, reason string) bool {
		return slices.ContainsFunc(r.stored.NotChecked, func(n finding.NotChecked) bool { return n.Field == field && strings.HasPrefix(n.Reason, reason) })
	}
	isSettled := false
	for _, e := range experiments {
		for _, gap := range e.NotChecked {
			switch {
			case wasSaid(gap.Source, gap.Reason) || !gap.Abandoned && !slices.Contains(f.Sources, gap.Source):
			case gap.Settled:
				isSettled = true
			default:
				return unsure(strings.TrimPrefix(gap.Source+": ", ": ") + gap.Reason)
			}
		}
	}
	for _, n := range result.NotChecked {
		isDoubted := n.Object == f.Object && n.Object != f.Replay.Owner && (n.Rule == f.Rule && (n.Field == "" || n.Field == f.Field) || slices.Contains(f.Sources, n.Field))
		isOfWholeRule := n.Rule == f.Rule && n.Field == "" && (n.Object == f.Replay.Owner || !slices.Contains(result.Summary.Checked, n.Rule))
		if isDoubted || isOfWholeRule && !isSettled {
			return unsure(n.Reason)
		}
	}
	if isSettled {
		return nil
	}
	return vacuousTest(result, experiments, hasSamples, f.Replay.Scenario == evidence.Install)
}

// keep brings a finding about once more, in a sandbox that has nothing else, and serves that.
func (t *test) keep(ctx context.Context, f finding.Finding, kubeconfig *kubeconfigFile) error {
	progress := startProgress(os.Stderr)
	defer progress.stop()
	if f.Replay.Scenario != evidence.Upgrading {
		t.Previous = config.Previous{}
	}
	st, err := planStage(ctx, t.settings, progress)
	if err != nil {
		return err
	}
	defer st.close()
	limited, cancel := t.limit(ctx)
	defer cancel()
	if err := st.open(limited); err != nil {
		return st.explain(limited, err)
	}
	if err := scenario.Enact(limited, st.wire(t.options), f.Replay.Owner, f.Snapshots); err != nil {
		return st.explain(limited, err)
	}
	progress.stop()
	progress.notice(fmt.Sprintf("look at %s", strings.TrimPrefix(f.Field+" of ", " of ")+f.Object.Qualified()))
	if f.Snapshots.Passing {
		progress.notice("new pods are kept from starting, so that the moment lasts")
	}
	if exit := st.controller.Exited(); exit != "" {
		progress.notice("the controller has ended with " + exit)
	}
	// Standard output has the report.
	if err := st.announce(kubeconfig, os.Stderr); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
