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

// quote prepares text from another program for printing. It redacts before it
// truncates, because truncating first could leave half of a secret in the text.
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

// action says what daytwo did to the custom resource, in enough detail to repeat it.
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
			prepositions := map[evidence.Op]string{
				evidence.Create: " in ", evidence.Add: " to ", evidence.Change: " in ", evidence.Remove: " from ",
			}
			part += prepositions[op] + m.Source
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

// trialAction is the action of a trial, plus its circumstance, such as a restart of the controller.
func trialAction(e *facts, t *evidence.Trial) string {
	return strings.TrimSuffix(action(e, t.Op, t.Marks), ".") + circumstance(t) + "." + madeUpBlock(t.Marks[0])
}

// madeUpBlock is a further sentence for the action on a map that the sample has no place for.
func madeUpBlock(m evidence.Mark) string {
	if m.Kind == evidence.Value || m.Block == "" {
		return ""
	}
	return fmt.Sprintf(" The sample has no %s, so daytwo added it with only what its schema requires.", m.Block)
}

func circumstance(t *evidence.Trial) string {
	if t.Circumstance == "" {
		return ""
	}
	return ", " + t.Circumstance
}

// describeMarkIn says which parts of a mark a field contains. It prints only
// tokens and the mark's own key, since the rest of a value may be a secret.
func describeMarkIn(o *evidence.Object, field string, mark evidence.Mark) string {
	var held []string
	for _, leaf := range o.Leaves() {
		switch {
		case leaf.Field != field:
		case leaf.Key == mark.Key && leaf.Value != "" && (leaf.Value == mark.Old || leaf.Value == mark.New):
			held = append(held, leaf.Key+"="+leaf.Value)
		default:
			tokens := evidence.FindTokens(leaf.Key + " " + leaf.Value)
			held = append(held, slices.DeleteFunc(tokens, func(token string) bool { return !mark.In(token) })...)
		}
	}
	if len(held) == 0 {
		return fmt.Sprintf("%s does not have %s", field, mark.Key)
	}
	slices.Sort(held)
	return fmt.Sprintf("%s has %s", field, strings.Join(slices.Compact(held), " and "))
}

// sides describes a difference in the fresh install and in the updated instance.
func sides(e *facts, t *evidence.Trial, d evidence.Difference) (fresh, updated string) {
	switch {
	case d.Kind == evidence.Missing:
		return d.Child.String() + " exists.", d.Child.String() + " does not exist"
	case d.Kind == evidence.LeftOver:
		return d.Child.String() + " does not exist.", d.Child.String() + " still exists"
	case d.Path != "":
		return valueSides(e, t, d)
	default:
		return describeMarkIn(t.Fresh.Child(d.Child), d.Field, d.Mark) + ".", describeMarkIn(t.After.Child(d.Child), d.Field, d.Mark)
	}
}

// evenAfter ends a sentence with what daytwo tried before it gave up.
func evenAfter(t *evidence.Trial) string {
	if t.Restarted == nil {
		return "."
	}
	return fmt.Sprintf(", even after %s and a restart of the controller.", t.Waited.Round(time.Second))
}

// lossImpact describes the impact of a selector that matched in one state and no longer matches in a later state.
func lossImpact(before *selector.Use, from *evidence.State, now *selector.Use, to *evidence.State) string {
	had := before.Matching(from)
	if had == 0 {
		return Consequence(now.Role)
	}
	// The ready pods are counted and not the EndpointSlices, which may be seconds behind them.
	noun := map[bool]string{true: "endpoint", false: "selected " + string(now.Target)}[now.Role == selector.Routes]
	return fmt.Sprintf("%s became %d. %s", finding.Count(had, noun), now.Matching(to), Consequence(now.Role))
}

// Consequence says what follows when a selector with a role matches nothing.
func Consequence(role selector.Role) string {
	return map[selector.Role]string{
		selector.Routes:   "Connections to the Service fail.",
		selector.Protects: "A node drain may evict all the pods at once.",
		selector.Governs:  "The policy applies to none of the pods.",
		selector.Scrapes:  "No metrics are collected.",
		selector.Admits:   "The traffic that this entry is meant for is not matched.",
		selector.Exposes:  "No proxy serves this gateway.",
		selector.Subsets:  "Requests that are routed to this subset fail.",
		selector.Attracts: "The rule has no effect on where the pods are scheduled.",
		selector.Repels:   "The rule keeps no pods apart, so all replicas may be scheduled on one node.",
		selector.Spreads:  "The rule counts no pods, so all replicas may be scheduled in one zone or on one node.",
		selector.Declared: "The object acts on nothing.",
	}[role]
}

// nearMiss says why the nearest candidate does not match.
func nearMiss(e *facts, miss selector.Miss) string {
	nearest := miss.Nearest.Object.Ref.String()
	if miss.Target == selector.Pods && miss.Nearest.Object.Ref.Kind != "Pod" {
		nearest = "the pod template of " + nearest
	}
	return fmt.Sprintf("%s asks for %s, which %s does not have", miss.Field, terms(e, miss.Unmet), nearest)
}

// withQuote adds text from another program, if there is any, to a reason.
func withQuote(e *facts, reason, text string) string {
	if text == "" {
		return reason
	}
	return reason + ": " + quote(e, text)
}
