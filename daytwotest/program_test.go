package daytwotest_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

func TestMissingOrOldProgram(t *testing.T) {
	const install = "go install github.com/daytwo-k8s/daytwo/cmd/daytwo@latest"
	for name, script := range map[string]string{
		"absent": "", "no-flag": "echo 'daytwo: unknown flag: --control' >&2; exit 2", "old-protocol": `echo '{"protocol": 0}'; cat`,
	} {
		path := filepath.Join(t.TempDir(), name)
		if script != "" {
			must(0, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
		}
		t.Setenv(daytwotest.ProgramVariable, path)
		_, err := new(daytwotest.Environment).Start()
		wantError(t, err, path, install)
		if name != "old-protocol" {
			_, err = daytwotest.Test(ctx)
			wantError(t, err, install)
		}
	}
}

const endingVariable = "DAYTWOTEST_ENDING"

// TestEndsBadly is the test process that TestNothingOutlivesTheTest starts.
func TestEndsBadly(t *testing.T) {
	if os.Getenv(endingVariable) == "" {
		t.Skip("TestNothingOutlivesTheTest runs this")
	}
	must(new(daytwotest.Environment).Start())
	fmt.Println("started")
	must(bufio.NewReader(os.Stdin).ReadString('\n'))
	panic("as asked")
}

func TestNothingOutlivesTheTest(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"panic", "kill"} {
		temp := t.TempDir()
		test := exec.Command(must(os.Executable()), "-test.run=^TestEndsBadly$")
		test.Env = append(os.Environ(), endingVariable+"="+ending, "TMPDIR="+temp)
		input, output := must(test.StdinPipe()), bufio.NewReader(must(test.StdoutPipe()))
		must(0, test.Start())
		if line := must(output.ReadString('\n')); line != "started\n" || len(must(os.ReadDir(temp))) == 0 {
			t.Fatalf("the test process says %q, or its sandbox has no files", line)
		}
		if ending == "kill" {
			must(0, test.Process.Kill())
		} else {
			must(fmt.Fprintln(input))
		}
		if test.Wait() == nil {
			t.Errorf("the test process ended well after a %s", ending)
		}
		// Removing its files is the last thing that the sandbox does.
		eventually(func() bool { return len(must(os.ReadDir(temp))) == 0 })
	}
}
