package cli

import (
	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// completeFinding completes a report's file name, and then the ids of the report's findings.
func completeFinding(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) != 1 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if stored, err := cmdline.ReadReport(args[0]); err == nil {
		for _, f := range stored.Findings {
			ids = append(ids, cobra.CompletionWithDesc(report.Printable(f.ID), report.Printable(f.Rule+" "+f.Object.String())))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
