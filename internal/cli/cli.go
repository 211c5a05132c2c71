// Package cli has the commands that need a control plane, and joins them with the commands of package lite.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/cli/lite"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
)

// Main runs daytwo and returns its exit status.
func Main() int {
	defer sandbox.RemoveFiles()
	return cmdline.Run(newRootCommand())
}

func newRootCommand() *cobra.Command {
	return cmdline.NewRoot("daytwo", append(lite.Commands(), newTestCommand(), newReplayCommand(), newSandboxCommand(), newInitCommand()))
}
