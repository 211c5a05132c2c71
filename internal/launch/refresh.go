package launch

import (
	"context"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// refreshVolumes follows the Secrets and ConfigMaps that are mounted, as a kubelet does: a
// controller that makes its own certificate waits for it to appear there. It returns once stopped.
func (v *podValues) refreshVolumes(dir string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	changed, done := make(chan struct{}, 1), make(chan struct{})
	note := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	shared := informers.NewSharedInformerFactoryWithOptions(v.client, 0, informers.WithNamespace(v.options.Pod.Namespace))
	for _, informer := range []cache.SharedIndexInformer{shared.Core().V1().Secrets().Informer(), shared.Core().V1().ConfigMaps().Informer()} {
		// This fails only on an informer that has stopped.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, now any) { note(now) }})
	}
	shared.Start(ctx.Done())
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-changed:
				_, _ = v.writeVolumes(ctx, dir) // a kubelet too keeps the old files if it cannot have new ones
				time.Sleep(50 * time.Millisecond)
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
