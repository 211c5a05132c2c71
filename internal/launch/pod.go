package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

const (
	httpsPort = 443
	// sparePort is the API server's port when the controller itself serves on 443.
	sparePort     = 6443
	tokenLifetime = 7 * 24 * time.Hour
)

// preparePod writes the pod's files into dir, runs its init containers, and says how to run the controller.
func (c *Controller) preparePod(ctx context.Context, dir string) (spec *supervisor.Spec, err error) {
	o := c.options
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}
	accounts := c.client.CoreV1().ServiceAccounts(o.Pod.Namespace)
	token, err := accounts.CreateToken(ctx, o.Pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	o.Secrets.Add(token.Status.Token)
	values := &podValues{
		options: o, container: o.Container, client: c.client, token: token.Status.Token,
		volumes: filepath.Join(dir, "volumes"), written: map[string][]byte{},
	}
	if values.services, err = c.serviceVariables(ctx); err != nil {
		return nil, err
	}
	if err := c.runInitContainers(ctx, values, dir); err != nil {
		return nil, err
	}
	if o.Image != nil {
		spec, err = c.imageSpec(ctx, values, o.Image, dir)
	} else {
		spec, err = c.commandSpec(ctx, values, dir)
	}
	if err == nil && slices.ContainsFunc(o.Pod.Spec.Volumes, func(v corev1.Volume) bool {
		return len(projectionsOf(v)) > 0 && !strings.HasPrefix(v.Name, "kube-api-access-")
	}) {
		c.stopRefresh = values.refreshVolumes()
	}
	return spec, err
}

// apiPort is where the API server appears in the jail.
func (c *Controller) apiPort() int32 {
	if slices.ContainsFunc(c.options.Container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == httpsPort }) {
		return sparePort
	}
	return httpsPort
}

// serviceVariables returns the variables that a kubelet sets for the API server, and for the Services beside the pod.
func (c *Controller) serviceVariables(ctx context.Context) ([]corev1.EnvVar, error) {
	var services []*corev1.Service
	if pod := c.options.Pod; isTrue(pod.Spec.EnableServiceLinks) {
		list, err := c.client.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes"})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			services = append(services, &list.Items[i])
		}
	}
	if c.options.Isolation == Namespaces {
		services = append(services, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"},
			Spec:       corev1.ServiceSpec{ClusterIP: "127.0.0.1", Ports: []corev1.ServicePort{{Name: "https", Port: c.apiPort()}}},
		})
	}
	return c.options.ServiceVariables(services), nil
}

// newJail returns a jail with the pod's network and volumes.
func (c *Controller) newJail(mounts []supervisor.Mount, dir string) (*supervisor.Jail, error) {
	pod := c.options.Pod
	jail := &supervisor.Jail{
		Root: filepath.Join(dir, "root"), Hostname: pod.Name, PodIP: pod.Status.PodIP, Port: int(c.apiPort()),
		Mounts: mounts, NoOverlays: c.options.NoOverlays,
	}
	hosts := "127.0.0.1 localhost kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local\n" +
		fmt.Sprintf("%s %s\n", pod.Status.PodIP, pod.Name)
	for name, content := range map[string]string{"hosts": hosts, "resolv.conf": "nameserver 127.0.0.1\noptions attempts:1\n"} {
		if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
			return nil, err
		}
		jail.Mounts = append(jail.Mounts, supervisor.Mount{Source: filepath.Join(dir, name), Target: "/etc/" + name})
	}
	return jail, os.MkdirAll(jail.Root, 0o700)
}
