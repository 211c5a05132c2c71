package etcd

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/etcd/server/v3/proxy/grpcproxy/adapter"
)

// NewClient returns a client that is safe to use while the server stops. Writes need no care, since etcd itself ends them first.
func (s *Server) NewClient() *clientv3.Client {
	client := v3client.New(s.etcd)
	client.KV = clientv3.NewKVFromKVClient(adapter.KvServerToKvClient(keys{v3rpc.NewQuotaKVServer(s.etcd), s}), client)
	client.Watcher = clientv3.NewWatchFromWatchClient(adapter.WatchServerToWatchClient(watches{v3rpc.NewWatchServer(s.etcd), s}), client)
	client.Maintenance = maintenance{client.Maintenance, s}
	return client
}

// read keeps the database open during a call.
func read[Response any](s *Server, call func() (*Response, error)) (*Response, error) {
	if !s.reading.TryRLock() {
		return nil, rpctypes.ErrStopped
	}
	defer s.reading.RUnlock()
	return call()
}

type keys struct {
	pb.KVServer
	server *Server
}

func (k keys) Range(ctx context.Context, r *pb.RangeRequest) (*pb.RangeResponse, error) {
	return read(k.server, func() (*pb.RangeResponse, error) { return k.KVServer.Range(ctx, r) })
}

func (k keys) Txn(ctx context.Context, r *pb.TxnRequest) (*pb.TxnResponse, error) {
	return read(k.server, func() (*pb.TxnResponse, error) { return k.KVServer.Txn(ctx, r) })
}

type maintenance struct {
	clientv3.Maintenance
	server *Server
}

func (m maintenance) Status(ctx context.Context, endpoint string) (*clientv3.StatusResponse, error) {
	return read(m.server, func() (*clientv3.StatusResponse, error) { return m.Maintenance.Status(ctx, endpoint) })
}

type watches struct {
	pb.WatchServer
	server *Server
}

// Watch reads the database for the previous value of each event.
func (w watches) Watch(stream pb.Watch_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(w.server.running, cancel)()
	_, err := read(w.server, func() (*struct{}, error) { return nil, w.WatchServer.Watch(watchStream{stream, ctx}) })
	return err
}

type watchStream struct {
	pb.Watch_WatchServer
	ctx context.Context
}

func (s watchStream) Context() context.Context { return s.ctx }
