package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apimachinery/pkg/runtime"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/controlplane"
	planeserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	"k8s.io/kubernetes/pkg/generated/openapi"
)

func (s *Sandbox) startAPIServer(starting, running context.Context, etcdURL string, creds *credentials) error {
	listener, err := (&net.ListenConfig{}).Listen(starting, "tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.admin = &rest.Config{
		Host:               "https://" + listener.Addr().String(),
		TLSClientConfig:    rest.TLSClientConfig{CAData: creds.ca.certPEM, CertData: creds.admin.certPEM, KeyData: creds.admin.keyPEM},
		QPS:                -1,
		DisableCompression: true,
	}

	s.restartAPIServer = func(starting context.Context) error {
		again, err := relisten(starting, listener.Addr().String())
		if err != nil {
			return err
		}
		return s.serveAPI(starting, running, again, etcdURL, creds)
	}
	return s.serveAPI(starting, running, listener, etcdURL, creds)
}

func (s *Sandbox) serveAPI(starting, running context.Context, listener net.Listener, etcdURL string, creds *credentials) error {
	running, s.stopAPIServer = context.WithCancel(running)
	opts, err := serverOptions(running, &closingListener{Listener: listener}, etcdURL, creds)
	if err != nil {
		return err
	}
	var handler apiHandler
	config, err := s.serverConfig(opts, &handler)
	if err != nil {
		return err
	}
	completed, err := config.Complete()
	if err != nil {
		return err
	}
	server, err := app.CreateServerChain(completed)
	if err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}
	config.Aggregator.GenericConfig.OpenAPIV3Config.Definitions = nil // everything that needs these 6 MB has been built
	ended := make(chan error, 1)
	go func() { ended <- prepared.Run(running) }()
	if err := s.awaitReady(starting, ended); err != nil {
		return err
	}
	s.handler.Store(&handler)
	return nil
}

func serverOptions(ctx context.Context, listener net.Listener, etcdURL string, creds *credentials) (options.CompletedOptions, error) {
	opts := options.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range opts.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	for name, value := range map[string]string{
		"etcd-servers": etcdURL,
		// The cache would keep every version of every CRD, which is a quarter of the memory with large CRDs.
		"watch-cache-sizes":                "customresourcedefinitions.apiextensions.k8s.io#0",
		"bind-address":                     "127.0.0.1",
		"advertise-address":                "127.0.0.1",
		"secure-port":                      fmt.Sprint(port),
		"endpoint-reconciler-type":         "none",
		"service-cluster-ip-range":         serviceRange,
		"tls-cert-file":                    creds.certFile,
		"tls-private-key-file":             creds.keyFile,
		"client-ca-file":                   creds.caFile,
		"service-account-issuer":           "https://kubernetes.default.svc.cluster.local",
		"service-account-key-file":         creds.tokenSignFile,
		"service-account-signing-key-file": creds.tokenSignFile,
		"authorization-mode":               "RBAC",
		"anonymous-auth":                   "false",
		"allow-privileged":                 "true",
		"profiling":                        "false",
		// So few clients do not need fairness, and each 429 response delays a client by a second.
		"enable-priority-and-fairness":   "false",
		"max-requests-inflight":          "0",
		"max-mutating-requests-inflight": "0",
	} {
		if err := flags.Set(name, value); err != nil {
			return options.CompletedOptions{}, fmt.Errorf("--%s: %w", name, err)
		}
	}
	if emulated != nil {
		if err := flags.Set("emulated-version", emulated.String()); err != nil {
			return options.CompletedOptions{}, err
		}
	}
	opts.SecureServing.Listener = listener
	if err := opts.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return options.CompletedOptions{}, err
	}
	completed, err := opts.Complete(ctx)
	if err != nil {
		return options.CompletedOptions{}, err
	}
	return completed, errors.Join(completed.Validate()...)
}

// serverConfig replaces app.NewConfig, which offers no way to set the dialers before the three chained servers copy the
// configuration. handler is filled in when the server is built.
func (s *Sandbox) serverConfig(opts options.CompletedOptions, handler *apiHandler) (*app.Config, error) {
	schemes := []*runtime.Scheme{legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme}
	generic, informers, storage, err := planeserver.BuildGenericConfig(
		opts.CompletedOptions, schemes, controlplane.DefaultAPIResourceConfigSource(), openapi.GetOpenAPIDefinitions, opts.InformerName)
	if err != nil {
		return nil, err
	}
	generic.AuditBackend, generic.AuditPolicyRuleEvaluator = s.audit, s.audit
	generic.DisabledPostStartHooks.Insert(replacedHooks...)
	generic.SkipOpenAPIInstallation = s.sibling != nil
	generic.EffectiveVersion = releasedVersion{generic.EffectiveVersion}
	generic.EgressSelector = egressselector.NewEgressSelectorWithMap(s.network.dialers())

	config := &app.Config{Options: opts}
	kube, resolver, initializers, err := app.CreateKubeAPIServerConfig(opts, generic, informers, storage)
	if err != nil {
		return nil, err
	}
	config.KubeAPIs = kube
	generic.AdmissionControl = admissionShortcuts{generic.AdmissionControl.(admissionChain), s}
	transport := kube.ControlPlane.ProxyTransport
	webhookAuth := webhook.NewDefaultAuthenticationInfoResolverWrapper(
		transport, generic.EgressSelector, generic.LoopbackClientConfig, generic.TracerProvider)
	config.ApiExtensions, err = planeserver.CreateAPIExtensionsConfig(
		*generic, informers, initializers, opts.CompletedOptions, opts.MasterCount, resolver, webhookAuth)
	if err != nil {
		return nil, err
	}
	config.Aggregator, err = planeserver.CreateAggregatorConfig(
		*generic, opts.CompletedOptions, informers, resolver, transport, kube.ControlPlane.PeerProxy, initializers)
	if err != nil {
		return nil, err
	}
	entry := &config.Aggregator.GenericConfig.Config // every request enters through the aggregator
	if s.sibling != nil {
		entry.OpenAPIConfig = nil
	}
	buildChain := entry.BuildHandlerChainFunc
	entry.BuildHandlerChainFunc = func(api http.Handler, c *genericserver.Config) http.Handler {
		*handler = apiHandler{s.endpoints.openOnDemand(s.withSiblingsOpenAPI(s.withoutPurged(api))), c.RequestInfoResolver}
		return buildChain(handler.Handler, c)
	}
	s.faults.addFilters(entry)
	return config, nil
}

func (s *Sandbox) awaitReady(ctx context.Context, ended <-chan error) error {
	client, err := discovery.NewDiscoveryClientForConfig(s.admin)
	if err != nil {
		return err
	}
	for {
		err := client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		if err == nil {
			return nil
		}
		select {
		case err := <-ended:
			return errors.Join(errors.New("it stopped before it was ready"), err)
		case <-ctx.Done():
			return fmt.Errorf("not ready after %s: %w", startLimit, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
