package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// KeyPair is a PEM-encoded certificate and its private key.
type KeyPair struct {
	Cert, Key []byte
}

// Write stores the pair as base.crt and base.key.
func (p KeyPair) Write(base string) error {
	return errors.Join(os.WriteFile(base+".crt", p.Cert, 0o600), os.WriteFile(base+".key", p.Key, 0o600))
}

// Authority is a throwaway certificate authority.
type Authority struct {
	KeyPair

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority(name string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name, NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	pair, err := encodeKeyPair(certificate.Raw, key)
	if err != nil {
		return nil, err
	}
	return &Authority{KeyPair: pair, cert: certificate, key: key}, nil
}

// IssueServing returns a certificate for a server on the loopback interface.
func (a *Authority) IssueServing() (KeyPair, error) {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// IssueClient returns a certificate that authenticates a user.
func (a *Authority) IssueClient(user string, groups ...string) (KeyPair, error) {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (a *Authority) issue(template *x509.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template.NotBefore, template.NotAfter = a.cert.NotBefore, a.cert.NotAfter
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return KeyPair{}, err
	}
	return encodeKeyPair(der, key)
}

func encodeKeyPair(der []byte, key *ecdsa.PrivateKey) (KeyPair, error) {
	certPEM, certErr := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{Cert: certPEM, Key: keyPEM}, errors.Join(certErr, keyErr)
}

// writePKI creates the cluster's authority, and the files that its control plane reads.
func (c *Cluster) writePKI() (err error) {
	if c.CA, err = newAuthority(c.Name); err != nil {
		return err
	}
	serving, err := c.CA.IssueServing()
	if err != nil {
		return err
	}
	proxyCA, err := newAuthority(c.Name + "-front-proxy")
	if err != nil {
		return err
	}
	proxy, err := proxyCA.IssueClient(frontProxyUser)
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return errors.Join(
		c.CA.Write(c.path("pki/ca")),
		serving.Write(c.path("pki/apiserver")),
		proxyCA.Write(c.path("pki/front-proxy-ca")),
		proxy.Write(c.path("pki/front-proxy")),
		os.WriteFile(c.path("pki/service-account.key"), tokenKey, 0o600),
	)
}
