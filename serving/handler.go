package serving

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/tensorjson"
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

// exchange holds one request's buffers, which are reused unless they grew large.
type exchange struct {
	body   bytes.Buffer
	answer []byte
}

const mostReused = 1 << 20

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := exchanges.Get().(*exchange)
	e.body.Reset()
	e.answer = e.answer[:0]
	status := http.StatusOK
	if err := h.answer(e, w, r); err != nil {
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
	if e.body.Cap() <= mostReused && cap(e.answer) <= mostReused {
		exchanges.Put(e)
	}
}

func (h *handler) answer(e *exchange, w http.ResponseWriter, r *http.Request) error {
	switch r.URL.Path {
	case "/healthz":
		e.answer = append(e.answer, "{}"...)
		return nil
	case "/readyz":
		e.answer = append(e.answer, "{}"...)
		return h.manager.Ready()
	}
	target, verb, err := route(r)
	if err != nil {
		return err
	}
	if verb == "status" {
		return h.status(e, target)
	}
	if verb != "metadata" {
		if err := e.readBody(w, r, h.manager.options.Limits.BodyBytes); err != nil {
			return err
		}
	}
	return h.call(r.Context(), e, target, verb)
}

// route returns what a request is about, and which of status, metadata, predict,
// classify and regress it asks for.
func route(r *http.Request) (target Target, verb string, err error) {
	path, ok := r.URL.EscapedPath(), false
	if len(path) < 4 || !strings.EqualFold(path[:4], "/v1/") {
		return target, "", wire.Errorf(tf.NotFound, "there is nothing at %.200s; models are at /v1/models/NAME", path)
	}
	path, verb, posted := strings.Cut(path, ":")
	parts := strings.SplitN(path[4:], "/", 6)
	switch verb = strings.ToLower(verb); r.Method {
	case http.MethodPost:
		ok = verb == "predict" || verb == "classify" || verb == "regress"
	case http.MethodGet, http.MethodHead:
		ok, verb = !posted, "status"
		if n := len(parts); (n == 3 || n == 5) && strings.EqualFold(parts[n-1], "metadata") {
			parts, verb = parts[:n-1], "metadata"
		}
	}
	switch {
	case !ok || !strings.EqualFold(parts[0], "models"):
		ok = false
	case len(parts) == 4 && strings.EqualFold(parts[2], "versions"):
		number, err := strconv.ParseUint(parts[3], 10, 63)
		target.Version, ok = new(int64(number)), err == nil
	case len(parts) == 4 && strings.EqualFold(parts[2], "labels"):
		target.Label, _ = url.PathUnescape(parts[3]) // EscapedPath is always valid.
		ok = target.Label != ""
	default:
		ok = len(parts) == 2
	}
	if !ok {
		return target, "", wire.Errorf(tf.InvalidArgument, "Malformed request: %.20s %.200s; expected GET MODEL, GET MODEL/metadata or "+
			"POST MODEL:(predict|classify|regress), where MODEL is /v1/models/NAME[/versions/N|/labels/LABEL]", r.Method, r.URL.Path)
	}
	target.Model, _ = url.PathUnescape(parts[1])
	return target, verb, nil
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
