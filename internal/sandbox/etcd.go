package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	_ "unsafe" // for go:linkname

	clientv3 "go.etcd.io/etcd/client/v3"
	etcdclient "go.etcd.io/etcd/client/v3/kubernetes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

// The API server gets every etcd client from this variable, and offers no way to change it. Its own function opens a
// gRPC connection for each resource, which costs a sixth of the control plane's processor time.
//
//go:linkname newEtcdClient k8s.io/apiserver/pkg/storage/storagebackend/factory.newETCD3Client
var newEtcdClient func(storagebackend.TransportConfig) (*etcdclient.Client, error)

// etcdServers has each running *etcdserver.EtcdServer, under the address that its API server was given.
var etcdServers sync.Map

func init() {
	wal.SegmentSizeBytes = 8 << 20 // etcd allocates two segments at start, 64 MB each by default
	newEtcdClient = func(config storagebackend.TransportConfig) (*etcdclient.Client, error) {
		server, isRunning := etcdServers.Load(config.ServerList[0])
		if !isRunning {
			return nil, errors.New("the sandbox has stopped")
		}
		client := &etcdclient.Client{Client: v3client.New(server.(*etcdserver.EtcdServer))}
		client.Kubernetes = client
		return client, nil
	}
}

// startEtcd listens on no socket, so that nothing can go around the API server. The address that it returns is only a name.
func (s *Sandbox) startEtcd(ctx context.Context) (string, error) {
	config := embed.NewConfig()
	config.Dir = filepath.Join(s.dir, "etcd")
	config.ListenClientUrls, config.ListenPeerUrls = nil, nil
	config.UnsafeNoFsync = true
	config.SnapshotCount, config.SnapshotCatchUpEntries = 1000, 100 // the log since the last snapshot is kept in memory
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 20, 100 // a single member needs no heartbeat, but waits for one election timeout
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	address := fmt.Sprint("unix://", filepath.Base(s.dir))
	etcdServers.Store(address, etcd.Server)
	// Close would wait for the API server's watches, and the data is thrown away.
	s.cleanups = append(s.cleanups, etcd.Server.HardStop, func() { etcdServers.Delete(address) })
	select {
	case <-etcd.Server.ReadyNotify():
		s.etcd = v3client.New(etcd.Server)
		// Until it has seen etcd's version, the API server serves no streaming list, and no consistent list from its cache.
		feature.DefaultFeatureSupportChecker.CheckClient(ctx, withEndpoint{s.etcd, address}, storage.RequestWatchProgress)
		return address, nil
	case err := <-etcd.Err():
		return "", err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// withEndpoint names an endpoint for a client that has no connection.
type withEndpoint struct {
	*clientv3.Client
	address string
}

func (c withEndpoint) Endpoints() []string { return []string{c.address} }
