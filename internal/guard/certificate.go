package guard

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// serveWithCertificate starts the webhook once its Secret has been filled and mounted. The certificates in the Secret
// are renewed 90 days before they expire, and are reloaded without a restart.
func serveWithCertificate(mgr manager.Manager, o Options, handler http.Handler) (webhook.Server, error) {
	const day = 24 * time.Hour
	mounted, host := make(chan struct{}), o.Name+"."+o.Namespace+".svc"
	err := rotator.AddRotator(confined{mgr, o.Name}, &rotator.CertRotator{
		SecretKey: types.NamespacedName{Namespace: o.Namespace, Name: o.Name}, CertDir: o.CertDir, IsReady: mounted,
		CAName: o.Name, CAOrganization: "daytwo", DNSName: host, FieldOwner: "daytwo-guard",
		Webhooks:           []rotator.WebhookInfo{{Name: o.Name, Type: rotator.Validating}},
		ServerCertDuration: 365 * day, LookaheadInterval: 90 * day,
	})
	if err != nil {
		return nil, err
	}
	var current atomic.Pointer[tls.Certificate]
	server := webhook.NewServer(webhook.Options{Port: o.WebhookPort, TLSOpts: []func(*tls.Config){func(config *tls.Config) {
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current.Load(), nil }
	}}})
	server.Register("/validate", handler)
	server.Register("/self-test", &admission.Webhook{Handler: admission.HandlerFunc(answerSelfTest)})
	return server, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-mounted:
		}
		authority, err := certwatcher.New(filepath.Join(o.CertDir, "ca.crt"), filepath.Join(o.CertDir, "ca.key"))
		if err != nil {
			return err
		}
		authority.RegisterCallback(func(ca tls.Certificate) {
			if issued, err := issue(ca, host); err != nil {
				o.Log.Error(err, "the webhook's certificate could not be issued")
			} else {
				current.Store(issued)
			}
		})
		running, ctx := errgroup.WithContext(ctx)
		running.Go(func() error { return authority.Start(ctx) })
		running.Go(func() error { return server.Start(ctx) })
		return running.Wait()
	}))
}

// issue makes a certificate whose key stays in memory. The rotator's own certificate has an RSA key, which is too slow
// for a burst, because the API server opens a connection for each request that it has in flight.
func issue(ca tls.Certificate, host string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: []string{host}, NotBefore: ca.Leaf.NotBefore, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// confined makes the rotator request its Secret and webhook configuration by name. By default the rotator lists every
// Secret in its namespace, which the guard's role does not allow.
type confined struct {
	manager.Manager
	name string
}

func (c confined) GetConfig() *rest.Config {
	config := rest.CopyConfig(c.Manager.GetConfig())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return byName{next, c.name} })
	return config
}

type byName struct {
	next http.RoundTripper
	name string
}

func (b byName) RoundTrip(request *http.Request) (*http.Response, error) {
	if resource := path.Base(request.URL.Path); resource == "secrets" || resource == "validatingwebhookconfigurations" {
		request = request.Clone(request.Context())
		query := request.URL.Query()
		query.Set("fieldSelector", "metadata.name="+b.name)
		request.URL.RawQuery = query.Encode()
	}
	return b.next.RoundTrip(request)
}
