package userscenario

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var shortRef = regexp.MustCompile(`^([A-Z][A-Za-z0-9]*)(?:/([^/\s*]+))?$`)

// parseRef reads KIND/NAME.
func parseRef(text string, needsName bool) (evidence.Ref, error) {
	parts := shortRef.FindStringSubmatch(text)
	if parts == nil || needsName && parts[2] == "" {
		return evidence.Ref{}, fmt.Errorf("%q is not of the form KIND/NAME, such as Service/web", text)
	}
	return evidence.Ref{Kind: parts[1], Name: parts[2]}, nil
}

// splitObject separates the fields that name an object from the rest. An object with no kind is the sample, and has a zero Ref.
func splitObject(object map[string]any) (ref evidence.Ref, rest map[string]any, err error) {
	rest = runtime.DeepCopyJSON(object)
	take := func(path ...string) string {
		text, _, problem := unstructured.NestedString(rest, path...)
		if problem != nil {
			err = errors.New("apiVersion, kind, metadata.name and metadata.namespace must be strings")
		}
		unstructured.RemoveNestedField(rest, path...)
		return text
	}
	ref = evidence.Ref{APIVersion: take("apiVersion"), Kind: take("kind"), Namespace: take("metadata", "namespace")}
	ref.Name = take("metadata", "name")
	if metadata, isMap := rest["metadata"].(map[string]any); isMap && len(metadata) == 0 {
		delete(rest, "metadata")
	}
	if err == nil && ref.Kind == "" && ref != (evidence.Ref{}) {
		err = errors.New("an object with an apiVersion, a name or a namespace needs a kind; leave them all out for the sample")
	}
	return ref, rest, err
}
