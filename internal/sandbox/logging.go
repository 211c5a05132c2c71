package sandbox

import (
	"io"
	"sync"
	_ "unsafe" // for go:linkname

	"github.com/go-logr/logr"
	"go.uber.org/zap"
	"google.golang.org/grpc/grpclog"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// The API server builds this logger on standard error before main runs, and offers
// no way to change it. It warns whenever a client hangs up in mid-request.
//
//go:linkname etcdClientLogger k8s.io/apiserver/pkg/storage/storagebackend/factory.etcd3ClientLogger
var etcdClientLogger *zap.Logger

// silenceLogs keeps the control plane's logs, which are large, from the user.
var silenceLogs = sync.OnceFunc(func() {
	klog.SetLogger(logr.Discard())
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	etcdClientLogger = zap.NewNop()
})
