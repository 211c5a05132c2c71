package lite

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/env/existing"
)

func newCleanCommand() *cobra.Command {
	var cluster cmdline.Target
	var dryRun bool
	var olderThan time.Duration
	cmd := &cobra.Command{
		Use:   "clean --context NAME [flags]",
		Short: "Remove the namespaces that a killed test left in a cluster",
		Long: `Removes the namespaces that "daytwo test --cluster" created, and prints their names. It
cannot tell whether a namespace belongs to a killed run or to a run that is still going,
so use --older-than to keep recent namespaces.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := cluster.Connect()
			if err != nil {
				return err
			}
			scratch, err := existing.ScratchIn(config)
			if err != nil {
				return err
			}
			names, err := scratch.List(cmd.Context(), olderThan)
			if err != nil {
				return fmt.Errorf("listing the namespaces in the context %s: %w", cluster.Context, err)
			}
			for _, name := range names {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), name); err != nil {
					return err
				}
			}
			if dryRun {
				return nil
			}
			return scratch.Remove(cmd.Context(), names)
		},
	}
	cluster.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print the names")
	cmd.Flags().DurationVar(&olderThan, "older-than", 0, "keep namespaces that are younger than this")
	return cmd
}
