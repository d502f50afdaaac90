package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Authority is a private one, with a certificate for 127.0.0.1 that servers and clients
// can both show.
type Authority struct {
	CAFile, CertFile, KeyFile string
	// Client trusts the authority, and shows the certificate.
	Client *tls.Config

	bundle string // the key and the certificate in one file, for Java
}

// NewAuthority makes one in dir.
func NewAuthority(t T, dir string) Authority {
	t.Helper()
	rootKey, rootErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err = errors.Join(rootErr, err); err != nil {
		t.Fatalf("make a key: %v", err)
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test store"}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encode := func(kind string) func([]byte, error) []byte {
		return func(der []byte, err error) []byte {
			if err != nil {
				t.Fatalf("make a %s: %v", kind, err)
			}
			return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		}
	}
	rootPEM := encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))
	leafPEM := encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), rootKey))
	keyPEM := encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key))
	pair, err := tls.X509KeyPair(leafPEM, keyPEM)
	if err != nil {
		t.Fatalf("%v", err)
	}
	a := Authority{
		CAFile: write(t, dir, "ca.pem", rootPEM), CertFile: write(t, dir, "cert.pem", leafPEM), KeyFile: write(t, dir, "key.pem", keyPEM),
		Client: &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}},
		bundle: write(t, dir, "bundle.pem", slices.Concat(keyPEM, leafPEM)),
	}
	a.Client.RootCAs.AppendCertsFromPEM(rootPEM)
	return a
}

func write(t T, dir, name string, data []byte) (path string) {
	t.Helper()
	path = filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatalf("%v", err)
	}
	return path
}
