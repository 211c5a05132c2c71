package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Spec tells the supervisor what to run. If Command is empty, the supervisor only tests that it can enter the
// jail.
type Spec struct {
	Command []string
	Env     []string
	Dir     string
	Jail    *Jail
}

// Jail describes the jail: the files and network that the command sees inside its namespaces.
type Jail struct {
	// Root is an empty folder to build the new root on.
	Root       string
	Mounts     []Mount
	NoOverlays bool

	// Image, if set, is the folder that replaces the host's files. The other fields of this group apply only to an image.
	Image       string
	User, Group int
	WorkingDir  string
	IsReadOnly  bool

	Hostname string
	PodIP    string
	// Port is where the API server appears on the jail's loopback.
	Port int
}

// Process is daytwo's handle on a supervisor. They share a control socket. The supervisor kills all its processes when
// the socket closes, which also happens if daytwo gets a kill -9.
type Process struct {
	control    *net.UnixConn
	portClient *portClient
	done       chan struct{}
	exit       string // may be read once done is closed
}

// The supervisor sends one of these bytes, followed by text that says why the command did not start or how it ended.
const (
	started = 's' // with the jail's listener, if there is a jail
	failed  = 'f'
)

// Log takes a command's output.
type Log interface {
	io.Writer
	// Flush ends the last line.
	Flush()
}

// Start returns once the command runs. Connections to the jail's port go to server.
func Start(spec *Spec, server string, log Log) (*Process, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	ports, theirPorts, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, control.Close(), theirs.Close())
	}
	supervisor, err := supervisorCommand(supervisorName, theirs, theirPorts)
	if err == nil {
		supervisor.Stdout, supervisor.Stderr = log, log
		supervisor.WaitDelay = time.Second // a process that escaped being killed may keep the log open
		err = supervisor.Start()
	}
	_, _ = theirs.Close(), theirPorts.Close()
	if err != nil {
		_, _ = control.Close(), ports.Close()
		return nil, RootCause(err)
	}

	p := &Process{control: control, portClient: &portClient{conn: ports}, done: make(chan struct{})}
	listener, err := p.handshake(spec)
	if listener != nil {
		go forward(listener, server)
	}
	go p.wait(supervisor, listener, log)
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Process) handshake(spec *Spec) (net.Listener, error) {
	encoded, err := json.Marshal(spec)
	if err == nil {
		_, err = p.control.Write(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("instructing the supervisor: %w", err)
	}
	status, file, err := receive(p.control)
	if err != nil {
		return nil, fmt.Errorf("the supervisor did not answer: %w", err)
	}
	if status != started {
		reason, _ := io.ReadAll(p.control)
		return nil, errors.New(string(reason))
	}
	if file == nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

func (p *Process) wait(supervisor *exec.Cmd, listener net.Listener, log Log) {
	defer close(p.done)
	exit, _ := io.ReadAll(p.control)
	_ = supervisor.Wait() // the command's exit status has already arrived on the control socket
	_, _ = p.control.Close(), p.portClient.conn.Close()
	if listener != nil {
		_ = listener.Close()
	}
	log.Flush()
	p.exit = string(exit)
	if p.exit == "" {
		p.exit = "killed"
	}
}

// Done is closed when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit says how the command ended. It may be called once Done is closed.
func (p *Process) Exit() string { return p.exit }

// Dial connects to a port of the command. Any goroutine may call it.
func (p *Process) Dial(port int) (net.Conn, error) { return p.portClient.dial(port) }

// Stop returns when the command and every process that it started have ended.
func (p *Process) Stop() {
	_ = p.control.CloseWrite() // fails only if the supervisor has ended
	<-p.done
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// No other child process may inherit the socket, or the socket would stay open after daytwo exits.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, err = unixConn(pair[0])
	return ours, os.NewFile(uintptr(pair[1]), "control"), err
}

// unixConn takes over a descriptor.
func unixConn(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "control")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// forward proxies connections from the jail to the API server. The jail has no other network access.
func forward(listener net.Listener, server string) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = inside.Close() }()
			outside, err := net.Dial("tcp", server)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(outside, inside)
				_ = outside.Close()
			}()
			_, _ = io.Copy(inside, outside)
		}()
	}
}

// RootCause removes the wrapping errors, which only repeat the path.
func RootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
