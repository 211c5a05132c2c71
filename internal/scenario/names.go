package scenario

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Naming tries long names, names that two instances share, and a child's name that a user's object has already.
var Naming = &Scenario{Name: "names", Title: "trying long names and taken names", Needs: []Capability{HasRequests}, Plan: planNames}

const (
	longestName = 253
	// longestLabel is also the longest name of a Service, and of a pod's host.
	longestLabel = 63
	// mostTakenNames bounds the cases in which a user's object has a child's name.
	mostTakenNames = 10
)

func planNames(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	drafts := slices.Concat(p.longNames(), p.takenNames())
	if second, canRun := p.secondInstance("name-clash", "sharing a child with a second instance"); canRun {
		drafts = append(drafts, func(evidence.Purpose) Case { return second })
	}
	p.screenThenConfirm("trying long names and taken names", drafts)
	// The baseline's two instances have one name in two namespaces.
	plan := p.plan("name-clash", evidence.Confirms, "using one name in two namespaces", " in two namespaces")
	if baseline := p.Baseline(); baseline.Placement == evidence.ByNamespace || baseline.NameClashes != nil {
		p.Run(plan.Title, []Case{{Plan: plan, Where: FirstBaseline}})
	} else if p.Sample.Resource.Ref.Namespace != "" {
		p.AddNotChecked(evidence.NotChecked{
			Code: evidence.Unsupported, Rule: plan.Rule, Reason: plan.Title + ": the instances have no namespaces of their own",
		})
	}
}

func (p *Planner) named(length int) map[string]any {
	resource := p.Sample.Resource.DeepCopy()
	resource.SetName((resource.GetName() + strings.Repeat("x", length))[:length])
	return resource.Object
}

func (p *Planner) longNames() (drafts []draft) {
	own := len(p.Sample.Resource.Ref.Name)
	longest := own + sort.Search(longestName-own, func(i int) bool { return p.DryRun(p.named(own+i+1)) != nil })
	for _, length := range slices.Compact([]int{min(longest, longestLabel), longest}) {
		if length > own {
			drafts = append(drafts, func(purpose evidence.Purpose) Case { return p.withLongName(length, purpose) })
		}
	}
	return drafts
}

func (p *Planner) withLongName(length int, purpose evidence.Purpose) Case {
	symptoms, expected := p.symptoms(), p.expectInstall()
	plan := p.plan("broken-install", purpose, fmt.Sprintf("using a name of %d characters", length),
		fmt.Sprintf(" under a name of %d characters, which the API server accepts", length))
	plan.Field = "metadata.name"
	isRefused := func(s *evidence.State) bool {
		return s.PodFailure != "" || len(expected.baseline.Unusual(s.Rejections)) > 0
	}
	return Case{Plan: plan, Where: p.apart(), Phases: []Phase{{
		Steps: []evidence.Step{trigger(p.Sample.creation(p.named(length)))}, MayBlock: true,
		Wait: func(h *evidence.History) time.Duration {
			if s := h.Last().After; !isRefused(s) && !s.ExplainsFailure(expected.baseline.Last[0]) {
				return expected.wait(h.Pace, s)
			}
			return symptoms.inLastPhase(h)
		},
		Check: func(h *evidence.History) *evidence.NotChecked {
			if s := h.Last().After; !isRefused(s) && s.Panic == nil && !s.ExplainsFailure(expected.baseline.Last[0]) {
				return expected.check(s)
			}
			return nil
		},
	}}}
}

// takenNames leaves out a child whose name the sample has chosen, since a user may choose it for an object to be adopted.
func (p *Planner) takenNames() (drafts []draft) {
	resource := p.Sample.Resource
	for _, child := range p.Baseline().Last[0].Children {
		isChosen := resource.Names(child.Ref)
		foreign := usersObject(child.Ref, nil)
		switch {
		case foreign == nil || isChosen || child.Ref.IsPattern() || child.Ref.Namespace != resource.Ref.Namespace:
		case child.Ref.GroupKind() == resource.Ref.GroupKind():
		case len(drafts) == mostTakenNames:
			p.skip(evidence.Unsupported, "taking the name of %s: daytwo takes only %d names", child.Ref, mostTakenNames)
		default:
			drafts = append(drafts, func(evidence.Purpose) Case { return p.withTakenName(foreign) })
		}
	}
	return drafts
}

func (p *Planner) withTakenName(foreign *evidence.Object) Case {
	plan := p.plan("foreign-object-changed", evidence.Confirms, "taking the name of "+foreign.Ref.String(),
		fmt.Sprintf(" where a user's own %s existed already, and then deleted the %s", foreign.Ref, p.Sample.Resource.Ref.Kind))
	plan.Field = "metadata.name"
	return Case{Plan: plan, Where: p.apart(), Phases: []Phase{
		{Steps: []evidence.Step{trigger(applying(foreign.Object))}},
		{Steps: p.sampleInstall().Steps, Wait: always(short), MayBlock: true},
		p.deletingBesideOthers(),
	}}
}

// deletingBesideOthers does not wait long for a finalizer, which the deletion scenario does.
func (p *Planner) deletingBesideOthers() Phase {
	return Phase{Steps: []evidence.Step{removing(p.Sample.Resource.Ref)}, MayBlock: true, Wait: func(h *evidence.History) time.Duration {
		if h.Last().After.Resource != nil {
			return twiceShort(h.Pace)
		}
		return awaitCollection(h)
	}}
}

// usersObject makes an object that has nothing to do with the operator. It returns nil for a kind that it cannot make.
func usersObject(ref evidence.Ref, labelled map[string]string) *evidence.Object {
	content := map[string]map[string]any{
		"ConfigMap": {"data": map[string]any{"notes": "written by a user"}},
		"Secret":    {"stringData": map[string]any{"notes": "k3pt-by-a-us3r"}},
		"Service":   {"spec": map[string]any{"ports": []any{map[string]any{"name": "notes", "port": int64(7)}}}},
		"PersistentVolumeClaim": {"spec": map[string]any{
			"accessModes": []any{"ReadWriteOnce"}, "resources": map[string]any{"requests": map[string]any{"storage": "1Gi"}},
		}},
	}[ref.GroupKind()]
	if content == nil {
		return nil
	}
	object := &unstructured.Unstructured{Object: content}
	object.SetAPIVersion(ref.APIVersion)
	object.SetKind(ref.Kind)
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	object.SetLabels(labelled)
	return evidence.NewObject(content)
}
