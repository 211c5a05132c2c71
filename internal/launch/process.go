package launch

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

// processSpec is the supervisor's order. With no Command it only tries the jail.
type processSpec struct {
	Command []string
	Env     []string
	Dir     string
	Jail    *jailSpec
}

// jailSpec describes the world inside the namespaces.
type jailSpec struct {
	// Root is an empty folder to build the new root on.
	Root       string
	Mounts     []mount
	NoOverlays bool

	Hostname string
	PodIP    string
	// Port is where the API server appears on the jail's loopback.
	Port int
}

// process is a supervisor seen from outside. The two share a socket: the
// supervisor kills everything once it closes, which a kill -9 of daytwo does too.
type process struct {
	lifeline *net.UnixConn
	porter   *porter
	done     chan struct{}
	exit     string // may be read once done is closed
}

// The supervisor sends one of these bytes, and then as text why the command did
// not start, or how it ended.
const (
	started = 's' // with the jail's listener, if there is a jail
	failed  = 'f'
)

// startProcess returns once the command runs. Connections to the jail's port go to server.
func startProcess(spec *processSpec, server string, log *Log) (*process, error) {
	lifeline, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	ports, theirPorts, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close(), theirs.Close())
	}
	supervisor, err := supervisorCommand(spec.Jail != nil)
	if err == nil {
		supervisor.ExtraFiles, supervisor.Stdout, supervisor.Stderr = []*os.File{theirs, theirPorts}, log, log
		supervisor.WaitDelay = time.Second // a process that got away may keep the log open
		err = supervisor.Start()
	}
	_, _ = theirs.Close(), theirPorts.Close()
	if err != nil {
		_, _ = lifeline.Close(), ports.Close()
		return nil, rootCause(err)
	}

	p := &process{lifeline: lifeline, porter: &porter{conn: ports}, done: make(chan struct{})}
	listener, err := p.handshake(spec)
	if listener != nil {
		go forward(listener, server)
	}
	go p.wait(supervisor, listener, log)
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (p *process) handshake(spec *processSpec) (net.Listener, error) {
	order, err := json.Marshal(spec)
	if err == nil {
		_, err = p.lifeline.Write(order)
	}
	if err != nil {
		return nil, fmt.Errorf("instructing the supervisor: %w", err)
	}
	status, file, err := receive(p.lifeline)
	if err != nil {
		return nil, fmt.Errorf("the supervisor did not answer: %w", err)
	}
	if status != started {
		reason, _ := io.ReadAll(p.lifeline)
		return nil, errors.New(string(reason))
	}
	if file == nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

func (p *process) wait(supervisor *exec.Cmd, listener net.Listener, log *Log) {
	defer close(p.done)
	exit, _ := io.ReadAll(p.lifeline)
	_ = supervisor.Wait() // how the command ended has come over the lifeline
	_, _ = p.lifeline.Close(), p.porter.conn.Close()
	if listener != nil {
		_ = listener.Close()
	}
	log.Flush()
	if p.exit = string(exit); p.exit == "" {
		p.exit = "killed"
	}
}

// stop returns when the command and all that it started are gone.
func (p *process) stop() {
	_ = p.lifeline.CloseWrite() // fails only if the supervisor has ended
	<-p.done
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// No other child may inherit the lifeline, or it would outlive us.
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
	return ours, os.NewFile(uintptr(pair[1]), "lifeline"), err
}

// unixConn takes over a descriptor.
func unixConn(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "lifeline")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// forward is the jail's only way out.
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

// rootCause drops the layers that only repeat the path.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
