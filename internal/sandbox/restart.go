package sandbox

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// RestartAPIServer cuts every connection, as a crash would, and returns once a new API server,
// with empty caches, is ready at the same address. etcd and the controllers go on.
func (s *Sandbox) RestartAPIServer() error {
	starting, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	s.stopAPIServer()
	return s.restartAPIServer(starting)
}

// relisten waits for the old server to let its address go.
func relisten(ctx context.Context, address string) (listener net.Listener, err error) {
	timeout := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp4", address)
		return err == nil, nil
	})
	return listener, cmp.Or(err, timeout)
}

// severable is a listener whose connections end with it. A server that is told to stop would serve its watches for another minute.
type severable struct {
	net.Listener
	open sync.Map
}

type severableConn struct {
	net.Conn
	of *severable
}

func (l *severable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(conn, nil)
	return severableConn{conn, l}, nil
}

func (c severableConn) Close() error {
	c.of.open.Delete(c.Conn)
	return c.Conn.Close()
}

func (l *severable) Close() error {
	err := l.Listener.Close()
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close() // its other end learns of it
	}
	return err
}
