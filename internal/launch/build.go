package launch

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// Build runs a command to completion, outside the sandbox, with the user's own environment. Like a controller, the
// command does not outlive daytwo or leave files in the temporary folder.
func Build(ctx context.Context, command []string, dir string) error {
	program, err := FindProgram(command[0], dir)
	if err != nil {
		return err
	}
	scratch, err := makeScratch()
	if err != nil {
		return err
	}
	defer removeScratch(scratch)

	log := &Log{}
	spec := &supervisor.Spec{Command: append([]string{program}, command[1:]...), Env: append(os.Environ(), "TMPDIR="+scratch), Dir: dir}
	p, err := supervisor.Start(spec, "", log)
	if err != nil {
		return err
	}
	defer p.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.Done():
	}
	if p.Exit() == "exit status 0" {
		return nil
	}
	const shownLines = 30
	lines, _ := log.Since(0)
	tail := lines[max(0, len(lines)-shownLines):]
	return fmt.Errorf("%s ended with %s\n%s", strings.Join(command, " "), p.Exit(), strings.Join(tail, "\n"))
}
