package serving

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// NewHandler returns a handler for TensorFlow Serving's REST API:
//
//	GET  /v1/models/NAME[/versions/N|/labels/LABEL][/metadata]
//	POST /v1/models/NAME[/versions/N|/labels/LABEL]:(predict|classify|regress)
//
// It also answers /healthz, and /readyz with [Manager.Ready]. The time that a client
// may take to send a request is for the caller's http.Server to bound.
func NewHandler(m *Manager) http.Handler { return &handler{m} }

type handler struct{ manager *Manager }

// An exchange is one request and its answer.
type exchange struct {
	manager *Manager
	target  Target
	body    bytes.Buffer
	answer  []byte // JSON
}

// Exchanges are reused for their buffers, unless those grew past mostReused.
var exchanges = sync.Pool{New: func() any { return new(exchange) }}

const mostReused = 1 << 20

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := exchanges.Get().(*exchange)
	e.body.Reset()
	e.manager, e.answer = h.manager, e.answer[:0]

	status := http.StatusOK
	if err := e.serve(w, r); err != nil {
		if status = httpStatus(err); status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		} else if status == http.StatusInternalServerError {
			h.manager.options.Logger.Error("a request failed", "path", r.URL.Path, "error", err)
		}
		e.answer = append(tensorjson.AppendString(append(e.answer[:0], `{"error":`...), wire.Message(err)), '}')
	}
	e.answer = append(e.answer, '\n')
	w.Header()["Content-Type"] = []string{"application/json"}
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(e.answer))}
	w.WriteHeader(status)
	_, _ = w.Write(e.answer) // If this fails, there is nobody left to tell.

	if e.manager = nil; e.body.Cap() <= mostReused && cap(e.answer) <= mostReused {
		exchanges.Put(e)
	}
}

func (e *exchange) serve(w http.ResponseWriter, r *http.Request) error {
	if answer := serverRoutes[r.URL.Path]; answer != nil {
		return answer(e, r.Context())
	}
	route, target, err := findRoute(r)
	if err != nil {
		return err
	}
	if e.target = target; route.method == http.MethodPost {
		if err := e.readBody(w, r, e.manager.options.Limits.BodyBytes); err != nil {
			return err
		}
	}
	return route.answer(e, r.Context())
}

// bodyTooLarge is the error for a body over this many bytes.
type bodyTooLarge int64

func (limit bodyTooLarge) Error() string {
	return fmt.Sprintf("the request's body exceeds the limit of %d bytes", int64(limit))
}

func (e *exchange) readBody(w http.ResponseWriter, r *http.Request, limit int64) error {
	if r.ContentLength > limit {
		return bodyTooLarge(limit)
	}
	var err error
	body := r.Body
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		body, err = gzip.NewReader(http.MaxBytesReader(w, body, limit))
	}
	if err == nil {
		_, err = io.Copy(&e.body, http.MaxBytesReader(w, body, limit))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return bodyTooLarge(limit)
	} else if err != nil {
		return wire.Errorf(tf.InvalidArgument, "reading the request's body: %v", err)
	}
	return nil
}

// httpStatus maps codes as TensorFlow Serving does.
func httpStatus(err error) int {
	if _, ok := errors.AsType[bodyTooLarge](err); ok {
		return http.StatusRequestEntityTooLarge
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
