package rule

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

var templateMismatch = Rule{
	ID:       "template-mismatch",
	Severity: finding.Error,
	Meaning:  "A workload's selector misses its own template.",
	Remedy:   "Write the selector's labels once, and use them in both the selector and the template.",
	inspect:  inspectTemplateMismatch,
}

func inspectTemplateMismatch(s *selector.Survey) inspection {
	in := inspection{whyNotChecked: "no workload with a selector was read"}
	for _, e := range s.Now.Entries {
		if e.Batch && !e.Live && e.Uses == nil {
			in.judged++ // the Job lets the API server generate its selector, which is correct
		}
	}
	for _, use := range s.Now.Uses {
		if use.Role != selector.Owns {
			continue
		}
		in.judged++
		// Labels that pods gain later do not count: the template is validated as it is written.
		unmet := slices.DeleteFunc(slices.Clone(selector.TermsOf(use.Selector)), func(term labels.Requirement) bool {
			return term.Matches(use.Template.Labels)
		})
		if use.Void == "" && len(unmet) == 0 {
			continue
		}
		f := findingOn(use, " does not select the pods of its own template")
		f.Related = []finding.Related{related("nearest", use.Template)}
		f.Impact = "The API server rejects the workload, so no pod is created."
		if use.Void != "" {
			f.Reason = sentence(use.Void)
		} else {
			explainUnmet(&f, use, use.Template, unmet)
		}
		in.report(f)
	}
	return in
}
