package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// A namespace opts in to refusals with this label.
const modeLabel, refuseMode = "daytwo/guard", "refuse"

// decision is a value of the metrics' label.
type decision string

const (
	allowed  decision = "allowed"
	excepted decision = "excepted"
	warned   decision = "warned"
	refused  decision = "refused"
	// unchecked is a change that passed because the cache was cold, or the object could not be read.
	unchecked decision = "unchecked"
)

// judge is the webhook.
type judge struct {
	store   *store
	metrics *instruments
	log     logr.Logger
	events  events.EventRecorder
	// confirm asks the API server itself whether a selector has a running pod.
	confirm func(ctx context.Context, namespace string, s labels.Selector) (bool, error)
}

func runningPodsIn(client kubernetes.Interface) func(context.Context, string, labels.Selector) (bool, error) {
	return func(ctx context.Context, namespace string, s labels.Selector) (bool, error) {
		if _, canMatch := s.Requirements(); !canMatch {
			return false, nil
		}
		pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: s.String(), FieldSelector: "status.phase=Running"})
		if err != nil {
			return false, err
		}
		for i := range pods.Items {
			if pods.Items[i].DeletionTimestamp == nil {
				return true, nil
			}
		}
		return false, nil
	}
}

// Handle never answers with an error, which the API server would take for a refusal.
func (j *judge) Handle(ctx context.Context, request admission.Request) (response admission.Response) {
	began, result, isDryRun := time.Now(), unchecked, request.DryRun != nil && *request.DryRun
	response = admission.Allowed("")
	defer func() {
		if failure := recover(); failure != nil {
			j.log.Error(fmt.Errorf("%v", failure), "a change passes unchecked")
			result, response = unchecked, admission.Allowed("")
		}
		if !isDryRun {
			j.metrics.decided(request.Kind.Kind, result, time.Since(began))
		}
	}()
	o, err := j.foresee(request)
	if err != nil {
		j.log.Info("a change passes unchecked", "reason", err.Error(), "kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name)
		return response
	}
	if result = j.decide(ctx, o); result != warned && result != refused {
		return response
	}
	if response.Warnings = o.sentences; result == refused {
		response = admission.Denied(fmt.Sprintf("%s To make this change all the same, annotate the %s with %s%s=REASON.", strings.Join(o.sentences, " "), request.Kind.Kind, selector.AcceptPrefix, o.rule))
	}
	if !isDryRun {
		note := fmt.Sprintf("The change by %s was %s. %s", request.UserInfo.Username, map[decision]string{warned: "let through", refused: "refused"}[result], strings.Join(o.sentences, " "))
		j.events.Eventf(o.object, nil, corev1.EventTypeWarning, "SelectorOutage", "ChangeSelector", "%s", cut(note, longestNote))
	}
	return response
}

// The API server refuses a longer note, and may cut a longer warning.
const longestNote, longestWarning = 1024, 1000

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}

// outage is a change that would take a selector from running pods to none.
type outage struct {
	object    *unstructured.Unstructured
	from, to  labels.Selector
	rule      string
	sentences []string
}

func (j *judge) decide(ctx context.Context, o *outage) decision {
	if o == nil {
		return allowed
	}
	if reasons := selector.Accepts(o.object.GetAnnotations()); reasons[o.rule] != "" || reasons["dangling-selector"] != "" {
		return excepted
	}
	if j.store.namespaceLabels(o.object.GetNamespace())[modeLabel] != refuseMode {
		return warned
	}
	// A cache may be behind, and a switch often follows the first new pod, or the last old one, at once.
	ctx, cancel := context.WithTimeout(ctx, time.Second) // half of the webhook's time
	defer cancel()
	had, err := j.confirm(ctx, o.object.GetNamespace(), o.from)
	has, errAfter := j.confirm(ctx, o.object.GetNamespace(), o.to)
	switch err := errors.Join(err, errAfter); {
	case err != nil:
		j.log.Error(err, "a refusal could not be confirmed, so it is a warning")
		return warned
	case has || !had:
		return allowed
	default:
		return refused
	}
}

// foresee returns nil for a change that is safe.
func (j *judge) foresee(request admission.Request) (*outage, error) {
	if request.Operation != admissionv1.Update {
		return nil, nil
	}
	if !j.store.isWarm() {
		return nil, errors.New("the cache is cold")
	}
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(before.UnmarshalJSON(request.OldObject.Raw), after.UnmarshalJSON(request.Object.Raw)); err != nil {
		return nil, errors.New("it is no object")
	}
	from, _, err := podSelector(before)
	to, field, errAfter := podSelector(after)
	if err != nil || errAfter != nil || from == nil || to == nil || after.GetDeletionTimestamp() != nil {
		return nil, errors.Join(err, errAfter)
	}
	had, nearest := j.store.loss(after.GetNamespace(), from, to)
	if had == 0 {
		return nil, nil
	}
	reader := &selector.Reader{}
	holder, err := reader.Read(after.Object, nil)
	pod, errPod := reader.Read(nearest, nil)
	if err := errors.Join(err, errPod); err != nil || holder.Use(field) == nil {
		return nil, errors.Join(err, errors.New("its selector could not be read"))
	}
	holder.Unit = clusterUnit
	f := rule.Foresee(holder.Use(field), pod.Offers[0], had)
	return &outage{object: after, from: from, to: to, rule: f.Rule, sentences: []string{f.Message + ".", cut(f.Reason, longestWarning), f.Impact}}, nil
}

// podSelector is nil for a Service that leaves its endpoints to someone else.
func podSelector(o *unstructured.Unstructured) (s labels.Selector, field string, err error) {
	if o.GetKind() == "Service" {
		terms, _, err := unstructured.NestedStringMap(o.Object, "spec", "selector")
		if kind, _, _ := unstructured.NestedString(o.Object, "spec", "type"); len(terms) == 0 || kind == string(corev1.ServiceTypeExternalName) {
			return nil, "", err
		}
		return labels.SelectorFromValidatedSet(terms), "spec.selector", nil
	}
	name := map[bool]string{false: "selector", true: "podSelector"}[o.GetKind() == "NetworkPolicy"]
	written, isSet, err := unstructured.NestedMap(o.Object, "spec", name)
	if !isSet && name == "selector" {
		return labels.Nothing(), "spec." + name, err
	}
	var typed metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(written, &typed); err != nil {
		return nil, "", err
	}
	s, err = metav1.LabelSelectorAsSelector(&typed)
	return s, "spec." + name, err
}
