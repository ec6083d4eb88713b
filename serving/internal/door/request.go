package door

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// A Request is one that has come in. It is nil if nothing follows it, and its methods then do nothing.
//
// The spans of its stages are made afterwards, from the times at which it reached and left the
// model. So no codec knows of tracing, and every route gets the same spans.
type Request struct {
	headers Headers // nil for a call from Go, which is neither decoded nor encoded
	tracer  trace.Tracer
	span    trace.Span // nil unless it is sampled

	mu    sync.Mutex
	since time.Time // when it came in, or last left the model
	ran   bool
}

type requestKey struct{}

var asServer = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

// Enter lets a client's request in, and starts its span. The caller must End it.
func (d *Door) Enter(ctx context.Context, name string, headers Headers) (context.Context, *Request, error) {
	// First, or a stranger could have spans exported at will.
	if err := d.Authorize(headers); err != nil {
		return ctx, nil, err
	}
	// A middleware that traces has read the headers already.
	if d.tracer != nil && !trace.SpanContextFromContext(ctx).IsValid() && headers.Get("Traceparent") != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
			"traceparent": headers.Get("Traceparent"), "tracestate": headers.Get("Tracestate"),
		})
	}
	ctx, r := d.begin(ctx, name, headers, asServer)
	return ctx, r, nil
}

// Within returns the request that ctx belongs to. For a call from Go it starts one, which is
// then also returned as own, for the caller to End.
func (d *Door) Within(ctx context.Context) (_ context.Context, r, own *Request) {
	if d.tracer == nil && !d.Sticky.Load() {
		return ctx, nil, nil
	}
	if r, ok := ctx.Value(requestKey{}).(*Request); ok || d.tracer == nil {
		return ctx, r, nil
	}
	ctx, r = d.begin(ctx, "tfgopher", nil, nil)
	return ctx, r, r
}

func (d *Door) begin(ctx context.Context, name string, headers Headers, options []trace.SpanStartOption) (context.Context, *Request) {
	if d.tracer == nil && !d.Sticky.Load() {
		return ctx, nil
	}
	r := &Request{headers: headers, tracer: d.tracer}
	if d.tracer != nil {
		var span trace.Span
		if ctx, span = d.tracer.Start(ctx, name, options...); span.IsRecording() {
			r.span, r.since = span, time.Now()
		}
	}
	return context.WithValue(ctx, requestKey{}, r), r
}

// Header returns one of the request's headers, or "".
func (r *Request) Header(name string) string {
	if r == nil || r.headers == nil || name == "" {
		return ""
	}
	return r.headers.Get(name)
}

// Sampled reports whether the request's spans are recorded.
func (r *Request) Sampled() bool { return r != nil && r.span != nil }

// Describe adds attributes to the request's span.
func (r *Request) Describe(attributes ...attribute.KeyValue) {
	if r.Sampled() {
		r.span.SetAttributes(attributes...)
	}
}

// Ran records a call of the model that ends now. If it never left the queue, started is zero.
func (r *Request) Ran(queued, started time.Time, signature string) {
	if !r.Sampled() {
		return
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.headers != nil {
		r.stage("decode", r.since, queued)
	}
	if r.since, r.ran = now, true; started.IsZero() {
		r.stage("queue", queued, now)
		return
	}
	r.stage("queue", queued, started)
	r.stage("run", started, now, attribute.String("tfgopher.signature", signature))
}

func (r *Request) stage(name string, start, end time.Time, attributes ...attribute.KeyValue) {
	_, span := r.tracer.Start(trace.ContextWithSpan(context.Background(), r.span), name, trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	span.End(trace.WithTimestamp(end))
}

// End ends the request's span. That gets no error's text, which may quote the request.
func (r *Request) End(code tf.Code) {
	if !r.Sampled() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if code != 0 {
		r.span.SetStatus(codes.Error, wire.CodeName(code))
	} else if r.ran && r.headers != nil {
		r.stage("encode", r.since, time.Now())
	}
	r.span.End()
}
