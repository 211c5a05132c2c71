// Package supervisor runs a command, in new namespaces if asked, and kills everything that the command starts.
//
// The supervisor is this same program, started again. It takes over while Go initialises the packages, and so before most
// of Kubernetes' packages, which take a tenth of a second at every restart of a controller. Go initialises a package only
// after its imports, so this package must import as little as it does.
package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

// Either argv[0] makes this program a supervisor.
const (
	supervisorName       = "daytwo-supervisor"
	jailedSupervisorName = "daytwo-jailed-supervisor"
)

// init never returns in a process that was started as a supervisor.
func init() {
	if os.Args[0] != supervisorName && os.Args[0] != jailedSupervisorName {
		return
	}
	const firstExtraFile = 3
	control, err := unixConn(firstExtraFile)
	if err != nil {
		os.Exit(1)
	}
	ports, err := unixConn(firstExtraFile + 1)
	if err != nil {
		os.Exit(1)
	}
	if err := followSpec(control, ports); err != nil {
		_, _ = fmt.Fprintf(control, "%c%v", failed, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func supervisorCommand(name string, control, ports *os.File) (*exec.Cmd, error) {
	self, err := ownProgram()
	return &exec.Cmd{
		Path: self, Args: []string{name}, Env: []string{}, ExtraFiles: []*os.File{control, ports},
		// The supervisor gets its own session, so that a terminal's Ctrl-C reaches only daytwo, which then cleans up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}

func followSpec(control, ports *net.UnixConn) error {
	isJailed := os.Args[0] == jailedSupervisorName
	var source io.Reader = control
	if isJailed {
		source = os.Stdin
	}
	var spec Spec
	if err := json.NewDecoder(source).Decode(&spec); err != nil {
		return err
	}
	if spec.Jail != nil && !isJailed {
		return runJailedSupervisor(&spec, control, ports)
	}
	return supervise(&spec, control, ports)
}

// runJailedSupervisor hands the work to a second supervisor in new namespaces. daytwo does not create the namespaces
// itself, because Go needs a full fork for a user namespace. A fork stalls daytwo while the kernel copies its page tables,
// and then costs a page fault for every page of its heap.
func runJailedSupervisor(spec *Spec, control, ports *net.UnixConn) error {
	encoded, specErr := json.Marshal(spec)
	controlFile, controlErr := control.File()
	portsFile, portsErr := ports.File()
	jailed, commandErr := supervisorCommand(jailedSupervisorName, controlFile, portsFile)
	if err := errors.Join(specErr, controlErr, portsErr, commandErr, askForNamespaces(jailed.SysProcAttr, spec.Jail)); err != nil {
		return err
	}
	jailed.Stdin, jailed.Stdout, jailed.Stderr = bytes.NewReader(encoded), os.Stdout, os.Stderr
	if err := jailed.Start(); err != nil {
		return RootCause(err)
	}
	_ = jailed.Wait() // the jailed supervisor has reported on the control socket
	return nil
}

func supervise(spec *Spec, control, ports *net.UnixConn) error {
	var rights []byte
	host := "127.0.0.1"
	if spec.Jail != nil {
		listener, err := enterJail(spec.Jail)
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		rights = syscall.UnixRights(int(listener.Fd()))
		host = spec.Jail.PodIP
	}
	go servePorts(ports, host)
	if len(spec.Command) == 0 {
		_, _, err := control.WriteMsgUnix([]byte{started}, rights, nil)
		return err
	}

	program, err := lookUpProgram(spec)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", spec.Command[0], RootCause(err))
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	command := &exec.Cmd{
		Path: program, Args: spec.Command, Env: spec.Env, Dir: spec.Dir,
		Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	tieToSupervisor(command.SysProcAttr)
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", spec.Command[0], RootCause(err))
	}
	killGroup := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	// If daytwo is gone already, this write fails and the read ends at once.
	_, _, _ = control.WriteMsgUnix([]byte{started}, rights, nil)
	go func() {
		_, _ = io.Copy(io.Discard, control)
		stop <- syscall.SIGHUP
	}()
	go func() {
		<-stop
		killGroup()
		_ = command.Process.Kill() // the command may have left its process group
	}()
	_ = command.Wait() // ProcessState has the result
	killGroup()
	if spec.Jail == nil {
		killOrphans() // in a jail, the kernel does this as the supervisor ends
	}
	_, _ = io.WriteString(control, command.ProcessState.String())
	return nil
}

// lookUpProgram searches the command's own PATH for a bare name, which only an image's command has.
func lookUpProgram(spec *Spec) (string, error) {
	if strings.Contains(spec.Command[0], "/") {
		return spec.Command[0], nil
	}
	for _, variable := range spec.Env {
		if path, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			if err := os.Setenv("PATH", path); err != nil {
				return "", err
			}
		}
	}
	return exec.LookPath(spec.Command[0])
}
