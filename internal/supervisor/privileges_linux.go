package supervisor

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// keptCapabilities are the capabilities of root in a container, without any that could undo a mount.
var keptCapabilities = []int{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
	unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW,
}

// dropPrivileges restricts the processes that the calling goroutine starts from now on, and prevents them from reading
// the supervisor's memory.
func dropPrivileges(user int) error {
	runtime.LockOSThread() // capabilities belong to a thread
	for capability := 0; ; capability++ {
		if slices.Contains(keptCapabilities, capability) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // the kernel has no more capabilities
		} else if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	if user != 0 { // container runtimes let every user listen on a low port
		err := errors.Join(
			unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
			unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_NET_BIND_SERVICE, 0, 0),
		)
		if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	// Leave the user's keyring, which may hold Kerberos tickets. If keyctl is forbidden, the command cannot read a
	// keyring either.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
