package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// To reach a port inside the jail, daytwo asks the supervisor, which connects to the port and passes the socket back.

// portClient is daytwo's end of the connection that carries these requests.
type portClient struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

func (p *portClient) dial(port int) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := binary.Write(p.conn, binary.BigEndian, uint16(port)); err != nil {
		return nil, errors.New("the controller is not running")
	}
	_, file, err := receive(p.conn)
	if err != nil || file == nil {
		return nil, fmt.Errorf("the controller does not listen on port %d", port)
	}
	defer func() { _ = file.Close() }()
	return net.FileConn(file)
}

// servePorts answers the requests of a portClient. It runs in the supervisor.
func servePorts(requests *net.UnixConn, host string) {
	for {
		var port uint16
		if binary.Read(requests, binary.BigEndian, &port) != nil {
			return
		}
		if conn, err := net.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(int(port)))); err != nil {
			_, _ = requests.Write([]byte{failed})
		} else if raw, err := conn.(*net.TCPConn).SyscallConn(); err == nil {
			_ = raw.Control(func(descriptor uintptr) {
				_, _, _ = requests.WriteMsgUnix([]byte{started}, syscall.UnixRights(int(descriptor)), nil)
			})
			_ = conn.Close()
		}
	}
}

// receive reads one byte, and the file descriptor that was sent with the byte, if any.
func receive(conn *net.UnixConn) (byte, *os.File, error) {
	status, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := conn.ReadMsgUnix(status, rights)
	if err == nil && n == 0 {
		err = io.EOF
	}
	if err != nil {
		return 0, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return status[0], nil, err
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, nil, err
	}
	return status[0], os.NewFile(uintptr(descriptors[0]), "socket"), nil
}
