package launch

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// tieToSupervisor makes the command die with the supervisor, and the supervisor
// the parent of any process that the command abandons, even in another session.
func tieToSupervisor(command *syscall.SysProcAttr) {
	runtime.LockOSThread() // the signal comes when the thread ends, not the process
	command.Pdeathsig = syscall.SIGKILL
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // the process group still covers most
}

// killOrphans goes generation by generation: each death brings new orphans.
func killOrphans() {
	for {
		killed := false
		for _, pid := range ownChildren() {
			if unix.Kill(pid, unix.SIGKILL) == nil {
				_, _ = unix.Wait4(pid, nil, 0, nil)
				killed = true
			}
		}
		if !killed {
			return
		}
	}
}

func ownChildren() []int {
	entries, _ := os.ReadDir("/proc")
	parentLine := []byte("\nPPid:\t" + strconv.Itoa(os.Getpid()) + "\n")
	var children []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if status, err := os.ReadFile("/proc/" + entry.Name() + "/status"); err == nil && bytes.Contains(status, parentLine) {
			children = append(children, pid)
		}
	}
	return children
}
