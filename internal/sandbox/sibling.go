package sandbox

import (
	"context"
	"net/http"
	"strings"
)

// StartSibling starts a sandbox that is to get the same CRDs as this sandbox, and that must be stopped first. This sandbox
// serves the OpenAPI documents of both. Building those documents takes half of a start's time and memory.
func (s *Sandbox) StartSibling(ctx context.Context) (*Sandbox, error) { return start(ctx, s) }

func (s *Sandbox) withSiblingsOpenAPI(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.sibling != nil && strings.HasPrefix(r.URL.Path, "/openapi/") {
			s.sibling.handler.Load().ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
