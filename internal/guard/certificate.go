package guard

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// serveWithCertificate starts the webhook once its Secret has been filled and mounted. The server's certificate is
// valid for a year, is renewed 90 days before it expires, and is reloaded without a restart.
func serveWithCertificate(mgr manager.Manager, o Options, handler http.Handler) (webhook.Server, error) {
	const day = 24 * time.Hour
	mounted := make(chan struct{})
	err := rotator.AddRotator(confined{mgr, o.Name}, &rotator.CertRotator{
		SecretKey: types.NamespacedName{Namespace: o.Namespace, Name: o.Name}, CertDir: o.CertDir, IsReady: mounted,
		CAName: o.Name, CAOrganization: "daytwo", DNSName: o.Name + "." + o.Namespace + ".svc", FieldOwner: "daytwo-guard",
		Webhooks:           []rotator.WebhookInfo{{Name: o.Name, Type: rotator.Validating}},
		ServerCertDuration: 365 * day, LookaheadInterval: 90 * day,
	})
	if err != nil {
		return nil, err
	}
	server := webhook.NewServer(webhook.Options{Port: o.WebhookPort, CertDir: o.CertDir})
	server.Register("/validate", handler)
	return server, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-mounted:
			return server.Start(ctx)
		}
	}))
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
