//go:build linux

package gotest

import (
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

type controlPlane interface {
	Start() (*rest.Config, error)
	Stop() error
}

// BenchmarkReady starts daytwotest and envtest in turn, each with one CRD, and reports the times until Start returns.
func BenchmarkReady(b *testing.B) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		b.Skip("KUBEBUILDER_ASSETS must name a folder with etcd, kube-apiserver and kubectl")
	}
	ctrl.SetLogger(logr.Discard())
	timeToStart := func(plane controlPlane) float64 {
		began := time.Now()
		must(plane.Start())
		defer func() { must(0, plane.Stop()) }()
		return time.Since(began).Seconds()
	}
	crds := []string{"../cache/config/crd"}
	var ours, theirs float64
	for b.Loop() {
		ours += timeToStart(&daytwotest.Environment{CRDDirectoryPaths: crds})
		plane := &envtest.Environment{CRDDirectoryPaths: crds}
		plane.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1") // with loopback only, it finds none
		theirs += timeToStart(plane)
	}
	b.ReportMetric(ours/float64(b.N), "daytwotest-s")
	b.ReportMetric(theirs/float64(b.N), "envtest-s")
	b.ReportMetric(ours/theirs, "ratio")
}
