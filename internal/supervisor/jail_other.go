//go:build !linux

package supervisor

import (
	"errors"
	"os"
	"syscall"
)

var errNoNamespaces = errors.New("this system has no namespaces")

func ownProgram() (string, error)                        { return os.Executable() }
func askForNamespaces(*syscall.SysProcAttr, *Jail) error { return errNoNamespaces }
func enterJail(*Jail) (*os.File, error)                  { return nil, errNoNamespaces }

// Only Linux can reparent orphans to a chosen process. On other systems, a process that has left the command's process
// group is not killed.
func tieToSupervisor(*syscall.SysProcAttr) {}
func killOrphans()                         {}
