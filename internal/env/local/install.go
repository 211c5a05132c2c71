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
		if l.options.sibling != nil {
			dropDescriptions(manifests[i].Unstructured)
		}
	}
	// The stand-in for cert-manager must outlive the context, since a clone serves many cases and samples.
	lifetime, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })()
	l.endStandIns = append(l.endStandIns, end)
	if l.installation, err = install.Apply(lifetime, l.Sandbox.DirectConfig(), manifests); err != nil {
		return err
	}
	containers, err := l.addControllers(ctx, release.Commands)
	if err != nil {
		return err
	}
	if len(containers) > 0 {
		l.Env.Controller, l.Env.RealRBAC, l.Env.HasOtherControllers = containers[0].Ref, containers[0].RealRBAC, len(containers) > 1
		servers, err := l.addWebhookServers(ctx, release.Commands[0], containers)
		if err != nil {
			return err
		}
		containers = append(containers, servers...)
	}
	l.webhooks, err = l.installation.ConnectWebhooks(ctx, l.Sandbox.DialService, containers...)
	l.Env.Webhooks = l.webhooks
	return err
}

func (l *Local) addControllers(ctx context.Context, commands []Command) (containers []*install.OperatorContainer, err error) {
	hints := install.Hints{Kinds: l.options.Kinds, IgnoresRBAC: l.options.IgnoresRBAC}
	for _, other := range commands[min(1, len(commands)):] {
		name, _, _ := strings.Cut(other.Workload, "/")
		hints.Taken = append(hints.Taken, name)
	}
	for _, c := range commands {
		hints.Workload, hints.Program = c.Workload, c.program()
		container, err := l.installation.FindContainer(ctx, hints)
		if err != nil {
			return nil, err
		}
		hasSameUser := func(other *install.OperatorContainer) bool { return other.User() == container.User() }
		if i := slices.IndexFunc(containers, hasSameUser); i >= 0 {
			return nil, fmt.Errorf("%s and %s share a service account, so their writes could not be told apart",
				containers[i].Workload, container.Workload)
		}
		l.Sandbox.Audit(container.User(), l.Env.Requests)
		m, err := l.newMember(ctx, c, container, container.Container.Image)
		if err != nil {
			return nil, err
		}
		l.controllers.members, containers = append(l.controllers.members, m), append(containers, container)
	}
	return containers, nil
}

// addWebhookServers adds the other workloads that serve the install's webhooks. A local program can stand in only for a
// container that runs the same program as the controller's container, and only if the workloads give the arguments.
func (l *Local) addWebhookServers(
	ctx context.Context, c Command, controllers []*install.OperatorContainer,
) (added []*install.OperatorContainer, err error) {
	// With no isolation, two programs would want the same ports.
	if len(c.Words) > 1 || l.options.Isolation == launch.None {
		return nil, nil
	}
	main := controllers[0].Container
	program := func(command []string) []string { return command[:min(1, len(command))] }
	for _, found := range l.installation.FindWebhookServers(ctx, controllers) {
		isSameProgram := found.Container.Image == main.Image && slices.Equal(program(found.Container.Command), program(main.Command))
		if len(c.Words) > 0 && !isSameProgram {
			continue
		}
		m, err := l.newMember(ctx, c, found, main.Image)
		if err != nil {
			return nil, err
		}
		sharesUser := slices.ContainsFunc(controllers, func(each *install.OperatorContainer) bool { return each.User() == found.User() })
		l.controllers.servers, added = append(l.controllers.servers, server{m, sharesUser}), append(added, found)
	}
	return added, nil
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
func (l *Local) Start(ctx context.Context) error {
	if err := l.controllers.Restart(ctx); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, l.options.StartLimit, true, func(context.Context) (bool, error) {
		isUp, err := l.Env.Webhooks.AreReachable(ctx)
		return isUp || l.controllers.Exited() != "", err
	})
	if wait.Interrupted(err) {
		return l.Env.Webhooks.RemoveUnreachable(ctx, nil)
	}
	return err
}
