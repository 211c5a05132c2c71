package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
	"github.com/daytwo-k8s/daytwo/internal/timing"
	"github.com/daytwo-k8s/daytwo/internal/userscenario"
)

func newTestCommand() *cobra.Command {
	var flags flagValues
	var cluster onCluster
	var shard string
	var isControlled bool
	cmd := &cobra.Command{
		Use:   "test [DIR] [flags] [-- COMMAND [ARG...]]",
		Short: "Run an operator against an embedded control plane and update its resources",
		Long: `Runs COMMAND as the operator's pod would run, against a control plane inside this
program. It updates each sample and compares the result with a fresh install. It also scales
and deletes the sample, and makes its pods and the controller's writes fail. Then it
runs the scenarios that you have written.

It finds the manifests, samples and command that you do not give, by trying those of the project
in DIR. With no command and no Go source, it runs the operator from its image, with no Docker.
Each flag overrides the matching key of DIR/daytwo.yaml. Arguments after COMMAND replace the
workload's arguments.

With --cluster and --context it tests an operator that is already installed in that cluster.

Exit status: 0 checked and clean, 1 findings, 2 could not check. A run that is cut off
by the time-out or by Ctrl-C reports what it has confirmed so far, and exits 2.`,
		Example: `  daytwo test
  daytwo test --fields all --budget 5m
  daytwo test --install oci://registry.example/charts/operator --sample sample.yaml
  daytwo test --install config/default --sample config/samples/cache.yaml -- ./bin/manager`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if isControlled {
				cmd.SetContext(untilInputEnds(cmd.Context(), io.Discard))
			}
			dirs, command, err := splitArgs(cmd, args, 1)
			if err != nil {
				return err
			}
			t, err := planTest(cmd, &flags, strings.Join(dirs, ""), command, func(s *settings) error {
				return cluster.adjust(s, command != nil)
			})
			if err != nil {
				return err
			}
			if t.scope.Shard, err = parseShard(shard); err != nil {
				return err
			}
			if cluster.wanted {
				t.cluster = &cluster
			}
			r, result, err := t.run(cmd.Context())
			if err != nil {
				return err
			}
			noPass := result.NothingJudged
			if r.Shard != nil { // another shard may have checked something
				noPass = ""
			}
			return t.out.Deliver(cmd.Context(), cmd.OutOrStdout(), r, cmp.Or(result.PodsFail, noPass))
		},
	}
	flags.addOperatorFlags(cmd.Flags())
	flags.addRunFlags(cmd.Flags())
	flags.addScopeFlags(cmd.Flags())
	cmd.Flags().StringVar(&shard, "shard", "", "run only part `I/N` of the test, counting from 1; daytwo merge joins the JSON reports")
	cmd.Flags().BoolVar(&isControlled, "control", false, "stop when standard input ends, as the module daytwotest needs")
	cmd.Flags().Lookup("control").Hidden = true
	cluster.add(cmd.Flags())
	flags.AddReportFlags(cmd.Flags())
	return cmd
}

// checkSamples rejects a run without samples unless the controller needs none, so that a forgotten --sample is noticed.
func checkSamples(run testrun.Settings) error {
	has := func(kinds ...string) bool {
		return slices.ContainsFunc(run.Local.Release.Manifests, func(m source.Manifest) bool { return slices.Contains(kinds, m.GetKind()) })
	}
	needsSample := has("CustomResourceDefinition") || !has("Deployment", "StatefulSet", "DaemonSet") || run.Local.Previous != nil
	if len(run.Engine.Samples) == 0 && needsSample {
		return errors.New("nothing to test. Give a sample (--sample, or samples); " +
			"only a controller with a workload, no CRD and no previous release needs no sample")
	}
	return nil
}

func checkLimits(s *settings) error {
	if s.Jobs < 1 {
		return fmt.Errorf("--jobs: must be at least 1, not %d", s.Jobs)
	}
	for _, d := range []struct {
		flag, key string
		value     time.Duration
	}{
		{"timeout", "timeout", s.Timeout},
		{"start-timeout", "startTimeout", s.StartTimeout},
		{"retry-period", "retryPeriod", s.RetryPeriod},
	} {
		if d.value <= 0 {
			return s.BadValue(d.flag, d.key, fmt.Errorf("must be longer than 0s, not %s", d.value))
		}
	}
	return nil
}

// test is a run whose settings have been validated.
type test struct {
	*settings
	scope scenario.Scope
	// resource, if set, is the only sample to test.
	resource evidence.Ref
	// loaded is set once the test has run.
	loaded testrun.Settings
	out    *cmdline.Output
	// cluster is nil for a test in the sandbox.
	cluster *onCluster
	// userScenarios are the user's own scenarios that are to run.
	userScenarios []*userscenario.Scenario
	// search is nil if there is nothing to find.
	search *search
	// notices are printed when the run begins.
	notices []string
	// typedDir and typedCommand are the folder and the command as given on the command line.
	typedDir     string
	typedCommand []string
}

// planTest does all the checking that needs no build. adjust may change the settings after the flags are applied.
func planTest(cmd *cobra.Command, flags *flagValues, dir string, command []string, adjust func(*settings) error) (*test, error) {
	file, err := config.Find(cmp.Or(dir, "."), flags.File)
	if err != nil {
		return nil, err
	}
	t := &test{settings: flags.applyTo(file, cmd.Flags(), command), typedDir: dir, typedCommand: command}
	if err := adjust(t.settings); err != nil {
		return nil, err
	}
	if t.out, err = cmdline.NewOutput(&t.Settings, rule.Rule.InTest); err != nil {
		return nil, err
	}
	var incomplete error
	if onCluster, _ := cmd.Flags().GetBool("cluster"); !onCluster { // replay has no such flag
		t.needsController = true
		t.search, incomplete = t.planSearch()
	} else if t.foundSamples {
		t.notices = []string{"samples: " + strings.Join(t.Samples, ", ")}
	}
	if t.scope, err = t.readScope(); err == nil {
		err = t.readUserScenarios(cmd.Context())
	}
	inputs := slices.Concat(t.Install, t.Samples, t.ScenarioFiles, t.Helm.Values, []string{t.File})
	if err := errors.Join(err, incomplete, t.checkOperator(), checkLimits(t.settings), t.out.CheckFiles(inputs)); err != nil {
		return nil, err
	}
	t.out.Artifacts = report.Artifacts(t.Artifacts)
	if t.Artifacts != "" {
		if err := t.CheckInProject("artifacts", "artifacts", nil, t.Artifacts); err != nil {
			return nil, err
		}
		if err := t.out.Artifacts.Check(); err != nil {
			return nil, t.BadValue("artifacts", "artifacts", err)
		}
	}
	t.out.Logs = report.Logs(t.Logs)
	if t.Logs != "" {
		if err := t.out.Logs.Check(); err != nil {
			return nil, fmt.Errorf("--logs: %w", err)
		}
	}
	return t, t.out.CheckNotAnInput([]string{t.Baseline})
}

// run returns an error if there is nothing to report. A run that is cut off after set-up has a report, and t.out holds the reason.
func (t *test) run(ctx context.Context) (*report.Report, *testrun.Result, error) {
	if t.Timings {
		var table *timing.Table
		ctx, table = timing.Start(ctx)
		defer printTimings(os.Stderr, table, t.Jobs)
	}
	progress := startProgress(os.Stderr)
	defer progress.stop()
	defer t.close()
	for _, notice := range t.notices {
		progress.notice(notice)
	}
	setUp := t.build
	if t.search != nil {
		setUp = t.search.run
	}
	if err := setUp(ctx, progress); err != nil {
		return nil, nil, err
	}
	ctx, cancel := t.limit(ctx)
	defer cancel()
	if err := t.prepare(ctx, progress); err != nil {
		return nil, nil, err
	}
	result := testrun.Run(ctx, t.loaded)
	t.out.CutOff, t.out.Failure = result.CutOff, result.Leftovers
	// Save the logs even if the run failed, which is when they help most. If the user stopped the run, keep the earlier logs.
	if result.Log != nil && !errors.Is(result.CutOff, evidence.ErrInterrupted) {
		t.out.Failure = errors.Join(t.out.Failure, t.out.Logs.Save(result.Log, result.Requests, cmdline.Redactor))
	}
	if result.IsSetUpFailure {
		return nil, nil, errors.Join(result.CutOff, t.out.Failure)
	}
	r := cmdline.ReportOf(result.Verdict)
	r.SetExtent(result.Extent, scenario.Names())
	r.Run = recordRun(t.typedDir, t.typedCommand, t.Flags)
	if t.search != nil {
		r.Run.FoundInstall, r.Run.FoundSamples = t.search.found()
	}
	r.Run.AllFields = t.scope.AllFields
	if t.scope.Shard.Of > 0 {
		t.asShard(r, result)
	}
	return r, result, nil
}

func (t *test) prepare(ctx context.Context, progress *progress) (err error) {
	if t.loaded, err = t.load(ctx, progress); err != nil {
		return err
	}
	run := &t.loaded
	run.Acceptances, run.Engine.Scope, run.Engine.Resource = t.out.Acceptances, t.scope, t.resource
	run.Engine.FieldTime = t.fieldTime(t.scope)
	if progress.live {
		run.Engine.Progress.Cases, run.Confirmed = progress.count, progress.found
	}
	if t.cluster != nil {
		if run.Cluster, err = t.cluster.options(t.settings); err != nil {
			return err
		}
		progress.notice(fmt.Sprintf("testing in the context %s, in namespaces named daytwo-*", t.cluster.Context))
	}
	return cmp.Or(checkSamples(*run), t.validateUserScenarios())
}
