package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Bounds are the folders that a symlink or a path may lead to. Symlinks in the folders' own paths are already resolved.
type Bounds []string

// BoundsOf resolves the symlinks in some folders' paths.
func BoundsOf(folders ...string) Bounds {
	bounds := make(Bounds, len(folders))
	for i, folder := range folders {
		bounds[i] = realPath(folder)
	}
	return bounds
}

// Contain reports whether a path, which need not exist, resolves to a place inside one of the folders. A .git folder
// counts as outside, because it may hold the token that was used to clone the repository.
func (b Bounds) Contain(path string) bool { return b.containResolved(realPath(path)) }

func (b Bounds) containResolved(resolved string) bool {
	return slices.ContainsFunc(b, func(folder string) bool {
		below, err := filepath.Rel(folder, resolved)
		return resolved != "" && err == nil && filepath.IsLocal(below) &&
			!slices.Contains(strings.Split(strings.ToLower(below), string(filepath.Separator)), ".git")
	})
}

// resolver is realPath for many files in few folders. It assumes that no link to a folder changes. The zero value is ready.
type resolver struct{ folders sync.Map }

func (r *resolver) real(path string) string {
	dir, name := filepath.Split(path)
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink != 0 || name == "" || name == "." || name == ".." {
		return realPath(path)
	}
	resolved, isKnown := r.folders.Load(dir)
	if !isKnown {
		resolved = r.real(cmp.Or(strings.TrimSuffix(dir, string(filepath.Separator)), dir, "."))
		r.folders.Store(dir, resolved)
	}
	if resolved == "" {
		return ""
	}
	return filepath.Join(resolved.(string), name)
}

func (l *Loader) isInBounds(path string) bool { return l.bounds.containResolved(l.paths.real(path)) }

// realPath resolves the symlinks in the part of a path that exists, including symlinks whose targets do not exist.
// If a symlink cannot be followed, it returns "", which no Bounds contain.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return ""
		}
		path = here + string(filepath.Separator) + path // Join would take ".." out before the link above it is followed
	}
	links := 0
	var follow func(path string) string
	follow = func(path string) string {
		const mostLinks = 40
		if resolved, err := filepath.EvalSymlinks(path); !errors.Is(err, fs.ErrNotExist) || links > mostLinks {
			return resolved
		}
		above, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
		if above = follow(above); above == "" {
			return ""
		}
		target, err := os.Readlink(filepath.Join(above, name))
		if err != nil {
			return filepath.Join(above, name)
		}
		links++
		if !filepath.IsAbs(target) {
			target = above + string(filepath.Separator) + target
		}
		return follow(target)
	}
	return follow(path)
}

// Repository returns the git work tree that contains a folder, or "". It does not resolve symlinks. A home folder
// that is kept in git does not count.
func Repository(dir string) string {
	dir, err := filepath.Abs(dir)
	home, _ := os.UserHomeDir()
	for ; err == nil && dir != filepath.Dir(dir) && dir != filepath.Clean(home); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

var errOutside = errors.New("leads out of the repository and the folders that were named, " +
	"which are the limit for links and paths; --root DIR adds a folder")

// CheckInBounds rejects a path that an input names, if it leads out of what may be read.
func (l *Loader) CheckInBounds(path string) error {
	if !l.isInBounds(path) {
		return fmt.Errorf("%s %w", path, errOutside)
	}
	return nil
}

// CheckNamed rejects a path that appears to be in a repository, but leaves the repository through a symlink.
func (l *Loader) CheckNamed(path string) error {
	absolute, _ := filepath.Abs(path) // without it there is no repository
	// The symlink may lead into another repository, so check every enclosing repository.
	for repository := Repository(filepath.Dir(absolute)); repository != ""; repository = Repository(filepath.Dir(repository)) {
		if !BoundsOf(append([]string{repository}, l.Roots...)...).Contain(path) {
			return fmt.Errorf("%s: %w", path, errOutside)
		}
	}
	return nil
}

// Allow lets symlinks and paths lead into the given paths, and into the repositories that contain them.
func (l *Loader) Allow(paths ...string) {
	l.bounds = append(l.bounds, BoundsOf(l.Roots...)...)
	for _, path := range paths {
		if name := filepath.Base(path); isKustomizationFile(name) || name == chartFile {
			path = filepath.Dir(path)
		}
		l.bounds = append(l.bounds, realPath(path))
		if repository := Repository(path); repository != "" {
			l.bounds = append(l.bounds, realPath(repository))
		}
	}
	slices.Sort(l.bounds)
	l.bounds = slices.Compact(l.bounds)
}
