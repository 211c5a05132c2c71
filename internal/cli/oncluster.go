package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// target is a cluster that daytwo is to write to. It is never the current context by default.
type target struct{ kubeconfig, context string }

func (t *target) add(flags *pflag.FlagSet) {
	flags.StringVar(&t.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` to use")
	flags.StringVar(&t.context, "context", "", "the `NAME` of the cluster's context, which must be given")
}

func (t *target) connect() (*rest.Config, error) {
	if t.context == "" {
		return nil, errors.New("this writes to a cluster, so name its context with --context; the current one is never taken")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.kubeconfig
	all, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	if all.Contexts[t.context] == nil {
		return nil, fmt.Errorf("--context: the kubeconfig has no context %q", t.context)
	}
	cluster, err := clientcmd.NewNonInteractiveClientConfig(*all, t.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--context: %w", err)
	}
	klog.SetLogger(logr.Discard())
	cluster.QPS, cluster.Burst, cluster.UserAgent, cluster.WarningHandler = 100, 200, "daytwo", rest.NoWarnings{}
	return cluster, nil
}

// onCluster has the flags of a test against an operator that is already installed.
type onCluster struct {
	target
	wanted bool
	// restart is the controller's Deployment, as NAMESPACE/NAME, if its pods may be deleted.
	restart string
}

// clusterTimeout is the default where real pods have to start.
const clusterTimeout = 2 * time.Hour

func (c *onCluster) add(flags *pflag.FlagSet) {
	flags.BoolVar(&c.wanted, "cluster", false, "test the operator that is installed in a cluster, in namespaces of daytwo's own")
	c.target.add(flags)
	flags.StringVar(&c.restart, "restart-controller", "", "with --cluster, allow deleting the pods of this Deployment, as `NAMESPACE/NAME`")
}

// adjust sets aside what daytwo.yaml says of the sandbox, and refuses flags that would be ignored.
func (c *onCluster) adjust(s *settings, hasCommand bool) error {
	wrong, problem := []string{"context", "kubeconfig", "restart-controller"}, "needs --cluster"
	if c.wanted {
		wrong, problem = []string{"install", "values", "set", "workload", "isolation"}, "is for the sandbox; with --cluster the operator is already installed"
	}
	if i := slices.IndexFunc(wrong, s.flags.Changed); i >= 0 {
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
	if s.Fields == "all" && !slices.ContainsFunc(s.Only, fieldPath.MatchString) {
		return s.blame("fields", "fields", errors.New("on a cluster, name the fields with --only: a made-up value may be a priority class, a privilege or someone's bucket"))
	}
	s.discover()
	if s.Install, s.Build, s.Command, s.Controllers, s.Previous = nil, nil, nil, nil, (config.Previous{}); len(s.Samples) == 0 {
		return errors.New("nothing to test. Give a sample (--sample, or samples)")
	}
	if s.Timeout == config.Defaults().Timeout && !s.flags.Changed("timeout") {
		s.Timeout = clusterTimeout + s.Budget
	}
	_, err := c.connect()
	return err
}

// run is the scenarios, with the stage's samples and no sandbox.
func (c *onCluster) run(ctx context.Context, st *stage, o scenario.Options) ([]*evidence.Experiment, error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	controller := &installed{limit: max(st.settings.StartTimeout, 5*time.Minute)}
	if controller.client, err = kubernetes.NewForConfig(cluster); err != nil {
		return nil, err
	}
	if controller.namespace, controller.name, o.CanRestart = strings.Cut(c.restart, "/"); o.CanRestart {
		if _, err := controller.pods(ctx); err != nil {
			return nil, fmt.Errorf("--restart-controller: %w", err)
		}
	}
	st.progress.notice(fmt.Sprintf("testing in the context %s, in namespaces named daytwo-*", c.context))
	o.OnCluster, o.Cluster, o.Janitor, o.Controller = true, cluster, cluster, controller
	o.HoldPods = func(string) func() { return func() {} } // real pods take their time anyway
	return scenario.Run(ctx, st.describe(o))
}

// installed is a controller that runs in the cluster. Nothing of it is seen but its pods.
type installed struct {
	client          kubernetes.Interface
	namespace, name string
	limit           time.Duration
}

func (*installed) Stop(context.Context) error   { return nil }
func (*installed) Exited() string               { return "" }
func (*installed) LogSince(int) ([]string, int) { return nil, 0 }

// pods leaves out any that the Deployment's selector merely captures.
func (c *installed) pods(ctx context.Context) ([]corev1.Pod, error) {
	deployment, err := c.client.AppsV1().Deployments(c.namespace).Get(ctx, c.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := c.client.CoreV1().Pods(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner == nil || owner.Name != c.name+"-"+pod.Labels["pod-template-hash"]
	}), nil
}

// Restart deletes the pods, which leaves the Deployment as it is, and waits for their successors.
func (c *installed) Restart(ctx context.Context) error {
	old, err := c.pods(ctx)
	if err == nil && len(old) == 0 {
		err = errors.New("it has no pods")
	}
	for i := 0; err == nil && i < len(old); i++ {
		err = c.client.CoreV1().Pods(c.namespace).Delete(ctx, old[i].Name, metav1.DeleteOptions{})
	}
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, c.limit, true, func(ctx context.Context) (bool, error) {
			now, err := c.pods(ctx)
			return len(now) > 0 && !slices.ContainsFunc(now, func(pod corev1.Pod) bool {
				return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
					return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
				})
			}), err
		})
	}
	if err != nil {
		return fmt.Errorf("restarting the Deployment %s/%s: %w", c.namespace, c.name, err)
	}
	return nil
}
