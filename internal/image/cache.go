// Package image gets container images from registries and from disk, and unpacks them into a cache.
package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// ErrNeedsLinux is the answer of every other system.
var ErrNeedsLinux = errors.New("running a controller from its image needs Linux; " +
	"on this system, build the controller and give its command after --")

// Image is an unpacked image. Nothing may write below Root, which other runs share. Root has no dev, proc or sys.
type Image struct {
	Root   string
	Config v1.Config
}

// Cache keeps unpacked images by the digest of their configuration, which covers their layers. Several processes may
// share its folder. A Cache resolves each name only once, so that a tag that moves cannot change a running test.
type Cache struct {
	// Dir defaults to daytwo/images in the user's cache folder.
	Dir string
	// Step is told how a download goes.
	Step func(string)

	mu       sync.Mutex
	resolved map[string]*Image
}

// Pull returns the image that a container names.
func (c *Cache) Pull(ctx context.Context, ref string) (*Image, error) {
	return c.get(ctx, ref, c.fromRegistry)
}

// Open returns the image that the user names, which may also be an OCI layout or an archive.
func (c *Cache) Open(ctx context.Context, ref string) (*Image, error) {
	if IsPath(ref) {
		return c.get(ctx, ref, c.fromDisk)
	}
	return c.Pull(ctx, ref)
}

func (c *Cache) get(ctx context.Context, ref string, from func(context.Context, string) (*Image, error)) (*Image, error) {
	if runtime.GOOS != "linux" {
		return nil, ErrNeedsLinux
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.resolved[ref]; known != nil {
		return known, nil
	}
	found, err := from(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", ref, err)
	}
	if c.resolved == nil {
		c.resolved = map[string]*Image{}
	}
	c.resolved[ref] = found
	return found, nil
}

func (c *Cache) folder() (string, error) {
	dir := c.Dir
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("there is no cache folder: %w", err)
		}
		dir = filepath.Join(user, "daytwo", "images")
	}
	// Only the user may enter, because an image may be private.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; XDG_CACHE_HOME names another cache folder", err)
	}
	return filepath.Abs(dir)
}

// store unpacks an image unless the cache has it. An entry gets its name only when it is complete.
func (c *Cache) store(ctx context.Context, ref string, source v1.Image) (*Image, error) {
	config, digest, err := configOf(source)
	if err != nil {
		return nil, err
	}
	dir, err := c.folder()
	if err != nil {
		return nil, err
	}
	entry := &Image{Root: filepath.Join(dir, digest.Algorithm+"-"+digest.Hex), Config: config.Config}
	isMissing := func() bool {
		_, err := os.Stat(entry.Root)
		return errors.Is(err, fs.ErrNotExist)
	}
	if !isMissing() {
		return entry, nil
	}
	c.Step("unpacking the image " + ref)
	// One lock for the whole folder lets its holder remove whatever a killed run has left.
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, errors.Join(context.Cause(ctx), fmt.Errorf("locking %s: %w", dir, err))
	}
	defer func() { _ = lock.Close() }()
	if !isMissing() {
		return entry, nil
	}
	partial := filepath.Join(dir, "partial")
	if err := os.RemoveAll(partial); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(partial) }() // the next run tries again
	root := filepath.Join(partial, "root")
	if err := unpack(ctx, source, config, root); err != nil {
		return nil, err
	}
	return entry, os.Rename(root, entry.Root)
}
