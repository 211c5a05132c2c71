package launch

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

// newRoot is the command's view of the host's files, which nothing written there reaches.
type newRoot struct {
	// dir becomes the root, and layers holds what is written. Both are in memory.
	dir, layers string
	made        int

	jail       *jailSpec
	hostMounts []string
}

// enterNewRoot shows the host's files, so that the command finds its libraries, and then lays the mounts over them.
func enterNewRoot(jail *jailSpec) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mounting in a user namespace: %w", err)
	}
	r := &newRoot{dir: filepath.Join(jail.Root, "root"), layers: filepath.Join(jail.Root, "layers"), jail: jail}
	var err error
	if r.hostMounts, err = mountPoints(); err != nil {
		return err
	}
	// Unbindable, or each bind of a folder above it would copy all the mounts made so far.
	if err := errors.Join(mountEmpty(jail.Root), unix.Mount("", jail.Root, "", unix.MS_UNBINDABLE, ""), mountEmpty(r.layers), mountEmpty(r.dir)); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	if err := errors.Join(r.rebuild("/"), r.mountKernelFolders()); err != nil {
		return err
	}
	slices.SortStableFunc(jail.Mounts, func(a, b mount) int { return len(a.Target) - len(b.Target) })
	for i, m := range jail.Mounts {
		if err := r.apply(m, isCovered(m.Target, jail.Mounts[:i])); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	// After a mere chroot, the host's tree would still be there to return to.
	if err := errors.Join(os.Chdir(r.dir), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering the new root: %w", err)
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

// isCovered reports whether the deepest of the earlier mounts above a path keeps the host's file from showing.
func isCovered(path string, earlier []mount) bool {
	for _, m := range slices.Backward(earlier) {
		if m.Kind != link && (m.Target == path || isBelow(path, m.Target)) {
			return m.Kind == hidden || m.Kind == volume
		}
	}
	return false
}

func (r *newRoot) apply(m mount, isCovered bool) error {
	point := filepath.Join(r.dir, m.Target)
	switch m.Kind {
	case hidden:
		// What cannot be found here, the command cannot find either.
		if info, err := os.Lstat(point); err != nil || info.Mode().Type() == fs.ModeSymlink {
			return nil
		} else if info.IsDir() {
			return mountEmpty(point)
		}
		return r.bindReadOnly(os.DevNull, m.Target)
	case shown, link:
		if _, err := os.Lstat(point); !isCovered || m.Kind == link && err == nil {
			return nil
		}
		return r.show(m.Target)
	default:
		return r.bind(m.Source, m.Target)
	}
}

// show passes over what vanishes or is closed to us. The command will say if it needed that.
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
	case !info.IsDir(): // a socket, a pipe or a device leads out
		return nil
	}
	// An overlay does not show the mounts below its folder.
	hasMounts := slices.ContainsFunc(r.hostMounts, func(point string) bool { return isBelow(point, path) })
	switch {
	case !hasMounts && !r.jail.NoOverlays && r.overlay(path, info.Mode()) == nil:
		return nil
	case hasMounts || slices.ContainsFunc(r.jail.Mounts, func(m mount) bool { return m.Kind == volume && isBelow(m.Target, path) }) || path == "/tmp":
		return r.rebuild(path)
	default:
		return r.bindReadOnly(path, path)
	}
}

// rebuild makes a folder of our own with the host's entries, in which new entries can be made.
func (r *newRoot) rebuild(dir string) error {
	if err := os.MkdirAll(filepath.Join(r.dir, dir), 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // what we may not list, the command may not either
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		isReplaced := slices.ContainsFunc(r.jail.Mounts, func(m mount) bool { return m.Target == path && (m.Kind == hidden || m.Kind == volume) })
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

// overlay shows a folder under a layer that takes what is written. Without privileges it needs Linux 5.11.
func (r *newRoot) overlay(dir string, mode fs.FileMode) error {
	r.made++
	layer := filepath.Join(r.layers, strconv.Itoa(r.made))
	point, upper, work := filepath.Join(r.dir, dir), filepath.Join(layer, "upper"), filepath.Join(layer, "work")
	errs := []error{os.MkdirAll(point, 0o755), os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o700), os.Chmod(upper, mode|0o700)}
	// The kernel cannot copy another user's folder into the layer, so the way to each mount is made there first.
	for _, m := range r.jail.Mounts {
		if below, _ := filepath.Rel(dir, filepath.Dir(m.Target)); m.Kind != hidden && isBelow(m.Target, dir) {
			errs = append(errs, os.MkdirAll(filepath.Join(upper, below), 0o755))
		}
	}
	// By descriptor, since a comma or a colon in a path would end the option.
	var paths []any
	for _, path := range []string{dir, upper, work} {
		descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(descriptor) }()
		paths = append(paths, fmt.Sprint("/proc/self/fd/", descriptor))
	}
	if err := errors.Join(errs...); err != nil {
		return err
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
		err = os.Remove(point) // as /etc/resolv.conf often is
	}
	if _, missing := os.Lstat(point); err == nil && info.IsDir() {
		err = os.MkdirAll(point, 0o755)
	} else if err == nil && missing != nil {
		err = writeFile(point, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, point, "", unix.MS_BIND|unix.MS_REC, "")
}

// bindReadOnly shows nothing if it cannot bind, and fails if what it has bound stays writable.
func (r *newRoot) bindReadOnly(source, target string) error {
	if r.bind(source, target) != nil {
		return nil
	}
	points := []string{target}
	for _, point := range r.hostMounts {
		if source == target && isBelow(point, source) {
			points = append(points, point)
		}
	}
	for _, point := range points {
		var info unix.Statfs_t
		if point = filepath.Join(r.dir, point); unix.Statfs(point, &info) != nil {
			continue // the command cannot reach it either
		}
		// The kernel refuses a remount that would drop one of these flags.
		kept := uintptr(info.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
		if err := unix.Mount("", point, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, ""); err != nil && info.Flags&unix.ST_RDONLY == 0 {
			return fmt.Errorf("making %s read-only: %w", target, err)
		}
	}
	return nil
}

// mountKernelFolders gives /proc and /sys to read only, and of /dev what a container has.
func (r *newRoot) mountKernelFolders() error {
	errs := []error{r.bindReadOnly("/sys", "/sys"), os.MkdirAll(filepath.Join(r.dir, "dev/shm"), 0o777), os.Mkdir(filepath.Join(r.dir, "proc"), 0o555)}
	// Where part of /proc is masked, as in a container, the host's has to do.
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
