package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// Isolation says how the command is isolated from the host and its network.
type Isolation string

const (
	// Namespaces gives the command its own user, mount, process and network
	// namespaces, with a route to the sandbox only. It needs Linux.
	Namespaces Isolation = "namespaces"
	// None gives the command a KUBECONFIG and a scratch HOME, and no more.
	None Isolation = "none"
)

const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// ParseIsolation parses the user's choice. An empty name selects the strongest isolation that the system offers.
func ParseIsolation(name string) (Isolation, error) {
	switch isolation := Isolation(name); {
	case isolation == Namespaces || isolation == None:
		return isolation, nil
	case name != "":
		return "", fmt.Errorf("isolation must be %s or %s, not %q", Namespaces, None, name)
	case runtime.GOOS == "linux":
		return Namespaces, nil
	default:
		return None, nil
	}
}

// Check tests whether this machine can run commands with this isolation.
func (i Isolation) Check() error {
	if i == None {
		if _, err := os.Stat(filepath.Join(accountDir, "token")); !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("--isolation=none is refused here: a real service-account token is mounted in %s, "+
				"and the controller would use it", accountDir)
		}
		return nil
	}
	scratch, err := makeScratch()
	if err != nil {
		return err
	}
	defer removeScratch(scratch)
	jail := &supervisor.Jail{Root: scratch, Hostname: "trial", Port: httpsPort}
	trial, err := supervisor.Start(&supervisor.Spec{Dir: "/", Jail: jail}, "", &Log{})
	if err != nil {
		return fmt.Errorf("cannot isolate the controller: %w\n%s\n"+
			"Or use --isolation=none, which gives the controller only a KUBECONFIG and does not block its access to your network",
			err, namespaceAdvice())
	}
	trial.Stop()
	return nil
}

func namespaceAdvice() string {
	if runtime.GOOS != "linux" {
		return "Namespaces need Linux."
	}
	for _, setting := range []struct{ file, forbids, fix string }{
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "kernel.apparmor_restrict_unprivileged_userns=0"},
		{"kernel/unprivileged_userns_clone", "0\n", "kernel.unprivileged_userns_clone=1"},
		{"user/max_user_namespaces", "0\n", "user.max_user_namespaces=10000"},
	} {
		if value, err := os.ReadFile("/proc/sys/" + setting.file); err == nil && string(value) == setting.forbids {
			return "Allow user namespaces with: sudo sysctl -w " + setting.fix
		}
	}
	return "Allow user namespaces. In a container: --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
}
