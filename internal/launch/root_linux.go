package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// newRoot is a copy of the host's tree, made of bind mounts on a tmpfs. An
// unprivileged user cannot make a folder such as /etc/config to mount a volume
// on, but can rebuild /etc around one.
type newRoot struct {
	dir     string
	targets []string
}

// enterNewRoot shows the host's files, so that the command finds its libraries,
// with the pod's volumes on top. /run is empty, and what is written to /tmp stays here.
func enterNewRoot(jail *jailSpec) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mounting in a user namespace: %w", err)
	}
	if err := unix.Mount("tmpfs", jail.Root, "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	// Or each bind of a folder above it would copy all the mounts made so far.
	if err := unix.Mount("", jail.Root, "", unix.MS_UNBINDABLE, ""); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}

	mounts := placeMounts(jail)
	root := &newRoot{dir: jail.Root}
	for _, m := range mounts {
		root.targets = append(root.targets, m.Target)
	}
	if err := root.mirror("/"); err != nil {
		return err
	}
	for _, path := range jail.Hidden {
		root.hide(path)
	}
	for _, m := range mounts {
		if err := root.bind(m.Source, m.Target); err != nil {
			return err
		}
	}
	// Where part of /proc is masked, as in a container, the host's has to do.
	_ = unix.Mount("proc", filepath.Join(root.dir, "proc"), "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	if err := errors.Join(os.Chdir(root.dir), unix.Chroot("."), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering the new root: %w", err)
	}
	return nil
}

// placeMounts resolves the targets, such as those under /var/run, adds the kept
// paths that would be covered, and sorts parents first.
func placeMounts(jail *jailSpec) []mount {
	var mounts []mount
	for _, m := range jail.Mounts {
		mounts = append(mounts, mount{Source: m.Source, Target: filepath.Join(resolve(filepath.Dir(m.Target)), filepath.Base(m.Target))})
	}
	for _, path := range jail.Kept {
		path = resolve(path)
		if isBelow(path, "/run") || slices.ContainsFunc(mounts, func(m mount) bool { return isBelow(path, m.Target) }) {
			mounts = append(mounts, mount{Source: path, Target: path})
		}
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.Target) - len(b.Target) })
	return mounts
}

// resolve follows the links in as much of the path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

func isBelow(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

// mirror fills a folder of the new root with the host's entries.
func (r *newRoot) mirror(dir string) error {
	if err := os.MkdirAll(filepath.Join(r.dir, dir), 0o755); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // what we may not list, the command may not either
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		holdsTarget := slices.ContainsFunc(r.targets, func(target string) bool { return isBelow(target, path) })
		var err error
		switch {
		case slices.Contains(r.targets, path) || entry.Type() == fs.ModeSocket:
		case entry.Type() == fs.ModeSymlink:
			if link, readErr := os.Readlink(path); readErr == nil {
				err = os.Symlink(link, filepath.Join(r.dir, path))
			}
		case dir == "/run":
			// It holds the sockets of Docker, D-Bus and name services, and in a pod the real token.
		case entry.IsDir() && (holdsTarget || path == "/tmp" || path == "/run"):
			err = r.mirror(path)
		default:
			// An entry may vanish or be closed to us; the command will say if it needed it.
			_ = r.bind(path, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *newRoot) bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	point := filepath.Join(r.dir, target)
	if info.IsDir() {
		err = os.MkdirAll(point, 0o755)
	} else if _, missing := os.Lstat(point); missing != nil {
		err = writeFile(point, nil, 0o600)
	}
	if err == nil {
		err = unix.Mount(source, point, "", unix.MS_BIND|unix.MS_REC, "")
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// hide empties a file or folder. One that cannot be covered is one that is not
// there, or that the command cannot reach either.
func (r *newRoot) hide(path string) {
	if path == "" {
		return // an empty entry of KUBECONFIG, which would resolve to the current folder
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	if path, err = filepath.Abs(path); err != nil {
		return
	}
	point := filepath.Join(r.dir, path)
	if unix.Mount("tmpfs", point, "tmpfs", 0, "mode=0700") != nil {
		_ = unix.Mount(os.DevNull, point, "", unix.MS_BIND, "")
	}
}
