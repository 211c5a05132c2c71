// Package e2e holds the tests that need a real API server. They share one
// sandbox; each has its own API group, namespaces and service account.
package e2e
