package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

// apiHandler is the API server behind its filters for TLS, authentication, authorisation and auditing.
type apiHandler struct {
	http.Handler
	requests request.RequestInfoResolver
}

// DirectConfig is like Config, but only for clients in this process. Their requests are function calls, which take about half
// the processor time. Validation, admission and storage are the same as for any other request.
func (s *Sandbox) DirectConfig() *rest.Config { return s.directConfig(adminUser) }

func (s *Sandbox) directConfig(name string) *rest.Config {
	administrator := &user.DefaultInfo{Name: name, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	return &rest.Config{Host: s.admin.Host, QPS: -1, Transport: &directTransport{s, administrator}}
}

type directTransport struct {
	sandbox *Sandbox
	user    user.Info
}

func (t *directTransport) RoundTrip(sent *http.Request) (*http.Response, error) {
	api := t.sandbox.handler.Load()
	info, err := api.requests.NewRequestInfo(sent)
	if err != nil {
		return nil, err
	}
	ctx := request.WithRequestInfo(request.WithUser(audit.WithAuditContext(sent.Context()), t.user), info)
	ctx, cancel := context.WithCancel(ctx)
	received := sent.WithContext(ctx)
	if received.Body == nil {
		received.Body = http.NoBody
	}
	if info.Verb == "watch" {
		return serveWatch(api, received, cancel)
	}
	defer cancel()
	response := httptest.NewRecorder()
	if err := serve(api, response, received); err != nil {
		return nil, err
	}
	return response.Result(), nil
}

// serve turns a panic into an error, as an HTTP server does.
func serve(api http.Handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the API server panicked: %v", problem)
		}
	}()
	api.ServeHTTP(w, r)
	return r.Context().Err()
}

// serveWatch returns once the response has its header.
func serveWatch(api http.Handler, r *http.Request, cancel context.CancelFunc) (*http.Response, error) {
	reader, writer := io.Pipe()
	stream := &watchStream{
		PipeWriter: writer, hasHeader: make(chan struct{}),
		response: &http.Response{Header: http.Header{}, Request: r, Body: watchBody{reader, cancel}},
	}
	context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
	go func() {
		defer cancel()
		writer.CloseWithError(serve(api, stream, r))
		stream.WriteHeader(http.StatusOK)
	}()
	<-stream.hasHeader
	return stream.response, nil
}

// watchStream is the API server's end of a watch.
type watchStream struct {
	*io.PipeWriter
	response  *http.Response
	once      sync.Once
	hasHeader chan struct{}
}

func (s *watchStream) Header() http.Header { return s.response.Header }

func (s *watchStream) WriteHeader(code int) {
	s.once.Do(func() {
		s.response.StatusCode = code
		close(s.hasHeader)
	})
}

func (s *watchStream) Write(body []byte) (int, error) {
	s.WriteHeader(http.StatusOK)
	return s.PipeWriter.Write(body)
}

func (s *watchStream) Flush() { s.WriteHeader(http.StatusOK) }

// CloseNotify is never used, but the API server flushes only a response that has this method too.
func (*watchStream) CloseNotify() <-chan bool { return nil }

// watchBody is the client's end of a watch.
type watchBody struct {
	io.Reader
	cancel context.CancelFunc
}

func (b watchBody) Close() error {
	b.cancel()
	return nil
}
