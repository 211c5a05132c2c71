package install

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const caKey = "ca.crt"

type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// rootAuthority signs every certificate that this process issues, whichever Issuer the Certificate names.
var rootAuthority = sync.OnceValues(func() (authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return authority{}, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "daytwo issuer", NotBefore: time.Now().Add(-time.Hour)}, key)
	return authority{cert, key}, err
})

// issue makes the content of a TLS Secret.
func issue(template *x509.Certificate, commonName string) (map[string][]byte, error) {
	root, err := rootAuthority()
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.Subject = pkix.Name{CommonName: commonName}
	template.NotBefore, template.NotAfter = root.cert.NotBefore, time.Now().AddDate(1, 0, 0)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	template.BasicConstraintsValid = true
	template.KeyUsage = x509.KeyUsageDigitalSignature
	if template.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	der, err := x509.CreateCertificate(rand.Reader, template, root.cert, key.Public(), root.key)
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	var errs [3]error
	data[corev1.TLSCertKey], errs[0] = certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	data[corev1.TLSPrivateKeyKey], errs[1] = keyutil.MarshalPrivateKeyToPEM(key)
	data[caKey], errs[2] = certutil.EncodeCertificates(root.cert)
	return data, errors.Join(errs[:]...)
}
