// Package existing provides an Env in someone's cluster, where the controller is already installed.
package existing

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/reconnect"
)

// Each case is two instances with real pods.
const casesPerBatch = 4

// Options name the cluster.
type Options struct {
	Config *rest.Config
	// Deployment is the controller's Deployment, as NAMESPACE/NAME, if daytwo may delete its pods.
	Deployment string
	// RestartLimit is how long new pods of that Deployment may take.
	RestartLimit time.Duration
}

// Cluster is an Env, and the namespaces that a run creates in it.
type Cluster struct {
	Env     *env.Env
	scratch *runScratch
}

// Open connects to the cluster. The caller must call CleanUp.
func Open(ctx context.Context, options Options) (*Cluster, error) {
	var outages *reconnect.Outages
	options.Config, outages = reconnect.Wrap(options.Config)
	client, err := dynamic.NewForConfig(options.Config)
	if err != nil {
		return nil, err
	}
	run := strings.TrimSuffix(env.NewPrefix(), "-")
	scratch := &runScratch{Scratch: Scratch{client, scratchLabel + "=" + run}, run: run}
	c := &Cluster{scratch: scratch, Env: &env.Env{
		Admin: options.Config, Cleanup: options.Config, RealPods: true, Scratch: scratch, Limits: env.Limits{Cases: casesPerBatch},
		Outages: outages, LeftOut: func() []evidence.NotChecked { return nil },
	}}
	if options.Deployment == "" {
		return c, nil
	}
	d := &deployment{limit: options.RestartLimit}
	d.namespace, d.name, _ = strings.Cut(options.Deployment, "/")
	if d.client, err = kubernetes.NewForConfig(options.Config); err != nil {
		return nil, err
	}
	if _, err := d.pods(ctx); err != nil {
		return nil, fmt.Errorf("--restart-controller: %w", err)
	}
	c.Env.Restart = d.restart
	return c, nil
}

// CleanUp removes the namespaces of the run. It goes on after the run has been interrupted.
func (c *Cluster) CleanUp(ctx context.Context, step func(string)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalizerLimit+removalLimit+time.Minute)
	defer cancel()
	if !c.scratch.isUsed {
		return nil
	}
	step("removing the namespaces of this run")
	names, err := c.scratch.List(ctx, 0)
	if err == nil {
		err = c.scratch.Remove(ctx, names)
	}
	if err != nil {
		return fmt.Errorf("cleaning up: %w; run daytwo clean", err)
	}
	return nil
}

// runScratch is the namespaces of one run.
type runScratch struct {
	Scratch
	run    string
	isUsed bool
}

func (s *runScratch) Prefix() string { return s.run + "-" }

func (s *runScratch) Create(ctx context.Context, name string, resource schema.GroupVersionResource) error {
	if !strings.HasPrefix(name, s.Prefix()) {
		return fmt.Errorf("%s is no namespace of this run", name)
	}
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	namespace.SetName(name)
	namespace.SetLabels(map[string]string{scratchLabel: s.run})
	if !resource.Empty() {
		namespace.SetAnnotations(map[string]string{resourceAnnotation: resource.Resource + "." + resource.Version + "." + resource.Group})
	}
	// The request is not cancelled with the run: otherwise the namespace could appear after CleanUp has listed the namespaces.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	s.isUsed = true
	_, err := s.client.Resource(namespaceResource).Create(ctx, namespace, metav1.CreateOptions{})
	return err
}

func (s *runScratch) Delete(ctx context.Context, name string) {
	go func() { _ = s.delete(ctx, name) }() // CleanUp tries again, and says what fails
}
