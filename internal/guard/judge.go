package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// With this label, a namespace opts in to having unsafe changes rejected.
const modeLabel, refuseMode = "daytwo/guard", "refuse"

// Further Events are dropped, or a burst of them would take the guard's memory and the API server's time.
const eventsPerSecond, eventsAtOnce = 5, 50

// decision is a value of the "decision" label in the metrics.
type decision string

const (
	allowed  decision = "allowed"
	excepted decision = "excepted"
	warned   decision = "warned"
	refused  decision = "refused"
	// unchecked is a change that was allowed while the cache was cold or stale, or because the object could not be read.
	unchecked decision = "unchecked"
)

// validator is the admission webhook's handler.
type validator struct {
	store     *store
	confirmer *confirmer
	metrics   *instruments
	log       logr.Logger
	events    events.EventRecorder
	eventRate flowcontrol.PassiveRateLimiter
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
	c, err := readChange(&request.AdmissionRequest)
	if !v.store.isWarm() {
		err = errors.New("the cache is cold")
	}
	if err != nil {
		v.log.Info("a change was allowed without being checked",
			"reason", err.Error(), "kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name)
		return response
	}
	var o outage
	switch result, o = v.decide(ctx, c); result {
	case warned:
		response.Warnings = o.sentences(c)
	case refused:
		response = admission.Denied(refusal(c, o))
	default:
		return response
	}
	if !isDryRun && v.eventRate.TryAccept() {
		outcome := map[decision]string{warned: "let through", refused: "refused"}[result]
		note := fmt.Sprintf("The change by %s was %s. %s", request.UserInfo.Username, outcome, strings.Join(o.sentences(c), " "))
		v.events.Eventf(c.object, nil, corev1.EventTypeWarning, "SelectorOutage", "ChangeSelector", "%s", cut(note, longestNote))
	}
	return response
}

func refusal(c *change, o outage) string {
	text := strings.Join(o.sentences(c), " ")
	if c.applier == kubectlApply {
		text += " If the same apply changes both ends, repeat it once the pods are ready."
	}
	return fmt.Sprintf("%s To make this change anyway, annotate the %s with %s%s=REASON.", text, c.kind, selector.AcceptPrefix, outageRule)
}

func (v *validator) decide(ctx context.Context, c *change) (decision, outage) {
	if c == nil {
		return allowed, outage{}
	}
	if c.operation == admissionv1.Create {
		c.holderBefore = v.store.lastService(c.namespace, c.object.GetName())
	}
	losses := v.store.losses(c)
	if len(losses) == 0 && !v.store.isFresh() {
		return unchecked, outage{}
	}
	result, worst := v.weigh(c, losses)
	if result != refused && (result != warned || c.updatesHolder()) {
		return result, worst
	}
	// The cache may be a moment behind. A selector is often switched as soon as the first new pod is ready, and a workload
	// is often written right after its Service. So the API server confirms the outage, unless it is too busy to list in time
	// and no pod in the cache is even about to meet the need.
	trustsCache, patience := result == refused && !worst.hasUnreadyMatch && v.store.isFresh(), listLimit
	if trustsCache {
		if v.confirmer.isInBurst() {
			return refused, worst
		}
		patience = shortListLimit
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	now, err := v.confirmer.read(ctx, c.namespace, queriesFor(c, losses))
	if trustsCache && errors.Is(err, context.DeadlineExceeded) {
		return refused, worst
	}
	if err != nil {
		v.log.Error(err, "the outage could not be confirmed with the API server, so the change gets a warning and is not rejected")
		return warned, worst
	}
	if c.operation == admissionv1.Create && now.lastService(c.namespace, c.object.GetName()) != nil {
		return allowed, outage{} // the API server will answer that the Service exists
	}
	// The batch may have read other holders too, but not all the pods of those holders.
	return v.weigh(c, slices.DeleteFunc(now.losses(c), func(l loss) bool { return !slices.ContainsFunc(losses, l.isOfSameNeed) }))
}

func (l loss) isOfSameNeed(other loss) bool {
	return l.holder.kind == other.holder.kind && l.holder.name == other.holder.name &&
		l.after.selector.String() == other.after.selector.String()
}

func (c *change) updatesHolder() bool {
	return c.operation == admissionv1.Update && c.holderAfter != nil
}

// weigh returns the strictest decision that any of the losses calls for.
func (v *validator) weigh(c *change, losses []loss) (result decision, worst outage) {
	result = allowed
	for _, l := range losses {
		switch o := v.store.assess(c, l); {
		case l.holder.excepted || isExcepted(c.object):
			if result == allowed {
				result = excepted
			}
		case o.mayRefuse && v.store.namespaceLabels(c.namespace)[modeLabel] == refuseMode:
			return refused, o
		case result != warned:
			result, worst = warned, o
		}
	}
	return result, worst
}
