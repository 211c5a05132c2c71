package daytwotest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ProgramVariable is the environment variable that has the path of daytwo. Without it, daytwo must be on the PATH.
const ProgramVariable = "DAYTWO"

const installCommand = "go install github.com/daytwo-k8s/daytwo/cmd/daytwo@latest"

// program is daytwo as a child process.
type program struct {
	*exec.Cmd
	// input stays open for as long as the program is to run. The system closes it if the test process dies.
	input  io.WriteCloser
	stderr bytes.Buffer
}

func newProgram(args ...string) (*program, error) {
	name := os.Getenv(ProgramVariable)
	if name == "" {
		name = "daytwo"
	}
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nInstall daytwo, and put it on the PATH or name it in $%s:\n  %s", err, ProgramVariable, installCommand)
	}
	p := &program{Cmd: exec.Command(path, args...)}
	p.Stderr = &p.stderr
	p.input, err = p.StdinPipe()
	return p, err
}

func (p *program) tooOld() error {
	return fmt.Errorf("%s is too old for this version of daytwotest. Install a newer one:\n  %s", p.Path, installCommand)
}

// explain adds the program's own words to an error. The program must have ended.
func (p *program) explain(err error) error {
	said := strings.TrimSpace(p.stderr.String())
	if strings.Contains(said, "unknown flag: --control") {
		return p.tooOld()
	}
	if at := strings.Index(said, "daytwo: "); at >= 0 { // what comes before is progress
		said = said[at:]
	}
	return fmt.Errorf("%s %s: %w\n%s", p.Path, p.Args[1], err, said)
}
