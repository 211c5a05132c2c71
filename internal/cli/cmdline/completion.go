package cmdline

import (
	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// completeFlags adds shell completion for the flags that have a fixed set of values.
func completeFlags(cmd *cobra.Command) {
	choices := map[string][]string{
		"output": report.FormatNames(), "fail-on": {"error", "warning", "note", failNever}, "require": rule.IDs(),
		"fields": {"metadata", "all"}, "isolation": {"namespaces", "none"},
	}
	for _, name := range scenario.Names() {
		choices["only"] = append(choices["only"], string(name))
	}
	for name, values := range choices {
		// The only error is that the command has no such flag.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
}
