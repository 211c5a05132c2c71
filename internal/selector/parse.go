package selector

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// labels reads a map of labels. An API server reads null as "".
func (r *reading) labels(at node) labels.Set {
	entries, isMap := at.value.(map[string]any)
	if !isMap {
		r.rejectIfPresent(at, "a map")
		return nil
	}
	set := make(labels.Set, len(entries))
	for key, value := range entries {
		text, isText := value.(string)
		if !isText && value != nil || isPlaceholder(key) || isPlaceholder(text) {
			key, text = evidence.MarkVariables(key), evidence.MarkVariables(text)
			r.rejectLabels(at)
		}
		set[r.intern(key)] = r.intern(text)
	}
	return set
}

// rejectLabels reports the first bad entry in key order, so that the error is the same every time.
func (r *reading) rejectLabels(at node) {
	for _, key := range at.keys() {
		entry := at.key(key)
		if _, isText := entry.value.(string); !isText && slices.Contains(selectorKeys, key) {
			r.fail(entry, "%s takes the labels themselves, with no %s", at.field, key)
		} else if !isText && entry.exists() {
			r.fail(entry, "the value of %q in %s is not a string; put it in quotes", key, at.field)
		} else if isPlaceholder(evidence.MarkVariables(key + entry.text())) { // Flux fills in a ${NAME}
			r.fail(entry, "%q in %s holds a placeholder; is this a template that has not been rendered?", key, at.field)
		}
	}
}

func isPlaceholder(text string) bool { return strings.ContainsAny(text, "{$") }

func (r *reading) rejectIfPresent(at node, want string) {
	if at.exists() {
		r.fail(at, "%s must be %s", at.field, want)
	}
}

// plainSelector reads a selector that is a map of labels.
func (r *reading) plainSelector(at node) labels.Selector {
	return r.selectorOf(at, metav1.LabelSelector{MatchLabels: r.labels(at)})
}

// labelSelector reads a metav1.LabelSelector. Nil reads as empty.
func (r *reading) labelSelector(at node) labels.Selector {
	return r.selectorOf(at, r.rawSelector(at))
}

var selectorKeys = []string{"matchLabels", "matchExpressions"}

func (r *reading) rawSelector(at node) metav1.LabelSelector {
	if _, isMap := at.value.(map[string]any); !isMap {
		r.rejectIfPresent(at, "a map")
	}
	for _, key := range at.keys() {
		// An API server that does not reject the unknown key drops it, and the selector then matches everything.
		if !slices.Contains(selectorKeys, key) {
			r.fail(at.key(key), "%s has the unknown key %q; labels go under matchLabels", at.field, key)
		}
	}
	raw := metav1.LabelSelector{MatchLabels: r.labels(at.key("matchLabels"))}
	expressions := at.key("matchExpressions")
	if _, isList := expressions.value.([]any); !isList {
		r.rejectIfPresent(expressions, "a list")
	}
	for _, term := range expressions.items() {
		values := term.key("values")
		if _, isList := values.value.([]any); !isList {
			r.rejectIfPresent(values, "a list")
		}
		for _, value := range values.items() {
			if _, isText := value.value.(string); !isText {
				r.rejectIfPresent(value, "a string; put it in quotes")
			}
		}
		texts := values.texts()
		for i := range texts {
			texts[i] = evidence.MarkVariables(texts[i])
		}
		raw.MatchExpressions = append(raw.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: term.peekText("key"), Operator: metav1.LabelSelectorOperator(term.peekText("operator")), Values: texts,
		})
	}
	return raw
}

func (r *reading) selectorOf(at node, raw metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: raw.MatchExpressions})
	if err != nil {
		r.fail(at, "%s is not a valid selector: %v", at.field, err)
		return labels.Everything()
	}
	terms := make([]labels.Requirement, 0, len(raw.MatchLabels))
	for key, value := range raw.MatchLabels {
		term, err := r.equals(key, value)
		if err != nil {
			r.fail(at, "%s is not a valid selector: %v", at.field, err)
			return labels.Everything()
		}
		terms = append(terms, term)
	}
	return selector.Add(terms...)
}

// equals builds the term key=value. It caches terms, because validating a term takes two regular expressions.
func (rd *Reader) equals(key, value string) (labels.Requirement, error) {
	if term, seen := rd.terms[[2]string{key, value}]; seen {
		return term, nil
	}
	term, err := labels.NewRequirement(key, selection.Equals, []string{value})
	if err != nil {
		return labels.Requirement{}, err
	}
	if rd.terms == nil {
		rd.terms = map[[2]string]labels.Requirement{}
	}
	rd.terms[[2]string{key, value}] = *term
	return *term, nil
}

// TermsOf lists a selector's requirements. The caller must not change them.
func TermsOf(selector labels.Selector) []labels.Requirement {
	terms, _ := selector.Requirements()
	return terms
}

// Wanted lists the values that an = or In term accepts. It returns nil for any other operator.
func Wanted(term *labels.Requirement) []string {
	if op := term.Operator(); op != selection.Equals && op != selection.In {
		return nil
	}
	return term.ValuesUnsorted()
}

// Terms writes requirements as a selector is written on a command line.
func Terms(requirements []labels.Requirement) string {
	return labels.NewSelector().Add(requirements...).String()
}
