// Package reconnect lets a client outlast a restart of the API server.
package reconnect

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// longestOutage is how long a request waits for the API server to return.
const longestOutage = 5 * time.Minute

// Outages records the times when the API server could not be reached.
type Outages struct {
	// hasAnswered keeps a wrong address from being taken for an outage.
	hasAnswered atomic.Bool

	mu             sync.Mutex
	count, waiting int
	began, ended   time.Time
}

// Wrap returns a copy of a config whose requests wait through an outage, and are then sent again.
func Wrap(config *rest.Config) (*rest.Config, *Outages) {
	outages, config := &Outages{}, rest.CopyConfig(config)
	prefix := ""
	if host, err := url.Parse(config.Host); err == nil {
		prefix = host.Path
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &transport{next, outages, prefix} })
	return config, outages
}

// Count returns the number of outages that have begun.
func (o *Outages) Count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.count
}

// AreOver is false during an outage, and until other clients have had time to return too. Their pauses double with each failure,
// up to a minute.
func (o *Outages) AreOver() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.waiting == 0 && time.Since(o.ended) > min(time.Minute, 5*time.Second+3*o.ended.Sub(o.began))
}

func (o *Outages) begin() (end func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == 0 {
		o.count, o.began = o.count+1, time.Now()
	}
	o.waiting++
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.waiting, o.ended = o.waiting-1, time.Now()
	}
}

type transport struct {
	next    http.RoundTripper
	outages *Outages
	// prefix is the path of a proxy in front of the API server.
	prefix string
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	ctx := request.Context()
	mayRepeat := ctx.Err() == nil && t.outages.hasAnswered.Load() && (request.Body == nil || request.GetBody != nil)
	switch {
	case err != nil && !mayRepeat:
		return nil, err
	case err != nil:
	case mayRepeat && isFromProxy(response) && !t.isReady(ctx, request):
		_ = response.Body.Close()
		err = errors.New("the API server's proxy answers " + response.Status)
	default:
		t.outages.hasAnswered.Store(true)
		return response, nil
	}
	end := t.outages.begin()
	timeout := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, longestOutage, false, func(ctx context.Context) (bool, error) {
		return t.isReady(ctx, request), nil
	})
	end()
	if timeout != nil {
		if ctx.Err() == nil {
			t.outages.hasAnswered.Store(false) // the cluster is gone, so later requests fail at once
		}
		return nil, err
	}
	again := request.Clone(ctx)
	if request.Body != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(again)
}

func isFromProxy(response *http.Response) bool {
	return response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusServiceUnavailable
}

// isReady asks /readyz, because an API server that has just started denies requests until it has read the roles.
func (t *transport) isReady(ctx context.Context, failed *http.Request) bool {
	probe := &http.Request{
		Method: http.MethodGet, Header: failed.Header.Clone(),
		URL: &url.URL{Scheme: failed.URL.Scheme, Host: failed.URL.Host, Path: t.prefix + "/readyz"},
	}
	response, err := t.next.RoundTrip(probe.WithContext(ctx))
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode < http.StatusInternalServerError // a proxy may hide the path, and the token may have expired
}

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }
