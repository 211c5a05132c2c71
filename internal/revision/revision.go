// Package revision reads an earlier revision of a git repository. It runs no git program, and changes nothing in the repository.
package revision

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Repository is an open repository. The caller must call Close.
type Repository struct {
	git      *git.Repository
	storage  storage
	workTree string
}

// storage is a repository's own files, and the other repositories from which it borrows objects.
type storage struct {
	*filesystem.Storage
	lenders []*filesystem.Storage
}

func open(files billy.Filesystem) *filesystem.Storage {
	// go-git's own support for lenders reads their whole index again for each object, so it is given no files to find them in.
	options := filesystem.Options{KeepDescriptors: true, AlternatesFS: memfs.New()}
	return filesystem.NewStorageWithOptions(files, cache.NewObjectLRUDefault(), options)
}

func (s *storage) addLenders(gitDir string) {
	const most = 5 // as in git
	objects := filepath.Join(gitDir, "objects")
	text, _ := os.ReadFile(filepath.Join(objects, "info", "alternates")) // most repositories have none
	for line := range strings.Lines(string(text)) {
		if path := strings.TrimSpace(line); path != "" && len(s.lenders) < most {
			s.lenders = append(s.lenders, open(osfs.New(filepath.Dir(below(objects, path)))))
			s.addLenders(filepath.Dir(below(objects, path)))
		}
	}
}

func (s storage) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	found, err := s.Storage.EncodedObject(kind, hash)
	for i := 0; errors.Is(err, plumbing.ErrObjectNotFound) && i < len(s.lenders); i++ {
		found, err = s.lenders[i].EncodedObject(kind, hash)
	}
	return found, err
}

// Config hides the extensions that go-git refuses, although they do not affect reading, as with a sparse checkout.
func (s storage) Config() (*config.Config, error) {
	c, err := s.Storage.Config()
	if err != nil {
		return nil, err
	}
	extensions := c.Raw.Section("extensions")
	if extensions.Option("objectformat") == "sha256" || extensions.Option("refstorage") == "reftable" {
		return nil, errors.New("daytwo cannot read a repository that uses SHA-256 or reftable")
	}
	c.Raw.RemoveSection("extensions")
	return c, nil
}

// Open opens the repository of a work tree, which may be a linked work tree or a submodule.
func Open(workTree string) (*Repository, error) {
	own := filepath.Join(workTree, ".git")
	own = pointedTo(own, workTree, "gitdir:", own)
	common := pointedTo(filepath.Join(own, "commondir"), own, "", own)
	files := dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common))
	r := &Repository{storage: storage{Storage: open(files)}, workTree: workTree}
	r.storage.addLenders(common)
	var err error
	if r.git, err = git.Open(r.storage, nil); err != nil {
		return nil, fmt.Errorf("the git repository in %s: %w", workTree, err)
	}
	return r, nil
}

// pointedTo returns the path that a file holds, or else the fallback.
func pointedTo(file, dir, prefix, fallback string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return fallback
	}
	return below(dir, strings.TrimSpace(strings.TrimPrefix(string(text), prefix)))
}

func below(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Close releases the repository's files.
func (r *Repository) Close() {
	for _, s := range append(r.storage.lenders, r.storage.Storage) {
		_ = s.Close() // nothing was written
	}
}

// Remotes lists the addresses of a work tree's remotes. It lists none if the repository cannot be read.
func Remotes(workTree string) (addresses []string) {
	r, err := Open(workTree)
	if err != nil {
		return nil
	}
	defer r.Close()
	c, err := r.git.Config()
	if err != nil {
		return nil
	}
	for _, remote := range c.Remotes {
		addresses = append(addresses, remote.URLs...)
	}
	return addresses
}

// resolve also tries origin's branch of that name, since a CI job's clone has no local branch for the base.
func (r *Repository) resolve(name string) (*object.Commit, error) {
	hash, err := r.git.ResolveRevision(plumbing.Revision(name))
	if err != nil {
		hash, err = r.git.ResolveRevision(plumbing.Revision("origin/" + name))
	}
	if err != nil {
		return nil, err
	}
	return r.git.CommitObject(*hash)
}
