// Package update says whether an API server would reject the update from one version of an object to another. It runs
// Kubernetes' own defaulting and validation, with no server.
package update

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

type object = map[string]any

// ErrUnreadable says that a version does not fit its kind's type. The decoder's error is left out, since it may quote a value.
var ErrUnreadable = errors.New("one of its fields has a value of the wrong type")

// Check lists the fields for which the update would be rejected. Both versions come from Keep. It leaves out the errors that
// either version has by itself. isLive says that old is what a server has stored, and not a manifest.
func Check(old, next []byte, isLive bool) (rejected []evidence.RejectedField, err error) {
	defer func() {
		if recover() != nil { // validation relies on checks that a server makes earlier
			rejected, err = nil, errors.New("it is too incomplete for Kubernetes' validation")
		}
	}()
	u := &update{isLive: isLive}
	if err := errors.Join(kjson.Unmarshal(old, &u.old), kjson.Unmarshal(next, &u.next)); err != nil {
		return nil, ErrUnreadable
	}
	if u.cannotBeRejected() {
		return nil, nil
	}
	if err := u.store(); err != nil {
		return nil, err
	}
	return u.rejections()
}

// update is one update of one object.
type update struct {
	old, next object
	isLive    bool

	scheme *runtime.Scheme
	// stored is what the server holds before the update, in the API version of next.
	stored runtime.Object
	// excused are the errors that do not come from the update.
	excused map[string]bool
}

func (u *update) cannotBeRejected() bool {
	_, expires, _ := unstructured.NestedFieldNoCopy(u.old, "spec", "ttlSecondsAfterFinished")
	if u.old["kind"] == "Job" && expires && !u.isLive {
		return true // the Job may be gone already
	}
	// Of all metadata, only an annotation of a PersistentVolumeClaim is immutable.
	return u.old["kind"] != "PersistentVolumeClaim" && reflect.DeepEqual(without(u.old, "metadata"), without(u.next, "metadata"))
}

func (u *update) store() (err error) {
	kind := (&unstructured.Unstructured{Object: u.next}).GroupVersionKind()
	u.scheme = schemeOf(kind)
	old, err := u.decode(u.old)
	if err != nil {
		return err
	}
	u.stored, err = u.scheme.ConvertToVersion(u.internal(old), kind.GroupVersion())
	if err != nil {
		return fmt.Errorf("its earlier version cannot be converted to %s", kind.GroupVersion())
	}
	u.next = asManifest(u.next, u.old)
	next, err := u.decode(u.next)
	if err != nil {
		return err
	}
	u.excused = map[string]bool{}
	for _, problem := range append(u.validate(next, next), u.validate(u.stored, u.stored)...) {
		u.excused[keyOf(problem)] = true
	}
	return nil
}

func keyOf(problem *field.Error) string {
	detail, _, _ := strings.Cut(problem.Detail, "\n")
	return fmt.Sprint(problem.Type, problem.Field, detail)
}

// decode also applies the defaults, and converts the object back and forth as a server does.
func (u *update) decode(content object) (runtime.Object, error) {
	kind := (&unstructured.Unstructured{Object: content}).GroupVersionKind()
	typed, err := u.scheme.New(kind)
	if err != nil || kjson.Unmarshal(encode(content), typed) != nil {
		return nil, ErrUnreadable
	}
	u.scheme.Default(typed)
	return u.scheme.ConvertToVersion(u.internal(typed), kind.GroupVersion())
}

func (u *update) internal(versioned runtime.Object) runtime.Object {
	converted, err := u.scheme.ConvertToVersion(versioned, runtime.InternalGroupVersioner)
	if err != nil {
		panic(err) // every kind in the scheme has an internal version
	}
	return converted.DeepCopyObject()
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // the value came from JSON
	return text
}

// problemsOf validates the object that results from the update.
func (u *update) problemsOf(result object) (field.ErrorList, runtime.Object, error) {
	typed, err := u.decode(result)
	if err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(u.validate(typed, u.stored), func(problem *field.Error) bool { return u.excused[keyOf(problem)] }), typed, nil
}

var saysImmutable = regexp.MustCompile(
	`immutable|(may|can ?)not (be )?(change|update|modif)|may not be changed|must not be (updated|changed)`)

// rejections keeps the errors that both ways of merging lead to, since daytwo cannot know all that a client would send.
func (u *update) rejections() (rejected []evidence.RejectedField, err error) {
	problems, result, err := u.problemsOf(u.mergedByField())
	if err != nil || len(problems) == 0 {
		return nil, err
	}
	isConfirmed := func(*field.Error) bool { return true }
	if merged, isMerged := u.mergedStrategically(); isMerged {
		if others, strategic, err := u.problemsOf(merged); err == nil {
			result = strategic
			isConfirmed = func(problem *field.Error) bool {
				return slices.ContainsFunc(others, func(other *field.Error) bool { return keyOf(other) == keyOf(problem) })
			}
		}
	}
	before, after := asObject(u.stored), asObject(result)
	for _, problem := range problems {
		// A server-side apply keeps the default of a strategy's rollingUpdate, because no manager owns that field.
		onlyServerSide := !isConfirmed(problem)
		if onlyServerSide && !strings.HasSuffix(problem.Field, ".rollingUpdate") {
			continue
		}
		detail, _, _ := strings.Cut(problem.Detail, "\n")
		for _, name := range u.fieldsOf(problem, before, after) {
			if !slices.ContainsFunc(rejected, func(r evidence.RejectedField) bool { return evidence.Within(name, r.Field) }) {
				rejected = append(rejected, evidence.RejectedField{
					Field: name, Detail: detail, IsImmutable: saysImmutable.MatchString(detail),
					OnlyServerSide: onlyServerSide, Changes: changes(before, after, name),
				})
			}
		}
	}
	return rejected, nil
}

// writtenAs maps a field that validation names to the field that a manifest has.
var writtenAs = map[string]string{
	"spec.clusterIPs[0]": "spec.clusterIP", "volumeMode": "spec.volumeMode", "spec.persistentvolumesource": "spec",
	"status.storedVersions[0]": "spec.versions", "spec.template.spec": "spec.template", "nodeAffinity": "spec.nodeAffinity",
	"spec.attachedRequired": "spec.attachRequired",
}

// fieldsOf narrows an error on the whole spec to the fields that cause the error.
func (u *update) fieldsOf(problem *field.Error, before, after object) (names []string) {
	name := problem.Field
	if written, isRenamed := writtenAs[name]; isRenamed {
		name = written
	}
	oldSpec, _ := before["spec"].(object)
	spec, _ := after["spec"].(object)
	if name != "spec" {
		return []string{name}
	}
	for _, key := range keysOf(oldSpec, spec) {
		if reflect.DeepEqual(oldSpec[key], spec[key]) {
			continue
		}
		alone := with(before, "spec", with(oldSpec, key, spec[key]))
		others, _, _ := u.problemsOf(alone) // both versions have been decoded
		if slices.ContainsFunc(others, func(other *field.Error) bool { return other.Field == problem.Field }) {
			names = append(names, "spec."+key)
		}
	}
	if names == nil {
		return []string{name}
	}
	return names
}
