package testrun

import (
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// LearnManifests must come before Run. It tells the redactor which words are secret, and which every report has anyway.
func LearnManifests(s Settings) {
	redactor, samples, installed := s.Local.Secrets, s.Engine.Samples, s.Local.Release.Manifests
	if s.Local.Previous != nil {
		installed = slices.Concat(installed, s.Local.Previous.Manifests)
	}
	for _, m := range samples {
		redactor.MarkPublic(m.GroupVersionKind().Group, strings.ToLower(m.GetKind()), m.GetName(), m.GetNamespace())
		for _, leaf := range evidence.NewObject(m.Object).Leaves() {
			if !evidence.LooksRandom(leaf.Field) {
				redactor.MarkPublic(evidence.SplitPath(leaf.Field)...)
			}
		}
		for key, value := range m.GetLabels() {
			if !evidence.LooksRandom(value) {
				redactor.MarkPublic(key, value)
			}
		}
	}
	for _, m := range slices.Concat(samples, installed) {
		if !evidence.LooksRandom(m.GetName()) {
			redactor.MarkPublic(m.GetName())
		}
		// A CRD has passwords only as the names of fields.
		if redactor.AddObject(m.Object); m.GetKind() != "Secret" && m.GetKind() != "CustomResourceDefinition" {
			redactor.AddCredentials(m.Object)
		}
	}
}
