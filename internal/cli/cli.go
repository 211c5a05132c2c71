// Package cli is the command line: flags, exit status, and the wiring of the rest.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// The exit statuses.
const (
	exitClean     = 0
	exitFindings  = 1
	exitUnchecked = 2
)

var (
	// errFindings is never printed, because the report already lists the findings.
	errFindings    = errors.New("there are findings")
	errInterrupted = testrun.ErrInterrupted
)

// Main runs the program and returns its exit status.
func Main() int {
	launch.RunSupervisorIfAsked()
	defer sandbox.RemoveFiles()

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // subscribing would undo nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Catching SIGPIPE turns a closed pipe into a write error, so that cleanup still runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		cancel(errInterrupted)
	}()

	switch err := newRootCommand().ExecuteContext(ctx); {
	case err == nil && len(os.Args) == 1:
		return exitUnchecked // only the help was shown, so nothing was checked
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		printError(os.Stderr, err)
		return exitUnchecked
	}
}

// interruptibly returns as soon as ctx ends, and abandons work that cannot be stopped, such as a read from a pipe.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, nothing T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nothing, context.Cause(ctx)
	}
}

func newRootCommand() *cobra.Command {
	// Reset the global flags, or cobra would offer the flags that Kubernetes packages register there.
	pflag.CommandLine = pflag.NewFlagSet(os.Args[0], pflag.ExitOnError)
	root := &cobra.Command{
		Use:           "daytwo",
		Short:         "Find the Kubernetes bugs that appear after the first install",
		Version:       release(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl daytwo"}
	}
	root.AddCommand(
		newTestCommand(), newCheckCommand(), newReplayCommand(), newExplainCommand(), newSandboxCommand(),
		newInitCommand(), newMergeCommand(), newCleanCommand(), newGuardCommand(),
	)
	for _, cmd := range root.Commands() {
		completeFlags(cmd)
	}
	return root
}

func printError(w io.Writer, err error) {
	for line := range strings.SplitSeq("daytwo: "+redactor.Redact(err.Error()), "\n") {
		_, _ = fmt.Fprintln(w, report.Printable(line))
	}
}
