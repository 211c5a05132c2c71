package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/user"
	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// Image is an unpacked container image, with the settings of its configuration. It must have no /dev, /proc or /sys.
type Image struct {
	Root                 string
	Entrypoint, Cmd, Env []string
	User, WorkingDir     string
}

// InitContainer is a container that runs to its end before each start of the controller.
type InitContainer struct {
	Container *corev1.Container
	Image     *Image
}

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// imageSpec says how to run a container as a container runtime would.
func (c *Controller) imageSpec(ctx context.Context, values *podValues, image *Image, dir string) (*supervisor.Spec, error) {
	container := values.container
	account, err := accountOf(c.options.Pod, container, image)
	if err != nil {
		return nil, err
	}
	mounts, err := values.writeVolumes(ctx)
	if err != nil {
		return nil, err
	}
	jail, err := c.newJail(mounts, dir)
	if err != nil {
		return nil, err
	}
	jail.Image, jail.User, jail.Group = image.Root, account.Uid, account.Gid
	jail.IsReadOnly = container.SecurityContext != nil && isTrue(container.SecurityContext.ReadOnlyRootFilesystem)
	jail.WorkingDir = filepath.Join("/", cmp.Or(container.WorkingDir, image.WorkingDir))

	declared, err := values.env(ctx)
	if err != nil {
		return nil, err
	}
	// Of two values for one variable, a process gets the last.
	defaults := []string{"PATH=" + defaultPath, "HOME=" + account.Home, "HOSTNAME=" + c.options.Pod.Name}
	spec := &supervisor.Spec{Jail: jail, Dir: jail.WorkingDir, Env: slices.Concat(defaults, image.Env, asList(declared))}
	switch command, args := expandAll(container.Command, declared), expandAll(container.Args, declared); {
	case len(command) > 0:
		spec.Command = slices.Concat(command, args)
	case len(args) > 0:
		spec.Command = slices.Concat(image.Entrypoint, args)
	default:
		spec.Command = slices.Concat(image.Entrypoint, image.Cmd)
	}
	if len(spec.Command) == 0 {
		return nil, errors.New("neither the container nor its image has a command")
	}
	return spec, nil
}

// accountOf returns the user that a container runs as, and refuses the users that a kubelet refuses.
func accountOf(pod *corev1.Pod, container *corev1.Container, image *Image) (*user.ExecUser, error) {
	ofPod := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	name, group, _ := strings.Cut(cmp.Or(image.User, "0"), ":")
	if id := cmp.Or(own.RunAsUser, ofPod.RunAsUser); id != nil {
		name, group = fmt.Sprint(*id), ""
	}
	if id := cmp.Or(own.RunAsGroup, ofPod.RunAsGroup); id != nil {
		group = fmt.Sprint(*id)
	}
	if id, err := strconv.Atoi(name); isTrue(cmp.Or(own.RunAsNonRoot, ofPod.RunAsNonRoot)) && (err != nil || id == 0) {
		return nil, fmt.Errorf("the container has runAsNonRoot, so a kubelet refuses the user %q; use a number other than 0", name)
	}
	var databases [2]string
	for i, file := range []string{"/etc/passwd", "/etc/group"} {
		path, err := securejoin.SecureJoin(image.Root, file)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe would block for ever
			databases[i] = path
		}
	}
	return user.GetExecUserPath(strings.TrimSuffix(name+":"+group, ":"), &user.ExecUser{Home: "/"}, databases[0], databases[1])
}

// runInitContainers runs the init containers in turn. They share the pod's volumes with the controller.
func (c *Controller) runInitContainers(ctx context.Context, values *podValues, dir string) error {
	for _, each := range c.options.InitContainers {
		name := each.Container.Name
		spec, err := c.imageSpec(ctx, values.of(each.Container), each.Image, filepath.Join(dir, "init-"+name))
		if err == nil {
			err = c.runToEnd(ctx, spec)
		}
		if err != nil {
			return fmt.Errorf("init container %s: %w", name, err)
		}
	}
	return nil
}

func (c *Controller) runToEnd(ctx context.Context, spec *supervisor.Spec) error {
	p, err := supervisor.Start(spec, c.server, c.log)
	if err != nil {
		return err
	}
	defer p.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(c.options.InitLimit):
		return fmt.Errorf("it did not end within %s; if it is slow, raise --start-timeout", c.options.InitLimit)
	case <-p.Done():
	}
	if p.Exit() != "exit status 0" {
		return errors.New("it ended with " + p.Exit())
	}
	return nil
}
