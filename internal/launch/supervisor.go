package launch

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// supervisorName is the argv[0] that makes this program a supervisor.
const supervisorName = "daytwo-supervisor"

// RunSupervisorIfAsked never returns in a process that was started as a
// supervisor, and does nothing in any other.
func RunSupervisorIfAsked() {
	if os.Args[0] != supervisorName {
		return
	}
	const firstExtraFile = 3
	lifeline, err := unixConn(firstExtraFile)
	if err != nil {
		os.Exit(1)
	}
	ports, err := unixConn(firstExtraFile + 1)
	if err != nil {
		os.Exit(1)
	}
	if err := supervise(lifeline, ports); err != nil {
		_, _ = fmt.Fprintf(lifeline, "%c%v", failed, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func supervisorCommand(jailed bool) (*exec.Cmd, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	// A session of its own keeps a terminal's Ctrl-C for daytwo, which cleans up.
	attributes := &syscall.SysProcAttr{Setsid: true}
	if jailed {
		err = askForNamespaces(attributes)
	}
	return &exec.Cmd{Path: self, Args: []string{supervisorName}, Env: []string{}, SysProcAttr: attributes}, err
}

func supervise(lifeline, ports *net.UnixConn) error {
	var spec processSpec
	if err := json.NewDecoder(lifeline).Decode(&spec); err != nil {
		return err
	}
	var rights []byte
	host := "127.0.0.1"
	if spec.Jail != nil {
		listener, err := enterJail(spec.Jail)
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		rights, host = syscall.UnixRights(int(listener.Fd())), spec.Jail.PodIP
	}
	go servePorts(ports, host)
	if len(spec.Command) == 0 {
		_, _, err := lifeline.WriteMsgUnix([]byte{started}, rights, nil)
		return err
	}

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	command := &exec.Cmd{
		Path: spec.Command[0], Args: spec.Command, Env: spec.Env, Dir: spec.Dir,
		Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	tieToSupervisor(command.SysProcAttr)
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", spec.Command[0], rootCause(err))
	}
	killGroup := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	// If daytwo is gone already, this write fails and the read ends at once.
	_, _, _ = lifeline.WriteMsgUnix([]byte{started}, rights, nil)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		stop <- syscall.SIGHUP
	}()
	go func() {
		<-stop
		killGroup()
		_ = command.Process.Kill() // it may have left the group
	}()
	_ = command.Wait() // the state says it all
	killGroup()
	if spec.Jail == nil {
		killOrphans() // in a jail, the kernel does this as the supervisor ends
	}
	_, _ = io.WriteString(lifeline, command.ProcessState.String())
	return nil
}
