package supervisor

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// tieToSupervisor makes the command die with the supervisor. It also makes the supervisor the parent of any process
// that the command orphans, even a process in another session.
func tieToSupervisor(command *syscall.SysProcAttr) {
	runtime.LockOSThread() // the signal comes when the thread ends, not the process
	command.Pdeathsig = syscall.SIGKILL
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // if this fails, killing the process group still ends most processes
}

// killOrphans repeats until no child is left, because killing a process makes orphans of its children.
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
