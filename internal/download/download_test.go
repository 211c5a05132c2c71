package download

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	containers "github.com/google/go-containerregistry/pkg/registry"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a server that wants the password open-sesame once isLocked is set.
func serve(t *testing.T, handler http.Handler) (host string, isLocked *atomic.Bool) {
	for _, variable := range []string{"HELM_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	isLocked = &atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); isLocked.Load() && password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), isLocked
}

// want checks that the file is as expected, or that the error has that text.
func want(t *testing.T, address, expected string) {
	t.Helper()
	path, err := File(t.Context(), address, t.TempDir(), func(step string) {
		if strings.Contains(step, "open-sesame") {
			t.Errorf("a step shows the password: %s", step)
		}
	})
	switch {
	case err == nil && string(must(os.ReadFile(path))) != expected:
		t.Errorf("%s: got another file", address)
	case err != nil && (!strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "open-sesame")):
		t.Errorf("%s: got %v", address, err)
	}
}

func TestRegistry(t *testing.T) {
	host, isLocked := serve(t, containers.New(containers.Logger(log.New(io.Discard, "", 0))))
	client, archives := must(registry.NewClient(registry.ClientOptPlainHTTP())), map[string]string{}
	var digest string
	for _, version := range []string{"1.10.0", "1.9.0"} {
		saved := must(chartutil.Save(&chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "db", Version: version}}, t.TempDir()))
		archives[version] = string(must(os.ReadFile(saved)))
		digest = must(client.Push([]byte(archives[version]), host+"/charts/db:"+version)).Manifest.Digest
	}
	address := "oci://" + host + "/charts/db"
	want(t, address, archives["1.10.0"])
	want(t, address+":1.9.0", archives["1.9.0"])
	want(t, address+"@"+digest, archives["1.9.0"])
	want(t, address+":2.0.0", "the registry has no such chart or version")
	want(t, address+"x", "the registry has no such chart or version")
	cache := &Charts{Dir: t.TempDir()}
	for wanted, version := range map[[2]string]string{{"1.9.0"}: "1.9.0", {"^1.2"}: "1.10.0", {}: "1.10.0", {"", digest}: "1.9.0"} {
		if got := must(os.ReadFile(must(cache.Get(t.Context(), "oci://"+host+"/charts", "db", wanted[0],
			wanted[1])))); string(got) != archives[version] {
			t.Errorf("%q: got another chart than %s", wanted, version)
		}
	}

	isLocked.Store(true)
	want(t, address, "the registry refused the login")
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("user:open-sesame")))
	must(0, os.WriteFile(os.Getenv("DOCKER_CONFIG")+"/config.json", []byte(login), 0o600))
	want(t, address, archives["1.10.0"])
}

func TestRepository(t *testing.T) {
	index := fmt.Sprintf(`entries:
  db:
    - {version: 1.9.0, urls: [db-1.9.0.tgz], digest: "%x"}
    - {version: 1.10.0, urls: [/stable/db-1.10.0.tgz]}
    - {version: 2.0.0-rc.1, urls: [db-2.0.0-rc.1.tgz], digest: abc}
`, sha256.Sum256([]byte("/stable/db-1.9.0.tgz")))
	host, isLocked := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/stable/index.yaml":
			_, _ = io.WriteString(w, index)
		case "/cut.tgz":
			w.Header().Set("Content-Length", "100")
		case "/huge.tgz":
			w.Header().Set("Content-Length", fmt.Sprint(largestFile+1))
		case "/index.yaml":
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, r.URL.Path)
		}
	}))
	for address, expected := range map[string]string{
		"/stable/db": "/stable/db-1.10.0.tgz", "/stable/db:1.9.0": "/stable/db-1.9.0.tgz",
		"/stable/db-1.9.0.tgz": "/stable/db-1.9.0.tgz", "/install.yaml": "/install.yaml",
		"/stable/db:3.0.0": "has no version 3.0.0", "/stable/other": "has no chart other", "/db": "404 Not Found for /index.yaml",
		"/stable/db:2.0.0-rc.1": "does not have the digest", "/cut.tgz": "the download was cut off", "/huge.tgz": "the limit of 64 MB",
	} {
		want(t, "http://"+host+address, expected)
	}
	want(t, "http://user:open-sesame@"+host+"/stable/db", "has a login in it")

	dir := t.TempDir()
	cached := func(version string) (string, error) {
		return (&Charts{Dir: dir}).Get(t.Context(), "http://"+host+"/stable/", "db", version, "")
	}
	for wanted, version := range map[string]string{"1.9.0": "1.9.0", "<1.10": "1.9.0", "1.x": "1.10.0"} {
		if got := string(must(os.ReadFile(must(cached(wanted))))); got != "/stable/db-"+version+".tgz" {
			t.Errorf("%s: got %s", wanted, got)
		}
	}

	isLocked.Store(true)
	must(cached("1.9.0"))
	if _, err := cached("1.x"); err == nil {
		t.Error("a range was answered from the cache")
	}
	want(t, "http://"+host+"/stable/db", "the server refused the login")
	saved := "repositories: [{url: 'http://" + host + "/stable', username: user, password: open-sesame}]"
	must(0, os.WriteFile(os.Getenv("HELM_CONFIG_HOME")+"/repositories.yaml", []byte(saved), 0o600))
	want(t, "http://"+host+"/stable/db", "/stable/db-1.10.0.tgz")
	want(t, "http://"+host+"/stable-other/db-1.0.0.tgz", "the server refused the login")
}
