package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	httpsPort = 443
	// sparePort is the API server's port when the controller itself serves on 443.
	sparePort     = 6443
	tokenLifetime = 7 * 24 * time.Hour
)

// podSpec writes the pod's files into dir and says how to run the command.
func (c *Controller) podSpec(ctx context.Context, dir string) (*processSpec, error) {
	pod, container := c.options.Pod, c.options.Container
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}
	accounts := c.client.CoreV1().ServiceAccounts(pod.Namespace)
	token, err := accounts.CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	c.options.Secrets.Add(token.Status.Token)
	values := &podValues{options: c.options, client: c.client, token: token.Status.Token, written: map[string][]byte{}}

	home, temp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	kubeconfig := filepath.Join(home, ".kube", "config")
	env := inheritedEnv()
	env["HOSTNAME"] = pod.Name
	spec := &processSpec{Dir: c.options.Dir}
	volumes := filepath.Join(dir, "volumes")
	mounts, err := values.writeVolumes(ctx, volumes)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return len(projectionsOf(v)) > 0 && !strings.HasPrefix(v.Name, "kube-api-access-")
	}) {
		c.stopRefresh = values.refreshVolumes(volumes)
	}
	server := c.server
	if c.options.Isolation == Namespaces {
		if spec.Jail, err = c.jailSpec(mounts, dir, home); err != nil {
			return nil, err
		}
		spec.Dir = resolve(spec.Dir)
		port := strconv.Itoa(spec.Jail.Port)
		server = "127.0.0.1:" + port
		env["KUBERNETES_SERVICE_HOST"] = "127.0.0.1"
		env["KUBERNETES_SERVICE_PORT"] = port
		env["KUBERNETES_SERVICE_PORT_HTTPS"] = port
	} else {
		env["TMPDIR"] = temp
		if err := linkTemporaryVolumes(mounts, temp); err != nil {
			return nil, err
		}
	}
	if err := values.addEnv(ctx, env); err != nil {
		return nil, err
	}
	env["HOME"], env["KUBECONFIG"] = home, kubeconfig
	for name, value := range env {
		spec.Env = append(spec.Env, name+"="+value)
	}

	spec.Command = append([]string{c.program}, c.options.Command[1:]...)
	if len(spec.Command) == 1 {
		for _, arg := range slices.Concat(container.Command[min(1, len(container.Command)):], container.Args) {
			spec.Command = append(spec.Command, expand(arg, env))
		}
	}
	return spec, errors.Join(c.writeKubeconfig(kubeconfig, server, token.Status.Token), os.MkdirAll(temp, 0o700))
}

// linkTemporaryVolumes gives a command that has no isolation the volumes that its pod mounts under /tmp.
// controller-runtime looks for a webhook's certificate there.
func linkTemporaryVolumes(mounts []mount, temp string) error {
	slices.SortFunc(mounts, func(a, b mount) int { return len(a.Target) - len(b.Target) })
	for _, m := range mounts {
		link := filepath.Join(temp, strings.TrimPrefix(m.Target, "/tmp/"))
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(m.Source, link)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Controller) jailSpec(mounts []mount, dir, home string) (*jailSpec, error) {
	pod := c.options.Pod
	jail := &jailSpec{
		Root: filepath.Join(dir, "root"), Hostname: pod.Name, PodIP: pod.Status.PodIP, Port: httpsPort,
		Mounts: mounts, NoOverlays: c.options.NoOverlays,
	}
	if slices.ContainsFunc(c.options.Container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == httpsPort }) {
		jail.Port = sparePort
	}

	hosts := "127.0.0.1 localhost kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local\n" +
		fmt.Sprintf("%s %s\n", pod.Status.PodIP, pod.Name)
	for name, content := range map[string]string{"hosts": hosts, "resolv.conf": "nameserver 127.0.0.1\noptions attempts:1\n"} {
		if err := writeFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
		jail.Mounts = append(jail.Mounts, mount{Source: filepath.Join(dir, name), Target: "/etc/" + name})
	}

	// Java and some other runtimes read the home folder from the user database instead of HOME.
	for _, realHome := range realHomes() {
		if _, err := os.Stat(filepath.Join(realHome, ".kube")); err == nil {
			jail.Mounts = append(jail.Mounts, mount{Source: filepath.Join(home, ".kube"), Target: filepath.Join(realHome, ".kube")})
		}
	}
	for i, m := range jail.Mounts { // /var/run is a link
		jail.Mounts[i].Target = filepath.Join(resolve(filepath.Dir(m.Target)), filepath.Base(m.Target))
	}
	jail.Mounts = slices.Concat(viewOf(c.options, c.program), jail.Mounts, []mount{{Source: home, Target: home}})
	return jail, os.MkdirAll(jail.Root, 0o700)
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
	return writeFile(path, content, 0o600)
}
