package lite

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
)

func newExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain [RULE]",
		Short: "Say what a rule means, with a faulty example, a correct example and the fix",
		Long: `Says what a rule means, shows a faulty and a correct example, and gives the fix.
Without RULE it lists all rules.`,
		Example:   "  daytwo explain dangling-selector",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: rule.IDs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			var page strings.Builder
			if len(args) == 0 {
				for _, id := range rule.IDs() {
					r, _ := rule.Named(id)
					fmt.Fprintf(&page, "# %s (%s; %s)\n\n%s\n\n", id, r.Severity, r.Commands(), r.Meaning)
				}
			} else if r, known := rule.Named(args[0]); known {
				page.WriteString(r.Explanation())
			} else {
				return cmdline.UnknownRule(args[0])
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), report.Terminal(page.String()))
			return err
		},
	}
}
