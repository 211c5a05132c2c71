package etcd

import (
	"errors"
	"sync"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A sandbox stops while its API server still reads. A read of the closed database would end the whole process with a panic.
func TestStopWhileClientsRead(t *testing.T) {
	ctx := t.Context()
	server, err := Start(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	client := server.NewClient()
	var using, begun sync.WaitGroup
	for range 20 {
		events := server.NewClient().Watch(ctx, "key", clientv3.WithPrevKV(), clientv3.WithCreatedNotify())
		<-events
		begun.Add(1)
		using.Go(func() {
			<-events
			begun.Done()
			for range events { // until the watch ends
			}
		})
	}
	using.Go(func() {
		for err := error(nil); err == nil; {
			_, err = client.Put(ctx, "key", "value")
		}
	})
	begun.Wait()
	server.Stop()
	using.Wait()

	get := clientv3.OpGet("key", clientv3.WithSerializable())
	_, getErr := client.Do(ctx, get)
	_, txnErr := client.Txn(ctx).Then(get).Commit()
	_, statusErr := client.Status(ctx, server.Address)
	watched := <-server.NewClient().Watch(ctx, "key", clientv3.WithPrevKV(), clientv3.WithRev(1))
	for call, err := range map[string]error{"get": getErr, "transaction": txnErr, "status": statusErr} {
		if !errors.Is(err, rpctypes.ErrStopped) {
			t.Errorf("%s after Stop: got %v, want %v", call, err, rpctypes.ErrStopped)
		}
	}
	if len(watched.Events) > 0 {
		t.Errorf("a watch after Stop got %d events", len(watched.Events))
	}
}
