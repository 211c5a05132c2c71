// Package guard applies the selector rules to a cluster as it runs: to each change of a selector
// or of a pod template, as an admission webhook, and to all selectors from time to time, as metrics.
package guard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Options say where the guard listens, and name the objects that its Helm chart has created.
type Options struct {
	Cluster *rest.Config
	// Name is the name of the guard's Service, Secret and webhook configuration.
	Namespace, Name string
	// CertDir is where the Secret is mounted.
	CertDir                       string
	WebhookPort                   int
	MetricsAddress, HealthAddress string
	// Interval is the time between two audits of all selectors.
	Interval    time.Duration
	Acceptances []finding.Acceptance
	Log         logr.Logger
}

// Run serves until the context ends.
func Run(ctx context.Context, o Options) error {
	o.Cluster = rest.CopyConfig(o.Cluster)
	o.Cluster.QPS = -1 // a list that waits for a rate limiter would confirm nothing in time
	mgr, err := manager.New(o.Cluster, manager.Options{
		Logger: o.Log, Metrics: metricsserver.Options{BindAddress: o.MetricsAddress}, HealthProbeBindAddress: o.HealthAddress,
	})
	if err != nil {
		return err
	}
	readers, errReaders := newClients(o.Cluster)
	eventWriter, errWriter := eventsclient.NewForConfig(o.Cluster)
	if err := errors.Join(errReaders, errWriter); err != nil {
		return err
	}
	known := newStore()
	gauges := newMetrics(metrics.Registry, known)
	webhook := &validator{
		store: known, metrics: gauges, log: o.Log, events: mgr.GetEventRecorder("daytwo-guard"),
		eventRate: flowcontrol.NewTokenBucketPassiveRateLimiter(eventsPerSecond, eventsAtOnce),
		confirmer: &confirmer{clients: readers, limit: listLimit, next: map[string]*batch{}},
	}
	server, err := serveWithCertificate(mgr, o, &admission.Webhook{Handler: webhook})
	if err != nil {
		return fmt.Errorf("setting up the guard's certificate: %w", err)
	}
	err = errors.Join(
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			known.follow(ctx, readers, o.Log)
			return nil
		})),
		mgr.Add(&selfTest{
			client: eventWriter, namespace: o.Namespace, name: o.Name, interval: min(o.Interval, time.Minute), metrics: gauges, log: o.Log,
		}),
		mgr.Add(&auditor{store: known, metrics: gauges, log: o.Log, interval: o.Interval, acceptances: o.Acceptances}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		// While no replica is ready, the API server skips the webhook without waiting for the timeout.
		mgr.AddReadyzCheck("webhook", server.StartedChecker()),
		mgr.AddReadyzCheck("cache", func(*http.Request) error {
			if !known.isWarm() {
				return errors.New("the cache is cold")
			}
			return nil
		}),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
