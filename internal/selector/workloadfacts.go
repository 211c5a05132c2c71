package selector

import (
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file reads what the rules on upgrades compare: where pods keep their data, and what makes pods restart.

// Mount is a volume that a pod mounts.
type Mount struct {
	Path string
	// Claim is the PersistentVolumeClaim, or "" for any other volume. IsTemplate says that Claim names a volume claim template.
	Claim      string
	IsTemplate bool
	// IsEphemeral says that the volume's content goes with the pod.
	IsEphemeral bool
	Field       string
	At          evidence.Finder
}

// Template is what a workload's pod template holds apart from its labels.
type Template struct {
	// Digest stands for the pod's spec, and Annotations for the value of each annotation.
	Digest      [8]byte
	Annotations map[string]Annotation
	// Rolls is false if a change of the template leaves the pods running.
	Rolls bool
	At    evidence.Finder
}

// Annotation says what sort of value an annotation has. The value itself may be secret.
type Annotation struct {
	Digest             [8]byte
	IsChecksum, IsTime bool
}

func readClaim(r *reading, root node) {
	r.detail().HasData = root.peekText("spec", "volumeName") != "" || root.peek("spec", "selector") != nil ||
		root.peek("spec", "dataSource") != nil || root.peek("spec", "dataSourceRef") != nil
}

func (r *reading) workloadFacts(root node) {
	d, template := r.detail(), root.get("spec.template")
	if n, isSet := root.peek("spec", "replicas").(int64); isSet {
		d.Replicas = &Replicas{n, n, r.locate("spec", "replicas")}
	}
	if !r.Compared {
		return
	}
	d.Template = &Template{Digest: digestOf(template.peek("spec")), At: r.locate("spec", "template", "metadata", "annotations")}
	d.Template.Rolls = root.peek("spec", "updateStrategy", "type") != "OnDelete" && root.peek("spec", "paused") != true &&
		r.entry.Kind != "ReplicaSet.apps" && r.entry.Kind != "ReplicationController"
	annotations, _ := template.peek("metadata", "annotations").(map[string]any)
	d.Template.Annotations = make(map[string]Annotation, len(annotations))
	for key, value := range annotations {
		text := fmt.Sprint(value)
		d.Template.Annotations[r.intern(key)] = Annotation{digestOf(text), checksumValue.MatchString(text), timeValue.MatchString(text)}
	}
}

func (r *reading) mounts(spec node) {
	volumes := map[string]Mount{}
	for _, at := range spec.present("volumes[*]") {
		volumes[at.peekText("name")] = Mount{
			Claim: at.peekText("persistentVolumeClaim", "claimName"), Field: at.field, At: r.locate(at.path...),
			IsEphemeral: at.peek("emptyDir") != nil || at.peek("ephemeral") != nil,
		}
	}
	for _, at := range r.root.present(VolumeClaimTemplates + "[*]") {
		name := at.peekText("metadata", "name")
		volumes[name] = Mount{Claim: name, IsTemplate: true, Field: at.field, At: r.locate(at.path...)}
	}
	for _, container := range containersOf(spec) {
		for _, at := range append(container.present("volumeMounts[*]"), container.present("volumeDevices[*]")...) {
			if mount, isKnown := volumes[at.peekText("name")]; isKnown {
				mount.Path = at.peekText("mountPath") + at.peekText("devicePath")
				r.detail().Mounts = append(r.detail().Mounts, mount)
			}
		}
	}
}
