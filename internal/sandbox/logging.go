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
// no way to change it. The logger warns whenever a client disconnects during a request.
//
//go:linkname etcdClientLogger k8s.io/apiserver/pkg/storage/storagebackend/factory.etcd3ClientLogger
var etcdClientLogger *zap.Logger

// silenceLogs discards the control plane's verbose logs.
var silenceLogs = sync.OnceFunc(func() {
	klog.SetLogger(logr.Discard())
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	etcdClientLogger = zap.NewNop()
})
