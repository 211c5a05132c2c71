// Package lite has the commands that need no control plane. It must import neither etcd nor the API server.
package lite

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
)

// Commands returns the commands that both programs have.
func Commands() []*cobra.Command {
	return []*cobra.Command{newCheckCommand(), newExplainCommand(), newMergeCommand(), newCleanCommand(), newGuardCommand()}
}

// Main runs daytwo-lite and returns its exit status.
func Main() int {
	commands := Commands()
	for _, name := range []string{"test", "replay", "sandbox", "init"} {
		commands = append(commands, &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: referToDaytwo})
	}
	return cmdline.Run(cmdline.NewRoot("daytwo-lite", commands))
}

func referToDaytwo(cmd *cobra.Command, _ []string) error {
	return fmt.Errorf("daytwo-lite has no control plane; run daytwo %s instead", cmd.Name())
}
