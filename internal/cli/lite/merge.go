package lite

import (
	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

func newMergeCommand() *cobra.Command {
	var flags cmdline.FlagValues
	cmd := &cobra.Command{
		Use:   "merge REPORT... [flags]",
		Short: "Join the JSON reports of a test's shards",
		Long: `Joins the JSON reports of "daytwo test --shard I/N" into one report of the whole run. It needs
each of the N reports exactly once, all from the same manifests, samples and scope.

Exit status: the same as for daytwo test, or 2 if a shard is missing.`,
		Example: "  daytwo merge shard-*.json --report html=report.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			file, err := config.Find(".", flags.File)
			if err != nil {
				return err
			}
			out, err := cmdline.NewOutput(flags.ApplyTo(file, cmd.Flags()), rule.Rule.InTest)
			if err != nil {
				return err
			}
			if err := out.CheckFiles(paths); err != nil {
				return err
			}
			parts := make([]report.Part, len(paths))
			for i, path := range paths {
				if parts[i].Report, err = cmdline.ReadReport(path); err != nil {
					return err
				}
				parts[i].File = path
			}
			merged, err := report.Merge(parts, rule.InOrder, scenario.Names())
			if err != nil {
				return err
			}
			return out.Deliver(cmd.Context(), cmd.OutOrStdout(), merged, report.WhyNoPass(parts))
		},
	}
	cmd.Flags().StringVar(&flags.File, "config", "", "read this `FILE` instead of ./"+config.FileName)
	flags.AddReportFlags(cmd.Flags())
	return cmd
}
