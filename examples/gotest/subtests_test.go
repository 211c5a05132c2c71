//go:build linux

package gotest

import (
	"slices"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

func arguments(form string) []string {
	return []string{
		"--install=../cache/config/default", "--sample=../cache/config/samples", "--scenario-file=../cache/scenarios/*.yaml",
		"--only=steps", "--retry-period=1s", "--", program(form),
	}
}

func TestScenariosAsSubtests(t *testing.T) {
	t.Parallel()
	daytwotest.RunTest(t, arguments("sound")...)
}

func TestFaultyCacheFailsEachScenario(t *testing.T) {
	t.Parallel()
	cases := must(daytwotest.Test(t.Context(), arguments("faulty")...))
	want := map[string]string{"Flux adds its label": "dangling-selector", "scraping is switched on and off": "stale-field"}
	for name, rule := range want {
		if !slices.ContainsFunc(cases, func(c daytwotest.Case) bool {
			return c.Group == "scenario" && c.Name == name && strings.Contains(c.Failure, "["+rule+"]")
		}) {
			t.Errorf("%q does not fail with %s: %+v", name, rule, cases)
		}
	}
}

func TestRunWithNoReportIsAnError(t *testing.T) {
	if _, err := daytwotest.Test(t.Context(), "--only=nonsense"); err == nil || !strings.Contains(err.Error(), `"nonsense" is neither`) {
		t.Errorf("got the error %v", err)
	}
}
