package revision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// The limits on a revision. docs/configuration.md states them.
const (
	mostFiles = 1_000_000
	mostBytes = 8 << 30
	mostDepth = 200
)

// Extract writes a commit's files into an empty folder. A submodule becomes a link to its folder in the work tree.
func (r *Repository) Extract(ctx context.Context, commit *object.Commit, dir string) error {
	x := &extraction{Repository: r, trees: map[plumbing.Hash]*object.Tree{}, counts: map[plumbing.Hash]int{}}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if _, err = x.count(commit.TreeHash, 0); err == nil {
		err = x.write(ctx, commit.TreeHash, root, r.workTree)
	}
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return errors.New("this partial clone lacks files of that revision; run: git fetch --refetch --no-filter origin")
	}
	return err
}

type extraction struct {
	*Repository
	trees  map[plumbing.Hash]*object.Tree
	counts map[plumbing.Hash]int
	bytes  int64
}

// count reads each tree once, since a few trees that list each other many times can stand for billions of files.
func (x *extraction) count(hash plumbing.Hash, depth int) (files int, err error) {
	if known, isKnown := x.counts[hash]; isKnown {
		return known, nil
	}
	tree, err := x.git.TreeObject(hash)
	if err != nil {
		return 0, err
	}
	files = len(tree.Entries)
	for _, entry := range tree.Entries {
		if entry.Mode == filemode.Dir && depth < mostDepth {
			below, err := x.count(entry.Hash, depth+1)
			if err != nil {
				return 0, err
			}
			files += below
		}
	}
	if files > mostFiles || depth >= mostDepth {
		return 0, fmt.Errorf("the revision has more than the limit of %d files, or of %d levels of folders", mostFiles, mostDepth)
	}
	x.trees[hash], x.counts[hash] = tree, files
	return files, nil
}

func (x *extraction) write(ctx context.Context, hash plumbing.Hash, into *os.Root, inWorkTree string) (err error) {
	for _, entry := range x.trees[hash].Entries {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case strings.EqualFold(entry.Name, ".git") || !filepath.IsLocal(entry.Name) || entry.Name != filepath.Base(entry.Name):
		case entry.Mode == filemode.Dir:
			err = x.writeFolder(ctx, entry, into, filepath.Join(inWorkTree, entry.Name))
		case entry.Mode == filemode.Submodule:
			err = into.Symlink(filepath.Join(inWorkTree, entry.Name), entry.Name)
		default:
			err = x.writeFile(entry, into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *extraction) writeFolder(ctx context.Context, entry object.TreeEntry, into *os.Root, inWorkTree string) error {
	if err := into.MkdirAll(entry.Name, 0o700); err != nil {
		return err
	}
	folder, err := into.OpenRoot(entry.Name)
	if err != nil {
		return err
	}
	return errors.Join(x.write(ctx, entry.Hash, folder, inWorkTree), folder.Close())
}

func (x *extraction) writeFile(entry object.TreeEntry, into *os.Root) error {
	blob, err := x.git.BlobObject(entry.Hash)
	if err != nil {
		return err
	}
	x.bytes += blob.Size
	if x.bytes > mostBytes {
		return fmt.Errorf("the revision is larger than the limit of %d GB", mostBytes>>30)
	}
	reader, err := blob.Reader()
	if err != nil {
		return err
	}
	content, err := io.ReadAll(reader)
	if err := errors.Join(err, reader.Close()); err != nil {
		return err
	}
	if entry.Mode == filemode.Symlink {
		return into.Symlink(string(content), entry.Name)
	}
	return into.WriteFile(entry.Name, content, 0o600)
}
