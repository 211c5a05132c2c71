package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// commandSpec says how to run a local program in the place of the container.
func (c *Controller) commandSpec(ctx context.Context, values *podValues, dir string) (*supervisor.Spec, error) {
	mounts, err := values.writeVolumes(ctx)
	if err != nil {
		return nil, err
	}
	home, temp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return nil, err
	}
	spec, env, server := &supervisor.Spec{Dir: c.options.Dir}, inheritedEnv(), c.server
	if c.options.Isolation == Namespaces {
		spec.Dir, server = resolve(spec.Dir), fmt.Sprint("127.0.0.1:", c.apiPort())
		spec.Jail, err = c.jailOnHost(mounts, dir, home)
	} else {
		env["TMPDIR"] = temp
		err = linkTemporaryVolumes(mounts, temp)
	}
	if err != nil {
		return nil, err
	}
	declared, err := values.env(ctx)
	if err != nil {
		return nil, err
	}
	env["HOSTNAME"] = c.options.Pod.Name
	maps.Copy(env, declared)
	env["HOME"] = home
	if container := c.options.Container; len(c.options.Command) == 1 {
		spec.Command = expandAll(slices.Concat(container.Command[min(1, len(container.Command)):], container.Args), declared)
	}
	spec.Command = slices.Concat([]string{c.program}, c.options.Command[1:], spec.Command)
	// With no token the file is empty, so that no client goes on to look for the user's own kubeconfig.
	env["KUBECONFIG"] = filepath.Join(home, ".kube", "config")
	if HasToken(c.options.Container) {
		err = c.writeKubeconfig(env["KUBECONFIG"], server, values.token)
	} else {
		err = writeFile(env["KUBECONFIG"], nil)
	}
	spec.Env = asList(env)
	return spec, err
}

// HasToken reports whether a container has a volume where clients look for the service account's token.
func HasToken(container *corev1.Container) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return filepath.Clean(m.MountPath) == accountDir })
}

// linkTemporaryVolumes gives a command that has no isolation the volumes that its pod mounts under /tmp.
// controller-runtime looks for a webhook's certificate there.
func linkTemporaryVolumes(mounts []supervisor.Mount, temp string) error {
	slices.SortFunc(mounts, func(a, b supervisor.Mount) int { return len(a.Target) - len(b.Target) })
	for _, m := range mounts {
		link := filepath.Join(temp, strings.TrimPrefix(m.Target, "/tmp/"))
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(m.Source, link)); err != nil {
			return err
		}
	}
	return nil
}

// jailOnHost returns a jail in which the command also sees the host's files.
func (c *Controller) jailOnHost(mounts []supervisor.Mount, dir, home string) (*supervisor.Jail, error) {
	jail, err := c.newJail(mounts, dir)
	if err != nil {
		return nil, err
	}
	// Java and some other runtimes read the home folder from the user database instead of HOME.
	for _, realHome := range realHomes() {
		if _, err := os.Stat(filepath.Join(realHome, ".kube")); err == nil {
			kube := supervisor.Mount{Source: filepath.Join(home, ".kube"), Target: filepath.Join(realHome, ".kube")}
			jail.Mounts = append(jail.Mounts, kube)
		}
	}
	for i, m := range jail.Mounts { // /var/run is a link
		jail.Mounts[i].Target = filepath.Join(resolve(filepath.Dir(m.Target)), filepath.Base(m.Target))
	}
	jail.Mounts = slices.Concat(viewOf(c.options, c.program), jail.Mounts, []supervisor.Mount{{Source: home, Target: home}})
	return jail, nil
}

func (c *Controller) writeKubeconfig(path, server, token string) error {
	const name = "daytwo"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: "https://" + server, CertificateAuthorityData: c.options.Cluster.CAData},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: c.options.Pod.Namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return writeFile(path, content)
}
