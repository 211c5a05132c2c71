package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

func newSandboxCommand() *cobra.Command {
	var flags flagValues
	var kubeconfig, auditLog string
	var isControlled bool
	cmd := &cobra.Command{
		Use:   "sandbox [flags] [-- COMMAND [ARG...]]",
		Short: "Run the control plane alone, until it is stopped",
		Long: `Runs the control plane that "daytwo test" uses, and writes a kubeconfig for it once
it is ready. With --install and a COMMAND or --image, it also runs an operator there, so
that a finding can be tried with kubectl. Ctrl-C stops it and removes the kubeconfig.
SIGUSR1 restarts its API server.`,
		Example: "  daytwo sandbox --kubeconfig sandbox.kubeconfig",
		RunE: func(cmd *cobra.Command, args []string) error {
			_, command, err := splitArgs(cmd, args, 0)
			if err != nil {
				return err
			}
			file := config.Defaults()
			if flags.File != "" {
				if file, err = config.Load(flags.File); err != nil {
					return err
				}
				file.Previous = config.Previous{}
			}
			if s := flags.applyTo(file, cmd.Flags(), command); isControlled {
				err = runControlled(cmd.Context(), s, cmd.OutOrStdout())
			} else {
				err = runSandbox(cmd.Context(), s, kubeconfig, auditLog, cmd.OutOrStdout())
			}
			if errors.Is(err, evidence.ErrInterrupted) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "write the kubeconfig to this new `FILE` (default a temporary one)")
	cmd.Flags().StringVar(&auditLog, "audit-log", "", "write the operator's requests to this new `FILE`, for daytwo check")
	cmd.Flags().StringVar(&flags.File, "config", "", "build and run the controllers that this `FILE` names, as a test would")
	cmd.Flags().BoolVar(&isControlled, "control", false, "serve the module daytwotest on standard input and output")
	cmd.Flags().Lookup("control").Hidden = true
	flags.addOperatorFlags(cmd.Flags())
	return cmd
}

func runSandbox(ctx context.Context, s *settings, path, auditLog string, stdout io.Writer) error {
	if err := s.checkOperator(); err != nil {
		return err
	}
	defer s.close()
	kubeconfig, err := reserveKubeconfig(path)
	if err != nil {
		return err
	}
	defer kubeconfig.remove()
	progress := startProgress(os.Stderr)
	defer progress.stop()
	if err := s.build(ctx, progress); err != nil {
		return err
	}
	restarts := make(chan os.Signal, 1)
	signal.Notify(restarts, syscall.SIGUSR1)
	run, err := s.load(ctx, progress)
	if err != nil {
		return err
	}
	running, err := testrun.Open(ctx, run)
	if err != nil {
		return err
	}
	defer running.Close()
	if auditLog != "" {
		file, err := os.OpenFile(auditLog, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--audit-log: %w", err)
		}
		defer func() { _ = file.Close() }()
		running.Sandbox.WriteAuditLog(file)
	}
	if running.HasController() {
		if err := running.Start(ctx); err != nil {
			return testrun.Explain(ctx, err, running.Explain)
		}
	}
	progress.stop()
	for _, entry := range running.Env.LeftOut() {
		progress.notice(entry.Reason)
	}
	if err := announce(running, kubeconfig, progress, stdout); err != nil {
		return err
	}
	return serve(ctx, running, progress, restarts)
}

// announce writes the kubeconfig and tells the user that the sandbox is ready.
func announce(running *local.Local, kubeconfig *kubeconfigFile, progress *progress, w io.Writer) error {
	content, err := running.Sandbox.Kubeconfig()
	if err != nil {
		return err
	}
	if err := kubeconfig.write(content); err != nil {
		return err
	}
	progress.notice("the sandbox is ready; Ctrl-C stops it")
	_, err = fmt.Fprintf(w, "export KUBECONFIG=%s\n", report.ShellWords(kubeconfig.path))
	return err
}

// serve prints the controller's log until the context ends or the controller exits.
func serve(ctx context.Context, running *local.Local, progress *progress, restarts <-chan os.Signal) error {
	for next := 0; ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-restarts:
			if err := running.Sandbox.RestartAPIServer(); err != nil {
				return fmt.Errorf("restarting the API server: %w", err)
			}
			progress.notice("the API server has been restarted")
		case <-time.After(200 * time.Millisecond):
		}
		if !running.HasController() {
			continue
		}
		exit := running.Env.Process.Exited()
		var lines []string
		lines, next = running.Env.Process.LogSince(next)
		if len(lines) > 0 {
			for line := range strings.SplitSeq(cmdline.Redactor.Redact(strings.Join(lines, "\n")), "\n") {
				_, _ = fmt.Fprintln(os.Stderr, report.Printable(line))
			}
		}
		if exit != "" {
			return errors.New("the controller ended with " + exit)
		}
	}
}
