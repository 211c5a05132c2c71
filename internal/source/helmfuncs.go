package source

import (
	"crypto/rand"
	"reflect"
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
