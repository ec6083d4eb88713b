package servingtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// An Identity is a self-signed certificate for 127.0.0.1 and its key, as PEM.
type Identity struct{ Certificate, Key []byte }

// NewIdentity makes one that lasts an hour.
func NewIdentity(t testing.TB) Identity {
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Check(t, err)
	return Identity{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

// Trusted returns the config of a client that trusts the server, and has each of the clients' certificates.
func (server Identity) Trusted(t testing.TB, clients ...Identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(server.Certificate)
	for _, client := range clients {
		pair, err := tls.X509KeyPair(client.Certificate, client.Key)
		Check(t, err)
		config.Certificates = append(config.Certificates, pair)
	}
	return config
}
