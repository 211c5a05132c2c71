package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

func newTestCommand() *cobra.Command {
	var flags flagValues
	var cluster onCluster
	var shard string
	cmd := &cobra.Command{
		Use:   "test [DIR] [flags] [-- COMMAND [ARG...]]",
		Short: "Run an operator against an embedded control plane and update its resources",
		Long: `Runs COMMAND as the operator's pod would run, against a control plane inside this
program. It updates each sample, and compares the result with a fresh install.

In a Kubebuilder or Operator SDK project it finds what it is not told. Flags replace the
same keys of DIR/daytwo.yaml. Arguments after COMMAND replace those in the workload.

With --cluster and --context it tests an operator that is already installed there.

Exit status: 0 checked and clean, 1 findings, 2 could not check.`,
		Example: "  daytwo test\n  daytwo test --fields all --budget 5m\n  daytwo test --install config/default --sample config/samples/cache.yaml -- ./bin/manager",
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, command, err := splitArgs(cmd, args, 1)
			if err != nil {
				return err
			}
			t, err := planTest(cmd, &flags, strings.Join(dirs, ""), command, func(s *settings) error { return cluster.adjust(s, command != nil) })
			if err != nil {
				return err
			}
			if t.options.Shard, err = parseShard(shard); err != nil {
				return err
			}
			if cluster.wanted {
				t.cluster = &cluster
			}
			r, experiments, err := t.run(cmd.Context())
			if err != nil {
				return err
			}
			vacuous := vacuousTest(r, experiments, len(t.Samples) > 0, slices.Contains(t.options.Only, evidence.Install))
			if r.Shard != nil && vacuous != nil {
				r.Shard.Vacuous, vacuous = vacuous.Error(), nil
			}
			return t.out.deliver(cmd.Context(), cmd.OutOrStdout(), r, vacuous)
		},
	}
	flags.addOperatorFlags(cmd.Flags())
	flags.addRunFlags(cmd.Flags())
	flags.addScopeFlags(cmd.Flags())
	cmd.Flags().StringVar(&shard, "shard", "", "run only part `I/N` of the test, from 1; daytwo merge joins the JSON reports")
	cluster.add(cmd.Flags())
	flags.addReportFlags(cmd.Flags())
	return cmd
}

// vacuousTest lets a controller with no sample pass on its own workload's probe.
func vacuousTest(r *report.Report, experiments []*evidence.Experiment, hasSamples, installIsAsked bool) error {
	if slices.ContainsFunc(experiments, func(e *evidence.Experiment) bool { return e.PodsFail }) {
		return errors.New("the pods of a plain install did not become ready, so this is not a pass")
	}
	isEnough := slices.ContainsFunc(experiments, func(e *evidence.Experiment) bool {
		return e.SkipsUpdates && (e.Upgrade != nil || e.Restarted || e.Meddlings != nil || e.Watched && installIsAsked || e.Pair != nil)
	})
	if r.Summary.Updates == 0 && !isEnough && (hasSamples || len(r.Summary.Checked) == 0) {
		return errors.New("no update could be tried, so this is not a pass; the report says why")
	}
	return nil
}

// checkSamples keeps a forgotten --sample from passing for a controller that needs none.
func (st *stage) checkSamples() error {
	has := func(kinds ...string) bool {
		return slices.ContainsFunc(st.manifests, func(m source.Manifest) bool { return slices.Contains(kinds, m.GetKind()) })
	}
	if len(st.samples) == 0 && (has("CustomResourceDefinition") || !has("Deployment", "StatefulSet", "DaemonSet") || st.previous != nil) {
		return errors.New("nothing to test. Give a sample (--sample, or samples); only a controller with a workload, no CRD and no previous release can do without")
	}
	return nil
}

func checkDurations(s *settings) error {
	for _, d := range []struct {
		flag, key string
		value     time.Duration
	}{{"timeout", "timeout", s.Timeout}, {"start-timeout", "startTimeout", s.StartTimeout}, {"retry-period", "retryPeriod", s.RetryPeriod}} {
		if d.value <= 0 {
			return s.blame(d.flag, d.key, fmt.Errorf("must be longer than 0s, not %s", d.value))
		}
	}
	return nil
}

// test is a run that has been found to make sense.
type test struct {
	*settings
	options scenario.Options
	out     *output
	// cluster is nil for a test in the sandbox.
	cluster *onCluster
	// chosen says what was found and not named.
	chosen []string
	// typedDir and typedCommand are those of the command line.
	typedDir     string
	typedCommand []string
}

// planTest does all the checking that needs no build. adjust has the last word on the settings.
func planTest(cmd *cobra.Command, flags *flagValues, dir string, command []string, adjust func(*settings) error) (*test, error) {
	file, err := config.Find(cmp.Or(dir, "."), flags.File)
	if err != nil {
		return nil, err
	}
	t := &test{settings: flags.over(file, cmd.Flags(), command), typedDir: dir, typedCommand: command}
	if err := adjust(t.settings); err != nil {
		return nil, err
	}
	if t.out, err = newOutput(t.settings, flags.reports, rule.Rule.InTest); err != nil {
		return nil, err
	}
	var incomplete error
	if onCluster, _ := cmd.Flags().GetBool("cluster"); !onCluster { // replay has no such flag
		t.chosen = t.discover()
		incomplete = t.checkComplete()
	}
	t.options, err = t.scope()
	if err := errors.Join(err, incomplete, checkDurations(t.settings), t.out.checkFiles(slices.Concat(t.Install, t.Samples, t.Helm.Values, []string{t.File}))); err != nil {
		return nil, err
	}
	if t.out.artifacts = report.Artifacts(t.Artifacts); t.Artifacts != "" {
		if err := t.checkInProject("artifacts", "artifacts", nil, t.Artifacts); err != nil {
			return nil, err
		}
		if err := t.out.artifacts.Check(); err != nil {
			return nil, t.blame("artifacts", "artifacts", err)
		}
	}
	if t.out.logs = report.Logs(t.logs); t.logs != "" {
		if err := t.out.logs.Check(); err != nil {
			return nil, fmt.Errorf("--logs: %w", err)
		}
	}
	return t, t.out.spare([]string{t.Baseline})
}

func (t *test) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("no result after %s; raise --timeout", t.Timeout))
}

func (t *test) run(ctx context.Context) (*report.Report, []*evidence.Experiment, error) {
	progress := startProgress(os.Stderr)
	defer progress.stop()
	for _, choice := range t.chosen {
		progress.notice(choice)
	}

	if err := t.build(ctx, progress); err != nil {
		return nil, nil, err
	}
	ctx, cancel := t.limit(ctx)
	defer cancel()
	st, err := planStage(ctx, t.settings, progress)
	if err != nil {
		return nil, nil, err
	}
	defer st.close()
	if err := st.checkSamples(); err != nil {
		return nil, nil, err
	}

	var experiments []*evidence.Experiment
	if t.cluster != nil {
		experiments, err = t.cluster.run(ctx, st, t.options)
	} else if err = st.open(ctx); err == nil {
		experiments, err = scenario.Run(ctx, st.wire(t.options))
	}
	t.out.failure = st.saveLogs(ctx, t.out.logs)
	if leftovers, areLeft := errors.AsType[*scenario.LeftoversError](err); areLeft && experiments != nil {
		t.out.leftovers = leftovers
	} else if areLeft && ctx.Err() != nil {
		return nil, nil, errors.Join(context.Cause(ctx), leftovers)
	} else if err != nil {
		return nil, nil, errors.Join(st.explain(ctx, err), t.out.failure)
	}
	experiments[0].NotChecked = append(experiments[0].NotChecked, st.gaps()...)
	locateWorkload(experiments[0], st.manifests)
	verdict := rule.Judge(experiments, t.out.acceptances...)
	r := reportOf(verdict, experiments)
	r.Run = recordRun(t.typedDir, t.typedCommand, t.flags)
	if r.Run.AllFields = t.options.AllFields; t.options.Shard.Of > 0 {
		t.asShard(r, verdict, st.samples, st.manifests)
	}
	return r, experiments, nil
}
