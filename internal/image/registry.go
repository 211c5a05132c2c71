package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

func (c *Cache) fromRegistry(ctx context.Context, ref string) (*Image, error) {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return nil, err
	}
	counter := &downloadCounter{ref: ref, step: c.Step, toldAt: time.Now()}
	logins := authn.NewMultiKeychain(authn.DefaultKeychain, helmLogins{})
	source, err := resolve(parsed, remote.WithContext(ctx), remote.WithAuthFromKeychain(logins), remote.WithTransport(counter))
	if err != nil {
		return nil, explain(parsed, err)
	}
	manifest, err := source.Manifest()
	if err != nil {
		return nil, explain(parsed, err)
	}
	for _, layer := range manifest.Layers {
		counter.total += min(max(layer.Size, 0), mostDownloaded+1)
	}
	if counter.total > mostDownloaded {
		return nil, fmt.Errorf("its layers are larger than the limit of %d GB", mostDownloaded>>30)
	}
	stored, err := c.store(ctx, ref, source)
	return stored, explain(parsed, err)
}

func resolve(ref name.Reference, options ...remote.Option) (v1.Image, error) {
	descriptor, err := remote.Get(ref, options...)
	if err != nil {
		return nil, err
	}
	if !descriptor.MediaType.IsIndex() {
		return descriptor.Image()
	}
	index, err := descriptor.ImageIndex()
	if err != nil {
		return nil, err
	}
	return forThisPlatform(index)
}

func explain(ref name.Reference, err error) error {
	answer, isAnswer := errors.AsType[*transport.Error](err)
	switch host := ref.Context().RegistryStr(); {
	case isAnswer && answer.StatusCode == http.StatusNotFound:
		return fmt.Errorf("not found in the registry; name another image with --image: %w", err)
	case isAnswer && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return fmt.Errorf("the registry refused the login, or has no such image; run docker login %s, or use --image: %w", host, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the download was cut off: %w", err)
	default:
		return err
	}
}

// downloadCounter is a transport that says how much it has received.
type downloadCounter struct {
	ref   string
	step  func(string)
	total int64

	mu       sync.Mutex
	received int64
	toldAt   time.Time
}

func (d *downloadCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := remote.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, d), response.Body}
	}
	return response, err
}

func (d *downloadCounter) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.received += int64(len(p))
	if d.total > 0 && time.Since(d.toldAt) > 2*time.Second {
		d.toldAt = time.Now()
		d.step(fmt.Sprintf("downloading %s: %.1f of %.1f MB", d.ref, float64(min(d.received, d.total))/1e6, float64(d.total)/1e6))
	}
	return len(p), nil
}
