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

// With this label, a namespace opts in to having unsafe changes rejected.
const modeLabel, refuseMode = "daytwo/guard", "refuse"

// decision is a value of the "decision" label in the metrics.
type decision string

const (
	allowed  decision = "allowed"
	excepted decision = "excepted"
	warned   decision = "warned"
	refused  decision = "refused"
	// unchecked is a change that was allowed because the cache was cold, or because the object could not be read.
	unchecked decision = "unchecked"
)

// validator is the admission webhook's handler.
type validator struct {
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
		running := metav1.ListOptions{LabelSelector: s.String(), FieldSelector: "status.phase=Running"}
		pods, err := client.CoreV1().Pods(namespace).List(ctx, running)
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

// Handle never answers with an error, because the API server would then reject the request.
func (v *validator) Handle(ctx context.Context, request admission.Request) (response admission.Response) {
	began := time.Now()
	result := unchecked
	isDryRun := request.DryRun != nil && *request.DryRun
	response = admission.Allowed("")
	defer func() {
		if failure := recover(); failure != nil {
			v.log.Error(fmt.Errorf("%v", failure), "a change was allowed without being checked")
			result, response = unchecked, admission.Allowed("")
		}
		if !isDryRun {
			v.metrics.decided(request.Kind.Kind, result, time.Since(began))
		}
	}()
	o, err := v.predictOutage(request)
	if err != nil {
		v.log.Info("a change was allowed without being checked",
			"reason", err.Error(), "kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name)
		return response
	}
	result = v.decide(ctx, o)
	if result != warned && result != refused {
		return response
	}
	response.Warnings = o.sentences
	if result == refused {
		response = admission.Denied(fmt.Sprintf("%s To make this change anyway, annotate the %s with %s%s=REASON.",
			strings.Join(o.sentences, " "), request.Kind.Kind, selector.AcceptPrefix, o.rule))
	}
	if !isDryRun {
		outcome := map[decision]string{warned: "let through", refused: "refused"}[result]
		note := fmt.Sprintf("The change by %s was %s. %s", request.UserInfo.Username, outcome, strings.Join(o.sentences, " "))
		v.events.Eventf(o.object, nil, corev1.EventTypeWarning, "SelectorOutage", "ChangeSelector", "%s", cut(note, longestNote))
	}
	return response
}

// The API server rejects an Event with a longer note, and may truncate a longer warning.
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

func (v *validator) decide(ctx context.Context, o *outage) decision {
	if o == nil {
		return allowed
	}
	if reasons := selector.Accepts(o.object.GetAnnotations()); reasons[o.rule] != "" || reasons["dangling-selector"] != "" {
		return excepted
	}
	if v.store.namespaceLabels(o.object.GetNamespace())[modeLabel] != refuseMode {
		return warned
	}
	// Confirm with the API server, because the cache may be stale: a selector is often switched immediately after the
	// first new pod starts or the last old pod stops.
	ctx, cancel := context.WithTimeout(ctx, time.Second) // half of the webhook's timeout
	defer cancel()
	had, err := v.confirm(ctx, o.object.GetNamespace(), o.from)
	has, errAfter := v.confirm(ctx, o.object.GetNamespace(), o.to)
	switch err := errors.Join(err, errAfter); {
	case err != nil:
		v.log.Error(err, "the outage could not be confirmed with the API server, so the change gets a warning and is not rejected")
		return warned
	case has || !had:
		return allowed
	default:
		return refused
	}
}

// predictOutage returns nil for a change that is safe.
func (v *validator) predictOutage(request admission.Request) (*outage, error) {
	if request.Operation != admissionv1.Update {
		return nil, nil
	}
	if !v.store.isWarm() {
		return nil, errors.New("the cache is cold")
	}
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(before.UnmarshalJSON(request.OldObject.Raw), after.UnmarshalJSON(request.Object.Raw)); err != nil {
		return nil, errors.New("the request does not contain a valid object")
	}
	from, _, err := podSelector(before)
	to, field, errAfter := podSelector(after)
	if err != nil || errAfter != nil || from == nil || to == nil || after.GetDeletionTimestamp() != nil {
		return nil, errors.Join(err, errAfter)
	}
	had, nearest := v.store.loss(after.GetNamespace(), from, to)
	if had == 0 {
		return nil, nil
	}
	reader := &selector.Reader{}
	entry, err := reader.Read(after.Object, nil)
	pod, errPod := reader.Read(nearest, nil)
	if err := errors.Join(err, errPod); err != nil || entry.Use(field) == nil {
		return nil, errors.Join(err, errors.New("its selector could not be read"))
	}
	entry.Unit = clusterUnit
	f := rule.Foresee(entry.Use(field), pod.Offers[0], had)
	sentences := []string{f.Message + ".", cut(f.Reason, longestWarning), f.Impact}
	return &outage{object: after, from: from, to: to, rule: f.Rule, sentences: sentences}, nil
}

// podSelector returns nil for a Service whose endpoints are not chosen by a selector.
func podSelector(o *unstructured.Unstructured) (s labels.Selector, field string, err error) {
	if o.GetKind() == "Service" {
		terms, _, err := unstructured.NestedStringMap(o.Object, "spec", "selector")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "type")
		if len(terms) == 0 || kind == string(corev1.ServiceTypeExternalName) {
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
