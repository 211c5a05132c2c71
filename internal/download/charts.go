package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
)

// Charts downloads charts into a cache. Several goroutines may use it.
type Charts struct {
	// Dir is the cache. It is created when the first chart arrives.
	Dir string

	// charts and indexes hold a function for each download, so that one run asks for nothing twice.
	charts, indexes sync.Map
}

func once[T any](known *sync.Map, key string, work func() (T, error)) (T, error) {
	result, _ := known.LoadOrStore(key, sync.OnceValues(work))
	return result.(func() (T, error))()
}

// Get returns the path of a chart's archive. repository is an http, https or oci address. version may be a range, and
// digest is for an OCI repository. Only a range needs the network once the chart is in the cache.
func (c *Charts) Get(ctx context.Context, repository, name, version, digest string) (string, error) {
	address, err := url.Parse(strings.TrimSuffix(repository, "/") + "/")
	switch {
	case err != nil || !IsAddress(repository):
		return "", errors.New("its repository is not given as an http, https or oci address")
	case address.User != nil:
		return "", loginInAddress(address)
	}
	key := strings.Join([]string{address.String(), name, version, digest}, " ")
	return once(&c.charts, key, func() (string, error) {
		file := filepath.Join(c.Dir, fmt.Sprintf("%x.tgz", sha256.Sum256([]byte(key))))
		_, notExact := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
		if _, err := os.Stat(file); err == nil && (notExact == nil || digest != "") {
			return file, nil
		}
		content, err := c.fetch(ctx, address, name, version, digest)
		if err != nil {
			return "", fmt.Errorf("%s: %w", repository, err)
		}
		return file, save(file, content)
	})
}

func (c *Charts) fetch(ctx context.Context, repository *url.URL, name, version, digest string) ([]byte, error) {
	if repository.Scheme == "oci" && digest != "" {
		return fromRegistry(ctx, repository.JoinPath(name+"@"+digest), "")
	} else if repository.Scheme == "oci" {
		return fromRegistry(ctx, repository.JoinPath(name), cmp.Or(version, "*"))
	}
	index, err := once(&c.indexes, repository.String(), func() (*index, error) { return readIndex(ctx, repository) })
	if err != nil {
		return nil, err
	}
	return index.download(ctx, name, version)
}

// save lets no other run see a part of the file.
func save(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}
