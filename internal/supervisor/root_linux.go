package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// newRoot is the command's view of the host's files. Writes to the view do not reach the host.
type newRoot struct {
	// dir becomes the root, and layers holds the files that the command writes. Both are in memory.
	dir, layers string
	layerCount  int

	jail       *Jail
	hostMounts []string
}

// enterNewRoot makes the image or the host's files visible, so that the command finds its libraries, and then applies
// the jail's mounts on top.
func enterNewRoot(jail *Jail) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mounting in a user namespace: %w", err)
	}
	r := &newRoot{dir: filepath.Join(jail.Root, "root"), layers: filepath.Join(jail.Root, "layers"), jail: jail}
	var err error
	if r.hostMounts, err = mountPoints(); err != nil {
		return err
	}
	// The root is made unbindable. Otherwise each bind mount of a parent folder would copy all the mounts made so far.
	err = errors.Join(mountEmpty(jail.Root), unix.Mount("", jail.Root, "", unix.MS_UNBINDABLE, ""), mountEmpty(r.layers), mountEmpty(r.dir))
	if err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	if jail.Image != "" {
		err = r.showImage()
	} else {
		err = errors.Join(r.rebuild("/"), r.mountKernelFolders())
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(jail.Mounts, func(a, b Mount) int { return len(a.Target) - len(b.Target) })
	for i, m := range jail.Mounts {
		if err := r.apply(m, isCovered(m.Target, jail.Mounts[:i])); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	// With chroot instead of pivot_root, the command could escape back to the host's tree.
	if err := errors.Join(os.Chdir(r.dir), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering the new root: %w", err)
	}
	if jail.Image != "" {
		return finishImage(jail)
	}
	return nil
}

func mountPoints() ([]string, error) {
	mounts, err := mountinfo.GetMounts(nil)
	points := make([]string, len(mounts))
	for i, m := range mounts {
		points[i] = m.Mountpoint
	}
	return points, err
}

// isCovered reports whether the host's file at path is hidden by the deepest earlier mount that contains the path.
func isCovered(path string, earlier []Mount) bool {
	for _, m := range slices.Backward(earlier) {
		if m.Kind != Link && (m.Target == path || IsBelow(path, m.Target)) {
			return m.Kind == Hidden || m.Kind == Volume
		}
	}
	return false
}

func (r *newRoot) apply(m Mount, isCovered bool) (err error) {
	if r.jail.Image != "" {
		if m.Target, err = r.inImage(m.Target); err != nil {
			return err
		}
	}
	point := filepath.Join(r.dir, m.Target)
	switch m.Kind {
	case Hidden:
		// A path that cannot be found here needs no hiding, because the command cannot find it either.
		if info, err := os.Lstat(point); err != nil || info.Mode().Type() == fs.ModeSymlink {
			return nil
		} else if info.IsDir() {
			return mountEmpty(point)
		}
		return r.bindReadOnly(os.DevNull, m.Target)
	case Shown, Link:
		if _, err := os.Lstat(point); !isCovered || m.Kind == Link && err == nil {
			return nil
		}
		return r.show(m.Target)
	default:
		return r.bind(m.Source, m.Target)
	}
}

// show makes a host path visible. It skips a path that has vanished or is not accessible; the command reports its own
// error if it needs the path.
func (r *newRoot) show(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return nil
		}
		return errors.Join(os.MkdirAll(filepath.Join(r.dir, filepath.Dir(path)), 0o755), os.Symlink(target, filepath.Join(r.dir, path)))
	case info.Mode().IsRegular():
		return r.bindReadOnly(path, path)
	case !info.IsDir(): // a socket, pipe or device would give access to the host
		return nil
	}
	// An overlay does not show the mounts below its folder.
	hasMounts := slices.ContainsFunc(r.hostMounts, func(point string) bool { return IsBelow(point, path) })
	hasVolumes := slices.ContainsFunc(r.jail.Mounts, func(m Mount) bool { return m.Kind == Volume && IsBelow(m.Target, path) })
	switch {
	case !hasMounts && !r.jail.NoOverlays && r.overlay(path, info.Mode()) == nil:
		return nil
	case hasMounts || hasVolumes || path == "/tmp":
		return r.rebuild(path)
	default:
		return r.bindReadOnly(path, path)
	}
}

// rebuild creates a folder in the new root and shows the host's entries in it, so that new entries can be added.
func (r *newRoot) rebuild(dir string) error {
	if err := os.MkdirAll(filepath.Join(r.dir, dir), 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // if the supervisor may not list the folder, neither may the command
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		isReplaced := slices.ContainsFunc(r.jail.Mounts, func(m Mount) bool {
			return m.Target == path && (m.Kind == Hidden || m.Kind == Volume)
		})
		var err error
		switch {
		case path == "/dev" || path == "/proc" || path == "/sys":
		case isReplaced && entry.IsDir():
			err = os.Mkdir(filepath.Join(r.dir, path), 0o755)
		case !isReplaced:
			err = r.show(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overlay shows a host folder through an overlay whose upper layer receives all writes. Unprivileged overlays need
// Linux 5.11.
func (r *newRoot) overlay(dir string, mode fs.FileMode) error {
	r.layerCount++
	layer := filepath.Join(r.layers, strconv.Itoa(r.layerCount))
	point, upper, work := filepath.Join(r.dir, dir), filepath.Join(layer, "upper"), filepath.Join(layer, "work")
	errs := []error{os.MkdirAll(point, 0o755), os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o700), os.Chmod(upper, mode|0o700)}
	// The kernel cannot copy another user's folder into the upper layer, so each mount's parent folders are created
	// there first.
	for _, m := range r.jail.Mounts {
		if below, _ := filepath.Rel(dir, filepath.Dir(m.Target)); m.Kind != Hidden && IsBelow(m.Target, dir) {
			errs = append(errs, os.MkdirAll(filepath.Join(upper, below), 0o755))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return mountOverlay(dir, upper, work, point)
}

func mountOverlay(lower, upper, work, point string) error {
	// The paths are passed as descriptors, because a comma or a colon in a path would end the mount option.
	var paths []any
	for _, path := range []string{lower, upper, work} {
		descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(descriptor) }()
		paths = append(paths, fmt.Sprint("/proc/self/fd/", descriptor))
	}
	return unix.Mount("overlay", point, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", paths...))
}

func mountEmpty(point string) error {
	return errors.Join(os.MkdirAll(point, 0o755), unix.Mount("tmpfs", point, "tmpfs", 0, "mode=0755"))
}

func (r *newRoot) bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	point := filepath.Join(r.dir, target)
	if existing, missing := os.Lstat(point); missing == nil && existing.Mode().Type() == fs.ModeSymlink {
		err = os.Remove(point) // /etc/resolv.conf, for example, is often a symlink
	}
	if _, missing := os.Lstat(point); err == nil && info.IsDir() {
		err = os.MkdirAll(point, 0o755)
	} else if err == nil && missing != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(point), 0o700), os.WriteFile(point, nil, 0o600))
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, point, "", unix.MS_BIND|unix.MS_REC, "")
}

// bindReadOnly skips a source that it cannot bind. It fails if it binds the source but cannot make the mount read-only.
func (r *newRoot) bindReadOnly(source, target string) error {
	if r.bind(source, target) != nil {
		return nil
	}
	points := []string{target}
	for _, point := range r.hostMounts {
		if source == target && IsBelow(point, source) {
			points = append(points, point)
		}
	}
	for _, point := range points {
		var info unix.Statfs_t
		point = filepath.Join(r.dir, point)
		if unix.Statfs(point, &info) != nil {
			continue // the command cannot reach it either
		}
		// The kernel refuses a remount that would drop one of these flags.
		kept := uintptr(info.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
		err := unix.Mount("", point, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, "")
		if err != nil && info.Flags&unix.ST_RDONLY == 0 {
			return fmt.Errorf("making %s read-only: %w", target, err)
		}
	}
	return nil
}

// mountKernelFolders mounts /proc and /sys read-only, and fills /dev with the devices that a container has.
func (r *newRoot) mountKernelFolders() error {
	errs := []error{
		r.bindReadOnly("/sys", "/sys"),
		os.MkdirAll(filepath.Join(r.dir, "dev/shm"), 0o777),
		os.Mkdir(filepath.Join(r.dir, "proc"), 0o555),
	}
	// The kernel refuses a new /proc if part of the host's /proc is masked, as in a container. The host's /proc is used
	// instead.
	if unix.Mount("proc", filepath.Join(r.dir, "proc"), "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") != nil {
		errs = append(errs, r.bindReadOnly("/proc", "/proc"))
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		errs = append(errs, r.bindReadOnly("/dev/"+name, "/dev/"+name))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, filepath.Join(r.dir, "dev", name)))
	}
	return errors.Join(errs...)
}
