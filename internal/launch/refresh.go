package launch

import (
	"context"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// refreshVolumes updates the mounted Secrets and ConfigMaps when they change, as a kubelet does. A controller that
// creates its own certificate waits for the certificate to appear in its volume. stop returns once the updates have
// ended.
func (v *podValues) refreshVolumes() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	changed, done := make(chan struct{}, 1), make(chan struct{})
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	shared := informers.NewSharedInformerFactoryWithOptions(v.client, 0, informers.WithNamespace(v.options.Pod.Namespace))
	core := shared.Core().V1()
	for _, informer := range []cache.SharedIndexInformer{core.Secrets().Informer(), core.ConfigMaps().Informer()} {
		// This fails only on an informer that has stopped.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, now any) { notify(now) }})
	}
	shared.Start(ctx.Done())
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-changed:
				_, _ = v.writeVolumes(ctx) // on an error the old files stay, as they do with a kubelet
				time.Sleep(50 * time.Millisecond)
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
