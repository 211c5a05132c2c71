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
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

func newTestCommand() *cobra.Command {
	var flags flagValues
	cmd := &cobra.Command{
		Use:   "test [DIR] [flags] [-- COMMAND [ARG...]]",
		Short: "Run an operator against an embedded control plane and update its resources",
		Long: `Runs COMMAND as the operator's pod would run, against a control plane inside this
program. It updates each sample, and compares the result with a fresh install.

In a Kubebuilder or Operator SDK project it finds what it is not told. Flags replace the
same keys of DIR/daytwo.yaml. Arguments after COMMAND replace those in the workload.

Exit status: 0 checked and clean, 1 findings, 2 could not check.`,
		Example: "  daytwo test\n  daytwo test --fields all --budget 5m\n  daytwo test --install config/default --sample config/samples/cache.yaml -- ./bin/manager",
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, command, err := splitArgs(cmd, args, 1)
			if err != nil {
				return err
			}
			file, err := config.Find(cmp.Or(strings.Join(dirs, ""), "."), flags.File)
			if err != nil {
				return err
			}
			s := flags.over(file, cmd.Flags(), command)
			out, err := newOutput(s, flags.reports, rule.Rule.InTest)
			if err != nil {
				return err
			}
			chosen := s.discover()
			options, err := s.scope()
			if err := errors.Join(err, s.checkComplete(), checkDurations(s)); err != nil {
				return err
			}
			experiments, err := runTest(cmd.Context(), s, options, chosen)
			if err != nil {
				return err
			}
			r := reportOf(rule.Judge(experiments, out.acceptances...), experiments)
			return out.deliver(cmd.OutOrStdout(), r, vacuousTest(r, experiments, len(s.Samples) > 0))
		},
	}
	flags.addOperatorFlags(cmd.Flags())
	flags.addTestFlags(cmd.Flags())
	flags.addReportFlags(cmd.Flags())
	return cmd
}

// vacuousTest lets a controller with no sample pass on its own workload's probe.
func vacuousTest(r *report.Report, experiments []*evidence.Experiment, hasSamples bool) error {
	isEnough := slices.ContainsFunc(experiments, func(e *evidence.Experiment) bool {
		return e.SkipsUpdates && (e.Upgrade != nil || e.Restarted || e.Meddlings != nil)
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

func runTest(ctx context.Context, s *settings, options scenario.Options, chosen []string) ([]*evidence.Experiment, error) {
	progress := startProgress(os.Stderr)
	defer progress.stop()
	for _, choice := range chosen {
		progress.notice(choice)
	}

	// The build comes first, because it may generate the manifests too.
	if len(s.Build) > 0 {
		progress.step("building: " + strings.Join(s.Build, " "))
		if err := launch.Build(ctx, s.Build, s.Dir); err != nil {
			return nil, fmt.Errorf("%s: build: %w", cmp.Or(s.File, s.Dir), err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("no result after %s; raise --timeout", s.Timeout))
	defer cancel()
	st, err := planStage(ctx, s, progress)
	if err != nil {
		return nil, err
	}
	defer st.close()

	if err := st.checkSamples(); err != nil {
		return nil, err
	}
	if err := st.open(ctx); err != nil {
		return nil, st.explain(ctx, err)
	}
	options.Cluster, options.Janitor, options.HoldPods = st.sandbox.Config(), st.sandbox.JanitorConfig(), st.sandbox.HoldPods
	options.Controller, options.Webhooks, options.Requests, options.Several = st.controller, st.controller, st.requests, len(s.Controllers) > 0
	options.Workload, options.RealRBAC, options.Secrets, options.Progress = st.seat.Ref, st.seat.RealRBAC, st.secrets, progress.step
	options.Samples, options.Tentative, options.Ready = st.samples, s.foundSamples, s.Ready
	options.StartTimeout, options.RetryPeriod = s.StartTimeout, s.RetryPeriod
	if st.previous != nil {
		options.Upgrade = st.upgrade
	}
	experiments, err := scenario.Run(ctx, options)
	if err != nil {
		return nil, st.explain(ctx, err)
	}
	experiments[0].Gaps = append(experiments[0].Gaps, st.gaps()...)
	return experiments, nil
}
