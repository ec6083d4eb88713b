package serving

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// An exchange is one REST request and its answer.
type exchange struct {
	manager   *Manager
	target    Target
	admission *admission // nil until the request has a slot
	body      bytes.Buffer
	bodyRead  bool
	request   *door.Request
	code      tf.Code // of its failure
	quiet     bool    // that is not logged

	// The answer is JSON text, or else the outputs or a stream, whose text is sent as it is made.
	answer  []byte
	outputs tf.Named
	format  tensorjson.Format
	stream  func(*bufio.Writer)

	nonFinite   tensorjson.NonFinite
	appendError errorForm // nil for TensorFlow Serving's

	response response
	buffer   *bufio.Writer // before response
}

const (
	// answerBuffer is how much of an answer's text is held at once.
	answerBuffer = 64 << 10
	// maxPooledBytes is the size past which an exchange's buffers are not kept for the next.
	maxPooledBytes = 1 << 20
)

var exchanges = sync.Pool{New: func() any {
	e := new(exchange)
	e.buffer = bufio.NewWriterSize(&e.response, answerBuffer)
	return e
}}

func newExchange(m *Manager, w http.ResponseWriter) *exchange {
	e := exchanges.Get().(*exchange)
	e.manager, e.response = m, response{exchange: e, writer: w, status: http.StatusOK}
	return e
}

func (e *exchange) close() {
	e.admission.release()
	host.Close(e.outputs)
	if e.request.Sampled() {
		e.request.Describe(attribute.Int("http.response.status_code", e.response.status))
		e.request.End(e.code)
	}
	if e.response.endLimit != nil {
		e.response.endLimit()
	}
	if e.body.Cap() <= maxPooledBytes && cap(e.answer) <= maxPooledBytes {
		e.body.Reset()
		e.buffer.Reset(&e.response)
		*e = exchange{body: e.body, answer: e.answer[:0], buffer: e.buffer}
		exchanges.Put(e)
	}
}

// limitTransfer breaks off a read or write that takes too long, until end is called. It sets no
// deadline in advance, which would replace an earlier one of the server. Behind a middleware that
// hides the connection nothing can be broken off, but the request still loses its slot.
func (e *exchange) limitTransfer(setDeadline func(*http.ResponseController, time.Time) error) (end func() (expired bool)) {
	var firing sync.WaitGroup
	firing.Add(1)
	timer := time.AfterFunc(e.manager.options.Limits.TransferTimeout, func() {
		defer firing.Done()
		e.admission.release()
		_ = setDeadline(http.NewResponseController(e.response.writer), time.Unix(0, 0))
	})
	return func() bool {
		if timer.Stop() {
			return false
		}
		firing.Wait()
		return true
	}
}

// bodyTooLarge is the error for a body over this many bytes.
type bodyTooLarge int64

func (limit bodyTooLarge) Error() string {
	return fmt.Sprintf("the request's body exceeds the limit of %d bytes", int64(limit))
}

func (e *exchange) readBody(r *http.Request) (err error) {
	limits, w, body := e.manager.options.Limits, e.response.writer, r.Body
	e.bodyRead = true
	end := e.limitTransfer((*http.ResponseController).SetReadDeadline)
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		body, err = gzip.NewReader(http.MaxBytesReader(w, body, limits.BodyBytes))
	}
	if err == nil {
		_, err = e.body.ReadFrom(http.MaxBytesReader(w, body, limits.BodyBytes))
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch expired := end(); {
	case expired || errors.Is(err, os.ErrDeadlineExceeded):
		w.Header().Set("Connection", "close")
		return slowUpload(limits.TransferTimeout)
	case tooLarge:
		return bodyTooLarge(limits.BodyBytes)
	case err != nil:
		return wire.Errorf(tf.InvalidArgument, "reading the request's body: %v", err)
	}
	return nil
}

// refuse answers a request whose body is unread, and then drops the body. Many clients read
// nothing until they have sent it all, and would see only a broken connection. HTTP/2 has no such trouble.
func (e *exchange) refuse(r *http.Request, cause error) {
	controller := http.NewResponseController(e.response.writer)
	limit := e.manager.Limits().BodyBytes
	drains := r.ProtoMajor == 1 && !e.bodyRead && limit > 0 && r.ContentLength != 0 && r.ContentLength <= limit && r.Header.Get("Expect") == "" && controller.EnableFullDuplex() == nil
	e.sendError(r, cause)
	if drains && controller.Flush() == nil {
		defer e.limitTransfer((*http.ResponseController).SetReadDeadline)()
		_, _ = io.CopyN(io.Discard, r.Body, limit)
	}
}

// send writes the answer. It fails only if it has written nothing.
func (e *exchange) send() error {
	if e.stream != nil {
		e.stream(e.buffer)
	} else if e.outputs == nil {
		_, _ = e.buffer.Write(e.answer) // If this fails, there is nobody left to tell.
	} else if err := tensorjson.WriteOutputs(e.buffer, e.outputs, e.format, e.nonFinite); err != nil && !e.response.started {
		return err
	}
	_ = e.buffer.WriteByte('\n')
	if !e.response.started {
		e.admission.release() // before the client can send its next request
		e.response.writer.Header()["Content-Length"] = []string{strconv.Itoa(e.buffer.Buffered())}
		e.response.start()
	}
	_ = e.buffer.Flush()
	return nil
}

func (e *exchange) sendError(r *http.Request, err error) {
	switch e.response.status = httpStatus(err); e.response.status {
	case http.StatusServiceUnavailable:
		e.response.writer.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		e.response.writer.Header().Set("WWW-Authenticate", "Bearer")
	}
	if e.code = codeOf(err); !e.quiet && e.manager != nil {
		e.manager.door().LogFailure(r.Context(), e.request, r.URL.Path, r.RemoteAddr, e.code, err)
	}
	host.Close(e.outputs)
	if e.appendError == nil {
		e.appendError = appendServingError
	}
	e.outputs, e.stream, e.answer = nil, nil, e.appendError(e.answer[:0], wire.Message(err), e.response.status)
	_ = e.send() // Text cannot fail.
}

// An errorForm writes an error's body as the clients of one API expect it.
type errorForm func(dst []byte, message string, status int) []byte

func appendServingError(dst []byte, message string, _ int) []byte {
	return append(tensorjson.AppendString(append(dst, `{"error":`...), message), '}')
}

// A response sends its header with the first bytes. An answer that overflows the buffer goes
// without a length, and keeps the request's slot while it is sent, since it holds the outputs.
type response struct {
	exchange *exchange
	writer   http.ResponseWriter
	status   int
	started  bool
	endLimit func() bool
}

func (r *response) start() {
	r.started = true
	r.writer.Header()["Content-Type"] = []string{"application/json"}
	r.writer.WriteHeader(r.status)
}

func (r *response) Write(text []byte) (int, error) {
	if !r.started {
		r.endLimit = r.exchange.limitTransfer((*http.ResponseController).SetWriteDeadline)
		r.start()
	}
	return r.writer.Write(text)
}
