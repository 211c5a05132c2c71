//go:build linux

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestFaultyExampleFromChartAndImage(t *testing.T) {
	t.Parallel()
	chart := startRegistry(t).pushCache(t, "faulty", "1.0.0")
	r := daytwo(t, "test", "--install", strings.TrimSuffix(chart, ":1.0.0"), "--sample", example+"/config/samples/cache.yaml",
		"--only", "install,updates,neighbours", "--fields", "metadata", "--retry-period", "2s", "-o", "json")
	r.asStranger().want(exitFindings, "unpacking the image", "/operator:1.0.0 runs as Deployment cache-operator")
	if diff := cmp.Diff(findingsOfFaultyExample, numberedFindings(parseReport(t, r.stdout.String()))); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
}

func TestUpgradeFromAnOlderChart(t *testing.T) {
	t.Parallel()
	host := startRegistry(t)
	r := daytwo(t, "test", "--install", host.pushCache(t, "sound", "2.0.0"), "--previous", host.pushCache(t, "faulty", "1.0.0"),
		"--sample", example+"/config/samples/cache.yaml", "--only", "upgrade", "--retry-period", "2s", "-o", "json")
	wantContains(t, fmt.Sprint(findingsOf(t, r.asStranger().want(exitClean))), "needless-rollout StatefulSet spec.template")
}

func TestMissingImageOfThePreviousReleaseDoesNotPass(t *testing.T) {
	t.Parallel()
	flags := []string{"--previous", "old.yaml", "--only", "install,upgrade", "--retry-period", "1s"}
	r := daytwo(t, exampleArgs(flags, exampleBinary("sound"))...).write("old.yaml", cacheManifests(string(startRegistry(t))+"/operator:0"))
	r.asStranger().want(exitUnchecked, "operator:0: not found in the registry")
}

var inspector = sync.OnceValue(func() string {
	program := filepath.Join(binaries, "inspect")
	build := exec.Command("go", "build", "-o", program, "./testdata/inspect")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(0, build.Run())
	return textOf(program)
})

func inspectorImage(config v1.Config) v1.Image {
	config.Entrypoint, config.Env = []string{"inspect"}, []string{"PATH=/opt/bin", "OWN=of the image", "BOTH=of the image"}
	return imageOf(config, map[string]string{
		"opt/bin/inspect": inspector(), "etc/passwd": "app:x:1001:1002::/home/app:/bin/sh\n",
		"var/run": "->/run", "dev": "->/dev", "etc/hosts": "->/etc/hostname",
	})
}

// inspect runs a pod whose controller prints its answers and ends.
func inspect(t *testing.T, pod string, flags ...string) *run {
	r := daytwo(t, append([]string{"test", "--install", "pod.yaml"}, flags...)...).asStranger()
	return r.write("pod.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {`+pod+`}}}}`)
}

func TestImageRunsAsItsPod(t *testing.T) {
	t.Parallel()
	config := v1.Config{User: "app", WorkingDir: "/work/here", Cmd: []string{"user", "folder"}}
	image := startRegistry(t).pushImage("1", inspectorImage(config))
	onHost := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(onHost, []byte("secret"), 0o600))
	for name, tc := range map[string]struct {
		pod  string
		says []string
	}{
		"with the image's settings": {"containers: [{name: a, image: IMAGE}]", []string{"user is 1001:1002.", "folder is /work/here."}},
		"with the container's settings": {
			`securityContext: {runAsUser: 7, runAsGroup: 8}, containers: [{name: a, image: IMAGE, workingDir: /opt,
			  securityContext: {readOnlyRootFilesystem: true}, env: [{name: BOTH, value: "of the pod, not $(OWN)"}],
			  args: [user, folder, "env:OWN", "env:BOTH", "env:KUBECONFIG", "write:/opt/new", "listen::80", "unmount:/etc/hosts",
			    "read:HOST", "read:/var/run/secrets/kubernetes.io/serviceaccount/namespace"]}]`,
			[]string{
				"user is 7:8.", "folder is /opt.", "env:OWN is of the image.", "env:BOTH is of the pod, not $(OWN).", "env:KUBECONFIG is .",
				"write:/opt/new is failed.", "listen::80 is done.", "unmount:/etc/hosts is failed.",
				"/file is failed.", "namespace is default.",
			},
		},
		"after its init containers": {
			`volumes: [{name: v, emptyDir: {}}],
			 initContainers: [{name: first, image: IMAGE, volumeMounts: [{name: v, mountPath: /out}],
			   args: ["write:/out/made", "write:/opt/own"]}],
			 containers: [{name: a, image: IMAGE, command: [/opt/bin/inspect, "read:/in/made", "read:/opt/own"],
			   volumeMounts: [{name: v, mountPath: /in}]}]`,
			[]string{"write:/opt/own is done.", "read:/in/made is written.", "read:/opt/own is failed."},
		},
		"not with a subPath that leads to the host": {
			`volumes: [{name: v, emptyDir: {}}],
			 initContainers: [{name: first, image: IMAGE, volumeMounts: [{name: v, mountPath: /out}], args: ["link:HOST,/out/link"]}],
			 containers: [{name: a, image: IMAGE, volumeMounts: [{name: v, mountPath: /linked, subPath: link}]}]`,
			[]string{"path escapes from parent"},
		},
		"not after an init container that fails": {
			"initContainers: [{name: first, image: IMAGE, args: [user, fail]}], containers: [{name: a, image: IMAGE}]",
			[]string{"init container first: it ended with exit status 3", "| user is 1001:1002."},
		},
		"not as a user that a kubelet refuses": {
			"securityContext: {runAsNonRoot: true}, containers: [{name: a, image: IMAGE}]", []string{`a kubelet refuses the user "app"`},
		},
		"not with a missing tag": {"containers: [{name: a, image: IMAGE0}]", []string{"operator:10: not found in the registry"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pod := strings.NewReplacer("IMAGE0", `"`+image+`0"`, "IMAGE", `"`+image+`"`, "HOST", onHost, "\t", " ").Replace(tc.pod)
			inspect(t, pod).want(exitUnchecked, tc.says...)
		})
	}
}

func TestImageOnAFullDisk(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "--install", example+"/config/default", "--sample", example+"/config/samples", "--image", "image.tar")
	must(0, tarball.WriteToFile(r.Dir+"/image.tar", must(name.ParseReference("inspect:1")), inspectorImage(v1.Config{})))
	r.Env = append(r.Env, "XDG_CACHE_HOME=/var/run")
	r.in("with a small /var/run").want(exitUnchecked, "image image.tar: layer 1 of 1", "no space left on device")
}

func TestImageNeedsNamespaces(t *testing.T) {
	t.Parallel()
	inspect(t, "containers: [{name: a, image: none}]", "--isolation", "none").want(exitUnchecked, "needs --isolation=namespaces")
}

// BenchmarkStartFromImage compares the time until the sandbox runs the controller, from a program and from a warm cache.
func BenchmarkStartFromImage(b *testing.B) {
	program, cache := exampleBinary("sound"), b.TempDir()
	image := startRegistry(b).pushImage("1", imageOf(v1.Config{User: "65532"}, map[string]string{"manager": textOf(program)}))
	start := func(b *testing.B, done func(), how ...string) {
		r := daytwo(b, append([]string{"sandbox", "--install", example + "/config/default"}, how...)...)
		r.Env = append(r.Env, fmt.Sprint("XDG_CACHE_HOME=", cache))
		r.start().eventually("the controller", func() bool { return r.stdout.String() != "" })
		done()
		r.stop()
	}
	start(b, func() {}, "--image", image)
	b.Run("program", func(b *testing.B) { timed(b, func(done func()) { start(b, done, "--", program) }) })
	b.Run("image", func(b *testing.B) { timed(b, func(done func()) { start(b, done, "--image", image) }) })
}
