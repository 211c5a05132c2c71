package revision

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

var (
	branchName = regexp.MustCompile(`^\w+([./-]\w+)*$`)
	commitHash = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
)

// MergeBase finds the newest commit that both HEAD and a revision descend from.
func (r *Repository) MergeBase(name string) (*object.Commit, error) {
	head, err := r.resolve("HEAD")
	if err != nil {
		return nil, errors.New("the repository has no commit yet")
	}
	boundary, _ := r.storage.Shallow() // a repository without the file is not shallow
	fetch := "git fetch origin"
	if len(boundary) > 0 {
		fetch = "git fetch --unshallow origin"
	}
	if branch := strings.TrimPrefix(name, "origin/"); commitHash.MatchString(name) && len(name) == 40 {
		fetch += " " + name
	} else if branchName.MatchString(branch) && !commitHash.MatchString(name) {
		fetch += fmt.Sprintf(" %s:refs/remotes/origin/%[1]s", branch)
	}
	other, err := r.resolve(name)
	if err != nil {
		return nil, fmt.Errorf("this clone has no revision %q; if the name is right, run: %s", name, fetch)
	}
	base := r.newestCommon(head, other)
	switch {
	case base != nil:
		return base, nil
	case len(boundary) > 0:
		return nil, fmt.Errorf("this shallow clone lacks the commit at which HEAD left %s; run: %s", name, fetch)
	default:
		return nil, fmt.Errorf("HEAD and %s have no commit in common", name)
	}
}

// newestCommon walks from both commits, newest first. go-git's own search reads the whole history, and fails in a shallow clone.
func (r *Repository) newestCommon(a, b *object.Commit) *object.Commit {
	const fromA, fromB, belowCommon = 1, 2, 4
	marks := map[plumbing.Hash]int{a.Hash: fromA}
	marks[b.Hash] |= fromB
	queue := []*object.Commit{a, b}
	var common []*object.Commit
	isOpen := func(c *object.Commit) bool { return marks[c.Hash]&belowCommon == 0 }
	for slices.ContainsFunc(queue, isOpen) {
		slices.SortStableFunc(queue, func(x, y *object.Commit) int { return y.Committer.When.Compare(x.Committer.When) })
		next := queue[0]
		queue = queue[1:]
		mark := marks[next.Hash]
		if mark == fromA|fromB {
			common, mark = append(common, next), mark|belowCommon
		}
		for _, hash := range next.ParentHashes {
			if marks[hash]&mark == mark {
				continue
			}
			marks[hash] |= mark
			if parent, err := r.git.CommitObject(hash); err == nil {
				queue = append(queue, parent)
			}
		}
	}
	if i := slices.IndexFunc(common, isOpen); i >= 0 {
		return common[i]
	}
	return nil
}
