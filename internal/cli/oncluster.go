package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/env/existing"
	"github.com/daytwo-k8s/daytwo/internal/project"
)

// onCluster has the flags of a test against an operator that is already installed.
type onCluster struct {
	cmdline.Target
	wanted bool
	// restart is the controller's Deployment, as NAMESPACE/NAME, if its pods may be deleted.
	restart string
}

// clusterTimeout is the default where real pods have to start.
const clusterTimeout = 2 * time.Hour

func (c *onCluster) add(flags *pflag.FlagSet) {
	flags.BoolVar(&c.wanted, "cluster", false, "test the operator that is installed in a cluster, in namespaces that daytwo creates")
	c.AddFlags(flags)
	flags.StringVar(&c.restart, "restart-controller", "", "with --cluster, allow deleting the pods of this Deployment, as `NAMESPACE/NAME`")
}

// adjust drops the sandbox settings of daytwo.yaml, and rejects flags that would be ignored.
func (c *onCluster) adjust(s *settings, hasCommand bool) error {
	wrong, problem := []string{"context", "kubeconfig", "restart-controller"}, "needs --cluster"
	if c.wanted {
		wrong = []string{"install", "values", "set", "workload", "isolation", "image", "kube-version", "ignore-rbac", "previous"}
		problem = "is for the sandbox; with --cluster the operator is already installed"
	}
	if i := slices.IndexFunc(wrong, s.Flags.Changed); i >= 0 {
		return fmt.Errorf("--%s %s", wrong[i], problem)
	}
	if !c.wanted {
		return nil
	}
	if hasCommand {
		return errors.New("a command " + problem)
	}
	if namespace, name, _ := strings.Cut(c.restart, "/"); c.restart != "" && (namespace == "" || name == "") {
		return fmt.Errorf("--restart-controller: must be NAMESPACE/NAME of a Deployment, not %q", c.restart)
	}
	if s.Fields == "" && !slices.ContainsFunc(s.Only, fieldPath.MatchString) {
		s.Fields = "metadata"
	}
	if s.Fields == "all" && !slices.ContainsFunc(s.Only, fieldPath.MatchString) {
		return s.BadValue("fields", "fields", errors.New("on a cluster, name the fields with --only, "+
			"because a generated value could name a real priority class, privilege or bucket"))
	}
	if len(s.Samples) == 0 && (len(s.Install) == 0 || len(s.Command) == 0) {
		s.Samples, s.foundSamples = s.inProject(project.Scan(s.Dir).KubebuilderSamples()), true
	}
	s.Image, s.KubeVersion = "", ""
	s.Install, s.Build, s.Command, s.Controllers, s.Previous = nil, nil, nil, nil, config.Previous{}
	if len(s.Samples) == 0 {
		return errors.New("nothing to test. Give a sample (--sample, or samples)")
	}
	if s.Timeout == config.Defaults().Timeout && !s.Flags.Changed("timeout") {
		s.Timeout = clusterTimeout + s.Budget
	}
	_, err := c.Connect()
	return err
}

// options assumes that adjust has accepted the command line.
func (c *onCluster) options(s *settings) (*existing.Options, error) {
	cluster, err := c.Connect()
	return &existing.Options{Config: cluster, Deployment: c.restart, RestartLimit: max(s.StartTimeout, 5*time.Minute)}, err
}
