package sandbox

import (
	"context"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

// etcd allocates two segments at start, 64 MB each by default.
func init() { wal.SegmentSizeBytes = 8 << 20 }

// startEtcd serves on a socket in a private folder, so that no other user of the
// machine can go around the API server.
func (s *Sandbox) startEtcd(ctx context.Context) (string, error) {
	socket, err := s.socketPath()
	if err != nil {
		return "", err
	}
	endpoint := url.URL{Scheme: "unix", Path: socket}

	config := embed.NewConfig()
	config.Dir = filepath.Join(s.dir, "etcd")
	config.ListenClientUrls = []url.URL{endpoint}
	config.ListenPeerUrls = nil
	config.UnsafeNoFsync = true
	config.SnapshotCount, config.SnapshotCatchUpEntries = 1000, 100 // the log since the last snapshot is kept in memory
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 10, 50 // even a single member waits for one election timeout
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	// Close would wait for the API server's watches, and the data is thrown away.
	s.cleanups = append(s.cleanups, etcd.Server.HardStop)
	select {
	case <-etcd.Server.ReadyNotify():
		return endpoint.String(), nil
	case err := <-etcd.Err():
		return "", err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (s *Sandbox) socketPath() (string, error) {
	const name, longestSocketPath = "etcd.sock", 100
	if path, err := filepath.Abs(filepath.Join(s.dir, name)); err == nil && len(path) <= longestSocketPath {
		return path, nil
	}
	dir, err := os.MkdirTemp("/tmp", "daytwo-socket-")
	if err != nil {
		return "", err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, name), nil
}
