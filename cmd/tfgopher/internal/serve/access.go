package serve

import (
	"context"
	"log/slog"
	"net"

	"github.com/tfgopher/tfgopher/serving"
)

// watchAccess reads the certificates and tokens, and follows their files until ctx ends.
func (s *Settings) watchAccess(ctx context.Context, log *slog.Logger) (err error) {
	if s.certFile != "" {
		if s.tls, err = serving.WatchTLS(ctx, s.certFile, s.keyFile, serving.TLSOptions{ClientCAFile: s.clientCAFile, Logger: log}); err != nil {
			return err
		}
	}
	if s.tokenFile != "" {
		s.authorize, err = serving.WatchTokens(ctx, s.tokenFile, log)
	}
	return err
}

// A port is one on which the server listens.
type port struct {
	address   net.Addr
	encrypted bool
}

// logReach says in one line if only this machine can connect, or if others can and nothing guards a port.
func logReach(log *slog.Logger, ports []port, needsToken bool) {
	var unguarded []string
	onlyLocal := true
	for _, p := range ports {
		if address, ok := p.address.(*net.TCPAddr); ok && !address.IP.IsLoopback() {
			if onlyLocal = false; !p.encrypted && !needsToken {
				unguarded = append(unguarded, address.String())
			}
		}
	}
	if onlyLocal {
		log.Info("only this machine can connect; --address=0.0.0.0 lets others, as a container needs")
	} else if unguarded != nil {
		log.Warn("whoever can reach this machine can use the models and read the traffic; see --tls-cert and --token-file", "addresses", unguarded)
	}
}
