package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Bounds are the folders that a link or a path may lead to. Their links are resolved.
type Bounds []string

// BoundsOf resolves some folders.
func BoundsOf(folders ...string) Bounds {
	bounds := make(Bounds, len(folders))
	for i, folder := range folders {
		bounds[i] = realPath(folder)
	}
	return bounds
}

// Contain reports whether a path, which need not exist, ends inside one of the folders.
// A .git folder is outside, since it may hold the token with which it was cloned.
func (b Bounds) Contain(path string) bool {
	resolved := realPath(path)
	return slices.ContainsFunc(b, func(folder string) bool {
		below, err := filepath.Rel(folder, resolved)
		return err == nil && filepath.IsLocal(below) && !slices.Contains(strings.Split(strings.ToLower(below), string(filepath.Separator)), ".git")
	})
}

// realPath follows the links in as much of a path as exists, and a last link whose target does not.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		here, _ := os.Getwd() // without it, the path is inside nothing
		path = here + string(filepath.Separator) + path
	}
	for range 40 {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		above, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
		path = filepath.Join(realPath(above), name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		} else if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		if strings.HasPrefix(target, path+string(filepath.Separator)) {
			break // it leads through itself
		}
		path = target
	}
	return path
}

// Repository is the git work tree that a folder lies in, or "". It goes by the path as it is
// written. A home folder that is kept in git is not a project.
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

var errOutside = errors.New("leads out of the repository and the folders that were named, which are the limit for links and paths; --root DIR adds a folder")

// CheckNamed refuses a path that seems to lie in a repository, and that a link there leads out of it.
func (l *Loader) CheckNamed(path string) error {
	absolute, _ := filepath.Abs(path) // without it there is no repository
	if repository := Repository(filepath.Dir(absolute)); repository != "" && !BoundsOf(append([]string{repository}, l.Roots...)...).Contain(path) {
		return fmt.Errorf("%s: %w", path, errOutside)
	}
	return nil
}

// Allow lets links and paths lead into the repositories of some paths, or where there is none, into the paths.
func (l *Loader) Allow(paths ...string) {
	l.bounds = append(l.bounds, BoundsOf(l.Roots...)...)
	for _, path := range paths {
		if name := filepath.Base(path); isKustomizationFile(name) || name == chartFile {
			path = filepath.Dir(path)
		}
		if l.bounds = append(l.bounds, realPath(path)); Repository(path) != "" {
			l.bounds = append(l.bounds, realPath(Repository(path)))
		}
	}
	slices.Sort(l.bounds)
	l.bounds = slices.Compact(l.bounds)
}
