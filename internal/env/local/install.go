package local

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
)

func (l *Local) install(ctx context.Context, release Release) (err error) {
	// Applying changes the manifests, and other sandboxes read them at the same time.
	manifests := slices.Clone(release.Manifests)
	for i := range manifests {
		manifests[i].Unstructured = manifests[i].DeepCopy()
	}
	if l.installation, err = install.Apply(ctx, l.Sandbox.Config(), manifests); err != nil {
		return err
	}
	hints := install.Hints{Kinds: l.options.Kinds}
	for _, other := range release.Commands[min(1, len(release.Commands)):] {
		name, _, _ := strings.Cut(other.Workload, "/")
		hints.Taken = append(hints.Taken, name)
	}
	var containers []*install.OperatorContainer
	for _, c := range release.Commands {
		hints.Workload, hints.Program = c.Workload, c.Words[0]
		container, err := l.installation.FindContainer(ctx, hints)
		if err != nil {
			return err
		}
		hasSameUser := func(other *install.OperatorContainer) bool { return other.User() == container.User() }
		if i := slices.IndexFunc(containers, hasSameUser); i >= 0 {
			return fmt.Errorf("%s and %s share a service account, so their writes could not be told apart",
				containers[i].Workload, container.Workload)
		}
		if err := l.addController(c, container); err != nil {
			return err
		}
		containers = append(containers, container)
	}
	if len(containers) > 0 {
		l.Env.Controller, l.Env.RealRBAC, l.Env.HasOtherControllers = containers[0].Ref, containers[0].RealRBAC, len(containers) > 1
	}
	l.Env.Webhooks, err = l.installation.ConnectWebhooks(ctx, l.Sandbox.DialService, containers...)
	return err
}

func (l *Local) addController(c Command, container *install.OperatorContainer) error {
	o := l.options
	o.Notice(fmt.Sprintf("%s runs as %s", c.Words[0], container.Workload))
	l.Sandbox.Audit(container.User(), l.Env.Requests)
	controller, err := launch.New(launch.Options{
		Command: c.Words, Dir: c.Dir, Isolation: o.Isolation, Log: &l.controllers.log,
		Projects: []string{o.Project}, Shown: o.Shown, Writable: o.Writable,
		Cluster: l.Sandbox.Config(), Pod: container.Pod, Container: container.Container, User: container.User(),
		Requests: l.Env.Requests, Secrets: o.Secrets,
	})
	if err != nil {
		return err
	}
	disconnect := l.Sandbox.Connect(container.Pod, controller.Dial)
	l.controllers.members = append(l.controllers.members, member{controller, container.Workload, disconnect})
	return nil
}

// upgrade puts the present release in the place of the previous release.
func (l *Local) upgrade(ctx context.Context) error {
	l.controllers.close()
	if err := l.installation.RemoveWorkloads(ctx); err != nil {
		return err
	}
	return l.install(ctx, l.options.Release)
}

// Start starts the controllers, and goes on without the webhooks that do not answer in time.
func (l *Local) Start(ctx context.Context, limit time.Duration) error {
	if err := l.controllers.Restart(ctx); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		isUp, err := l.Env.Webhooks.AreReachable(ctx)
		return isUp || l.controllers.Exited() != "", err
	})
	if wait.Interrupted(err) {
		return l.Env.Webhooks.RemoveUnreachable(ctx, nil)
	}
	return err
}
