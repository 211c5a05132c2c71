// Package sandbox runs a real Kubernetes control plane inside this process:
// etcd, kube-apiserver and Kubernetes' own controllers, with simulated nodes.
//
// It is the only package that may import k8s.io/kubernetes, which takes minutes
// to compile.
package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/sandbox/etcd"
)

// startLimit is generous: a start takes seconds even on a busy machine.
const startLimit = 2 * time.Minute

var oneStartAtATime sync.Mutex

// Sandbox is a running control plane.
type Sandbox struct {
	admin  *rest.Config
	ca     keyPair
	audit  *auditStream
	nodes  *nodes
	faults *faults
	etcd   *clientv3.Client
	// network is a pointer because client-go's global cache of transports keeps its dialers, and would keep the whole sandbox.
	network *network
	// purged has the names of the purged namespaces as keys.
	purged sync.Map
	// sibling, if set, serves the OpenAPI documents.
	sibling *Sandbox
	// handler is set once the API server is ready.
	handler   atomic.Pointer[apiHandler]
	endpoints endpointGate
	secrets   atomic.Pointer[evidence.Secrets]

	stopAPIServer    func()
	restartAPIServer func(starting context.Context) error

	dir      string
	cleanups []func()
	stopOnce sync.Once
}

// Start returns once the control plane is ready, or once the context ends. The context bounds
// the start only; the sandbox then runs until Stop. A program that exits must call RemoveFiles last.
func Start(ctx context.Context) (*Sandbox, error) { return start(ctx, nil) }

func start(ctx context.Context, sibling *Sandbox) (*Sandbox, error) {
	s := &Sandbox{sibling: sibling, audit: &auditStream{}, network: &network{}, endpoints: endpointGate{needed: make(chan struct{})}}
	s.faults = &faults{sandbox: s}
	started := make(chan error, 1)
	go func() {
		// Kubernetes and etcd write global state as they start.
		oneStartAtATime.Lock()
		defer oneStartAtATime.Unlock()
		if err := context.Cause(ctx); err != nil {
			started <- err
			return
		}
		started <- s.start()
	}()
	select {
	case err := <-started:
		if err == nil {
			return s, nil
		}
		s.Stop()
		return nil, fmt.Errorf("starting the sandbox: %w", err)
	case <-ctx.Done():
		go func() {
			<-started //nolint:errcheck // nobody is left to tell
			s.Stop()
		}()
		return nil, fmt.Errorf("starting the sandbox: %w", context.Cause(ctx))
	}
}

// folders lists the folders of all sandboxes started so far. The lock is held while a folder is being filled.
var folders struct {
	sync.Mutex
	paths []string
}

// RemoveFiles removes the files of all sandboxes, including those whose start was abandoned. No sandbox can start
// afterwards.
func RemoveFiles() {
	folders.Lock()
	for _, dir := range folders.paths {
		_ = os.RemoveAll(dir) // nothing more can be done about a failure
	}
}

func (s *Sandbox) makeFiles(starting context.Context) (_ *credentials, etcdURL string, err error) {
	folders.Lock()
	defer folders.Unlock()
	if s.dir, err = os.MkdirTemp("", "daytwo-sandbox-"); err != nil {
		return nil, "", err
	}
	folders.paths = append(folders.paths, s.dir)
	written, err := writeCredentials(s.dir)
	if err != nil {
		return nil, "", fmt.Errorf("making credentials: %w", err)
	}
	store, err := etcd.Start(starting, filepath.Join(s.dir, "etcd"))
	if err != nil {
		return nil, "", fmt.Errorf("etcd: %w", err)
	}
	s.etcd, s.cleanups = store.NewClient(), append(s.cleanups, store.Stop)
	return written, store.Address, nil
}

// start cannot be interrupted: the API server ends the whole process, with no
// chance to clean up, if it is stopped before its start-up hooks have run.
func (s *Sandbox) start() error {
	starting, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	// Nearly all the memory that a start allocates stays in use, so garbage collection during the start is wasted work.
	// Beside another sandbox the heap is too large for that.
	if s.sibling == nil {
		defer debug.SetGCPercent(debug.SetGCPercent(400))
	}

	silenceLogs()
	credentials, etcdURL, err := s.makeFiles(starting)
	if err != nil {
		return err
	}
	s.ca = credentials.ca
	running, stop := context.WithCancel(context.Background())
	s.cleanups = append(s.cleanups, stop)
	if err := s.startAPIServer(starting, running, etcdURL, credentials); err != nil {
		return fmt.Errorf("kube-apiserver: %w", err)
	}
	if err := s.startControllers(starting, running, credentials); err != nil {
		return fmt.Errorf("controllers: %w", err)
	}
	return nil
}

// Stop ends the control plane and removes its files. It does not wait for the API
// server, which drains in the background.
func (s *Sandbox) Stop() {
	s.stopOnce.Do(func() {
		for i := len(s.cleanups) - 1; i >= 0; i-- {
			s.cleanups[i]()
		}
		_ = os.RemoveAll(s.dir) // nothing more can be done about a failure
	})
}

// Config returns an administrator's client configuration, with no rate limit.
func (s *Sandbox) Config() *rest.Config { return rest.CopyConfig(s.admin) }

// Kubeconfig returns Config in the form that kubectl reads.
func (s *Sandbox) Kubeconfig() ([]byte, error) {
	return s.kubeconfigFor(s.admin.CertData, s.admin.KeyData)
}

func (s *Sandbox) kubeconfigFor(cert, key []byte) ([]byte, error) {
	const name = "daytwo"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.admin.Host, CertificateAuthorityData: s.admin.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: cert, ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// Audit starts to record the requests of one user. Several may share a log.
func (s *Sandbox) Audit(user string, log *evidence.RequestLog) { s.audit.logs.Store(user, log) }

// WriteAuditLog writes the requests of the audited users in the format of an API server's audit log. Like an API
// server, it drops an event that it cannot write.
func (s *Sandbox) WriteAuditLog(w io.Writer) {
	s.audit.copy.Store(new(func(event *auditv1.Event) {
		if line, err := json.Marshal(event); err == nil {
			_, _ = w.Write(append(line, '\n'))
		}
	}))
}
