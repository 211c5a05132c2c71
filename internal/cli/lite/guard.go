package lite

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
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/guard"
)

func newGuardCommand() *cobra.Command {
	var o guard.Options
	var file, kubeconfig string
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Run in a cluster, to warn about or reject a selector that would lose its pods",
		Long: `Runs in a pod of the chart charts/daytwo-guard, as a validating webhook. It warns about an
update after which a Service, PodDisruptionBudget or NetworkPolicy would have no ready pod,
whether the update changes that object or a pod template. In a namespace with the label
daytwo/guard=refuse, it rejects the update, unless the update may be part of a sound release.
It also checks all selectors periodically, and exports the findings as Prometheus metrics.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Namespace == "" {
				return errors.New("--namespace is required; the chart charts/daytwo-guard sets it")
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
				if o.Acceptances, err = cmdline.AcceptancesIn(settings); err != nil {
					return err
				}
			}
			if kubeconfig != "" {
				if o.Cluster, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
					return fmt.Errorf("--kubeconfig: %w", err)
				}
			} else if o.Cluster, err = rest.InClusterConfig(); err != nil {
				return fmt.Errorf("the guard must run in a pod, with a service account: %w", err)
			}
			o.Cluster.UserAgent = "daytwo-guard"
			o.Log = logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
			ctrllog.SetLogger(o.Log)
			klog.SetLogger(o.Log)
			tuneGarbageCollector(guardGrowth)
			if err := guard.Run(cmd.Context(), o); !errors.Is(context.Cause(cmd.Context()), evidence.ErrInterrupted) {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Namespace, "namespace", "", "the `NAMESPACE` that the guard runs in")
	flags.StringVar(&o.Name, "name", "daytwo-guard", "the `NAME` of the guard's Service, Secret and ValidatingWebhookConfiguration")
	flags.StringVar(&o.CertDir, "cert-dir", "/certs", "the `DIR` where the guard's Secret is mounted")
	flags.IntVar(&o.WebhookPort, "webhook-port", 9443, "the `PORT` of the webhook")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8080", "the `ADDRESS` of /metrics")
	flags.StringVar(&o.HealthAddress, "health-address", ":8081", "the `ADDRESS` of /healthz and /readyz")
	flags.DurationVar(&o.Interval, "interval", time.Minute, "the time between two checks of all selectors")
	flags.StringVar(&kubeconfig, "kubeconfig", "", "use this kubeconfig `FILE` instead of the pod's service account")
	flags.StringVar(&file, "config", "", "a `FILE` like "+config.FileName+", whose accepted findings are left out of the metrics")
	return cmd
}
