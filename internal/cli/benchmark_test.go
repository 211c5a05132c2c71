//go:build linux

package cli

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/keyutil"
)

// timed counts only what a function does before it calls done.
func timed(b *testing.B, work func(done func())) {
	for b.Loop() {
		work(b.StopTimer)
		b.StartTimer()
	}
}

func (r *run) stop() {
	must(0, r.Process.Signal(syscall.SIGTERM))
	r.want(exitClean)
}

func BenchmarkSandbox(b *testing.B) {
	timed(b, func(done func()) {
		r := daytwo(b, "sandbox").start()
		r.eventually("the sandbox", func() bool { return r.stdout.String() != "" })
		done()
		r.stop()
	})
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// BenchmarkStockControlPlane starts the etcd and kube-apiserver on PATH, which run no controllers, until /readyz passes.
func BenchmarkStockControlPlane(b *testing.B) {
	if _, err := exec.LookPath("kube-apiserver"); err != nil {
		b.Skip("it needs etcd and kube-apiserver on PATH")
	}
	// The API server signs its own certificate.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	timed(b, func(done func()) {
		dir, etcd, server := b.TempDir(), "http://"+freeAddress(), freeAddress()
		key := filepath.Join(dir, "key")
		must(0, os.WriteFile(key, must(keyutil.MakeEllipticPrivateKeyPEM()), 0o600))
		for _, words := range []string{
			fmt.Sprintf("etcd --data-dir=%s/etcd --listen-client-urls=%[2]s --advertise-client-urls=%[2]s --listen-peer-urls=http://%s",
				dir, etcd, freeAddress()),
			fmt.Sprintf("kube-apiserver --etcd-servers=%s --cert-dir=%s --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "+
				"--endpoint-reconciler-type=none --secure-port=%s --authorization-mode=RBAC "+
				"--service-account-issuer=https://kubernetes.default.svc "+
				"--service-account-key-file=%[4]s --service-account-signing-key-file=%[4]s",
				etcd, dir, strings.Split(server, ":")[1], key),
		} {
			process := exec.Command(strings.Fields(words)[0], strings.Fields(words)[1:]...)
			must(0, process.Start())
			defer func() { _, _ = process.Process.Kill(), process.Wait() }()
		}
		(&run{t: b}).eventually("the API server", func() bool {
			response, err := client.Get("https://" + server + "/readyz")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
		done()
	})
}

// BenchmarkInstallOnce measures the minimum cost of testing the example: the sandbox, the controller, and the sample with its pods.
func BenchmarkInstallOnce(b *testing.B) {
	exampleBinary("sound")
	timed(b, func(done func()) { installOnce(b, done) })
}

func installOnce(b *testing.B, done func()) {
	r := daytwo(b, "sandbox", "--kubeconfig", "config", "--install", example+"/config/default", "--", exampleBinary("sound")).start()
	r.eventually("the sandbox", func() bool { return r.stdout.String() != "" })
	client := kubernetes.NewForConfigOrDie(must(clientcmd.BuildConfigFromFlags("", r.Dir+"/config")))
	must(client.RESTClient().Post().AbsPath("/apis/example.com/v1/namespaces/default/caches").
		SetHeader("Content-Type", "application/yaml").
		Body(must(os.ReadFile(example + "/config/samples/cache.yaml"))).DoRaw(b.Context()))
	watch := must(client.AppsV1().StatefulSets("default").Watch(b.Context(), metav1.ListOptions{}))
	for event := range watch.ResultChan() {
		if set := event.Object.(*appsv1.StatefulSet); set.Status.ReadyReplicas == *set.Spec.Replicas {
			break
		}
	}
	done()
	watch.Stop()
	r.stop()
}
