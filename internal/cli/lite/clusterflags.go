package lite

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

// clusterFlags copy kubectl's flags, and find a cluster the way kubectl does.
type clusterFlags struct {
	wanted, allNamespaces bool
	kubeconfig            string
	overrides             clientcmd.ConfigOverrides
	// dependent are the flags that mean nothing without --cluster.
	dependent *pflag.FlagSet
	// context is the name of the context that is read.
	context string
}

func (c *clusterFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&c.wanted, "cluster", false, "read the cluster of the current context")
	c.dependent = pflag.NewFlagSet("", pflag.ContinueOnError)
	c.dependent.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "read every namespace of the cluster")
	c.dependent.StringVar(&c.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` to use")
	c.dependent.StringVar(&c.overrides.CurrentContext, "context", "", "the `NAME` of the kubeconfig's context to use")
	c.dependent.StringVar(&c.overrides.AuthInfo.Impersonate, "as", "", "the `USER` to impersonate")
	c.dependent.StringArrayVar(&c.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "a `GROUP` to impersonate (repeatable)")
	c.dependent.StringVar(&c.overrides.Timeout, "request-timeout", "", "the `TIME` that one request may take (default 1m)")
	flags.AddFlagSet(c.dependent)
}

func (c *clusterFlags) apply(o *survey.Options, flags *pflag.FlagSet) error {
	if !c.wanted {
		var err error
		c.dependent.VisitAll(func(flag *pflag.Flag) {
			if flags.Changed(flag.Name) {
				err = fmt.Errorf("--%s needs --cluster", flag.Name)
			}
		})
		return err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, c.overrides.Context.Namespace = c.kubeconfig, o.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
	var err error
	if o.Cluster, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return errors.New("--cluster: there is no kubeconfig with a current context; name one with --kubeconfig or --context")
	} else if err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	o.Cluster.UserAgent, o.AllNamespaces = "daytwo", c.allNamespaces
	raw, _ := loader.RawConfig() // it has just been loaded
	c.context = cmp.Or(c.overrides.CurrentContext, raw.CurrentContext)
	for _, path := range o.Paths {
		if _, err := os.Stat(path); raw.Contexts[path] != nil && path != c.context && (err != nil || !flags.Changed("context")) {
			return fmt.Errorf("--cluster takes no name, and %s is also a context; give --context %[1]s, or ./%[1]s for the path", path)
		}
	}
	o.Namespace, _, err = loader.Namespace()
	return err
}
