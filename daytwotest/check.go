package daytwotest

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
)

// The exit status of daytwo for a run with findings.
const exitFindings = 1

// ErrFindings is wrapped by the error of [Environment.Check] if a rule has found an error.
var ErrFindings = errors.New("daytwo has findings")

// Check applies the rules of `daytwo check` to the objects that a namespace has now. Its error has the report if a rule finds an error,
// such as a Service that selects no pod. A namespace with nothing to check is an error too. flags are for `daytwo check`, such as
// "--fail-on=warning".
func (e *Environment) Check(namespace string, flags ...string) error {
	if !e.sandbox.isRunning() {
		return fmt.Errorf("daytwotest: %w", errNotRunning)
	} else if namespace == "" {
		return errors.New("daytwotest: Check needs a namespace")
	}
	args := []string{"check", "--cluster", "--kubeconfig=" + e.Kubeconfig, "--context=daytwo", "--namespace=" + namespace}
	p, err := newProgram(append(args, flags...)...)
	if err != nil {
		return fmt.Errorf("daytwotest: %w", err)
	}
	var report bytes.Buffer
	p.Stdout, p.Dir = &report, e.sandbox.Dir // a daytwo.yaml beside the test may name manifests to check
	var exit *exec.ExitError
	switch err := p.Run(); {
	case err == nil:
		return nil
	case errors.As(err, &exit) && exit.ExitCode() == exitFindings:
		return fmt.Errorf("%w in the namespace %s:\n%s", ErrFindings, namespace, &report)
	default:
		return fmt.Errorf("daytwotest: %w", p.explain(err))
	}
}
