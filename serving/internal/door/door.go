// Package door has what happens to every request, whether it comes by REST or by gRPC:
// its token is checked, it is traced, and its failure is logged.
package door

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/tfgopher/tfgopher/internal/lograte"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// VersionHeader names the version that answered.
const VersionHeader = "Tfgopher-Model-Version"

// A Holder is embedded in serving.Manager, where it exports nothing.
type Holder struct{ own Door }

func (h *Holder) door() *Door { return &h.own }

// Of returns the door of a *serving.Manager that is not nil.
func Of(manager interface{ door() *Door }) *Door { return manager.door() }

// A Door belongs to one manager. Its zero value lets all in, and records nothing.
type Door struct {
	// Sticky says that some model chooses versions by a header.
	Sticky atomic.Bool

	authorize func(token string) bool
	tracer    trace.Tracer
	failures  [tf.Unauthenticated + 1]*slog.Logger // by code, so that a flood of one kind hides no other
}

// Open prepares a door. Only log must be given.
func (d *Door) Open(log *slog.Logger, authorize func(token string) bool, tracing trace.TracerProvider) {
	if d.authorize = authorize; tracing != nil {
		d.tracer = tracing.Tracer("github.com/tfgopher/tfgopher/serving")
	}
	for code := range d.failures {
		d.failures[code] = lograte.Bound(log)
	}
}

// Headers are a request's headers or metadata.
type Headers interface{ Get(name string) string }

// ReadsHeaders reports whether [Door.Enter] has anything to do.
func (d *Door) ReadsHeaders() bool { return d.authorize != nil || d.tracer != nil || d.Sticky.Load() }

// Authorize checks a request's bearer token. Its errors never quote the header.
func (d *Door) Authorize(headers Headers) error {
	if d.authorize == nil {
		return nil
	}
	scheme, token, _ := strings.Cut(headers.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return wire.Errorf(tf.Unauthenticated, `the request has no token; send the header "Authorization: Bearer TOKEN"`)
	}
	if !d.authorize(token) {
		return wire.Errorf(tf.Unauthenticated, "the request's token is not one that the server accepts")
	}
	return nil
}

// LogFailure logs a client's request that failed, unless too many have. The request may be nil.
func (d *Door) LogFailure(ctx context.Context, r *Request, path, client string, code tf.Code, err error) {
	level := slog.LevelWarn
	if code < 0 || int(code) >= len(d.failures) {
		code = tf.UnknownFailure
	}
	if code == tf.UnknownFailure || code == tf.Internal || code == tf.DataLoss {
		level = slog.LevelError
	}
	log := d.failures[code]
	if log == nil {
		return
	}
	attrs := []slog.Attr{
		slog.String("path", Shorten(path)), slog.String("client", client),
		slog.String("code", wire.CodeName(code)), slog.Any("error", lazyMessage{err}),
	}
	if r != nil && r.span != nil {
		attrs = append(attrs, slog.String("trace", r.span.SpanContext().TraceID().String()))
	}
	log.LogAttrs(ctx, level, "a request failed", attrs...)
}

// Shorten cuts a client's text to a length for logs and spans.
func Shorten(path string) string { return path[:min(len(path), 200)] }

// A lazyMessage is worded only for a line that is written.
type lazyMessage struct{ err error }

func (m lazyMessage) LogValue() slog.Value { return slog.StringValue(wire.Message(m.err)) }
