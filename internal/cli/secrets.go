package cli

import (
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// redactor learns of every secret that this process meets, and all that the process prints or saves passes it.
var redactor = &evidence.Secrets{}

// learnArguments is told of the commands before any of them runs.
func (s *settings) learnArguments() {
	commands := [][]string{s.Build, s.Command, s.Previous.Command}
	for _, other := range s.Controllers {
		commands = append(commands, other.Command)
	}
	for _, command := range commands {
		redactor.AddArguments(command[min(1, len(command)):])
	}
}

// learnManifests tells the redactor which words are secret, and which every report has anyway.
func learnManifests(samples, installed []source.Manifest) {
	for _, m := range samples {
		redactor.Publish(m.GroupVersionKind().Group, strings.ToLower(m.GetKind()), m.GetName(), m.GetNamespace())
		for _, leaf := range evidence.NewObject(m.Object).Leaves() {
			if !evidence.LooksRandom(leaf.Field) {
				redactor.Publish(evidence.SplitPath(leaf.Field)...)
			}
		}
		for key, value := range m.GetLabels() {
			if !evidence.LooksRandom(value) {
				redactor.Publish(key, value)
			}
		}
	}
	for _, m := range slices.Concat(samples, installed) {
		if !evidence.LooksRandom(m.GetName()) {
			redactor.Publish(m.GetName())
		}
		// A CRD has passwords only as the names of fields.
		if redactor.AddObject(m.Object); m.GetKind() != "Secret" && m.GetKind() != "CustomResourceDefinition" {
			redactor.AddCredentials(m.Object)
		}
	}
}
