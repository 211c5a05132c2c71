package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo-k8s/daytwo/internal/env"
	"github.com/daytwo-k8s/daytwo/internal/image"
	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/sandbox"
)

// member is a program or an image that runs in the place of a container.
type member struct {
	*launch.Controller
	workload   string
	disconnect func()
}

// newMember prepares a container. The command's image, if it names an image, replaces the image called replaced.
func (l *Local) newMember(ctx context.Context, c Command, container *install.OperatorContainer, replaced string) (m member, err error) {
	o := l.options
	options := launch.Options{
		Command: c.Words, Dir: c.Dir, InitLimit: o.StartLimit, Isolation: o.Isolation, Log: &l.controllers.log,
		Projects: []string{o.Project}, Shown: o.Shown, Writable: o.Writable,
		Cluster: l.Sandbox.Config(), Pod: container.Pod, Container: container.Container, User: container.User(),
		ServiceVariables: sandbox.ServiceVariables, Requests: l.Env.Requests, Secrets: o.Secrets,
	}
	imageOf := func(of *corev1.Container) (*launch.Image, error) {
		if c.Image != "" && of.Image == replaced {
			return forLaunch(o.Images.Open(ctx, c.Image))
		}
		return forLaunch(o.Images.Pull(ctx, of.Image))
	}
	name := c.program()
	if len(c.Words) == 0 {
		if c.Image == "" && container.Ref.Name == "" {
			return m, errors.New("the install manifests have no workload that names an image; " +
				"give the controller's command after --, or its image with --image")
		}
		name = "the image " + container.Container.Image
		if container.Container.Image == replaced {
			name = "the image " + cmp.Or(c.Image, replaced)
		}
		if options.Image, err = imageOf(container.Container); err != nil {
			return m, err
		}
	}
	for i := range container.Pod.Spec.InitContainers {
		each := launch.InitContainer{Container: &container.Pod.Spec.InitContainers[i]}
		switch policy := each.Container.RestartPolicy; {
		case policy != nil && *policy == corev1.ContainerRestartPolicyAlways: // a sidecar, like the pod's other containers
		case len(c.Words) > 0:
			l.installation.LeaveOutInitContainer(container, each.Container.Name)
		default:
			if each.Image, err = imageOf(each.Container); err != nil {
				return m, fmt.Errorf("init container %s: %w", each.Container.Name, err)
			}
			options.InitContainers = append(options.InitContainers, each)
		}
	}
	o.Notice(name + " runs as " + container.Workload)
	if !launch.HasToken(container.Container) {
		o.Notice("its pod mounts no service account token (automountServiceAccountToken), so it cannot use the API server")
	}
	controller, err := launch.New(options)
	if err != nil {
		return m, err
	}
	return member{controller, container.Workload, l.Sandbox.Connect(container.Pod, controller.Dial)}, nil
}

func forLaunch(unpacked *image.Image, err error) (*launch.Image, error) {
	if err != nil {
		return nil, env.InputError{Err: err}
	}
	c := unpacked.Config
	return &launch.Image{Root: unpacked.Root, Entrypoint: c.Entrypoint, Cmd: c.Cmd, Env: c.Env, User: c.User, WorkingDir: c.WorkingDir}, nil
}
