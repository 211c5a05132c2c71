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
// with empty caches, is ready at the same address. etcd and the controllers keep running.
func (s *Sandbox) RestartAPIServer() error {
	starting, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	s.stopAPIServer()
	return s.restartAPIServer(starting)
}

// relisten waits until the old server has released the address, and then listens on it.
func relisten(ctx context.Context, address string) (listener net.Listener, err error) {
	timeout := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp4", address)
		return err == nil, nil
	})
	return listener, cmp.Or(err, timeout)
}

// closingListener closes its accepted connections when it is closed. Otherwise a stopped API server would keep serving
// its watches for another minute.
type closingListener struct {
	net.Listener
	open sync.Map
}

type trackedConn struct {
	net.Conn
	listener *closingListener
}

func (l *closingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(conn, nil)
	return trackedConn{conn, l}, nil
}

func (c trackedConn) Close() error {
	c.listener.open.Delete(c.Conn)
	return c.Conn.Close()
}

func (l *closingListener) Close() error {
	err := l.Listener.Close()
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close() // the client sees the connection close
	}
	return err
}
