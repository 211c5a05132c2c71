package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// showImage makes an image the new root. The command sees none of the host's files, and its writes are discarded.
func (r *newRoot) showImage() error {
	upper, work := filepath.Join(r.layers, "upper"), filepath.Join(r.layers, "work")
	err := errors.Join(os.Mkdir(upper, 0o755), os.Mkdir(work, 0o700))
	if err == nil {
		err = mountOverlay(r.jail.Image, upper, work, r.dir)
	}
	if err != nil {
		return fmt.Errorf("mounting the image, which needs Linux 5.11 or later: %w", err)
	}
	if err := mountEmpty(filepath.Join(r.dir, "dev")); err != nil {
		return err
	}
	return r.mountKernelFolders()
}

// inImage resolves a mount's target as the command will. In most images /var/run is a link to /run, which the host has too.
func (r *newRoot) inImage(target string) (string, error) {
	point, err := securejoin.SecureJoin(r.dir, target)
	if err != nil {
		return "", err
	}
	return filepath.Rel(r.dir, point)
}

// finishImage runs inside the new root.
func finishImage(jail *Jail) error {
	if err := os.MkdirAll(jail.WorkingDir, 0o755); err != nil {
		return fmt.Errorf("creating the working folder: %w", err)
	}
	if !jail.IsReadOnly {
		return nil
	}
	if err := unix.Mount("", "/", "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""); err != nil {
		return fmt.Errorf("making the image read-only: %w", err)
	}
	return nil
}
