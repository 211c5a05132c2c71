package sandbox

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	"k8s.io/apiserver/pkg/server"
)

// addFilters puts one filter outside the handler chain, so that the audit stream shows what really became of a write
// whose response is replaced. The other filter goes inside the chain, where the user of a watch is known.
func (f *faults) addFilters(config *server.Config) {
	buildChain := config.BuildHandlerChainFunc
	config.BuildHandlerChainFunc = func(api http.Handler, c *server.Config) http.Handler {
		return f.withReplaceableResponses(buildChain(f.withDelayableWatches(api), c))
	}
}

type responseKey struct{}

// replaceableResponse is the response to a write.
type replaceableResponse struct {
	http.ResponseWriter
	isDecided, isReplaced atomic.Bool
}

func (f *faults) withReplaceableResponses(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || len(f.list()) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		response := &replaceableResponse{ResponseWriter: w}
		next.ServeHTTP(responsewriter.WrapForHTTP1Or2(response), r.WithContext(context.WithValue(r.Context(), responseKey{}, response)))
		if response.isReplaced.Load() {
			status := errInjected.Status()
			status.APIVersion, status.Kind = "v1", "Status"
			clear(w.Header())
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(int(status.Code))
			_ = json.NewEncoder(w).Encode(status) // it fails only if the client has gone
		}
	})
}

func (r *replaceableResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *replaceableResponse) WriteHeader(code int) {
	if !r.isReplaced.Load() {
		r.ResponseWriter.WriteHeader(code)
	}
}

func (r *replaceableResponse) Write(body []byte) (int, error) {
	if r.isReplaced.Load() {
		return len(body), nil
	}
	return r.ResponseWriter.Write(body)
}

// delayableWatch blocks the whole stream, so events keep their order.
type delayableWatch struct {
	http.ResponseWriter
	await func()
}

func (f *faults) withDelayableWatches(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		user, hasUser := request.UserFrom(r.Context())
		if hasUser && info != nil && info.Verb == "watch" && f.sandbox.audit.isAudited(user.GetName()) {
			key := watchKey{user.GetName(), schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}}
			w = responsewriter.WrapForHTTP1Or2(&delayableWatch{w, func() { f.awaitWatch(r.Context(), key) }})
		}
		next.ServeHTTP(w, r)
	})
}

func (d *delayableWatch) Unwrap() http.ResponseWriter { return d.ResponseWriter }

func (d *delayableWatch) Write(event []byte) (int, error) {
	d.await()
	return d.ResponseWriter.Write(event)
}
