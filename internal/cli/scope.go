package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// allFieldsTimeout is the default for a run that goes through a whole schema.
const allFieldsTimeout = 2 * time.Hour

var scenarioNames = strings.ReplaceAll(strings.Trim(fmt.Sprint(scenario.Names()), "[]"), " ", ", ")

var fieldPath = regexp.MustCompile(`^(metadata|spec)([.[].+)?$`)

// readScope reads what a test should try. It also extends the default time-out to fit.
func (s *settings) readScope() (o scenario.Scope, err error) {
	if s.Fields != "" && s.Fields != "metadata" && s.Fields != "all" {
		return o, s.BadValue("fields", "fields", fmt.Errorf("must be metadata or all, not %q", s.Fields))
	}
	if s.Budget < 0 {
		return o, s.BadValue("budget", "budget", errors.New("must not be negative"))
	}
	o.AllFields, o.Seed = s.Fields != "metadata", s.Seed
	if s.ScenarioNames != nil {
		if !s.Flags.Changed("only") {
			s.Only = nil
		}
		s.Only = append(s.Only, string(evidence.UserSteps))
	}
	for _, word := range s.Only {
		switch {
		case word == string(evidence.Upgrading) && len(s.Previous.Install) == 0:
			return o, s.BadValue("only", "only", fmt.Errorf("%s needs --previous, or the key previous in %s", word, config.FileName))
		case slices.Contains(scenario.Names(), evidence.Scenario(word)):
			o.Only = append(o.Only, evidence.Scenario(word))
		case fieldPath.MatchString(word):
			o.Fields = append(o.Fields, word)
		default:
			err := fmt.Errorf("%q is neither a scenario (%s) nor a field such as spec.service", word, scenarioNames)
			return o, s.BadValue("only", "only", err)
		}
	}
	if o.Fields != nil && !slices.Contains(o.Only, evidence.Updating) {
		o.Only = append(o.Only, evidence.Updating)
	}
	if s.Timeout == config.Defaults().Timeout && !s.Flags.Changed("timeout") {
		s.Timeout += s.Budget
		if o.AllFields && s.fieldTime(o) == 0 {
			s.Timeout = max(s.Timeout, allFieldsTimeout)
		}
	}
	return o, nil
}

// defaultFieldTime is how long a run goes on through the schema, unless the user says which fields or for how long.
const defaultFieldTime = 2 * time.Minute

// fieldTime returns 0 for no limit.
func (s *settings) fieldTime(scope scenario.Scope) time.Duration {
	if s.Fields != "" || s.Budget > 0 || scope.Fields != nil {
		return 0
	}
	return defaultFieldTime
}
