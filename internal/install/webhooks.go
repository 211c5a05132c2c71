package install

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

var webhookHolders = map[string]schema.GroupVersionResource{
	"MutatingWebhookConfiguration":   {Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
	"ValidatingWebhookConfiguration": {Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	crdKind:                          {Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
}

// ServiceDialer connects to a Service as the API server would.
type ServiceDialer func(service *corev1.Service, port int) (net.Conn, error)

// Webhooks are those that lead to the controllers that run.
type Webhooks struct {
	in    *Installation
	seats []*OperatorContainer
	dial  ServiceDialer
	// crds name those with a conversion webhook.
	crds []string
	// standIn is the authority of a certificate that nothing else would have made.
	standIn []byte
}

// ConnectWebhooks installs the webhooks that the seats' pods serve. It comes after the
// rest, since until their commands start they would refuse it.
func (in *Installation) ConnectWebhooks(ctx context.Context, dial ServiceDialer, seats ...*OperatorContainer) (*Webhooks, error) {
	w := &Webhooks{in: in, seats: seats, dial: dial}
	var names []string
	for _, m := range in.deferred {
		in.dropWebhooks(m.Unstructured, func(_ string, client map[string]any) error {
			service, _ := w.serviceOf(ctx, client)
			if service == nil {
				return errors.New("no command runs behind it")
			}
			names = append(names, hostOf(service), hostOf(service)+".cluster.local")
			return nil
		})
	}
	if err := w.fillMissingSecrets(ctx, names); err != nil {
		return nil, err
	}
	for _, m := range in.deferred {
		if len(clientsOf(m.Unstructured)) == 0 && m.GetKind() == crdKind {
			continue
		}
		if w.inject(ctx, m.Unstructured); m.GetKind() == crdKind {
			w.crds = append(w.crds, m.GetName())
		}
		if err := in.store(ctx, m); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Where(), err)
		}
	}
	return w, nil
}

// clientsOf lists where an object's webhooks are called. Changing one changes the object.
func clientsOf(holder *unstructured.Unstructured) (clients []map[string]any) {
	o := evidence.NewObject(holder.Object)
	hooks, _ := o.Value("webhooks").([]any)
	for _, hook := range append(slices.Clone(hooks), o.Value("spec", "conversion", "webhook")) {
		hook, _ := hook.(map[string]any)
		if client, has := hook["clientConfig"].(map[string]any); has {
			clients = append(clients, client)
		}
	}
	return clients
}

// dropWebhooks takes those out of an object that have a fault, and says so.
func (in *Installation) dropWebhooks(holder *unstructured.Unstructured, fault func(name string, client map[string]any) error) (dropped bool) {
	m := source.Manifest{Unstructured: holder}
	if holder.GetKind() == crdKind {
		for _, client := range clientsOf(holder) {
			if why := fault("", client); why != nil {
				unstructured.RemoveNestedField(holder.Object, "spec", "conversion")
				in.leaveOut(m, "is without its conversion webhook: "+why.Error())
				return true
			}
		}
		return false
	}
	hooks, _ := holder.Object["webhooks"].([]any)
	holder.Object["webhooks"] = slices.DeleteFunc(hooks, func(hook any) bool {
		fields, _ := hook.(map[string]any)
		client, _ := fields["clientConfig"].(map[string]any)
		why := fault(fmt.Sprint(fields["name"]), client)
		if why != nil {
			dropped = true
			in.leaveOut(m, fmt.Sprintf("is without its webhook %v: %v, so an update that it would refuse or change is tried as it is", fields["name"], why))
		}
		return why != nil
	})
	return dropped
}

// serviceOf returns the Service and port of a webhook, if that leads to a seat.
func (w *Webhooks) serviceOf(ctx context.Context, client map[string]any) (*corev1.Service, int) {
	o := evidence.NewObject(client)
	service, err := w.in.client.CoreV1().Services(o.Text("service", "namespace")).Get(ctx, o.Text("service", "name"), metav1.GetOptions{})
	if err != nil || !slices.ContainsFunc(w.seats, func(s *OperatorContainer) bool {
		return s.Pod.Namespace == service.Namespace && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(s.Pod.Labels))
	}) {
		return nil, 0
	}
	if port := o.Int("service", "port"); port != 0 {
		return service, int(port)
	}
	return service, 443
}

func hostOf(service *corev1.Service) string { return service.Name + "." + service.Namespace + ".svc" }

// fillMissingSecrets does what a chart's Job, or OpenShift, would: a pod that mounts
// a Secret which is not there cannot start, so it cannot be the one to make it. Another that runs may be.
func (w *Webhooks) fillMissingSecrets(ctx context.Context, names []string) error {
	for _, seat := range w.seats {
		for _, volume := range seat.Pod.Spec.Volumes {
			if names == nil || volume.Secret == nil || volume.Secret.Optional != nil && *volume.Secret.Optional {
				continue
			}
			if slices.ContainsFunc(w.seats, func(other *OperatorContainer) bool { return other.isToldToMake(volume.Secret.SecretName) }) {
				continue
			}
			data, err := issue(&x509.Certificate{DNSNames: slices.Compact(names)}, "webhook")
			if err != nil {
				return err
			}
			data["cert"], data["key"], data["ca"] = data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], data[caKey] // the other usual names
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: volume.Secret.SecretName}, Data: data}
			if _, err := w.in.client.CoreV1().Secrets(seat.Pod.Namespace).Create(ctx, secret, metav1.CreateOptions{}); err == nil {
				w.standIn = data[caKey]
			} else if !apierrors.IsAlreadyExists(err) {
				return err
			}
		}
	}
	return nil
}

// isToldToMake is true of a controller that has a Secret's name among its arguments or variables, and does not mount it.
func (s *OperatorContainer) isToldToMake(secret string) bool {
	words := slices.Concat(s.Container.Command, s.Container.Args)
	for _, variable := range s.Container.Env {
		words = append(words, variable.Value)
	}
	return slices.ContainsFunc(words, func(word string) bool { return word == secret || strings.HasSuffix(word, "="+secret) }) &&
		!slices.ContainsFunc(s.Pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil && v.Secret.SecretName == secret })
}

func rootsOf(client map[string]any) (roots *x509.CertPool, found bool) {
	bundle, _ := base64.StdEncoding.DecodeString(evidence.NewObject(client).Text("caBundle"))
	roots = x509.NewCertPool()
	return roots, roots.AppendCertsFromPEM(bundle)
}

// inject gives an authority to the webhooks that have none, or a placeholder.
func (w *Webhooks) inject(ctx context.Context, holder *unstructured.Unstructured) (changed bool) {
	for _, client := range clientsOf(holder) {
		if _, has := rootsOf(client); has {
			continue
		}
		delete(client, "caBundle")
		bundle := w.in.injectedCA(ctx, holder.GetAnnotations())
		if bundle == nil {
			bundle = w.standIn
		}
		if bundle != nil {
			client["caBundle"], changed = base64.StdEncoding.EncodeToString(bundle), true
		}
	}
	return changed
}

// silence says why a webhook that leads to a seat cannot be called, or is nil.
func (w *Webhooks) silence(ctx context.Context, client map[string]any) error {
	service, port := w.serviceOf(ctx, client)
	if service == nil {
		return nil
	}
	conn, err := w.dial(service, port)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	roots, has := rootsOf(client)
	if !has {
		return errors.New("nothing has given it a caBundle")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: hostOf(service)}).HandshakeContext(ctx)
}

// edit hands over the holders as they are now, those that a controller has made included.
func (w *Webhooks) edit(ctx context.Context, change func(*unstructured.Unstructured) bool) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		for kind, resource := range webhookHolders {
			selectors := []string{""}
			if kind == crdKind { // there may be many megabytes of others
				selectors = nil
				for _, name := range w.crds {
					selectors = append(selectors, "metadata.name="+name)
				}
			}
			for _, selector := range selectors {
				list, err := w.in.dynamic.Resource(resource).List(ctx, metav1.ListOptions{FieldSelector: selector})
				for i := 0; err == nil && i < len(list.Items); i++ {
					if change(&list.Items[i]) {
						_, err = w.in.dynamic.Resource(resource).Update(ctx, &list.Items[i], metav1.UpdateOptions{})
					}
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Answer reports whether every webhook can be called, with the authority that it names.
func (w *Webhooks) Answer(ctx context.Context) (bool, error) {
	answers := map[string]bool{}
	all := true
	err := w.edit(ctx, func(holder *unstructured.Unstructured) bool {
		isSilent := false
		for _, client := range clientsOf(holder) {
			target := evidence.NewObject(client)
			key := fmt.Sprint(target.Text("service", "namespace"), "/", target.Text("service", "name"), target.Int("service", "port"), client["caBundle"])
			if _, asked := answers[key]; !asked {
				answers[key] = w.silence(ctx, client) == nil
			}
			all, isSilent = all && answers[key], isSilent || !answers[key]
		}
		return isSilent && w.inject(ctx, holder)
	})
	return all, err
}

// LeaveOutSilent removes the webhooks that do not answer, and any that a refusal names, since
// a controller may register one that leads elsewhere. The Installation's Gaps say so.
func (w *Webhooks) LeaveOutSilent(ctx context.Context, refusal error) error {
	return w.edit(ctx, func(holder *unstructured.Unstructured) bool {
		return w.in.dropWebhooks(holder, func(name string, client map[string]any) error {
			if strings.Contains(fmt.Sprint(refusal), "failed calling webhook "+strconv.Quote(name)) {
				return cmp.Or(w.silence(ctx, client), errors.New("it does not answer"))
			}
			return w.silence(ctx, client)
		})
	})
}

// removeWebhooks deletes the configurations that were installed.
func (in *Installation) removeWebhooks(ctx context.Context) error {
	for _, m := range in.deferred {
		if m.GetKind() == crdKind {
			continue
		}
		if err := in.dynamic.Resource(webhookHolders[m.GetKind()]).Delete(ctx, m.GetName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s: removing it: %w", m.Where(), err)
		}
	}
	return nil
}
