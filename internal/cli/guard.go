package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/guard"
)

func newGuardCommand() *cobra.Command {
	var o guard.Options
	var file string
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Run in a cluster, to warn of or refuse a selector that would lose its pods",
		Long: `Runs in a pod of the chart charts/daytwo-guard. As a validating webhook it sees an update that
would take a Service, budget or NetworkPolicy from some running pods to none. It warns, or
refuses in a namespace with the label daytwo/guard=refuse. It also looks at all selectors
from time to time, and exports the findings as Prometheus metrics.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Namespace == "" {
				return errors.New("--namespace is needed; the chart charts/daytwo-guard gives it")
			}
			if o.Interval <= 0 {
				return fmt.Errorf("--interval: must be longer than 0s, not %s", o.Interval)
			}
			var err error
			if file != "" {
				settings, err := config.Load(file)
				if err != nil {
					return err
				}
				if o.Acceptances, err = acceptancesIn(settings); err != nil {
					return err
				}
			}
			if o.Cluster, err = rest.InClusterConfig(); err != nil {
				return fmt.Errorf("the guard runs in a pod, with its service account: %w", err)
			}
			o.Cluster.QPS, o.Cluster.UserAgent = -1, "daytwo-guard"
			o.Log = logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
			ctrllog.SetLogger(o.Log)
			klog.SetLogger(o.Log)
			spareMemory()
			if err := guard.Run(cmd.Context(), o); !errors.Is(context.Cause(cmd.Context()), errInterrupted) {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Namespace, "namespace", "", "its own `NAMESPACE`")
	flags.StringVar(&o.Name, "name", "daytwo-guard", "the `NAME` of its Service, Secret and ValidatingWebhookConfiguration")
	flags.StringVar(&o.CertDir, "cert-dir", "/certs", "the `DIR` at which that Secret is mounted")
	flags.IntVar(&o.WebhookPort, "webhook-port", 9443, "the `PORT` of the webhook")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8080", "the `ADDRESS` of /metrics")
	flags.StringVar(&o.HealthAddress, "health-address", ":8081", "the `ADDRESS` of /healthz and /readyz")
	flags.DurationVar(&o.Interval, "interval", time.Minute, "the time between two looks at all selectors")
	flags.StringVar(&file, "config", "", "a `FILE` like "+config.FileName+", whose accepted findings are left out of the metrics")
	return cmd
}
