// Package cmdline is what all commands share: settings, output and the exit status.
package cmdline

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

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// The exit statuses.
const (
	exitClean     = 0
	exitFindings  = 1
	exitUnchecked = 2
)

// ErrFindings is never printed, because the report already lists the findings.
var ErrFindings = errors.New("there are findings")

// Run runs a program and returns its exit status.
func Run(root *cobra.Command) int {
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
		cancel(evidence.ErrInterrupted)
	}()

	switch err := root.ExecuteContext(ctx); {
	case err == nil && len(os.Args) == 1:
		return exitUnchecked // only the help was shown, so nothing was checked
	case err == nil:
		return exitClean
	case errors.Is(err, ErrFindings):
		return exitFindings
	default:
		PrintError(os.Stderr, err)
		return exitUnchecked
	}
}

// Interruptibly returns as soon as ctx ends, and abandons work that cannot be stopped, such as a read from a pipe.
func Interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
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

// NewRoot returns the root command of a program.
func NewRoot(name string, commands []*cobra.Command) *cobra.Command {
	// Reset the global flags, or cobra would offer the flags that Kubernetes packages register there.
	pflag.CommandLine = pflag.NewFlagSet(os.Args[0], pflag.ExitOnError)
	root := &cobra.Command{
		Use:           name,
		Short:         "Find the Kubernetes bugs that appear after the first install",
		Version:       Release(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl daytwo"}
	}
	root.AddCommand(commands...)
	for _, cmd := range root.Commands() {
		completeFlags(cmd)
	}
	return root
}

// PrintError leaves out secrets and control characters.
func PrintError(w io.Writer, err error) {
	for line := range strings.SplitSeq("daytwo: "+Redactor.Redact(err.Error()), "\n") {
		_, _ = fmt.Fprintln(w, report.Printable(line))
	}
}
