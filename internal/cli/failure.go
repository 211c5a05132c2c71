package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

// explain makes an error fit to print: with its true cause, with what may help to
// understand it, and with no secret in it.
func (st *stage) explain(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errInterrupted) {
		return cause
	} else if cause != nil {
		err = cause
	} else if _, isExplained := errors.AsType[explainedError](err); isExplained {
		return err
	}
	text := err.Error()
	for _, gap := range st.gaps() {
		text += "\nNote: " + gap.Reason
	}
	if st.controller != nil {
		if st.isolation == launch.None && st.controller.Exited() != "" {
			text += "\nNote: with no isolation there are no token files. Leader election often needs them; arguments after the command replace the workload's."
		}
		// The log is shown only once every Secret that it could quote is known.
		if tail := logTail(st.controller); st.learnSecrets(ctx) == nil {
			text += tail
		}
	}
	return errors.New(shorten(st.secrets.Redact(text)))
}

// saveTraces is of most use after a run that has failed.
func (st *stage) saveTraces(ctx context.Context, artifacts report.Artifacts) error {
	if artifacts == "" {
		return nil
	} else if st.controller == nil {
		return artifacts.SaveTraces(nil, nil, st.secrets)
	}
	lines, requests, err := st.traces(ctx)
	if err != nil {
		return err
	}
	requests = slices.Concat(requests, st.annexes.requests)
	slices.SortStableFunc(requests, func(a, b evidence.Request) int { return a.Time.Compare(b.Time) })
	return artifacts.SaveTraces(slices.Concat(lines, st.annexes.log), requests, st.secrets)
}

// traces returns the controller's log and requests, once every Secret that they could quote is known.
func (st *stage) traces(ctx context.Context) ([]string, []evidence.Request, error) {
	lines, total := st.controller.LogSince(0)
	if total > len(lines) {
		lines = slices.Insert(lines, 0, fmt.Sprintf("(daytwo has left out the first %d lines)", total-len(lines)))
	}
	requests := st.requests.Since(0)
	return lines, requests, st.learnSecrets(ctx)
}

// learnSecrets reads the Secrets that the sandbox has at this moment.
func (st *stage) learnSecrets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	client, err := dynamic.NewForConfig(st.sandbox.Config())
	if err != nil {
		return err
	}
	secrets, err := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		st.secrets.AddObject(secret.Object)
	}
	return nil
}

func logTail(controller *crew) string {
	const shownLines = 20
	lines, _ := controller.LogSince(0)
	if len(lines) == 0 {
		return ""
	}
	return "\nThe controller's log ends with:\n  | " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  | ")
}

func shorten(text string) string {
	const longestLine = 1000
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if runes := []rune(line); len(runes) > longestLine {
			lines[i] = string(runes[:longestLine]) + " ..."
		}
	}
	return strings.Join(lines, "\n")
}
