package serving

import (
	"context"
	"errors"
	"net/http"

	"go.opentelemetry.io/otel/attribute"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// NewHandler returns a handler for TensorFlow Serving's REST API:
//
//	GET  /v1/models/NAME[/versions/N|/labels/LABEL][/metadata]
//	POST /v1/models/NAME[/versions/N|/labels/LABEL]:(predict|classify|regress)
//
// For text models it has OpenAI's and Text Embeddings Inference's routes. Each may also follow the path of a model:
//
//	POST /v1/embeddings
//	POST /embed, /rerank and /predict
//
// With the query ?nonfinite=null or ?nonfinite=string, an answer is valid JSON even if it has NaN or an infinity.
// An answer from a version has its number in the header Tfgopher-Model-Version.
//
// The handler also answers /healthz, and /readyz with [Manager.Ready]. The time that a client
// may take to send a request's header is for the caller's http.Server to bound.
func NewHandler(m *Manager) http.Handler { return &handler{m} }

type handler struct{ manager *Manager }

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := newExchange(h.manager, w)
	defer e.close()
	ctx, answer, err := e.enter(r)
	if err != nil {
		e.refuse(r, err)
		return
	}
	if e.admission != nil && !e.bodyRead && r.Method == http.MethodPost {
		err = e.readBody(r)
	}
	if err == nil {
		err = answer(e, ctx)
	}
	if err == nil {
		err = e.send()
	}
	if err != nil {
		e.sendError(r, err)
	}
}

// enter does all that needs only the request's header, unless the model is named in its body.
func (e *exchange) enter(r *http.Request) (ctx context.Context, _ routeHandler, err error) {
	ctx = r.Context()
	probe, isProbe := probes[r.URL.Path]
	if !isProbe || probe.needsToken {
		if err := e.manager.unmade(); err != nil {
			return ctx, nil, err
		}
	}
	if isProbe {
		if probe.needsToken {
			err = e.manager.door().Authorize(r.Header)
		}
		e.quiet = err == nil
		return ctx, probe.answer, err
	}
	route, target, routeErr := findRoute(r)
	e.target, e.appendError = target, route.appendError
	if ctx, e.request, err = e.manager.door().Enter(ctx, route.name(), r.Header); err != nil {
		return ctx, nil, err
	}
	if e.request.Sampled() {
		e.request.Describe(attribute.String("http.request.method", door.Shorten(r.Method)), attribute.String("url.path", door.Shorten(r.URL.EscapedPath())))
	}
	if routeErr != nil || !route.limited {
		return ctx, route.answer, routeErr
	}
	return ctx, route.answer, e.admit(r, route)
}

// admit takes one of the model's slots.
func (e *exchange) admit(r *http.Request, route route) (err error) {
	if limit := e.manager.options.Limits.BodyBytes; r.ContentLength > limit {
		return bodyTooLarge(limit)
	}
	if r.URL.RawQuery != "" {
		e.nonFinite = tensorjson.NonFinite(r.URL.Query().Get("nonfinite"))
		if err := e.nonFinite.Check(); err != nil {
			return err
		}
	}
	if route.task != nil {
		models, err := e.manager.modelsThat(route.task)
		switch {
		case err != nil:
			return err
		case len(models) > 1 && route.namesModel:
			return e.admitByBody(r, models)
		case len(models) > 1:
			return wire.Errorf(tf.InvalidArgument, "each of %q %s; choose one with /v1/models/NAME%s", models, route.task.does, route.suffix)
		}
		e.target.Model = models[0]
	}
	e.admission, err = e.manager.admit(e.target.Model)
	return err
}

// codeOf is wire.Code, and for what only REST refuses, the code that gRPC gives for the same.
func codeOf(err error) tf.Code {
	if _, ok := errors.AsType[bodyTooLarge](err); ok {
		return tf.ResourceExhausted
	}
	if _, ok := errors.AsType[slowUpload](err); ok {
		return tf.DeadlineExceeded
	}
	return wire.Code(err)
}

// httpStatus maps codes as TensorFlow Serving does.
func httpStatus(err error) int {
	if _, ok := errors.AsType[bodyTooLarge](err); ok || errors.Is(err, tooManyTokens{}) {
		return http.StatusRequestEntityTooLarge
	}
	if _, ok := errors.AsType[slowUpload](err); ok {
		return http.StatusRequestTimeout
	}
	switch wire.Code(err) {
	case tf.InvalidArgument, tf.FailedPrecondition, tf.OutOfRange:
		return http.StatusBadRequest
	case tf.Unauthenticated:
		return http.StatusUnauthorized
	case tf.PermissionDenied:
		return http.StatusForbidden
	case tf.NotFound:
		return http.StatusNotFound
	case tf.AlreadyExists, tf.Aborted:
		return http.StatusConflict
	case tf.ResourceExhausted:
		return http.StatusTooManyRequests
	case tf.Canceled:
		const clientClosedRequest = 499
		return clientClosedRequest
	case tf.Unimplemented:
		return http.StatusNotImplemented
	case tf.Unavailable:
		return http.StatusServiceUnavailable
	case tf.DeadlineExceeded:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}
