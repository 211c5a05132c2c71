//go:build linux

package gotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

const isolatedVariable = "GOTEST_IS_ISOLATED"

// TestMain builds daytwo from this checkout, and runs the tests with loopback only. Your own tests need neither.
func TestMain(m *testing.M) {
	if os.Getenv(isolatedVariable) == "" {
		os.Exit(isolated())
	}
	loopback := must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	must(0, unix.IoctlIfreq(must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)), unix.SIOCSIFFLAGS, loopback))
	m.Run()
}

func isolated() int {
	programs := must(os.MkdirTemp("", "gotest-"))
	defer func() { _ = os.RemoveAll(programs) }()
	for dir, packages := range map[string][]string{"../..": {"./cmd/daytwo"}, "../cache": {"./sound", "./faulty"}} {
		build := exec.Command("go", append([]string{"build", "-ldflags=-s -w", "-o", programs}, packages...)...)
		build.Dir, build.Stderr, build.Env = dir, os.Stderr, append(os.Environ(), "CGO_ENABLED=0")
		must(0, build.Run())
	}
	tests := exec.Command(must(os.Executable()), os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.Env = append(os.Environ(), isolatedVariable+"="+programs, daytwotest.ProgramVariable+"="+filepath.Join(programs, "daytwo"))
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := tests.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func program(name string) string { return filepath.Join(os.Getenv(isolatedVariable), name) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
