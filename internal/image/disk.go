package image

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// IsPath reports whether the user means a file or a folder. The spelling alone decides, so that a folder that happens
// to have an image's name changes nothing.
func IsPath(ref string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(ref, prefix) }
	return slices.ContainsFunc([]string{"/", "./", "../"}, hasPrefix) || strings.HasSuffix(ref, ".tar") || isCompressed(ref)
}

func isCompressed(path string) bool {
	return strings.HasSuffix(path, ".tar.gz") || strings.HasSuffix(path, ".tgz")
}

func (c *Cache) fromDisk(ctx context.Context, path string) (*Image, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if info.IsDir() {
		return c.fromLayout(ctx, path, path)
	}
	open := func() (io.ReadCloser, error) { return openArchive(path) }
	if _, err := tarball.LoadManifest(open); err != nil {
		return c.fromOCIArchive(ctx, path)
	}
	source, err := tarball.Image(open, nil)
	if err != nil {
		return nil, err
	}
	return c.store(ctx, path, source)
}

func openArchive(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil || !isCompressed(path) {
		return file, err
	}
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{plain, file}, nil
}

func (c *Cache) fromOCIArchive(ctx context.Context, path string) (*Image, error) {
	dir, err := os.MkdirTemp("", "daytwo-image-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // nothing more can be done about a failure
	archive, err := openArchive(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	root := filepath.Join(dir, "layout")
	if err := (&extraction{root: root}).apply(ctx, archive); err != nil {
		return nil, fmt.Errorf("reading the archive: %w", err)
	}
	return c.fromLayout(ctx, path, root)
}

func (c *Cache) fromLayout(ctx context.Context, ref, dir string) (*Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errors.New("it is neither an OCI layout nor an archive from docker save")
	} else if err != nil {
		return nil, err
	}
	source, err := forThisPlatform(index)
	if err != nil {
		return nil, err
	}
	return c.store(ctx, ref, source)
}
