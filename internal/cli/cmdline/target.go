package cmdline

import (
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Target is a cluster that daytwo writes to. It never defaults to the current context.
type Target struct {
	kubeconfig string
	Context    string
}

// AddFlags adds --kubeconfig and --context.
func (t *Target) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` to use")
	flags.StringVar(&t.Context, "context", "", "the `NAME` of the cluster's context (required)")
}

// Connect reads the kubeconfig, and makes no request.
func (t *Target) Connect() (*rest.Config, error) {
	if t.Context == "" {
		return nil, errors.New("this writes to a cluster, so name its context with --context; daytwo never assumes the current context")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.kubeconfig
	all, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	if all.Contexts[t.Context] == nil {
		return nil, fmt.Errorf("--context: the kubeconfig has no context %q", t.Context)
	}
	cluster, err := clientcmd.NewNonInteractiveClientConfig(*all, t.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--context: %w", err)
	}
	klog.SetLogger(logr.Discard())
	cluster.QPS, cluster.Burst, cluster.UserAgent, cluster.WarningHandler = 100, 200, "daytwo", rest.NoWarnings{}
	return cluster, nil
}
