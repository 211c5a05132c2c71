// Package download gets charts and manifests by their address.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The limits of one download. docs/images.md states them.
const (
	largestFile  = 64 << 20
	largestIndex = 256 << 20
)

// IsAddress tells an address from a path.
func IsAddress(input string) bool {
	scheme, _, hasScheme := strings.Cut(input, "://")
	return hasScheme && slices.Contains([]string{"oci", "http", "https"}, scheme)
}

// File saves the chart or the manifest at an address in a folder, and returns the file's path.
func File(ctx context.Context, address, dir string, step func(string)) (string, error) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return "", fmt.Errorf("an address is not valid: %w", errors.Unwrap(err))
	case parsed.User != nil:
		return "", loginInAddress(parsed)
	}
	step("downloading " + address)
	var content []byte
	name := "chart.tgz"
	switch ending := path.Ext(parsed.Path); {
	case parsed.Scheme == "oci":
		content, err = fromRegistry(ctx, parsed, "")
	case ending == ".tgz" || ending == ".gz":
		content, err = get(ctx, parsed, largestFile)
	case ending == ".yaml" || ending == ".yml" || ending == ".json":
		name = "manifests" + ending
		content, err = get(ctx, parsed, largestFile)
	default:
		content, err = fromRepository(ctx, parsed)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", address, err)
	}
	file := filepath.Join(dir, name)
	return file, os.WriteFile(file, content, 0o600)
}

func loginInAddress(address *url.URL) error {
	return fmt.Errorf("the address on %s has a login in it, which reports would keep; "+
		"use helm registry login or helm repo add instead", address.Host)
}

func get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if path.Base(address.Path) != "index.yaml" { // some servers call an archive's own compression an encoding
		request.Header.Set("Accept-Encoding", "identity")
	}
	if err := logIn(request); err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: limitedTransport{ctx, limit}}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		content, err := io.ReadAll(response.Body)
		return content, explainCut(err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("the server refused the login (%s); run helm repo add with --username", response.Status)
	default:
		return nil, fmt.Errorf("the server answers %s for %s", response.Status, address.Path)
	}
}

func explainCut(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the download was cut off: %w", err)
	} else if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		return sizeError(tooLarge.Limit)
	}
	return err
}

func sizeError(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MB", limit>>20)
}

// limitedTransport bounds every response, and gives requests a context, which Helm's client does not.
type limitedTransport struct {
	ctx   context.Context
	limit int64
}

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(t.ctx))
	if err != nil {
		return nil, err
	}
	if response.ContentLength > t.limit {
		return nil, errors.Join(sizeError(t.limit), response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, t.limit)
	return response, nil
}
