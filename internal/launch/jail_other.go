//go:build !linux

package launch

import (
	"errors"
	"os"
	"syscall"
)

var errNoNamespaces = errors.New("this system has no namespaces")

func ownProgram() (string, error)                 { return os.Executable() }
func askForNamespaces(*syscall.SysProcAttr) error { return errNoNamespaces }
func enterJail(*jailSpec) (*os.File, error)       { return nil, errNoNamespaces }

// Only Linux hands orphans to a process of our choosing. Elsewhere, one that has
// left the command's process group gets away.
func tieToSupervisor(*syscall.SysProcAttr) {}
func killOrphans()                         {}
