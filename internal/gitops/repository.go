package gitops

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Repository is the files that deployers' paths refer to.
type Repository struct {
	// Roots are the folders that may be the top of the repository, the likeliest first.
	Roots []string
	// Remotes are the addresses from which the repository is cloned.
	Remotes []string
}

// place is a path in a repository.
type place struct{ root, path string }

// find returns the first root that has a path, or else the likeliest root.
func (r *Repository) find(below string) (p place, exists bool) {
	for _, root := range slices.Backward(r.Roots) {
		candidate := place{root, filepath.Join(root, path.Clean("/"+below))}
		if _, err := os.Stat(candidate.path); err == nil {
			p, exists = candidate, true
		} else if !exists {
			p = candidate
		}
	}
	return p, exists
}

// nameOf returns the last part of a repository's address. Forks and mirrors keep that name.
func nameOf(address string) string {
	address = strings.TrimSuffix(strings.TrimRight(strings.ToLower(address), "/"), ".git")
	return address[strings.LastIndexAny(address, "/:")+1:]
}

var pinnedRevision = regexp.MustCompile(`^(refs/tags/.*|[0-9a-f]{40}|[~^<>=]*v?\d+\.[\dx*]+.*)$`)

// isOwn reports whether an address, which may be "", names this repository. If the address does not tell, the path does.
func (r *Repository) isOwn(address, below string) bool {
	if address != "" && slices.ContainsFunc(r.Remotes, func(remote string) bool { return nameOf(remote) == nameOf(address) }) {
		return true
	}
	_, exists := r.find(below)
	levels := strings.Count(strings.TrimSuffix(path.Clean("/"+below), "/"), "/")
	isUnclear := address == "" || len(r.Remotes) == 0 || evidence.HasVariable(address)
	return exists && (levels > 1 || levels == 1 && isUnclear)
}

// locate finds a path that a deployer reads from a git repository.
func (r *Repository) locate(address, revision, below string) (place, error) {
	p, exists := r.find(below)
	switch {
	case evidence.HasVariable(below):
		return p, fmt.Errorf("its path %s has a variable whose value is not in the input", below)
	case !r.isOwn(address, below):
		return p, fmt.Errorf("its path %s is in another repository, which daytwo does not read", below)
	case pinnedRevision.MatchString(revision):
		return p, fmt.Errorf("it deploys the revision %s, and not the work tree", revision)
	case !exists:
		return p, fmt.Errorf("its path %s does not exist", below)
	default:
		return p, nil
	}
}
