package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

// sslFlag has the server use an identity, with more lines of an SSLConfig.
func sslFlag(t *testing.T, server servingtest.Identity, more string) string {
	return "--ssl_config_file=" + writeConfig(t, fmt.Sprintf("server_key: %q server_cert: %q %s", server.Key, server.Certificate, more))
}

func tlsFlags(t *testing.T, server servingtest.Identity) []string {
	return []string{"--tls-cert", writeConfig(t, string(server.Certificate)), "--tls-key", writeConfig(t, string(server.Key))}
}

func dialTLS(t *testing.T, port string, config *tls.Config) *grpc.ClientConn {
	conn, err := grpc.NewClient("127.0.0.1:"+port, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	servingtest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestServeAdmitsOnlyClientsWithATrustedCertificate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "double")
	servingtest.Check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	server, trusted := servingtest.NewIdentity(t), servingtest.NewIdentity(t)
	for guardsREST, flags := range map[bool][]string{
		false: {sslFlag(t, server, fmt.Sprintf("client_verify: true custom_ca: %q", trusted.Certificate))},
		true:  append(tlsFlags(t, server), "--tls-client-ca", writeConfig(t, string(trusted.Certificate))),
	} {
		port := freePort(t)
		address, stop := startServe(t, append(flags, dir, "--port="+port)...)
		for name, clients := range map[string][]servingtest.Identity{"trusted": {trusted}, "unknown": {servingtest.NewIdentity(t)}, "no": nil} {
			config := server.Trusted(t, clients...)
			if _, err := healthpb.NewHealthClient(dialTLS(t, port, config)).Check(t.Context(), &healthpb.HealthCheckRequest{}); (err == nil) != (name == "trusted") {
				t.Errorf("%s: a gRPC client with %s certificate gets %v", flags[0], name, err)
			}
			response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config}}).Get("https://" + address + "/v1/models/double")
			if err == nil {
				servingtest.Check(t, response.Body.Close())
			}
			if (err == nil) != (guardsREST && name == "trusted") {
				t.Errorf("%s: a REST client with %s certificate gets %v", flags[0], name, err)
			}
		}
		if status, _ := servingtest.Send("http://"+address+"/v1/models/double", ""); (status == http.StatusOK) == guardsREST {
			t.Errorf("%s: a REST client without TLS gets %d", flags[0], status)
		}
		stop()
	}
}
