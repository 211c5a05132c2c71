//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
)

// launched is a command that runs in place of an installation's operator container.
type launched struct {
	*launch.Controller
	seat     *install.OperatorContainer
	requests *evidence.RequestLog
	secrets  *evidence.Secrets
}

func prepare(t *testing.T, installation *install.Installation, command ...string) *launched {
	t.Helper()
	seat, err := installation.FindContainer(t.Context(), install.Hints{})
	check(t, err)
	l := &launched{seat: seat, requests: &evidence.RequestLog{}, secrets: &evidence.Secrets{}}
	box.Audit(seat.User(), l.requests)
	l.Controller, err = launch.New(launch.Options{
		Command: command, Dir: ".", Isolation: launch.Namespaces, ServiceVariables: sandbox.ServiceVariables,
		Cluster: box.Config(), Pod: seat.Pod, Container: seat.Container, User: seat.User(), Requests: l.requests, Secrets: l.secrets,
	})
	check(t, err)
	t.Cleanup(l.Close)
	t.Cleanup(box.Connect(seat.Pod, l.Dial))
	return l
}

func (l *launched) log() string {
	lines, _ := l.LogSince(0)
	return strings.Join(lines, "\n")
}

func self() string { return must(os.Executable()) }

func tokenFor(t *testing.T, namespace string) string {
	accounts := client.CoreV1().ServiceAccounts(namespace)
	return must(accounts.CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
}

// runInspector answers questions of the form KIND:ARGUMENT about its surroundings.
func runInspector(questions []string) error {
	answers := map[string]string{}
	for _, question := range questions {
		kind, argument, _ := strings.Cut(question, ":")
		answer, err := inspect(kind, argument)
		if answers[question] = answer; err != nil {
			answers[question] = "failed"
		}
	}
	return json.NewEncoder(os.Stdout).Encode(answers)
}

func inspect(kind, argument string) (string, error) {
	switch kind {
	case "env":
		return os.Getenv(argument), nil
	case "read":
		content, err := os.ReadFile(argument)
		return string(content), err
	case "stat":
		_, err := os.Stat(argument)
		return "done", err
	case "write":
		return "done", os.WriteFile(argument, nil, 0o600)
	case "remove":
		return "done", os.RemoveAll(argument)
	case "unmount":
		return "done", syscall.Unmount(argument, syscall.MNT_DETACH)
	case "tcp", "unix":
		_, err := net.Dial(kind, argument)
		return "done", err
	case "listen":
		_, err := net.Listen("tcp", os.ExpandEnv(argument))
		return "done", err
	case "interfaces":
		interfaces, err := net.Interfaces()
		return fmt.Sprint(len(interfaces), interfaces[0].Name), err
	case "user":
		config, err := rest.InClusterConfig()
		if argument == "by name" && err == nil {
			config.Host = "https://kubernetes.default.svc"
		} else if argument != "" {
			config, err = clientcmd.BuildConfigFromFlags("", os.ExpandEnv(argument))
		}
		if err != nil {
			return "", err
		}
		review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().Create(context.Background(),
			&authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		return review.Status.UserInfo.Username, err
	default:
		return argument, nil
	}
}

func (l *launched) answers(t *testing.T) map[string]string {
	t.Helper()
	check(t, l.Restart(t.Context()))
	eventually(t, "the inspector to end", func() bool { return l.Exited() != "" })
	var answers map[string]string
	if err := json.Unmarshal([]byte(l.log()), &answers); err != nil {
		t.Fatalf("the inspector ended with %s: %s", l.Exited(), l.log())
	}
	return answers
}

func wantAnswers(t *testing.T, installation *install.Installation, want func(*install.OperatorContainer) map[string]string) *launched {
	t.Helper()
	seat := must(installation.FindContainer(t.Context(), install.Hints{}))
	command := []string{self(), "inspect"}
	for question := range want(seat) {
		command = append(command, question)
	}
	l := prepare(t, installation, command...)
	if diff := cmp.Diff(want(l.seat), l.answers(t)); diff != "" {
		t.Errorf("answers (-want +got):\n%s", diff)
	}
	return l
}

const furnishedPod = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: UNIQUE}, data: {level: debug, colour: green}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: UNIQUE}, stringData: {password: open-sesame}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: UNIQUE}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: operator
          image: none
          command: [/manager, inspect]
          args: ["echo:$(GREETING)", "echo:$$(GREETING)", "echo:$(UNSET)"]
          resources: {limits: {memory: 128Mi, cpu: 500m}}
          envFrom: [{prefix: ALL_, configMapRef: {name: settings}}, {configMapRef: {name: absent, optional: true}}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
            - {name: GREETING, value: "hello $(APP)"}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
            - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
            - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: keys, key: password}}}
          volumeMounts:
            - {name: settings, mountPath: /etc/UNIQUE}
            - {name: settings, mountPath: /UNIQUE/colour.txt, subPath: colour}
            - {name: keys, mountPath: /tmp/UNIQUE/keys}
            - {name: temporary, mountPath: /tmp}
            - {name: certificate, mountPath: /tmp/serving-certs}
            - {name: about, mountPath: /etc/UNIQUE/about}
            - {name: scratch, mountPath: /var/UNIQUE}
      volumes:
        - {name: settings, configMap: {name: settings}}
        - {name: keys, secret: {secretName: keys, items: [{key: password, path: deep/secret}]}}
        - {name: about, downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}}
        - {name: scratch, emptyDir: {}}
        - {name: temporary, emptyDir: {}}
        - {name: certificate, secret: {secretName: issued-by-something-absent}}
`

func TestCommandRunsAsItsPod(t *testing.T) {
	t.Parallel()
	name, onHost := uniqueName(), must(os.MkdirTemp("/tmp", "host-"))
	t.Cleanup(func() { _ = os.Remove(onHost) })
	l := wantAnswers(t, apply(t, name, furnishedPod), func(seat *install.OperatorContainer) map[string]string {
		user := "system:serviceaccount:" + name + ":default"
		return map[string]string{
			"user:": user, "user:by name": user, "user:$KUBECONFIG": user, "user:$HOME/.kube/config": user,
			"env:POD": seat.Pod.Name, "env:HOSTNAME": seat.Pod.Name, "read:/proc/sys/kernel/hostname": seat.Pod.Name + "\n",
			"env:GREETING": "hello operator", "env:MEMORY": "128", "env:CPUS": "1",
			"env:LEVEL": "debug", "env:ALL_colour": "green", "env:PASSWORD": "open-sesame",
			"listen:$IP:8080": "done", "stat:/tmp/serving-certs/tls.key": "done", "stat:" + onHost: "failed",

			"read:/var/run/secrets/kubernetes.io/serviceaccount/namespace": name,

			"read:/etc/" + name + "/level":            "debug",
			"read:/etc/" + name + "/about/namespace":  name,
			"read:/" + name + "/colour.txt":           "green",
			"read:/tmp/" + name + "/keys/deep/secret": "open-sesame",
			"write:/var/" + name + "/file":            "done",
		}
	})
	if got := l.secrets.Redact("it is open-sesame"); got != "it is [redacted]" {
		t.Errorf("a mounted Secret is not redacted: %q", got)
	}
	for _, path := range []string{"/etc/", "/", "/tmp/", "/var/"} {
		if _, err := os.Stat(path + name); err == nil {
			t.Errorf("%s%s was made on the host", path, name)
		}
	}
}

func TestWorkloadsArgumentsAreUsedWhenTheCommandHasNone(t *testing.T) {
	t.Parallel()
	got := prepare(t, apply(t, uniqueName(), furnishedPod), self()).answers(t)
	want := map[string]string{"echo:hello operator": "hello operator", "echo:$(GREETING)": "$(GREETING)", "echo:$(UNSET)": "$(UNSET)"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("arguments (-want +got):\n%s", diff)
	}
}

// Not parallel: it changes the environment.
func TestCommandReachesNothingReal(t *testing.T) {
	home := t.TempDir()
	inHome := func(path, content string) string {
		path = filepath.Join(home, path)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	production := inHome("clusters/production", "real")
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", ":"+production)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "real")
	kubeconfig, cloud, library := inHome(".kube/config", "real"), inHome(".aws/credentials", "real"), inHome("library.py", "code")
	tcp, socket := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("unix", filepath.Join(home, "s")))
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _, _, _ = tcp.Close(), socket.Close(), taken.Close() })

	name := uniqueName()
	wantAnswers(t, apply(t, name, workload("Deployment", "operator", "")), func(*install.OperatorContainer) map[string]string {
		return map[string]string{
			"interfaces:":                     "1lo",
			"tcp:" + tcp.Addr().String():      "failed",
			"unix:" + socket.Addr().String():  "failed",
			"listen:" + taken.Addr().String(): "done",
			"env:AWS_SECRET_ACCESS_KEY":       "",
			"read:" + production:              "failed",
			"stat:doc.go":                     "done",
			"read:" + cloud:                   "failed",
			"user:" + kubeconfig:              "system:serviceaccount:" + name + ":default",
			"read:" + library:                 "failed",
			"write:/tmp/" + name:              "done",
		}
	})
	if _, err := os.Stat("/tmp/" + name); err == nil {
		t.Error("what the command wrote to /tmp is on the host")
	}
}

// Not parallel: it changes the environment.
func TestCommandSeesLittleOfHomeAndChangesNothing(t *testing.T) {
	name := uniqueName()
	installation := apply(t, name, workload("Deployment", "operator", ""))
	seat := must(installation.FindContainer(t.Context(), install.Hints{}))
	for _, noOverlays := range []bool{false, true} {
		top := t.TempDir()
		files := []string{
			"home/.netrc", "home/.config/gh/hosts.yml", "home/.cargo/credentials", "home/.cargo/bin/tool",
			"home/.cargo/lib/library", "home/python/module.py", "home/shown/file",
			"home/project/.git/config", "home/project/source", "home/project/cache/source",
			"home/kept/file", "home/cover/file", "elsewhere/file",
		}
		for _, file := range files {
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(top, file)), 0o700))
			check(t, os.WriteFile(filepath.Join(top, file), []byte("real"), 0o600))
		}
		home := top + "/home"
		check(t, os.Symlink("project", home+"/link"))
		t.Setenv("HOME", home)
		t.Setenv("PATH", home+":"+home+"/.cargo/bin:"+os.Getenv("PATH"))
		t.Setenv("PYTHONPATH", home+"/python")
		t.Setenv("GOCOVERDIR", home+"/cover")
		thrownAway := map[bool]string{false: "done", true: "failed"}[noOverlays || !hasOverlays()]
		want := map[string]string{
			"read:" + home + "/.netrc": "failed", "read:" + home + "/.config/gh/hosts.yml": "failed",
			"read:" + home + "/.cargo/credentials": "failed",
			"read:.git/config":                     "failed", "read:/proc/1/root" + home + "/.netrc": "failed",
			"unmount:" + home: "failed", "write:/proc/sys/kernel/domainname": "failed",

			"read:" + home + "/.cargo/bin/tool": "real", "read:" + home + "/.cargo/lib/library": "real",
			"read:" + home + "/python/module.py": "real",
			"read:" + home + "/shown/file":       "real", "stat:" + home + "/link/source": "done",

			"write:source": thrownAway, "remove:cache": thrownAway, "write:" + top + "/elsewhere/file": thrownAway,
			"write:" + home + "/thesis": "done", "write:/dev/null": "done",
			"write:" + home + "/kept/new": "done", "write:" + home + "/cover/new": "done",
		}
		l := &launched{Controller: must(launch.New(launch.Options{
			Command: append([]string{self(), "inspect"}, slices.Collect(maps.Keys(want))...),
			Dir:     home + "/link", Isolation: launch.Namespaces, ServiceVariables: sandbox.ServiceVariables,
			Shown: []string{home + "/shown"}, Writable: []string{home + "/kept"}, NoOverlays: noOverlays,
			Cluster: box.Config(), Pod: seat.Pod, Container: seat.Container, User: seat.User(),
			Requests: &evidence.RequestLog{}, Secrets: &evidence.Secrets{},
		}))}
		t.Cleanup(l.Close)
		if diff := cmp.Diff(want, l.answers(t)); diff != "" {
			t.Errorf("answers, with no overlays %t (-want +got):\n%s", noOverlays, diff)
		}
		for _, file := range files {
			if content, _ := os.ReadFile(filepath.Join(top, file)); string(content) != "real" {
				t.Errorf("%s has been changed", file)
			}
		}
		for file, isKept := range map[string]bool{"thesis": false, "kept/new": true, "cover/new": true} {
			if _, err := os.Stat(filepath.Join(home, file)); (err == nil) != isKept {
				t.Errorf("%s on the host: %v", file, err)
			}
		}
	}
}

// hasOverlays tries an overlay with another program, so that a bug in daytwo is not mistaken for an old kernel.
func hasOverlays() bool {
	return exec.Command(
		"unshare", "-Urm", "sh", "-c",
		"mount -t tmpfs none /tmp && cd /tmp && mkdir l u w && mount -t overlay none -o lowerdir=l,upperdir=u,workdir=w,userxattr l",
	).Run() == nil
}

// runLeader takes a lease that lasts an hour, as a new identity each time.
func runLeader(args []string) error {
	leaderelection.RunOrDie(context.Background(), leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Name: "leader", Namespace: args[0]},
			Client:     kubernetes.NewForConfigOrDie(must(rest.InClusterConfig())).CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: time.Now().String()},
		},
		LeaseDuration: time.Hour, RenewDeadline: time.Minute, RetryPeriod: time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { fmt.Println("I lead") }, OnStoppedLeading: func() {},
		},
	})
	return nil
}

func TestRestartDoesNotWaitOutTheLease(t *testing.T) {
	t.Parallel()
	name := newNamespace(t)
	l := prepare(t, apply(t, name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: unused, namespace: UNIQUE}}`), self(), "lead", name)
	if l.seat.RealRBAC {
		t.Error("with no workload, the seat claims real RBAC")
	}
	for starts := 1; starts <= 2; starts++ {
		check(t, l.Restart(t.Context()))
		eventually(t, "the command to lead", func() bool { return strings.Count(l.log(), "I lead") == starts && l.requests.Len() > 1 })
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	t.Parallel()
	name := uniqueName()
	script := fmt.Sprintf("setsid sh -c 'echo escaped; sleep 600; : %s' & wait", name)
	l := prepare(t, apply(t, name, workload("Deployment", "operator", "")), must(exec.LookPath("sh")), "-c", script)
	running := func() bool {
		return slices.ContainsFunc(must(filepath.Glob("/proc/*/cmdline")), func(path string) bool {
			commandLine, _ := os.ReadFile(path)
			return strings.Contains(string(commandLine), ": "+name)
		})
	}
	check(t, l.Restart(t.Context()))
	eventually(t, "the grandchild", func() bool { return l.log() == "escaped" && running() })
	l.Close()
	if running() {
		t.Error("a process outlived Close")
	}
}

func TestMissingConfigMapIsNamed(t *testing.T) {
	t.Parallel()
	_, deployment, _ := strings.Cut(furnishedPod, "---")
	err := prepare(t, apply(t, uniqueName(), deployment), self()).Restart(t.Context())
	if err == nil {
		t.Fatal("the command started without its ConfigMap")
	}
	wantContains(t, "the error", err.Error(), `configmaps "settings" not found`, "--install")
}

// After a fork, the first write to each page of the parent is a page fault. A run starts its controller hundreds of times.
func TestStartingACommandDoesNotForkDaytwo(t *testing.T) {
	t.Parallel()
	const pages = 4096
	memory := must(unix.Mmap(-1, 0, pages*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer func() { _ = unix.Munmap(memory) }()
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // fails only on a kernel that has no huge pages
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	faultsOfWriting := func() int64 {
		var before, after unix.Rusage
		check(t, unix.Getrusage(unix.RUSAGE_THREAD, &before))
		clear(memory)
		check(t, unix.Getrusage(unix.RUSAGE_THREAD, &after))
		return after.Minflt - before.Minflt
	}
	if faults := faultsOfWriting(); faults == 0 {
		t.Skip("this kernel does not count page faults")
	}
	check(t, launch.Namespaces.Check())
	if faults := faultsOfWriting(); faults > pages/2 {
		t.Errorf("got %d page faults in %d pages", faults, pages)
	}
}
