package scenario

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// AfterDeletion looks at what a deletion does to other objects, and to a later instance of the same name.
var AfterDeletion = &Scenario{Name: Deletion.Name, Title: "deleting the custom resource beside other objects", Plan: planAfterDeletion}

func planAfterDeletion(p *Planner) {
	if p.Sample.Resource == nil {
		return
	}
	var cases []Case
	baseline := p.Baseline()
	if p.Sample.Resource.Ref.Namespace != "" {
		cases = append(cases, p.besideUsersObjects())
	}
	if c := p.besideSecondInstance(); p.canHaveSecondInstance(c.Plan) {
		cases = append(cases, c)
	}
	if baseline.Credentials() != nil && len(baseline.Last[0].PVCs()) > 0 && p.ownsPods() {
		cases = append(cases, p.creatingAgain())
	}
	p.Run("deleting the custom resource beside other objects, and creating it again", cases)
}

// besideUsersObjects gives each object a name that begins like a child's, and the labels that any install of the same
// product may have. Nothing marks the objects as the operator's.
func (p *Planner) besideUsersObjects() Case {
	resource, installed := p.Sample.Resource.Ref, p.Baseline().Last[0]
	bystanders := evidence.Step{Act: evidence.Applies, IsTrigger: true}
	for _, kind := range []string{"ConfigMap", "Secret", "Service", "PersistentVolumeClaim"} {
		ref := evidence.Ref{APIVersion: "v1", Kind: kind, Namespace: resource.Namespace, Name: resource.Name + "-notes"}
		var shared labels.Set
		for _, o := range slices.Concat(installed.Children, installed.PVCs()) {
			if o.Ref.GroupKind() == kind && o.Ref.Namespace == resource.Namespace {
				shared = productLabels(o, resource.Name)
				if prefix, _, isNamed := strings.Cut(o.Ref.Name, resource.Name); isNamed {
					ref.Name = prefix + resource.Name + "-notes"
				}
			}
		}
		costsMoney := kind == "PersistentVolumeClaim" && p.Setup.RealPods
		if !costsMoney && kind != resource.GroupKind() && installed.Child(ref) == nil {
			bystanders.Objects = append(bystanders.Objects, usersObject(ref, shared))
		}
	}
	plan := p.plan("foreign-object-changed", evidence.Confirms, "deleting the custom resource beside a user's objects",
		" beside a user's own objects with similar names and labels, and deleted it")
	plan.Field = "metadata.deletionTimestamp"
	return Case{
		Plan: plan, Where: p.apart(), Phases: []Phase{{Steps: []evidence.Step{bystanders}}, p.readyInstall(), p.deletingBesideOthers()},
	}
}

func productLabels(child *evidence.Object, instance string) labels.Set {
	shared := labels.Set{}
	for _, key := range []string{"app", "app.kubernetes.io/name", "app.kubernetes.io/component", "app.kubernetes.io/part-of"} {
		if value := child.GetLabels()[key]; value != "" && !strings.Contains(value, instance) {
			shared[key] = value
		}
	}
	return shared
}

func (p *Planner) besideSecondInstance() Case {
	name := p.Sample.Resource.Ref.Name + "-b"
	plan := p.plan("foreign-object-changed", evidence.Confirms, "deleting the custom resource beside a second instance",
		fmt.Sprintf(" and a second instance named %s, and deleted the first", name))
	plan.Field = "metadata.deletionTimestamp"
	return Case{Plan: plan, Where: p.apart(), Phases: []Phase{p.readyInstall(), p.addingInstance(name), p.deletingBesideOthers()}}
}

func (p *Planner) creatingAgain() Case {
	deleting := Phase{Steps: []evidence.Step{removing(p.Sample.Resource.Ref)}, Wait: awaitCollection, MayBlock: true}
	deleting.Check = func(h *evidence.History) *evidence.NotChecked {
		if h.Last().After.Resource != nil {
			return evidence.Because(evidence.Inconclusive, "the custom resource did not go away")
		}
		return nil
	}
	creating := p.expectInstall().phase(trigger(applying(p.Sample.Resource.Object)))
	plan := p.plan("regenerated-secret", evidence.Confirms, "creating the custom resource again", ", deleted it, and created it again")
	plan.Field = "metadata.deletionTimestamp"
	return Case{Plan: plan, Phases: []Phase{p.readyInstall(), deleting, creating}}
}
