package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/daytwo-k8s/daytwo/internal/reconnect"
)

// A real API server needs five minutes to expire a token, so this server replays its answers.
func TestListGoesOnAfterFaults(t *testing.T) {
	const page = `{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": %q}, "items": [{"metadata": {"name": %q}}]}`
	const status = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "metadata": {"continue": %q}}`
	answers := []struct {
		token string
		code  int
		body  string
	}{
		{"", 200, fmt.Sprintf(page, "1", "a")},
		{"1", 504, fmt.Sprintf(status, 504, "Timeout", "")},
		{"1", 410, fmt.Sprintf(status, 410, "Expired", "2")},
		{"2", 200, fmt.Sprintf(page, "3", "b")},
		{token: "3"}, // the connection breaks
		{"3", 200, fmt.Sprintf(page, "", "c")},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/readyz" {
			return
		}
		answer := answers[0]
		answers = answers[1:]
		if got := request.URL.Query().Get("continue"); got != answer.token {
			t.Errorf("got the token %q, want %q", got, answer.token)
		}
		if answer.code == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Connection", "close") // on a reused connection, Go's client would try again by itself
		w.WriteHeader(answer.code)
		_, _ = w.Write([]byte(answer.body))
	}))
	defer server.Close()
	config, outages := reconnect.Wrap(&rest.Config{Host: server.URL})
	var names []string
	err := listPages(t.Context(), dynamic.NewForConfigOrDie(config).Resource(corev1.SchemeGroupVersion.WithResource("pods")),
		func(m Manifest) error {
			names = append(names, m.GetName())
			return nil
		})
	if err != nil || !slices.Equal(names, []string{"a", "b", "c"}) || outages.Count() != 1 {
		t.Errorf("got %v after %d outages, and the error %v", names, outages.Count(), err)
	}
}
