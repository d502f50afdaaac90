package pass

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"
)

// ErrStranger ends a TLS handshake with a peer that holds none of our secrets.
var ErrStranger = errors.New("the peer signs with a secret that this node lacks: give every node the same cluster.secret")

// TLS returns new configurations for mutual TLS 1.3 between nodes. A peer is
// trusted if the authority of one of the secrets signed its certificate. Host
// names and clocks play no part.
func (k *Keys) TLS() (server, client *tls.Config) {
	server = &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{k.certificate},
		ClientAuth:             tls.RequireAnyClientCert,
		VerifyConnection:       k.verifyPeer,
		SessionTicketsDisabled: true,
	}
	client = &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{k.certificate},
		InsecureSkipVerify: true, //nolint:gosec // verifyPeer takes the place of the check by host name.
		VerifyConnection:   k.verifyPeer,
	}
	return server, client
}

// verifyPeer checks who signed the peer's certificate. The handshake itself
// proves that the peer holds the certificate's private key.
func (k *Keys) verifyPeer(state tls.ConnectionState) error {
	if len(state.PeerCertificates) > 0 {
		leaf := state.PeerCertificates[0]
		for _, authority := range k.authorities {
			if ed25519.Verify(authority, leaf.RawTBSCertificate, leaf.Signature) {
				return nil
			}
		}
	}
	return ErrStranger
}

// newCertificate certifies a fresh key. It is good for as long as the secret is.
func newCertificate(authority ed25519.PrivateKey) (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	node := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "muster node"},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "never"
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	issuer := &x509.Certificate{Subject: pkix.Name{CommonName: "muster authority"}}
	der, err := x509.CreateCertificate(rand.Reader, node, issuer, public, authority)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}
