package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
)

// TLS is how a node secures its connections to a store.
type TLS struct {
	// Enabled turns TLS on, with the system's authorities. Any other key here turns it on too.
	Enabled bool `yaml:"enabled"`
	// CAFile is a PEM file of the authorities to trust in place of the system's. It may hold several, so add the
	// next one before servers change to it.
	CAFile string `yaml:"ca_file"`
	// CertFile is a PEM certificate, for a server that asks its clients for one. It is read with its key at each
	// connection, so both can be renewed in place.
	CertFile string `yaml:"cert_file"`
	// KeyFile is the PEM private key of `cert_file`.
	KeyFile string `yaml:"key_file"`
	// ServerName is the name that a server's certificate must bear, if that is not the host dialled.
	ServerName string `yaml:"server_name"`
}

// Validate refuses half a client certificate. It reads no file, since not every command
// reaches every store.
func (t TLS) Validate() error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("cert_file and key_file go together; set both or neither")
	}
	return nil
}

// Client reads the files. It returns nil if TLS is off. key is the section's path, for errors.
func (t TLS) Client(key string) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		authorities, err := readSmall(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("%s.ca_file: %w", key, err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s.ca_file: the file holds no PEM certificate, which begins with -----BEGIN CERTIFICATE-----", key)
		}
	}
	if t.CertFile != "" {
		if _, err := t.certificate(key); err != nil {
			return nil, err
		}
		// Read at each handshake, since client certificates tend to be renewed in place.
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.certificate(key) }
	}
	return c, nil
}

func (t TLS) certificate(key string) (*tls.Certificate, error) {
	public, err := readSmall(t.CertFile)
	if err != nil {
		return nil, fmt.Errorf("%s.cert_file: %w", key, err)
	}
	private, err := readSmall(t.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("%s.key_file: %w", key, err)
	}
	pair, err := tls.X509KeyPair(public, private)
	if err != nil {
		return nil, fmt.Errorf("%s: cert_file and key_file are not a certificate and its unencrypted key: %w", key, err)
	}
	return &pair, nil
}

// TLSAdvice says what to change under key, if err is a handshake that failed for a reason
// that waiting will not cure. Otherwise it is empty.
func TLSAdvice(err error, key string) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "dial a name that the server's certificate bears, or set " + key + ".server_name"
	}
	if _, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return "renew the server's certificate, or correct this machine's clock"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set " + key + ".ca_file to the authority that signed the server's certificate"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS on that port; correct the port, or turn " + key + " off"
	}
	// crypto/tls has no exported type for an alert that it received over TCP.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return "the server refused the handshake; set " + key + ".cert_file and key_file to a certificate that it trusts"
	}
	return ""
}
