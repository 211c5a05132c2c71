package source

import (
	"crypto/rand"
	"maps"
	"reflect"
	"strings"
	"sync"
	texttemplate "text/template"

	"github.com/Masterminds/sprig/v3"
)

// cheapFuncs replace the template functions that are slow on purpose. One RSA key
// can take seconds, and no selector depends on how strong a secret is.
var cheapFuncs = sync.OnceValue(func() texttemplate.FuncMap {
	original := sprig.TxtFuncMap()
	generate, _ := original["genPrivateKey"].(func(string) string)
	key := func(string) string { return generate("ecdsa") }
	funcs := texttemplate.FuncMap{
		"genPrivateKey": key,
		"bcrypt":        func(string) string { return rand.Text() },
		"htpasswd":      func(user, _ string) string { return user + ":" + rand.Text() },
	}
	// These take and return a type that sprig does not export.
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		withKey := reflect.ValueOf(original[name+"WithKey"])
		funcs[name] = reflect.MakeFunc(reflect.TypeOf(original[name]), func(args []reflect.Value) []reflect.Value {
			return withKey.Call(append(args, reflect.ValueOf(key(""))))
		}).Interface()
	}
	return funcs
})

// limitedFuncs returns template functions that reject a huge loop or string before they allocate it.
func (w *worker) limitedFuncs(release Release) texttemplate.FuncMap {
	steps, repeated := 0.0, 0.0
	untilStep := func(start, stop, step int) []int {
		if step != 0 {
			steps += max(0, (float64(stop)-float64(start))/float64(step))
		}
		if steps > maxSteps {
			w.giveUp(errSteps)
		}
		return sprigUntilStep()(start, stop, step)
	}
	funcs := texttemplate.FuncMap{"lookup": release.lookup}
	if !release.Installed {
		maps.Copy(funcs, cheapFuncs())
	}
	funcs["untilStep"] = untilStep
	funcs["until"] = func(count int) []int { return untilStep(0, count, max(-1, min(count, 1))) }
	funcs["repeat"] = func(count int, text string) string {
		repeated += float64(count) * float64(len(text))
		if repeated > maxOutput {
			w.giveUp(errOutput)
		}
		return strings.Repeat(text, count)
	}
	return funcs
}

var sprigUntilStep = sync.OnceValue(func() func(int, int, int) []int {
	return sprig.TxtFuncMap()["untilStep"].(func(int, int, int) []int)
})
