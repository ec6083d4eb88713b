package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

// An identity is a self-signed certificate for 127.0.0.1 and its key, as PEM.
type identity struct{ certificate, key []byte }

func newIdentity(t *testing.T) identity {
	public, private, err := ed25519.GenerateKey(nil)
	servingtest.Check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	servingtest.Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	servingtest.Check(t, err)
	return identity{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

// flag has the server use the identity, with more lines of an SSLConfig.
func (server identity) flag(t *testing.T, more string) string {
	return "--ssl_config_file=" + writeConfig(t, fmt.Sprintf("server_key: %q server_cert: %q %s", server.key, server.certificate, more))
}

// dial connects to the server's health service, as each of the clients if there are any.
func (server identity) dial(t *testing.T, port string, clients ...identity) healthpb.HealthClient {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(server.certificate)
	for _, client := range clients {
		pair, err := tls.X509KeyPair(client.certificate, client.key)
		servingtest.Check(t, err)
		config.Certificates = append(config.Certificates, pair)
	}
	conn, err := grpc.NewClient("127.0.0.1:"+port, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	servingtest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return healthpb.NewHealthClient(conn)
}

func TestServeAdmitsOnlyClientsWithATrustedCertificate(t *testing.T) {
	dir, port := filepath.Join(t.TempDir(), "double"), freePort(t)
	servingtest.Check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	server, trusted := newIdentity(t), newIdentity(t)
	startServe(t, dir, "--port="+port, server.flag(t, fmt.Sprintf("client_verify: true custom_ca: %q", trusted.certificate)))
	for name, clients := range map[string][]identity{"trusted": {trusted}, "unknown": {newIdentity(t)}, "no": nil} {
		_, err := server.dial(t, port, clients...).Check(t.Context(), &healthpb.HealthCheckRequest{})
		if (err == nil) != (name == "trusted") {
			t.Errorf("a client with %s certificate gets %v", name, err)
		}
	}
}
