package serving

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/filewatch"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// TLSOptions are the settings of [WatchTLS].
type TLSOptions struct {
	_ compat.Growable

	// ClientCAFile, if not empty, holds the certificates of authorities as PEM. Every
	// client must then show a certificate that one of them has signed.
	ClientCAFile string
	// Logger is told of changes and their faults. The default is slog.Default.
	Logger *slog.Logger
}

// WatchTLS returns a config with the certificate chain and key in two PEM files. It suits
// an http.Server, or gRPC's credentials.NewTLS.
//
// Until ctx ends, the files are read again when they change, and count for new connections. If they are
// then damaged, or the key is not the certificate's, that is logged and the last good ones stay.
func WatchTLS(ctx context.Context, certFile, keyFile string, o TLSOptions) (*tls.Config, error) {
	if certFile == "" || keyFile == "" {
		return nil, wire.Errorf(tf.InvalidArgument, "TLS needs both a certificate's file and its key's")
	}
	paths := []string{certFile, keyFile}
	if o.ClientCAFile != "" {
		paths = append(paths, o.ClientCAFile)
	}
	var current atomic.Pointer[identity]
	err := filewatch.Watch(ctx, cmp.Or(o.Logger, slog.Default()), func(texts [][]byte) error {
		read, err := parseIdentity(texts)
		if err == nil {
			current.Store(read)
		}
		return err
	}, paths...)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &current.Load().own, nil }}
	if o.ClientCAFile != "" {
		// ClientCAs could not change, and GetConfigForClient would lose the protocols that a server adds to its copy.
		config.ClientAuth = tls.RequireAnyClientCert
		config.VerifyConnection = func(state tls.ConnectionState) error { return current.Load().verify(state.PeerCertificates) }
	}
	return config, nil
}

// An identity is the server's certificate, and the authorities that it trusts.
type identity struct {
	own         tls.Certificate
	authorities *x509.CertPool
}

// parseIdentity reads a chain, its key, and perhaps authorities.
func parseIdentity(texts [][]byte) (id *identity, err error) {
	for _, text := range texts {
		if !wholePEM(text) {
			return nil, errors.New("one of them is empty, is cut short, or is not PEM text")
		}
	}
	id = &identity{authorities: x509.NewCertPool()}
	if id.own, err = tls.X509KeyPair(texts[0], texts[1]); err != nil {
		return nil, err
	}
	if len(texts) > 2 && !id.authorities.AppendCertsFromPEM(texts[2]) {
		return nil, errors.New("the clients' authorities have no certificate")
	}
	return id, nil
}

// wholePEM reports whether no block is begun and left open. Package tls would take a chain without its last link.
func wholePEM(text []byte) bool {
	for blocks := 0; ; blocks++ {
		block, rest := pem.Decode(text)
		if block == nil {
			return blocks > 0 && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("-")) && !bytes.Contains(text, []byte("-----BEGIN"))
		}
		text = rest
	}
}

func (id *identity) verify(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errors.New("the client has no certificate")
	}
	options := x509.VerifyOptions{Roots: id.authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, link := range chain[1:] {
		options.Intermediates.AddCert(link)
	}
	_, err := chain[0].Verify(options)
	return err
}
