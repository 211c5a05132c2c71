package sandbox

import (
	"crypto/x509"
	"crypto/x509/pkix"

	"k8s.io/apiserver/pkg/authentication/user"
)

// testUser is an administrator whose writes can be made to fail. Kubernetes' own controllers are not affected.
const testUser = "daytwo-test"

// OpenToTests returns a kubeconfig for a Go test, and lets the API server call the webhooks that such a test serves on loopback.
func (s *Sandbox) OpenToTests() ([]byte, error) {
	pair, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: testUser, Organization: []string{user.SystemPrivilegedGroup}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &s.ca)
	if err != nil {
		return nil, err
	}
	s.network.dialsLoopback.Store(true)
	return s.kubeconfigFor(pair.certPEM, pair.keyPEM)
}
