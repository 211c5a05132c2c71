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
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

var webhookResources = map[string]schema.GroupVersionResource{
	"MutatingWebhookConfiguration":   {Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
	"ValidatingWebhookConfiguration": {Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	crdKind:                          {Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
}

// ServiceDialer connects to a Service as the API server would.
type ServiceDialer func(service *corev1.Service, port int) (net.Conn, error)

// Webhooks are the webhooks that the running controllers serve.
type Webhooks struct {
	in         *Installation
	containers []*OperatorContainer
	dial       ServiceDialer
	// crds names the CRDs that have a conversion webhook, which the API server calls only if the CRD has several versions.
	crds []string
	// generatedCA is the CA of the certificates that fillMissingSecrets generated.
	generatedCA []byte
	// removed has the reason why each webhook was unreachable, under its hookName.
	removed sync.Map
	// leader, if set, has the same webhooks in another sandbox.
	leader *Webhooks
}

// hookName has no webhook for the conversion webhook of a CRD.
type hookName struct{ kind, object, webhook string }

// Follow saves waiting again for the webhooks that another sandbox, with the same operator, has had to remove.
func (w *Webhooks) Follow(leader *Webhooks) { w.leader = leader }

// dropLikeLeader reports whether it has changed the object.
func (w *Webhooks) dropLikeLeader(object *unstructured.Unstructured) bool {
	return w.leader != nil && w.in.dropWebhooks(object, func(name string, _ map[string]any) error {
		stored, _ := w.leader.removed.Load(hookName{object.GetKind(), object.GetName(), name})
		why, _ := stored.(error)
		return why
	})
}

// ConnectWebhooks installs the webhooks that the operator containers serve. Webhooks are installed last, because until
// the controllers start, the webhooks would make the API server reject the other manifests.
func (in *Installation) ConnectWebhooks(ctx context.Context, dial ServiceDialer, containers ...*OperatorContainer) (*Webhooks, error) {
	w := &Webhooks{in: in, containers: containers, dial: dial}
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
		w.inject(ctx, m.Unstructured)
		if versions, _ := evidence.NewObject(m.Object).Value("spec", "versions").([]any); len(versions) > 1 {
			w.crds = append(w.crds, m.GetName())
		}
		if err := in.store(ctx, m); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Where(), err)
		}
	}
	return w, nil
}

// clientsOf returns the clientConfig of each webhook in an object. Changing a returned map changes the object.
func clientsOf(object *unstructured.Unstructured) (clients []map[string]any) {
	o := evidence.NewObject(object.Object)
	hooks, _ := o.Value("webhooks").([]any)
	for _, hook := range append(slices.Clone(hooks), o.Value("spec", "conversion", "webhook")) {
		hook, _ := hook.(map[string]any)
		if client, has := hook["clientConfig"].(map[string]any); has {
			clients = append(clients, client)
		}
	}
	return clients
}

// dropWebhooks removes from an object each webhook for which fault returns an error, and records the webhook as not
// checked.
func (in *Installation) dropWebhooks(
	object *unstructured.Unstructured, fault func(name string, client map[string]any) error,
) (dropped bool) {
	m := source.Manifest{Unstructured: object}
	if object.GetKind() == crdKind {
		for _, client := range clientsOf(object) {
			if why := fault("", client); why != nil {
				unstructured.RemoveNestedField(object.Object, "spec", "conversion")
				in.leaveOut(m, "is without its conversion webhook: "+why.Error())
				return true
			}
		}
		return false
	}
	hooks, _ := object.Object["webhooks"].([]any)
	object.Object["webhooks"] = slices.DeleteFunc(hooks, func(hook any) bool {
		fields, _ := hook.(map[string]any)
		client, _ := fields["clientConfig"].(map[string]any)
		why := fault(fmt.Sprint(fields["name"]), client)
		if why != nil {
			dropped = true
			const format = "is without its webhook %v: %v, so daytwo also tries updates that the webhook would reject or change"
			in.leaveOut(m, fmt.Sprintf(format, fields["name"], why))
		}
		return why != nil
	})
	return dropped
}

// serviceOf returns the Service and port of a webhook, if the Service selects the pod of an operator container.
func (w *Webhooks) serviceOf(ctx context.Context, client map[string]any) (*corev1.Service, int) {
	o := evidence.NewObject(client)
	service, err := w.in.client.CoreV1().Services(o.Text("service", "namespace")).Get(ctx, o.Text("service", "name"), metav1.GetOptions{})
	if err != nil || !slices.ContainsFunc(w.containers, func(s *OperatorContainer) bool {
		return selects(service, s.Pod.Namespace, s.Pod.Labels)
	}) {
		return nil, 0
	}
	if port := o.Int("service", "port"); port != 0 {
		return service, int(port)
	}
	return service, 443
}

func hostOf(service *corev1.Service) string { return service.Name + "." + service.Namespace + ".svc" }

// fillMissingSecrets creates the certificate Secrets that a chart's Job, or OpenShift, would create. A pod cannot start
// while a Secret that it mounts is missing, so its own controller cannot be the Secret's creator. A Secret is skipped
// if another running controller is configured to create it.
func (w *Webhooks) fillMissingSecrets(ctx context.Context, names []string) error {
	for _, container := range w.containers {
		for _, volume := range container.Pod.Spec.Volumes {
			if names == nil || volume.Secret == nil || volume.Secret.Optional != nil && *volume.Secret.Optional {
				continue
			}
			createsSecret := func(other *OperatorContainer) bool { return other.isConfiguredToCreate(volume.Secret.SecretName) }
			if slices.ContainsFunc(w.containers, createsSecret) {
				continue
			}
			data, err := issue(&x509.Certificate{DNSNames: slices.Compact(names)}, "webhook")
			if err != nil {
				return err
			}
			// Some controllers expect these key names instead.
			data["cert"], data["key"], data["ca"] = data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], data[caKey]
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: volume.Secret.SecretName}, Data: data}
			if _, err := w.in.client.CoreV1().Secrets(container.Pod.Namespace).Create(ctx, secret, metav1.CreateOptions{}); err == nil {
				w.generatedCA = data[caKey]
			} else if !apierrors.IsAlreadyExists(err) {
				return err
			}
		}
	}
	return nil
}

// isConfiguredToCreate reports whether the container names the Secret in its arguments or variables, and its pod does
// not mount the Secret.
func (s *OperatorContainer) isConfiguredToCreate(secret string) bool {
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

// inject sets a caBundle on each webhook whose caBundle is missing or only a placeholder.
func (w *Webhooks) inject(ctx context.Context, object *unstructured.Unstructured) (changed bool) {
	for _, client := range clientsOf(object) {
		if _, has := rootsOf(client); has {
			continue
		}
		delete(client, "caBundle")
		bundle := w.in.injectedCA(ctx, object.GetAnnotations())
		if bundle == nil {
			bundle = w.generatedCA
		}
		if bundle != nil {
			client["caBundle"] = base64.StdEncoding.EncodeToString(bundle)
			changed = true
		}
	}
	return changed
}

// probe returns the reason why an operator container's webhook cannot be called. It returns nil if the webhook can be
// called, or if no operator container serves it.
func (w *Webhooks) probe(ctx context.Context, client map[string]any) error {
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
		return errors.New("its caBundle was never set")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: hostOf(service)}).HandshakeContext(ctx)
}

// edit calls change on each live object that has webhooks, including the configurations that a controller has created.
// It updates the object if change returns true.
func (w *Webhooks) edit(ctx context.Context, change func(*unstructured.Unstructured) bool) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		for kind, resource := range webhookResources {
			selectors := []string{""}
			if kind == crdKind { // the other CRDs may add up to many megabytes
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

// AreReachable reports whether every webhook can be called, and presents a certificate that its caBundle trusts.
func (w *Webhooks) AreReachable(ctx context.Context) (bool, error) {
	answers := map[string]bool{}
	all := true
	err := w.edit(ctx, func(object *unstructured.Unstructured) bool {
		isUnreachable, hasDropped := false, w.dropLikeLeader(object)
		for _, client := range clientsOf(object) {
			target := evidence.NewObject(client)
			service := target.Text("service", "namespace") + "/" + target.Text("service", "name")
			key := fmt.Sprint(service, target.Int("service", "port"), client["caBundle"])
			if _, asked := answers[key]; !asked {
				answers[key] = w.probe(ctx, client) == nil
			}
			all = all && answers[key]
			isUnreachable = isUnreachable || !answers[key]
		}
		return isUnreachable && w.inject(ctx, object) || hasDropped
	})
	return all, err
}

// RemoveUnreachable removes the webhooks that do not answer. It also removes any webhook that the rejected request's error
// names, because a controller may register a webhook that is served elsewhere. LeftOut lists the
// removed webhooks.
func (w *Webhooks) RemoveUnreachable(ctx context.Context, rejection error) error {
	reported := cmp.Or(w.leader, w).in // only the leader's LeftOut gets into a report
	return w.edit(ctx, func(object *unstructured.Unstructured) bool {
		return reported.dropWebhooks(object, func(name string, client map[string]any) error {
			why := w.probe(ctx, client)
			if strings.Contains(fmt.Sprint(rejection), "failed calling webhook "+strconv.Quote(name)) {
				why = cmp.Or(why, errors.New("it does not answer"))
			}
			w.removed.Store(hookName{object.GetKind(), object.GetName(), name}, why)
			return why
		})
	})
}

// removeWebhooks deletes the configurations that were installed.
func (in *Installation) removeWebhooks(ctx context.Context) error {
	for _, m := range in.deferred {
		if m.GetKind() == crdKind {
			continue
		}
		err := in.dynamic.Resource(webhookResources[m.GetKind()]).Delete(ctx, m.GetName(), metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s: removing it: %w", m.Where(), err)
		}
	}
	return nil
}
