package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// The API server ignores a webhook that it cannot reach, and tells nobody. So the guard asks for a dry run of an Event
// that the chart sends to the webhook, and looks for its own answer among the warnings.
const selfTestLabel, selfTestAnswer = "daytwo/self-test", "the API server reaches daytwo-guard"

func answerSelfTest(context.Context, admission.Request) admission.Response {
	return admission.Allowed("").WithWarnings(selfTestAnswer)
}

type selfTest struct {
	client          eventsclient.EventsV1Interface
	namespace, name string
	interval        time.Duration
	metrics         *instruments
	log             logr.Logger
}

func (t *selfTest) Start(ctx context.Context) error {
	const afterFailure = 5 * time.Second
	for lastProblem := "not tested"; ; {
		pause, problem := t.interval, ""
		if err := t.try(ctx); err != nil {
			pause, problem = min(pause, afterFailure), err.Error()
		}
		if ctx.Err() != nil {
			return nil
		}
		t.metrics.reachable.Set(map[bool]float64{true: 1}[problem == ""])
		if problem != lastProblem && problem == "" {
			t.log.Info("the API server reaches the guard")
		} else if problem != lastProblem {
			t.log.Info("the API server does not reach the guard, so every change passes", "reason", problem)
		}
		lastProblem = problem
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (t *selfTest) try(ctx context.Context) error {
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: t.name, Labels: map[string]string{selfTestLabel: t.name}},
		Regarding:  corev1.ObjectReference{APIVersion: "v1", Kind: serviceKind, Namespace: t.namespace, Name: t.name},
		EventTime:  metav1.NowMicro(), Type: corev1.EventTypeNormal, Reason: "SelfTest", Action: "SelfTest",
		ReportingController: "daytwo-guard", ReportingInstance: t.name,
	}
	var said warnings
	err := t.client.RESTClient().Post().Namespace(t.namespace).Resource("events").Param("dryRun", metav1.DryRunAll).Body(event).
		Timeout(30 * time.Second).WarningHandlerWithContext(&said).Do(ctx).Error()
	if err == nil && !slices.Contains(said, selfTestAnswer) {
		return errors.New("a dry run passed without the webhook's answer; check firewalls, webhookPort and hostNetwork")
	}
	return err
}

type warnings []string

var _ rest.WarningHandlerWithContext = &warnings{}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}
