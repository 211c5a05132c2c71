package scenario

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const references evidence.Scenario = "references"

// References asks whether one event, and nothing else, makes the controller act.
var References = &Scenario{Name: references, Title: "changing what the custom resource refers to", GoesEarly: true, Plan: planReferences}

// mostReferences bounds the cases for the objects that a sample names.
const mostReferences = 6

// event is something that happens to an instance that nobody else touches.
type event struct {
	// title names the event, and action continues the sentence "Created KIND NAME".
	title, action string
	install       Phase
	step          evidence.Step
	where         Where
}

func planReferences(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	var drafts []draft
	for _, e := range slices.Concat(p.referenceEvents(), p.childDeletions()) {
		drafts = append(drafts, func(purpose evidence.Purpose) Case { return p.noticing(e, purpose) })
	}
	p.screenThenConfirm("changing one object, and nothing else", drafts)
}

func (p *Planner) referenceEvents() (events []event) {
	named := slices.DeleteFunc(slices.Clone(p.Sample.Companions), func(o *evidence.Object) bool {
		return !p.Sample.Resource.Names(o.Ref) || o.Ref.GroupKind() != "Secret" && o.Ref.GroupKind() != "ConfigMap"
	})
	if len(named) == 0 {
		p.AddNotChecked(evidence.NotChecked{
			Code: evidence.NothingToJudge, Rule: "unwatched-object",
			Reason: "the sample names no Secret or ConfigMap that is among the samples, so daytwo only deleted children",
		})
	}
	for i, object := range named {
		if i >= mostReferences {
			p.skip(evidence.Unsupported, "changing %s: daytwo changes only %d objects", object.Ref, mostReferences)
			continue
		}
		changed, title := withOtherValues(object), "changing "+object.Ref.String()
		switch {
		case object.Value("immutable") == true:
		case p.Setup.RealPods && !slices.Contains(p.Scope.Only, references):
			p.skip(evidence.NotAsked, "%s: on a cluster, daytwo makes up values only with --only references", title)
		case reflect.DeepEqual(changed, object.Object):
			p.skip(evidence.NoValue, "%s: daytwo has no other valid value for any of its keys", title)
		default:
			action := fmt.Sprintf(", and then changed the values in %s", object.Ref)
			events = append(events, event{title, action, p.readyInstall(), applying(changed), p.apart()})
		}
		without := p.sampleInstall().Steps[0]
		without.Objects = slices.DeleteFunc(without.Objects, func(o *evidence.Object) bool { return o == object })
		events = append(events, event{
			"creating " + object.Ref.String() + " late", fmt.Sprintf(", and only then created %s", object.Ref),
			Phase{Steps: []evidence.Step{without}, Wait: always(short), MayBlock: true}, applying(object.Object), p.apart(),
		})
	}
	return events
}

// childDeletions deletes one child of each kind, since a controller watches kinds.
func (p *Planner) childDeletions() (events []event) {
	installed := p.Baseline().Last[0]
	children := slices.DeleteFunc(slices.Clone(installed.Children), func(child *evidence.Object) bool {
		return child.IsIrreplaceable() || child.Ref.IsPattern()
	})
	for _, ofKind := range groupBy(children, func(child *evidence.Object) string { return child.Ref.GroupKind() }) {
		child := ofKind[0].Ref
		events = append(events, event{
			"deleting " + child.String(), fmt.Sprintf(", and then deleted %s", child), p.readyInstall(), removing(child), NewInstance,
		})
	}
	return events
}

// noticing first wakes the controller with no event, to see what that alone changes. A restart also drops the timers that the
// controller has set during the install, which would pass for a watch.
func (p *Planner) noticing(e event, purpose evidence.Purpose) Case {
	symptoms, control := p.symptoms(), skipped
	wake := func(value string) []evidence.Step {
		if p.Setup.CanRestart {
			return []evidence.Step{restart}
		}
		touched := p.Sample.Resource.DeepCopy()
		touched.SetAnnotations(labels.Merge(touched.GetAnnotations(), labels.Set{foreignKey: value}))
		return []evidence.Step{applying(touched.Object)}
	}
	if purpose == evidence.Confirms || p.Setup.CanRestart {
		control = Phase{Steps: wake("first"), Wait: always(short), MayBlock: true}
	}
	plan := p.plan("unwatched-object", purpose, e.title, e.action)
	plan.Field = "spec"
	return Case{Plan: plan, Where: e.where, Phases: []Phase{
		e.install, control,
		{Steps: []evidence.Step{trigger(e.step)}, Wait: symptoms.inLastPhase},
		{If: symptoms.arePending, Steps: wake("second"), Wait: func(h *evidence.History) time.Duration {
			return max(h.Pace.Short, symptoms.inLastPhase(h))
		}},
	}}
}

var (
	singleWord  = regexp.MustCompile(`^[\w@#%+!-]+$`)
	passwordKey = regexp.MustCompile(`(?i)pass|secret|token`)
)

// withOtherValues changes every value of a Secret or a ConfigMap, and keeps the values valid.
func withOtherValues(object *evidence.Object) map[string]any {
	other := func(key, value string) string {
		number, err := strconv.Atoi(value)
		switch {
		case err == nil:
			return strconv.Itoa(number + 1)
		case value == "true" || value == "false":
			return value
		case singleWord.MatchString(value) || passwordKey.MatchString(key) && !strings.ContainsAny(value, "\n{"):
			return value + "2"
		case strings.ContainsAny(value, "\n{ ="): // a file
			return value + "\n"
		default: // an address, or an encoded key
			return value
		}
	}
	content := object.DeepCopy().Object
	for _, field := range []string{"data", "stringData"} {
		entries, _ := content[field].(map[string]any)
		for key, value := range entries {
			text, _ := value.(string)
			entries[key] = other(key, text)
			if raw, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" && object.Ref.Kind == "Secret" {
				entries[key] = base64.StdEncoding.EncodeToString([]byte(other(key, string(raw))))
			}
		}
	}
	return content
}
