package sandbox

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// needEndpoints are the resources whose clients depend on the endpoint controllers.
var needEndpoints = []string{"endpoints", "endpointslices", "apiservices"}

// endpointGate holds back the writes of the Endpoints and EndpointSlice controllers.
type endpointGate struct {
	isDeferred atomic.Bool
	needed     chan struct{}
	open       sync.Once
	// begun and ended count the controllers' requests.
	begun, ended atomic.Int64
}

// DeferEndpoints keeps Kubernetes from writing Endpoints and EndpointSlices until a client asks for them. They are a
// quarter of all writes, and most operators never read them. The first request waits until they are up to date.
func (s *Sandbox) DeferEndpoints() { s.endpoints.isDeferred.Store(true) }

// gatedTransport is the transport of the two controllers.
type gatedTransport struct {
	http.RoundTripper
	gate *endpointGate
	// stopped ends a request that has no deadline. Such a request would keep the whole sandbox in memory.
	stopped <-chan struct{}
}

func (t gatedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	t.gate.begun.Add(1)
	defer t.gate.ended.Add(1)
	if t.gate.isDeferred.Load() {
		select {
		case <-t.gate.needed:
		case <-r.Context().Done():
			return nil, r.Context().Err()
		case <-t.stopped:
			return nil, context.Canceled
		}
	}
	return t.RoundTripper.RoundTrip(r)
}

// openOnDemand lets the controllers write before it serves a request that needs them. Kubernetes' own watches do not count.
func (g *endpointGate) openOnDemand(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		if client, hasUser := request.UserFrom(r.Context()); hasUser && info != nil && slices.Contains(needEndpoints, info.Resource) &&
			client.GetName() != user.APIServerUser && client.GetName() != controllersUser {
			g.open.Do(g.catchUp)
		}
		next.ServeHTTP(w, r)
	})
}

// catchUp returns once the controllers have stopped writing, or have had time enough in a cluster that keeps changing.
func (g *endpointGate) catchUp() {
	const poll, quietPolls, limit = 20 * time.Millisecond, 10, 5 * time.Second
	close(g.needed)
	if !g.isDeferred.Load() {
		return
	}
	// The pause is counted in polls, so that it grows on a busy machine.
	seen, quiet := g.ended.Load(), 0
	_ = wait.PollUntilContextTimeout(context.Background(), poll, limit, false, func(context.Context) (bool, error) {
		if quiet++; g.begun.Load() != seen {
			seen, quiet = g.ended.Load(), 0
		}
		return quiet == quietPolls, nil
	})
}
