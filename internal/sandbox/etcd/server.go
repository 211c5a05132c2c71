// Package etcd runs etcd inside this process, for an API server that calls it without gRPC.
package etcd

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcdclient "go.etcd.io/etcd/client/v3/kubernetes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	_ "k8s.io/apiserver/pkg/storage/storagebackend/factory" // for go:linkname
)

// The API server gets every etcd client from this variable, and offers no way to change it. Its own function opens a
// gRPC connection for each resource, which costs a sixth of the control plane's processor time.
//
//go:linkname newEtcdClient k8s.io/apiserver/pkg/storage/storagebackend/factory.newETCD3Client
var newEtcdClient func(storagebackend.TransportConfig) (*etcdclient.Client, error)

var (
	// servers has each running *Server under its address.
	servers sync.Map
	started atomic.Int64
)

func init() {
	wal.SegmentSizeBytes = 8 << 20 // etcd allocates two segments at start, 64 MB each by default
	newEtcdClient = func(config storagebackend.TransportConfig) (*etcdclient.Client, error) {
		server, isRunning := servers.Load(config.ServerList[0])
		if !isRunning {
			return nil, rpctypes.ErrStopped
		}
		client := &etcdclient.Client{Client: server.(*Server).NewClient()}
		client.Kubernetes = client
		return client, nil
	}
}

// Server listens on no socket, so that nothing can go around the API server.
type Server struct {
	// Address is the value for the API server's --etcd-servers. It is only a name.
	Address string

	etcd *etcdserver.EtcdServer
	// reading is locked for reading by each call that reads etcd's database, since such a call panics once the database is closed.
	reading sync.RWMutex
	// running ends the watches.
	running    context.Context
	endWatches context.CancelFunc
}

// Start keeps etcd's files in dir. The context bounds the start only.
func Start(ctx context.Context, dir string) (*Server, error) {
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenClientUrls, config.ListenPeerUrls = nil, nil
	config.UnsafeNoFsync = true
	config.SnapshotCount, config.SnapshotCatchUpEntries = 1000, 100 // the log since the last snapshot is kept in memory
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 20, 100 // a single member needs no heartbeat, but waits for one election timeout
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	embedded, err := embed.StartEtcd(config)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: fmt.Sprint("unix://etcd-", started.Add(1)), etcd: embedded.Server}
	s.running, s.endWatches = context.WithCancel(context.WithoutCancel(ctx))
	select {
	case <-s.etcd.ReadyNotify():
		servers.Store(s.Address, s)
		// Until it has seen etcd's version, the API server serves no streaming list, and no consistent list from its cache.
		feature.DefaultFeatureSupportChecker.CheckClient(ctx, withEndpoint{s.NewClient(), s.Address}, storage.RequestWatchProgress)
		return s, nil
	case err = <-embedded.Err():
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	s.Stop()
	return nil, err
}

// Stop does not need the API server to have stopped: its watches end, and its later calls fail. Call Stop once.
func (s *Server) Stop() {
	servers.Delete(s.Address)
	s.endWatches()
	s.reading.Lock() // for good
	s.etcd.HardStop()
}

// withEndpoint names an endpoint for a client that has no connection.
type withEndpoint struct {
	*clientv3.Client
	address string
}

func (c withEndpoint) Endpoints() []string { return []string{c.address} }
