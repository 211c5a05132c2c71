package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const adminUser = "daytwo-admin"

// credentials are generated for each sandbox. The administrator's key pair is kept only in memory.
type credentials struct {
	ca, admin                                           keyPair
	caFile, caKeyFile, certFile, keyFile, tokenSignFile string
}

type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

func writeCredentials(dir string) (*credentials, error) {
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "daytwo sandbox"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	serving, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames: []string{
			"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		},
	}, &ca)
	if err != nil {
		return nil, err
	}
	admin, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: adminUser, Organization: []string{user.SystemPrivilegedGroup}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &ca)
	if err != nil {
		return nil, err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}

	c := &credentials{
		ca: ca, admin: admin,
		caFile: filepath.Join(dir, "ca.crt"), caKeyFile: filepath.Join(dir, "ca.key"), certFile: filepath.Join(dir, "serving.crt"),
		keyFile: filepath.Join(dir, "serving.key"), tokenSignFile: filepath.Join(dir, "tokens.key"),
	}
	return c, errors.Join(
		os.WriteFile(c.caFile, ca.certPEM, 0o600),
		os.WriteFile(c.caKeyFile, ca.keyPEM, 0o600),
		os.WriteFile(c.certFile, serving.certPEM, 0o600),
		os.WriteFile(c.keyFile, serving.keyPEM, 0o600),
		os.WriteFile(c.tokenSignFile, tokenKey, 0o600),
	)
}

// issue signs a certificate for a new key. If signer is nil, the certificate is self-signed.
func issue(template *x509.Certificate, signer *keyPair) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	if signer == nil {
		signer = &keyPair{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	if err != nil {
		return keyPair{}, err
	}
	pair := keyPair{key: key}
	if pair.cert, err = x509.ParseCertificate(der); err != nil {
		return keyPair{}, err
	}
	if pair.certPEM, err = certutil.EncodeCertificates(pair.cert); err != nil {
		return keyPair{}, err
	}
	pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}
