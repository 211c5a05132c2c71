package rule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// quote makes someone else's text fit to print. It redacts before it cuts, or
// half a secret could stay.
func quote(e *facts, text string) string {
	const head, tail = 200, 120
	runes := []rune(strings.Join(strings.Fields(e.Secrets.RedactQuote(text)), " "))
	if len(runes) <= head+tail {
		return string(runes)
	}
	return string(runes[:head]) + " ... " + string(runes[len(runes)-tail:])
}

// terms writes selector requirements, with the probe's tokens left readable.
func terms(e *facts, requirements []labels.Requirement) string {
	return e.Secrets.RedactNames(selector.Terms(requirements))
}

// action says what was done to the owner, completely enough to do it again.
func action(e *facts, op evidence.Op, marks []evidence.Mark) string {
	if marks[0].Kind == evidence.Value {
		return valueAction(e, op, marks[0])
	}
	var parts []string
	for i, m := range marks {
		var part string
		switch op {
		case evidence.Create, evidence.Add:
			part = m.Key + "=" + m.New
		case evidence.Change:
			part = fmt.Sprintf("%s from %s to %s", m.Key, m.Old, m.New)
		case evidence.Remove:
			part = m.Key + "=" + m.Old
		}
		if i == len(marks)-1 || marks[i+1].Source != m.Source {
			part += map[evidence.Op]string{evidence.Create: " in ", evidence.Add: " to ", evidence.Change: " in ", evidence.Remove: " from "}[op] + m.Source
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf(map[evidence.Op]string{
		evidence.Create: "Created %s with %s.",
		evidence.Add:    "Created %s, then added %s.",
		evidence.Change: "Created %s, then changed %s.",
		evidence.Remove: "Created %s, then removed %s.",
	}[op], e.Resource, strings.Join(parts, ", "))
}

// done is action for a trial, with what else befell the controller.
func done(e *facts, t *evidence.Trial) string {
	return strings.TrimSuffix(action(e, t.Op, t.Marks), ".") + circumstance(t) + "."
}

func circumstance(t *evidence.Trial) string {
	if t.Circumstance == "" {
		return ""
	}
	return ", " + t.Circumstance
}

// holding says what a field has of a mark. It prints tokens and the mark's own
// key only, since the rest of a value may be a secret.
func holding(o *evidence.Object, field string, mark evidence.Mark) string {
	var held []string
	for _, leaf := range o.Leaves() {
		switch {
		case leaf.Field != field:
		case leaf.Key == mark.Key && leaf.Value != "" && (leaf.Value == mark.Old || leaf.Value == mark.New):
			held = append(held, leaf.Key+"="+leaf.Value)
		default:
			held = append(held, slices.DeleteFunc(evidence.FindTokens(leaf.Key+" "+leaf.Value), func(token string) bool { return !mark.In(token) })...)
		}
	}
	if len(held) == 0 {
		return fmt.Sprintf("%s does not have %s", field, mark.Key)
	}
	slices.Sort(held)
	return fmt.Sprintf("%s has %s", field, strings.Join(slices.Compact(held), " and "))
}

// sides describes a difference in the twin and in the updated instance.
func sides(e *facts, t *evidence.Trial, d evidence.Difference) (fresh, updated string) {
	switch {
	case d.Kind == evidence.Missing:
		return d.Child.String() + " exists.", d.Child.String() + " does not exist"
	case d.Kind == evidence.LeftOver:
		return d.Child.String() + " does not exist.", d.Child.String() + " still exists"
	case d.Path != "":
		return valueSides(e, t, d)
	default:
		return holding(t.Fresh.Child(d.Child), d.Field, d.Mark) + ".", holding(t.After.Child(d.Child), d.Field, d.Mark)
	}
}

// despite closes a sentence with what was tried before giving up.
func despite(t *evidence.Trial) string {
	if t.Restarted == nil {
		return "."
	}
	return fmt.Sprintf(", even after %s and a restart of the controller.", t.Waited.Round(time.Second))
}

// loss says what it means that a selector which matched in one state does not in another.
func loss(before *selector.Use, from *evidence.State, now *selector.Use, to *evidence.State) string {
	had := before.Matching(from)
	if had == 0 {
		return consequence(now.Role)
	}
	// The ready pods are counted and not the EndpointSlices, which may be seconds behind them.
	noun := map[bool]string{true: "endpoint", false: "selected " + string(now.Target)}[now.Role == selector.Routes]
	return fmt.Sprintf("%s became %d. %s", finding.Count(had, noun), now.Matching(to), consequence(now.Role))
}

func consequence(role selector.Role) string {
	return map[selector.Role]string{
		selector.Routes:   "Connections to the Service fail.",
		selector.Protects: "A node drain may evict all the pods at once.",
		selector.Governs:  "The policy applies to none of the pods.",
		selector.Scrapes:  "No metrics are collected.",
		selector.Admits:   "The traffic that this entry is meant for is not matched.",
		selector.Exposes:  "No proxy serves this gateway.",
		selector.Subsets:  "Requests that are routed to this subset fail.",
		selector.Attracts: "The pods are not drawn to anything.",
		selector.Repels:   "The rule keeps no pods apart, so all replicas may land on one node.",
		selector.Spreads:  "The rule counts no pods, so all replicas may land in one place.",
		selector.Declared: "The object acts on nothing.",
	}[role]
}

// nearMiss says why the nearest candidate does not match.
func nearMiss(e *facts, miss selector.Miss) string {
	whose := miss.Nearest.Object.Ref.String()
	if miss.Target == selector.Pods && miss.Nearest.Object.Ref.Kind != "Pod" {
		whose = "the pod template of " + whose
	}
	return fmt.Sprintf("%s asks for %s, which %s does not have", miss.Field, terms(e, miss.Unmet), whose)
}

// withQuote adds someone else's text, if there is any, to a reason.
func withQuote(e *facts, reason, text string) string {
	if text == "" {
		return reason
	}
	return reason + ": " + quote(e, text)
}
