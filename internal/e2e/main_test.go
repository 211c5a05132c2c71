//go:build linux

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

var (
	box    *sandbox.Sandbox
	client kubernetes.Interface
)

var jobs = flag.Int("jobs", 1, "run the cases of every operator in this many sandboxes")

// The test binary is also every program that the tests launch.
var programs = map[string]func(args []string) error{"operator": runOperator, "inspect": runInspector, "lead": runLeader}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		if err := programs[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	// The tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	if flag.Parse(); testing.Short() { // every test here needs the control plane
		return
	}
	var err error
	if box, err = sandbox.Start(context.Background()); err != nil {
		panic(err)
	}
	defer box.Stop()
	client = kubernetes.NewForConfigOrDie(box.Config())
	m.Run()
	saveNotChecked()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var names atomic.Int32

func uniqueName() string { return fmt.Sprintf("case%03d", names.Add(1)) }

func newNamespace(t *testing.T) string {
	t.Helper()
	name := uniqueName()
	must(client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	eventually(t, "the default service account", func() bool {
		_, err := client.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	return name
}

// manifests reads YAML in which UNIQUE stands for the name.
func manifests(t *testing.T, name, text string) []source.Manifest {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifests.yaml")
	check(t, os.WriteFile(file, []byte(strings.ReplaceAll(text, "UNIQUE", name)), 0o600))
	return must(source.Load(file))
}

func apply(t *testing.T, name, text string) *install.Installation {
	t.Helper()
	installation, err := install.Apply(t.Context(), box.Config(), manifests(t, name, text))
	check(t, err)
	return installation
}

// eventually waits for what an asynchronous controller has to bring about.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return holds(), nil
	})
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func wantContains(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}
