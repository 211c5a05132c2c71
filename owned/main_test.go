//go:build linux

package owned_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sys/unix"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo-k8s/daytwo/owned"
)

// programVariable has the path of daytwo, once the tests are in namespaces of their own.
const programVariable = "OWNED_TEST_DAYTWO"

var (
	config *rest.Config
	// admin is the tests' own client, with no cache.
	admin client.WithWatch
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		m.Run() // no sandbox is built or started, and the tests that need an API server skip themselves
		return
	}
	program := os.Getenv(programVariable)
	if program == "" {
		os.Exit(isolated())
	}
	loopback := must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	must(0, unix.IoctlIfreq(must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)), unix.SIOCSIFFLAGS, loopback))

	kubeconfig := filepath.Join(filepath.Dir(program), "kubeconfig")
	sandbox := exec.Command(program, "sandbox", "--kubeconfig", kubeconfig)
	sandbox.Stderr = os.Stderr
	sandbox.Env = append(os.Environ(), "TMPDIR="+filepath.Dir(program))
	ready := bufio.NewReader(must(sandbox.StdoutPipe()))
	must(0, sandbox.Start())
	must(ready.ReadString('\n'))
	config = must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.QPS = -1
	log.SetLogger(logr.Discard())
	admin = must(client.NewWithWatch(config, client.Options{}))
	m.Run()
}

// isolated builds daytwo, and runs the tests again with loopback only. The sandbox ends with them.
func isolated() int {
	dir := must(os.MkdirTemp("", "owned-"))
	defer func() { _ = os.RemoveAll(dir) }()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "./cmd/daytwo")
	build.Dir = ".."
	build.Stderr = os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	must(0, build.Run())

	tests := exec.Command(must(os.Executable()), os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.Env = append(os.Environ(), programVariable+"="+filepath.Join(dir, "daytwo"))
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := tests.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// needAPIServer skips the test under -short, where TestMain starts no sandbox.
func needAPIServer(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs an API server, which -short does not start")
	}
}

type set = map[string]string

// fixture is one owner in its own namespace, with a simulated operator process. Any kind can be an owner, so the tests
// use a ServiceAccount.
type fixture struct {
	*testing.T
	operator owned.Operator
	owner    *corev1.ServiceAccount
	*owned.Keeper
	cache  cache.Cache
	stop   context.CancelFunc
	writes atomic.Int32
}

func newFixture(t *testing.T, adjust ...func(*owned.Operator)) *fixture {
	t.Helper()
	needAPIServer(t)
	b := &fixture{T: t, operator: owned.Operator{Name: "tester", Kinds: []client.Object{
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{},
		&corev1.PersistentVolumeClaim{}, &policyv1.PodDisruptionBudget{},
	}}}
	for _, change := range adjust {
		change(&b.operator)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(0, admin.Create(t.Context(), namespace))
	b.owner = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "shop"}}
	must(0, admin.Create(t.Context(), b.owner))
	b.eventually("the default account", func() bool { return b.exists("default", &corev1.ServiceAccount{}) })
	b.restart()
	return b
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// restart simulates a restart of the operator, with a new cache and a new Keeper.
func (b *fixture) restart() {
	if b.stop != nil {
		b.stop()
	}
	counted := rest.CopyConfig(config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet {
				b.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	process := must(cluster.New(counted, func(o *cluster.Options) {
		o.Cache = cache.Options{ByObject: b.operator.Cache(), DefaultNamespaces: map[string]cache.Config{b.owner.Namespace: {}}}
	}))
	ctx, stop := context.WithCancel(b.Context())
	go func() { _ = process.Start(ctx) }() // it ends with the context
	process.GetCache().WaitForCacheSync(ctx)
	b.Keeper = b.operator.Keeper(process)
	b.cache = process.GetCache()
	b.stop = stop
}

func (b *fixture) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("waiting for %s", what)
		}
	}
}

// catchUp waits until the cache has seen every write so far, as a controller's cache has when an event triggers a
// reconcile.
func (b *fixture) catchUp() {
	b.Helper()
	b.eventually("the cache", func() bool {
		return b.versions(b.cache) == b.versions(admin)
	})
}

func (b *fixture) versions(reader client.Reader) string {
	versions := set{}
	for name, child := range b.children(reader) {
		versions[name] = child.GetResourceVersion()
	}
	return fmt.Sprint(versions)
}

// reconcile calls Sync once. It reports whether the Keeper asks for a requeue.
func (b *fixture) reconcile(children ...owned.Child) (waits bool, err error) {
	b.Helper()
	b.catchUp()
	result, err := b.Sync(b.Context(), b.owner, children...)
	return !result.IsZero(), err
}

// settle reconciles until the Keeper no longer asks for a requeue.
func (b *fixture) settle(children ...owned.Child) {
	b.Helper()
	b.eventually("the keeper", func() bool {
		waits, err := b.reconcile(children...)
		if err != nil {
			b.Fatal(err)
		}
		return !waits
	})
}

// settleDespiteConflicts is like settle, for a child whose controller may write to it just as it is pruned.
func (b *fixture) settleDespiteConflicts(children ...owned.Child) {
	b.Helper()
	b.eventually("the keeper", func() bool {
		waits, err := b.reconcile(children...)
		if err != nil && !apierrors.IsConflict(err) {
			b.Fatal(err)
		}
		return err == nil && !waits
	})
}

func (b *fixture) wantNoWrite(children ...owned.Child) {
	b.Helper()
	before := b.writes.Load()
	b.settle(children...)
	if b.writes.Load() != before {
		b.Errorf("a reconcile with nothing to do sent %d writes", b.writes.Load()-before)
	}
}

func (b *fixture) exists(name string, into client.Object) bool {
	err := admin.Get(b.Context(), client.ObjectKey{Namespace: b.owner.Namespace, Name: name}, into)
	must(0, client.IgnoreNotFound(err))
	return err == nil
}

func get[T any, P interface {
	*T
	client.Object
}](b *fixture, name string) P {
	b.Helper()
	object := P(new(T))
	if !b.exists(name, object) {
		b.Fatalf("there is no %T %s", object, name)
	}
	return object
}

// patchAs sends a merge patch as another writer.
func (b *fixture) patchAs(manager string, object client.Object, patch string) {
	merge := client.RawPatch("application/merge-patch+json", []byte(patch))
	must(0, admin.Patch(b.Context(), object, merge, client.FieldOwner(manager)))
}

func (b *fixture) readyPods(selector set) (names []string) {
	var pods corev1.PodList
	must(0, admin.List(b.Context(), &pods, client.InNamespace(b.owner.Namespace), client.MatchingLabels(selector)))
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			names = append(names, string(pod.UID))
		}
	}
	return names
}

func wantError[E error](t *testing.T, err error, phrase string) E {
	t.Helper()
	typed, isTyped := errors.AsType[E](err)
	if !isTyped || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a %T with %q", err, typed, phrase)
	}
	return typed
}
