package supervisor

import "strings"

// Mount is an exception to the default, which is that the command sees the host's files and its writes are discarded.
// Where mounts are nested, the deepest mount applies.
type Mount struct {
	Kind           MountKind
	Source, Target string
}

// MountKind says what the command sees at the target.
type MountKind int

// The kinds.
const (
	// A Volume is a folder or file that daytwo created, and that the command may write to.
	Volume MountKind = iota
	Hidden
	Shown
	// A Link is a symlink that is shown because it leads to a shown path.
	Link
	Writable
)

// IsBelow reports whether a path is inside a folder, and is not that folder.
func IsBelow(path, dir string) bool {
	return strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/") && path != dir
}
