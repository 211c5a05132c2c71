package exhibit

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// Instruction is a step, for someone who has a cluster and kubectl.
type Instruction struct {
	Text string
	// File, if set, is the name that Content is to be saved under.
	File, Content string
	// Commands are lists of words. A step that kubectl cannot perform has no commands.
	Commands [][]string
}

// StepsOf lists the steps that a finding needs. They may have secrets in them.
func StepsOf(f finding.Finding) []evidence.Step {
	object := unredacted(f).Object
	return slices.DeleteFunc(slices.Clone(f.Snapshots.At.Timeline.Steps), func(s evidence.Step) bool {
		// Metadata on one child does not affect another child.
		return s.ExternalChange != nil && s.ExternalChange.Kind == evidence.AddsMetadata && s.Target != object
	})
}

// RecipeOf says how to reproduce a finding without daytwo. The last instruction says where to look.
func RecipeOf(f finding.Finding) []Instruction {
	if f.Snapshots.At == nil {
		return nil
	}
	f = unredacted(f)
	steps := StepsOf(f)
	var recipe []Instruction
	standIns := NewStandIns(f.Snapshots.Secrets)
	for i, step := range steps {
		in := Instruction{Text: describe(steps, i)}
		name := func(what string) string { return fmt.Sprintf("%02d-%s.yaml", i+1, what) }
		switch step.Act {
		case evidence.Applies:
			verb := strings.ToLower(applyVerb(steps, i))
			in.File, in.Content = name(verb), manifest(step.Objects, verb == "create", standIns)
			// Apply server-side, because kubectl's last-applied annotation would be a second change and could trigger a reconcile.
			in.Commands = [][]string{{"kubectl", "apply", "--server-side", "--force-conflicts", "-f", in.File}}
		case evidence.Patches:
			in.File, in.Content = name("patch"), asYAML(standIns.patchOf(step))
			in.Commands = [][]string{kubectl("patch", step.Target, "--type=merge", "--patch-file", in.File)}
		case evidence.Removes:
			in.Commands = [][]string{kubectl("delete", step.Target)}
			if slices.ContainsFunc(steps[:i+1], isNamespaceDeletion) && i < len(steps)-1 { // a namespace goes only after its contents
				in.Commands = [][]string{kubectl("delete", step.Target, "--wait=false", "--ignore-not-found")}
			}
		case evidence.Stops, evidence.Restarts:
			in.Commands = controllerCommands(f.Snapshots.Controller, step.Act, i > 1 && steps[i-2].Act == evidence.Stops)
		}
		recipe = append(recipe, in)
	}
	recipe = append(recipe, inspectInstruction(f))
	// An operator that names a child after a secret will name it after the stand-in.
	for i := range recipe {
		recipe[i].Text = standIns.InText(recipe[i].Text)
		for _, words := range recipe[i].Commands {
			for j := 2; j < len(words); j++ {
				words[j] = standIns.InText(words[j])
			}
		}
	}
	return recipe
}

func isNamespaceDeletion(s evidence.Step) bool {
	return s.Act == evidence.Removes && s.Target.GroupKind() == "Namespace"
}

func controllerCommands(controller evidence.Ref, act evidence.Act, isDown bool) [][]string {
	switch {
	case controller.Name == "":
		return nil
	case act == evidence.Stops:
		return [][]string{kubectl("scale", controller, "--replicas=0")}
	case isDown:
		return [][]string{kubectl("scale", controller, "--replicas=1")}
	default:
		return [][]string{kubectl("rollout restart", controller)}
	}
}

func inspectInstruction(f finding.Finding) Instruction {
	in := Instruction{Text: "Look at " + strings.TrimPrefix(f.Field+" of ", " of ") + f.Object.String()}
	if f.Snapshots.WhilePodsPending {
		in.Text += ", before any new pod is ready"
	}
	object := f.Object
	if strings.Contains(object.Name, "*") {
		object.Name = ""
	}
	in.Commands = [][]string{kubectl("get", object, "-o", "yaml")}
	if object.GroupKind() == "Service" && object.Name != "" && evidence.Within(f.Field, "spec.selector") {
		endpoints := evidence.Ref{Kind: "EndpointSlices", Namespace: object.Namespace}
		in.Commands = append(in.Commands, kubectl("get", endpoints, "-l", "kubernetes.io/service-name="+object.Name))
	}
	return in
}

func kubectl(verb string, object evidence.Ref, more ...string) []string {
	words := append(strings.Fields("kubectl "+verb), strings.TrimSuffix(strings.ToLower(object.GroupKind())+"/"+object.Name, "/"))
	if object.Namespace != "" {
		words = append(words, "-n", object.Namespace)
	}
	return append(words, more...)
}

// manifest has a stand-in for each value of a Secret.
func manifest(objects []*evidence.Object, withNamespaces bool, standIns *StandIns) string {
	var documents, namespaces []string
	for _, o := range objects {
		name := cmp.Or(o.Ref.Namespace, metav1.NamespaceDefault)
		if withNamespaces && name != metav1.NamespaceDefault && !slices.Contains(namespaces, name) {
			namespaces = append(namespaces, name)
			namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
			documents = append(documents, asYAML(namespace))
		}
		documents = append(documents, asYAML(standIns.Object(o)))
	}
	return strings.Join(documents, "---\n")
}

// patchOf replaces all the values that a user's step writes into a Secret.
func (s *StandIns) patchOf(step evidence.Step) map[string]any {
	patch := step.PatchFields()
	if step.Target.GroupKind() != "Secret" {
		return s.Patch(patch)
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := patch[field].(map[string]any)
		for key, value := range entries {
			if value == nil {
				continue
			}
			if entries[key] = s.word(fmt.Sprint(value)); field == "data" {
				entries[key] = base64.StdEncoding.EncodeToString([]byte(s.word(fmt.Sprint(value))))
			}
		}
	}
	return s.Patch(patch)
}

// applyVerb says whether a step creates or updates its custom resource.
func applyVerb(steps []evidence.Step, i int) string {
	resource := resourceIn(steps[i])
	for _, s := range slices.Backward(steps[:i]) {
		if s.Act == evidence.Removes && s.Target == resource {
			break
		} else if slices.ContainsFunc(s.Objects, func(o *evidence.Object) bool { return o.Ref == resource }) {
			return "Update"
		}
	}
	return "Create"
}

func resourceIn(step evidence.Step) evidence.Ref { return step.Objects[len(step.Objects)-1].Ref }

func describe(steps []evidence.Step, i int) string {
	switch step := steps[i]; step.Act {
	case evidence.Applies:
		return applyVerb(steps, i) + " " + resourceIn(step).Qualified()
	case evidence.Patches:
		return "Patch " + step.Target.Qualified()
	case evidence.Removes:
		if step.AfterWrite.Name != "" {
			return "As soon as the controller has created " + step.AfterWrite.Qualified() + ", delete " + step.Target.Qualified()
		}
		return "Delete " + step.Target.Qualified()
	case evidence.Injects:
		return "Make sure that " + step.Fault.String()
	case evidence.Recovers:
		return "End that fault"
	case evidence.Waits:
		return "Wait for " + step.User.Length.String()
	case evidence.Expects:
		return "Check the expectation at " + step.User.At.String()
	case evidence.Stops:
		return "Stop the controller"
	case evidence.Upgrades:
		return "Replace the previous release of the controller, and its manifests, with the new one"
	case evidence.Kills:
		return "Kill the controller just after it has written that update to " + step.AfterWrite.Qualified() + ", and start it again"
	default:
		return "Start the controller anew"
	}
}
